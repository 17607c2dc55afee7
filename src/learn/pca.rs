//! PCA whitening of local descriptors, as a projection in bytes.

use ndarray::{Array2, ArrayView2, s};

use super::algebra::{self, Quantised};
use crate::Result;
use crate::compute::{Device, Projection};
use crate::simd::transposed;

/// The most descriptors that [`fit`] takes: their products are summed exactly in 32 bits.
pub const MOST_ROWS: usize = 65_536;
/// Whitened values are about `LENGTH / sqrt(outputs)` in size, which uses a byte well and seldom overflows it.
const LENGTH_PER_ROOT_OUTPUT: f32 = 30.0;

/// The projection of `rows`, of shape (descriptors, inputs), onto their `outputs` widest axes, each scaled to equal variance.
pub fn fit(device: &Device, rows: ArrayView2<u8>, outputs: usize) -> Result<Projection> {
    let count = rows.nrows().max(1) as f64;
    let columns = transposed(rows).mapv(|byte| (byte ^ 0x80) as i8);
    let means: Vec<f64> = columns
        .outer_iter()
        .map(|column| f64::from(column.fold(0, |sum, &value| sum + i32::from(value))) / count)
        .collect();
    let products = device.dots(columns.view(), columns.view())?;
    let covariance = Array2::from_shape_fn(products.dim(), |(i, j)| {
        (f64::from(products[[i, j]]) / count - means[i] * means[j]) as f32
    });

    let (variances, axes) = algebra::eigen(covariance.view())?;
    let Quantised { bytes: weights, scales } = Quantised::of(axes.slice(s![..outputs, ..]));
    // The floor is the variance of rounding to bytes: no axis is stretched to show only that.
    let scales: Vec<f32> = scales
        .iter()
        .zip(variances)
        .map(|(scale, variance)| scale / (variance + 1.0 / 12.0).sqrt())
        .collect();
    let biases = weights.outer_iter().zip(&scales).map(|(axis, scale)| {
        -scale
            * axis
                .iter()
                .zip(&means)
                .map(|(&weight, mean)| f64::from(weight) * (mean + 128.0))
                .sum::<f64>() as f32
    });
    let biases = biases.collect();
    Ok(Projection {
        weights,
        scales,
        biases,
        length: LENGTH_PER_ROOT_OUTPUT * (outputs as f32).sqrt(),
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn projected_rows_are_centred_and_white() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
        let rows = Array2::from_shape_fn((4000, 128), |(_, column)| {
            60 + rng.random_range(0..if column < 16 { 40 + 9 * column as u8 } else { 3 })
        });
        let device = Device::cpu();
        let projected = device
            .project(rows.view(), &fit(&device, rows.view(), 16).unwrap())
            .unwrap()
            .mapv(f32::from);
        for column in projected.columns() {
            assert!(column.mean().unwrap().abs() < 1.0);
            assert!((column.std(0.0) - LENGTH_PER_ROOT_OUTPUT).abs() < 1.5);
        }
    }
}
