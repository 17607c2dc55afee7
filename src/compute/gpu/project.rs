//! Projection on a GPU.

use ndarray::{Array2, ArrayView2, Axis};

use super::job::{Buffer, Job};
use super::rows::{Rows, TILE, pitch};
use super::shader::shader;
use super::{Fault, Gpu};
use crate::compute::Projection;

/// A [`Projection`] on the device.
#[derive(Debug)]
pub struct Projector {
    weights: Rows,
    affine: Buffer,
    length: f32,
}

impl Projector {
    pub fn upload(job: &Job, projection: &Projection) -> Self {
        let offsets = projection.weights.mapv(|w| 128 * i32::from(w)).sum_axis(Axis(1)).to_vec();
        let columns: [&[[u32; 4]]; 3] = [
            bytemuck::cast_slice(&offsets),
            bytemuck::cast_slice(&projection.scales),
            bytemuck::cast_slice(&projection.biases),
        ];
        let affine: Vec<_> = (0..offsets.len() / 4).map(|quad| columns.map(|c| c[quad])).collect();
        let weights = Rows::upload(job, projection.weights.view());
        Self { weights, affine: job.upload(&affine), length: projection.length }
    }

    /// Projects `rows`, which hold bytes less 128.
    pub fn apply(&self, job: &mut Job, rows: &Rows) -> Rows {
        let outputs = self.weights.count;
        let projected = Rows::zeros(job, rows.count, outputs);
        let params = [rows.count as u32, outputs as u32, rows.depth(), self.length.to_bits()];
        let buffers = [&rows.buffer, &self.weights.buffer, &self.affine, &projected.buffer];
        job.dispatch(shader!("project"), &params, &buffers, rows.count.div_ceil(TILE));
        projected
    }
}

pub fn project(
    gpu: &Gpu,
    rows: ArrayView2<u8>,
    projection: &Projection,
) -> Result<Array2<i8>, Fault> {
    let (outputs, inputs) = projection.weights.dim();
    let count = gpu.items_a_job(pitch(inputs).max(outputs), inputs * outputs);
    let mut projector = None;
    let values = gpu.collect(rows.axis_chunks_iter(Axis(0), count), |job, rows| {
        let projector = projector.get_or_insert_with(|| Projector::upload(job, projection));
        let rows = Rows::upload(job, rows.mapv(|byte| (byte ^ 0x80).cast_signed()).view());
        let projected = projector.apply(job, &rows);
        job.read::<i8>(&projected.buffer, rows.count * outputs);
    })?;
    Ok(Array2::from_shape_vec((rows.nrows(), outputs), values).expect("one result a row"))
}
