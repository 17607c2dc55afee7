//! The nearest centroid: an exact Euclidean arg-min, with the lowest index on a tie.

use ndarray::{ArrayView1, ArrayView2, s};

use super::check::{largest_difference, worst};
use super::{
    Device, Kernel, Size, Work, Workload, cpu, gpu, require, require_same_length, samples,
};
use crate::Result;

/// The longest descriptor.
pub(super) const MAX_LENGTH: usize = 1024;
/// The most words in a codebook.
const MAX_WORDS: usize = 4096;

/// Refuses a codebook that is too large, or does not suit rows of the shape `input`.
pub(super) fn validate(input: &[usize], centroids: ArrayView2<i8>) -> Result<()> {
    require_same_length("nearest", input, centroids.shape(), MAX_LENGTH)?;
    require((1..=MAX_WORDS).contains(&centroids.nrows()), || {
        format!("a codebook has from 1 to {MAX_WORDS} words, not {}", centroids.nrows())
    })
}

impl Device {
    /// The index of the centroid nearest to each row: 1 to 4,096 centroids, up to 1,024 long.
    pub fn nearest(&self, rows: ArrayView2<i8>, centroids: ArrayView2<i8>) -> Result<Vec<u32>> {
        validate(rows.shape(), centroids)?;
        let rows = rows.as_standard_layout();
        self.run(
            Work::pairs(rows.shape(), centroids.shape()),
            |gpu| gpu::nearest::nearest(gpu, rows.view(), centroids),
            |cpu| {
                cpu.timings.time("nearest", || cpu::nearest::nearest(cpu, rows.view(), centroids))
            },
        )
    }
}

/// The nearest centroid and its squared distance.
pub(super) fn formula(row: ArrayView1<i8>, centroids: ArrayView2<i8>) -> (usize, f64) {
    let square = |(&x, &c): (&i8, &i8)| (f64::from(x) - f64::from(c)).powi(2);
    let distances = centroids.outer_iter().map(|word| row.iter().zip(word).map(square).sum());
    distances.enumerate().fold((0, f64::INFINITY), |a, b| if b.1 < a.1 { b } else { a })
}

fn error(rows: ArrayView2<i8>, centroids: ArrayView2<i8>, found: &[u32], stride: usize) -> f64 {
    let rows = rows.outer_iter().step_by(stride);
    let expected: Vec<_> = rows.map(|row| formula(row, centroids).0 as u32).collect();
    largest_difference(found.iter().step_by(stride), &expected)
}

fn check(device: &Device) -> Result<f64> {
    // Rows of one or two values tie often.
    let shapes =
        [(0, 3, 4), (1, 1, 1), (200, 300, 1), (131, 4096, 2), (257, 128, 64), (65, 67, 1021)];
    worst(shapes, |shape| check_shape(device, shape))
}

fn check_shape(device: &Device, (count, words, length): (usize, usize, usize)) -> Result<f64> {
    let mut rows = samples::matrix(1, count, length);
    let mut centroids = samples::matrix(2, words, length);
    rows.slice_mut(s![..;50, ..]).fill(i8::MIN);
    centroids.slice_mut(s![..;40, ..]).fill(i8::MAX);
    let found = device.nearest(rows.view(), centroids.view())?;
    Ok(error(rows.view(), centroids.view(), &found, 1))
}

fn workload(size: Size) -> Workload {
    let count = size.pick(20_000, 500_000);
    Workload::new(
        format!("{count} x 64, 128 words"),
        (count, "rows"),
        (samples::matrix(1, count, 64), samples::matrix(2, 128, 64)),
        |device, (rows, centroids)| device.nearest(rows.view(), centroids.view()),
        |(rows, centroids), found| error(rows.view(), centroids.view(), found, 499),
    )
    .costing(count * 128 * 64, count * 64)
}

pub(super) const KERNELS: &[Kernel] =
    &[Kernel { name: "nearest", tolerance: 0.0, check, workload }];

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(samples::seeded())]

    #[test]
    fn any_shape_follows_the_formula(shape in (0..200_usize, 1..90_usize, 1..200_usize)) {
        assert!(check_shape(&Device::cpu(), shape).unwrap() <= KERNELS[0].tolerance);
    }
}
