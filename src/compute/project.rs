//! Projection of descriptors to short vectors of one length.
//!
//! `y = scales * (W x) + biases` is scaled to the Euclidean `length`, rounded and clamped to ±127.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, s};

use super::check::{largest_difference, worst};
use super::nearest::MAX_LENGTH;
use super::{
    Device, Kernel, Size, Work, Workload, cpu, gpu, require, require_same_length, samples,
};
use crate::Result;

/// The most values that a projection gives.
pub(super) const MAX_OUTPUTS: usize = 128;

/// An affine map with 8-bit weights, followed by scaling to a fixed length.
#[derive(Debug, Clone, PartialEq)]
pub struct Projection {
    /// (outputs, inputs). The outputs are a multiple of 16, at most 128.
    pub weights: Array2<i8>,
    /// The factor of each output.
    pub scales: Vec<f32>,
    /// What is then added to each output.
    pub biases: Vec<f32>,
    /// The Euclidean length of a result, unless it is 0.
    pub length: f32,
}

impl Projection {
    /// Refuses a projection that is malformed or does not take rows of the shape `input`.
    pub(super) fn validate(&self, input: &[usize]) -> Result<()> {
        require_same_length("project", input, self.weights.shape(), MAX_LENGTH)?;
        let outputs = self.weights.nrows();
        require(outputs.is_multiple_of(16) && (16..=MAX_OUTPUTS).contains(&outputs), || {
            format!("a projection gives a multiple of 16 values up to {MAX_OUTPUTS}, not {outputs}")
        })?;
        let finite = self.scales.iter().chain(&self.biases).all(|value| value.is_finite());
        let complete = self.scales.len() == outputs && self.biases.len() == outputs;
        require(finite && complete && self.length.is_finite(), || {
            format!("a projection needs a finite length, and {outputs} finite scales and biases")
        })
    }

    /// A random projection that spreads its results over the range of a byte.
    pub(super) fn sample(seed: u64, outputs: usize, inputs: usize) -> Self {
        Self {
            weights: samples::matrix(seed, outputs, inputs),
            scales: (0..outputs).map(|output| 1e-4 * (1 + output % 3) as f32).collect(),
            biases: (0..outputs).map(|output| output as f32 % 5.0 - 2.0).collect(),
            length: 400.0,
        }
    }
}

impl Device {
    /// Projects each of `rows`: (rows, outputs).
    pub fn project(&self, rows: ArrayView2<u8>, projection: &Projection) -> Result<Array2<i8>> {
        projection.validate(rows.shape())?;
        let rows = rows.as_standard_layout();
        self.run(
            Work::pairs(rows.shape(), projection.weights.shape()),
            |gpu| gpu::project::project(gpu, rows.view(), projection),
            |cpu| {
                cpu.timings.time("project", || cpu::project::project(cpu, rows.view(), projection))
            },
        )
    }
}

/// One projected row, before rounding.
fn formula(row: ArrayView1<u8>, projection: &Projection) -> Array1<f64> {
    let floats = |values: &[f32]| values.iter().copied().map(f64::from).collect::<Array1<_>>();
    let product = projection.weights.mapv(f64::from).dot(&row.mapv(f64::from));
    let y = floats(&projection.scales) * product + floats(&projection.biases);
    let norm = y.dot(&y).sqrt().max(1e-15);
    y.mapv(|value| (value / norm * f64::from(projection.length)).clamp(-127.0, 127.0))
}

fn error(rows: ArrayView2<u8>, projection: &Projection, found: ArrayView2<i8>) -> f64 {
    let expected: Vec<_> = rows.outer_iter().flat_map(|row| formula(row, projection)).collect();
    largest_difference(found, &expected)
}

fn check(device: &Device) -> Result<f64> {
    let shapes = [(0, 16, 8), (1, 16, 1), (65, 64, 128), (131, 48, 97), (70, 128, 1024)];
    worst(shapes, |shape| check_shape(device, shape))
}

fn check_shape(device: &Device, (count, outputs, inputs): (usize, usize, usize)) -> Result<f64> {
    let mut rows = samples::matrix(1, count, inputs);
    let mut projection = Projection::sample(2, outputs, inputs);
    if count > 100 {
        // A result of no length stays 0.
        rows.row_mut(3).fill(0);
        projection.biases.fill(0.0);
    }
    Ok(error(rows.view(), &projection, device.project(rows.view(), &projection)?.view()))
}

fn workload(size: Size) -> Workload {
    let count = size.pick(20_000, 500_000);
    Workload::new(
        format!("{count} x 128 to 64"),
        (count, "rows"),
        (samples::matrix(1, count, 128), Projection::sample(2, 64, 128)),
        |device, (rows, projection)| device.project(rows.view(), projection),
        |(rows, projection), found| {
            error(rows.slice(s![..;499, ..]), projection, found.slice(s![..;499, ..]))
        },
    )
    .costing(count * 128 * 64, count * 128)
}

/// Rounding to a byte accounts for 0.5 of the tolerance.
pub(super) const KERNELS: &[Kernel] =
    &[Kernel { name: "project", tolerance: 0.501, check, workload }];

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(samples::seeded())]

    #[test]
    fn any_shape_follows_the_formula(shape in (0..150_usize, proptest::sample::select(&[16, 32, 80, 128]), 1..200_usize)) {
        assert!(check_shape(&Device::cpu(), shape).unwrap() <= KERNELS[0].tolerance);
    }
}
