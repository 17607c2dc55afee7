//! Whitening of each word's residuals.
//!
//! A word's strokes vary most along the ways in which any hand's do, such as where on a curve the point fell. A sum of
//! residuals is noisiest along just those axes, so shrinking them leaves more of what tells one hand from another.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3, ArrayView2, Axis};
use rayon::prelude::*;

use super::algebra;
use crate::Result;
use crate::compute::Device;
use crate::simd;

/// An axis on which residuals scatter by `v` times the mean is multiplied by `(v + FLOOR)^-POWER`.
const POWER: f32 = 0.6;
const FLOOR: f32 = 0.1;
/// A word is taken to have so many more residuals that scatter evenly, which keeps a rare word from being fitted to chance.
const EVEN_RESIDUALS: f32 = 16.0;

/// A matrix for each word of `codebook`, fitted on the `rows` nearest to it: (words, dimension, dimension).
///
/// Each has a scale of its own. The dimension is a multiple of 16.
pub fn fit(device: &Device, rows: ArrayView2<i8>, codebook: ArrayView2<i8>) -> Result<Array3<i8>> {
    let mut members = vec![Vec::new(); codebook.nrows()];
    for (row, word) in device.nearest(rows, codebook)?.into_iter().enumerate() {
        members[word as usize].push(row);
    }
    let matrices = members.par_iter().enumerate().map(|(word, members)| {
        whitening(
            rows.select(Axis(0), members).mapv(f32::from) - codebook.row(word).mapv(f32::from),
        )
    });
    let values = matrices.collect::<Result<Vec<_>>>()?.concat();
    let (words, dimension) = codebook.dim();
    Ok(Array3::from_shape_vec((words, dimension, dimension), values).expect("a matrix a word"))
}

fn whitening(mut residuals: Array2<f32>) -> Result<Vec<i8>> {
    let (count, dimension) = residuals.dim();
    for mut residual in residuals.rows_mut() {
        algebra::normalise(residual.as_slice_mut().expect("a row is contiguous"));
    }
    let (scatters, axes) =
        algebra::eigen(algebra::product(residuals.t(), residuals.view()).view())?;
    let mut scaled = axes.clone();
    for (mut axis, scatter) in scaled.rows_mut().into_iter().zip(scatters) {
        let share = (scatter * dimension as f32 + EVEN_RESIDUALS) / (count as f32 + EVEN_RESIDUALS);
        axis *= (share + FLOOR).powf(-POWER);
    }
    // Turning back makes the matrix independent of the signs and the order of the axes.
    let matrix = algebra::product(axes.t(), scaled.view());
    let mut bytes = vec![0; matrix.len()];
    let largest = matrix.diag().fold(0.0, |largest, value| value.max(largest));
    algebra::round_into(&mut bytes, matrix.as_slice().expect("just made"), 127.0 / largest);
    Ok(bytes)
}

/// Each word's `sums` times its matrix. Both the sums and the result are (words, dimension).
pub fn whitened(matrices: &Array3<i8>, sums: &[i32]) -> Vec<f32> {
    let values = matrices.as_slice().expect("standard layout");
    dispatch!(simd::level(), simd => multiply(simd, values, sums, matrices.dim().2))
}

#[simd]
fn multiply<S: Simd>(_: S, matrices: &[i8], sums: &[i32], dimension: usize) -> Vec<f32> {
    const LANES: usize = 16;
    let mut result = Vec::with_capacity(sums.len());
    for (matrix, sums) in
        matrices.chunks_exact(dimension * dimension).zip(sums.chunks_exact(dimension))
    {
        for left in (0..dimension).step_by(LANES) {
            let mut values = [0.0; LANES];
            for (row, &sum) in matrix.chunks_exact(dimension).zip(sums) {
                for (value, &weight) in values.iter_mut().zip(&row[left..left + LANES]) {
                    *value += sum as f32 * f32::from(weight);
                }
            }
            result.extend(values);
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axis_along_which_a_words_rows_lie_shrinks_and_an_unused_word_keeps_all_alike() {
        let rows = Array2::from_shape_fn(
            (400, 16),
            |(row, at)| if at == 0 { [-9, 9][row % 2] } else { 0 },
        );
        let codebook = Array2::from_shape_fn((2, 16), |(word, _)| 100 * word as i8);
        let matrices = fit(&Device::cpu(), rows.view(), codebook.view()).unwrap();
        let found = whitened(&matrices, &[1; 32]);
        assert!(found[0] < found[1] / 10.0 && found[1..] == [127.0; 31], "{found:?}");
    }
}
