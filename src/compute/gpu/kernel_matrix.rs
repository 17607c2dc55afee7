//! Squared distances and the Gaussian kernel on a GPU.

use ndarray::{Array2, ArrayView2};

use super::shader::shader;
use super::{Fault, Gpu, dots};

/// The kernel of this `width`; or, without one, the squared distances.
pub fn matrix(
    gpu: &Gpu,
    a: ArrayView2<f32>,
    b: ArrayView2<f32>,
    width: Option<f32>,
) -> Result<Array2<f32>, Fault> {
    let rate = width.map_or(0.0, |width| -0.5 / (width * width));
    dots::pairs(gpu, as_bytes(a), as_bytes(b), shader!("kernel_matrix"), rate.to_bits())
}

/// Rows in standard layout, as the bytes that go to the device.
pub(super) fn as_bytes(rows: ArrayView2<'_, f32>) -> ArrayView2<'_, i8> {
    let bytes =
        bytemuck::cast_slice(rows.to_slice().expect("callers pass matrices in standard layout"));
    ArrayView2::from_shape((rows.nrows(), size_of::<f32>() * rows.ncols()), bytes)
        .expect("the same bytes")
}
