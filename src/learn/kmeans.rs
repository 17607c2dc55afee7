//! Lloyd's k-means on bytes, over the nearest-centroid kernel.
//!
//! Centroids are rounded to bytes at every step, so every device and thread count gives the same codebook.

use ndarray::{Array2, ArrayView2, Axis};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use crate::compute::Device;
use crate::{Error, Result};

/// A codebook of shape (words, dimensions) for `rows` of shape (rows, dimensions).
///
/// With fewer rows than words some words repeat, and the repeats are never the nearest.
pub fn fit(
    device: &Device,
    rows: ArrayView2<i8>,
    words: usize,
    iterations: usize,
    rng: &mut impl Rng,
) -> Result<Array2<i8>> {
    if rows.nrows() == 0 {
        return Err(Error::Invalid("a codebook cannot be fitted without any writing".into()));
    }
    let mut order: Vec<usize> = (0..rows.nrows()).collect();
    let first: Vec<usize> =
        order.partial_shuffle(rng, words).0.iter().copied().cycle().take(words).collect();
    let mut centroids = rows.select(Axis(0), &first);
    for _ in 0..iterations {
        let mut sums = Array2::<i32>::zeros(centroids.dim());
        let mut counts = vec![0u32; words];
        for (row, word) in rows.outer_iter().zip(device.nearest(rows, centroids.view())?) {
            sums.row_mut(word as usize).zip_mut_with(&row, |sum, &value| *sum += i32::from(value));
            counts[word as usize] += 1;
        }
        for ((mut centroid, sum), count) in
            centroids.outer_iter_mut().zip(sums.outer_iter()).zip(counts)
        {
            match count {
                0 => centroid.assign(&rows.row(rng.random_range(0..rows.nrows()))),
                _ => centroid.zip_mut_with(&sum, |value, &sum| {
                    *value = (sum as f32 / count as f32).round() as i8
                }),
            }
        }
    }
    Ok(centroids)
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use rand::SeedableRng;
    use rand_pcg::Pcg64;

    use super::*;

    #[test]
    fn finds_the_means_of_two_clumps() {
        let rows = array![[-100, 0], [-98, 2], [-96, 4], [50, 50], [54, 52]];
        for seed in 0..8 {
            let found =
                fit(&Device::cpu(), rows.view(), 2, 5, &mut Pcg64::seed_from_u64(seed)).unwrap();
            assert!(
                found == array![[-98, 2], [52, 51]] || found == array![[52, 51], [-98, 2]],
                "{found}"
            );
        }
    }

    #[test]
    fn fewer_rows_than_words_still_give_a_codebook() {
        let found = fit(&Device::cpu(), array![[7, -7]].view(), 3, 2, &mut Pcg64::seed_from_u64(0))
            .unwrap();
        assert_eq!(found, array![[7, -7], [7, -7], [7, -7]]);
    }
}
