//! The nearest centroid on a GPU.

use ndarray::{ArrayView1, ArrayView2, Axis};

use super::job::{Buffer, Job};
use super::rows::{Rows, TILE, pitch};
use super::shader::shader;
use super::{Fault, Gpu};

/// A codebook on the device.
#[derive(Debug)]
pub struct Codebook {
    pub centroids: Rows,
    squares: Buffer,
}

impl Codebook {
    pub fn upload(job: &Job, centroids: ArrayView2<i8>) -> Self {
        let square = |word: ArrayView1<i8>| word.fold(0, |sum, &c| sum + i32::from(c).pow(2));
        let squares: Vec<_> = centroids.outer_iter().map(square).collect();
        Self { centroids: Rows::upload(job, centroids), squares: job.upload(&squares) }
    }

    /// Fills `nearest` with the word of each row.
    pub fn assign(&self, job: &mut Job, rows: &Rows, nearest: &Buffer) {
        let params = [rows.count as u32, self.centroids.count as u32, rows.depth()];
        let buffers = [&rows.buffer, &self.centroids.buffer, &self.squares, nearest];
        job.dispatch(shader!("nearest"), &params, &buffers, rows.count.div_ceil(TILE));
    }
}

pub fn nearest(
    gpu: &Gpu,
    rows: ArrayView2<i8>,
    centroids: ArrayView2<i8>,
) -> Result<Vec<u32>, Fault> {
    let count = gpu.items_a_job(pitch(rows.ncols()), centroids.len());
    let mut codebook = None;
    gpu.collect(rows.axis_chunks_iter(Axis(0), count), |job, &rows| {
        let codebook = codebook.get_or_insert_with(|| Codebook::upload(job, centroids));
        let (rows, nearest) = (Rows::upload(job, rows), job.zeros::<u32>(rows.nrows()));
        codebook.assign(job, &rows, &nearest);
        job.read::<u32>(&nearest, rows.count);
    })
}
