//! The Gaussian kernel between rows: `exp(-|a - b|^2 / (2 width^2))`.

use ndarray::{Array2, ArrayView2, s};

use super::check::{largest_difference, worst};
use super::device::Work;
use super::{Device, Kernel, Size, Workload, cpu, gpu, require, require_same_length, samples};
use crate::Result;

/// The longest row.
pub(super) const MAX_LENGTH: usize = 1 << 19;

impl Device {
    /// The kernel between each row of `a` and each row of `b`. A row's result does not depend on the rest of `a`.
    pub fn kernel_matrix(
        &self,
        a: ArrayView2<f32>,
        b: ArrayView2<f32>,
        width: f32,
    ) -> Result<Array2<f32>> {
        Ok(self.gaussian(a.view(), Some(b.view()), Some(width))?.0)
    }

    /// The kernel among `rows`, and its width: the one given, or else their mean distance, the diagonal included.
    pub fn gram_matrix(
        &self,
        rows: ArrayView2<f32>,
        width: Option<f32>,
    ) -> Result<(Array2<f32>, f32)> {
        self.gaussian(rows, None, width)
    }

    fn gaussian<'a>(
        &self,
        a: ArrayView2<'a, f32>,
        b: Option<ArrayView2<'a, f32>>,
        width: Option<f32>,
    ) -> Result<(Array2<f32>, f32)> {
        let known = b.unwrap_or(a);
        require_same_length("kernel_matrix", a.shape(), known.shape(), MAX_LENGTH)?;
        require(width.is_none_or(is_usable), || {
            format!("a kernel cannot be {} wide", width.unwrap_or_default())
        })?;
        if a.is_empty() || known.is_empty() {
            return Ok((Array2::zeros((a.nrows(), known.nrows())), width.unwrap_or(1.0)));
        }
        let (a, b) = (a.as_standard_layout(), b.as_ref().map(|b| b.as_standard_layout()));
        let (a, b) = (a.view(), b.as_ref().map(|b| b.view()));
        let mut matrix = self.run(
            Work::pairs(a.shape(), known.shape()),
            |gpu| gpu::kernel_matrix::matrix(gpu, a, b.unwrap_or(a), width),
            |cpu| cpu::kernel_matrix::matrix(cpu, a, b, width),
        )?;
        let width = width.unwrap_or_else(|| {
            // Rows that are all equal have no distance to go by, and any width serves.
            let mean = cpu::kernel_matrix::mean_root(&self.cpu, matrix.view());
            let width = if is_usable(mean) { mean } else { 1.0 };
            cpu::kernel_matrix::gaussian(&self.cpu, &mut matrix, width);
            width
        });
        Ok((matrix, width))
    }
}

fn is_usable(width: f32) -> bool {
    (1e-15..=1e15).contains(&width)
}

fn formula(a: ArrayView2<f32>, b: ArrayView2<f32>, width: Option<f64>) -> Array2<f64> {
    let square = |(&x, &y): (&f32, &f32)| (f64::from(x) - f64::from(y)).powi(2);
    let distance = |(i, j)| a.row(i).iter().zip(b.row(j)).map(square).sum::<f64>().sqrt();
    let distances = Array2::from_shape_fn((a.nrows(), b.nrows()), distance);
    let width = width.or(distances.mean()).filter(|&width| width > 0.0).unwrap_or(1.0);
    distances.mapv(|distance| (-0.5 * (distance / width).powi(2)).exp())
}

/// Random rows with values from 0 to 1.
pub(super) fn sample_rows(seed: u64, rows: usize, length: usize) -> Array2<f32> {
    samples::matrix::<u16>(seed, rows, length).mapv(|value| f32::from(value) / f32::from(u16::MAX))
}

fn check(device: &Device) -> Result<f64> {
    let shapes = [(0, 3, 4), (2, 0, 4), (1, 1, 1), (70, 131, 3), (131, 70, 400), (5, 37, 14_337)];
    worst(shapes, |(count, known, length)| {
        let (a, b) = (sample_rows(1, count, length) + 50.0, sample_rows(2, known, length) + 50.0);
        let (within, width) = device.gram_matrix(b.view(), None)?;
        let across = device.kernel_matrix(a.view(), b.view(), width)?;
        let across = largest_difference(&across, &formula(a.view(), b.view(), Some(width.into())));
        Ok(across.max(largest_difference(&within, &formula(b.view(), b.view(), None))))
    })
}

fn workload(size: Size) -> Workload {
    const WIDTH: f32 = 18.0;
    let (count, length) = (size.pick(200, 2000), 2000);
    Workload::new(
        format!("{count} x {count} x {length}"),
        (count * count, "pairs"),
        (sample_rows(1, count, length), sample_rows(2, count, length)),
        |device, (a, b)| device.kernel_matrix(a.view(), b.view(), WIDTH),
        |(a, b), found| {
            largest_difference(
                found.slice(s![..;97, ..]),
                &formula(a.slice(s![..;97, ..]), b.view(), Some(WIDTH.into())),
            )
        },
    )
    .costing(2 * count * count * length, 8 * count * length)
}

pub(super) const KERNELS: &[Kernel] =
    &[Kernel { name: "kernel_matrix", tolerance: 1e-4, check, workload }];
