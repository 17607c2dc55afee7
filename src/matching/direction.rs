//! How alike two directions are that were stored as signed bytes.

use ndarray::{Array2, ArrayView2};

use crate::Result;
use crate::compute::Device;

/// The cosine between each row of `a` and each row of `b`.
pub(super) fn cosines(
    device: &Device,
    a: ArrayView2<i8>,
    b: ArrayView2<i8>,
) -> Result<Array2<f32>> {
    let inverse_lengths = |rows: ArrayView2<i8>| -> Vec<f32> {
        let squares = rows.outer_iter().map(|row| {
            row.fold(0, |sum, &value| sum + i32::from(i16::from(value) * i16::from(value)))
        });
        squares.map(|square| (square.max(1) as f32).sqrt().recip()).collect()
    };
    let (dots, of_a, of_b) = (device.dots(a, b)?, inverse_lengths(a), inverse_lengths(b));
    Ok(Array2::from_shape_fn(dots.dim(), |(i, j)| {
        (dots[[i, j]] as f32 * (of_a[i] * of_b[j])).min(1.0)
    }))
}
