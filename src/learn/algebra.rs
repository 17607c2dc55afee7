//! The dense algebra that fitting shares. It runs on one thread, so no result depends on the thread count.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2};

use crate::simd::rounded_bits;
use crate::{Error, Result};

/// The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as rows in that order.
pub fn eigen(matrix: ArrayView2<f32>) -> Result<(Vec<f32>, Array2<f32>)> {
    let size = matrix.nrows();
    let matrix = faer::Mat::from_fn(size, size, |row, column| matrix[[row, column]]);
    let (mut values, mut vectors) =
        (faer::diag::Diag::<f32>::zeros(size), faer::Mat::<f32>::zeros(size, size));
    let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f32>(
        size,
        ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    ));
    self_adjoint_evd(
        matrix.as_ref(),
        values.as_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    )
    .map_err(|_| {
        Error::Invalid("the model cannot be fitted: an eigendecomposition did not converge".into())
    })?;
    let values = (0..size).rev().map(|index| values[index].max(0.0)).collect();
    Ok((values, Array2::from_shape_fn((size, size), |(rank, at)| vectors[(at, size - 1 - rank)])))
}

/// `a . b`.
pub fn product(a: ArrayView2<f32>, b: ArrayView2<f32>) -> Array2<f32> {
    let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
    let ((rows, inner), columns) = (a.dim(), b.ncols());
    let mut result = Array2::zeros((rows, columns));
    faer::linalg::matmul::matmul(
        MatMut::from_row_major_slice_mut(result.as_slice_mut().expect("just made"), rows, columns),
        Accum::Replace,
        MatRef::from_row_major_slice(a.as_slice().expect("standard layout"), rows, inner),
        MatRef::from_row_major_slice(b.as_slice().expect("standard layout"), inner, columns),
        1.0,
        Par::Seq,
    );
    result
}

/// The sum of `term` over `values`, in sixteen lanes so that it vectorises.
pub fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold(values, |sum, value| sum + term(value)).iter().sum()
}

fn fold(values: &[f32], step: impl Fn(f32, f32) -> f32) -> [f32; 16] {
    let mut lanes = [0.0; 16];
    let (chunks, rest) = values.as_chunks::<16>();
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| step(lanes[lane], chunk[lane]));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = step(*lane, value));
    lanes
}

/// Scales `values` to unit length. Zeros stay zeros.
pub fn normalise(values: &mut [f32]) {
    let scale = sum_of(values, |value| value * value).sqrt().max(f32::MIN_POSITIVE).recip();
    values.iter_mut().for_each(|value| *value *= scale);
}

/// Rounds `scale * values` into `bytes`, clamped to +-127.
pub fn round_into(bytes: &mut [i8], values: &[f32], scale: f32) {
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = rounded_bits((value * scale).clamp(-127.0, 127.0)) as i8;
    }
}

/// A matrix in bytes, with a scale for each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Quantised {
    /// The rows, each with its largest value at +-127.
    pub bytes: Array2<i8>,
    /// What a row's bytes are multiplied by to give its values.
    pub scales: Vec<f32>,
}

impl Quantised {
    /// Rounds each row to bytes.
    pub fn of(matrix: ArrayView2<f32>) -> Self {
        let matrix = matrix.as_standard_layout();
        let mut bytes = Array2::zeros(matrix.dim());
        let scales = matrix.outer_iter().zip(bytes.outer_iter_mut()).map(|(row, mut bytes)| {
            let row = row.as_slice().expect("standard layout");
            let largest =
                fold(row, |most, value| if value.abs() > most { value.abs() } else { most })
                    .into_iter()
                    .fold(1e-30, f32::max);
            round_into(bytes.as_slice_mut().expect("just made"), row, 127.0 / largest);
            largest / 127.0
        });
        let scales = scales.collect();
        Self { bytes, scales }
    }

    /// `self . other^T`.
    pub fn dots(&self, other: &Self, device: &crate::compute::Device) -> Result<Array2<f32>> {
        let dots = device.dots(self.bytes.view(), other.bytes.view())?;
        let mut result = dots.mapv(|dot| dot as f32);
        for (mut row, scale) in result.outer_iter_mut().zip(&self.scales) {
            row.iter_mut().zip(&other.scales).for_each(|(value, other)| *value *= scale * other);
        }
        Ok(result)
    }
}

/// Turns the dot products among some vectors into their cosines.
pub fn cosines(mut gram: Array2<f32>) -> Array2<f32> {
    let scales = gram.diag().mapv(|square| square.max(1e-12).sqrt().recip());
    for (mut row, &scale) in gram.outer_iter_mut().zip(&scales) {
        row.zip_mut_with(&scales, |dot, other| *dot *= scale * other);
    }
    gram
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn eigenvectors_are_rows_with_the_largest_first() {
        let (values, vectors) = eigen(array![[2.0, 1.0], [1.0, 2.0]].view()).unwrap();
        assert!((values[0] - 3.0).abs() < 1e-5 && (values[1] - 1.0).abs() < 1e-5);
        assert!((vectors[[0, 0]] * vectors[[0, 1]] - 0.5).abs() < 1e-5);
    }

    #[test]
    fn rows_round_to_their_own_scale() {
        let quantised = Quantised::of(array![[1.0, -0.25, 0.004], [0.0, 0.0, 0.0]].view());
        assert_eq!(quantised.bytes, array![[127, -32, 1], [0, 0, 0]]);
        assert_eq!(quantised.scales[0], 1.0 / 127.0);
    }
}
