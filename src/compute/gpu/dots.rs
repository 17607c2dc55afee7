//! Dot products on a GPU.

use bytemuck::Pod;
use ndarray::{Array2, ArrayView2, Axis, s};

use super::rows::{Rows, TILE, pitch};
use super::shader::{Shader, shader};
use super::{Fault, Gpu};

pub fn dots(gpu: &Gpu, a: ArrayView2<i8>, b: ArrayView2<i8>) -> Result<Array2<i32>, Fault> {
    pairs(gpu, a, b, shader!("dots"), 0)
}

/// The four bytes that `shader` makes of each row of `a` with each row of `b`. `setting` is its last parameter.
pub fn pairs<T: Pod>(
    gpu: &Gpu,
    a: ArrayView2<i8>,
    b: ArrayView2<i8>,
    shader: Shader,
    setting: u32,
) -> Result<Array2<T>, Fault> {
    let pitch = pitch(a.ncols());
    // The cut of `b` ignores `a`, so that its resident pieces serve every call.
    let columns = gpu.items_a_job(pitch.max(4 * TILE), 0).min(b.nrows().max(1));
    let rows = gpu.items_a_job(pitch.max(4 * columns), columns * pitch);
    let pieces = b.axis_chunks_iter(Axis(0), columns).enumerate().flat_map(|(across, b)| {
        let bands = a.axis_chunks_iter(Axis(0), rows).enumerate();
        bands.map(move |(down, a)| (down * rows, across * columns, a, b))
    });
    let mut result = Array2::from_elem((a.nrows(), b.nrows()), T::zeroed());
    let mut uploaded: Option<Rows> = None;
    gpu.stream(
        pieces,
        |job, &(top, _, a, b)| {
            uploaded.take_if(|_| top == 0);
            let b = uploaded.get_or_insert_with(|| Rows::upload(job, b));
            let a = Rows::upload(job, a);
            let dots = job.zeros::<T>(a.count * b.count);
            let params = [a.count as u32, b.count as u32, a.depth(), setting];
            let tiles = a.count.div_ceil(TILE) * b.count.div_ceil(TILE);
            job.dispatch(shader, &params, &[&a.buffer, &b.buffer, &dots], tiles);
            job.read::<T>(&dots, a.count * b.count);
        },
        |(top, left, a, b), dots| {
            let dots =
                ArrayView2::from_shape((a.nrows(), b.nrows()), dots).expect("one for a pair");
            result.slice_mut(s![top..top + a.nrows(), left..left + b.nrows()]).assign(&dots);
        },
    )?;
    Ok(result)
}
