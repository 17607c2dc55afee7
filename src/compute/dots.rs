//! Exact dot products of 8-bit rows.

use ndarray::{Array2, ArrayView2, s};

use super::check::{largest_difference, worst};
use super::{Device, Kernel, Size, Work, Workload, cpu, gpu, require_same_length, samples};
use crate::Result;

/// The longest rows whose products cannot overflow.
pub(super) const MAX_LENGTH: usize = 65_536;

impl Device {
    /// `a · bᵀ`, for rows up to 65,536 long: (rows of `a`, rows of `b`).
    pub fn dots(&self, a: ArrayView2<i8>, b: ArrayView2<i8>) -> Result<Array2<i32>> {
        require_same_length("dots", a.shape(), b.shape(), MAX_LENGTH)?;
        let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
        self.run(
            Work::pairs(a.shape(), b.shape()),
            |gpu| gpu::dots::dots(gpu, a.view(), b.view()),
            |cpu| cpu.timings.time("dots", || cpu::dots::dots(cpu, a.view(), b.view())),
        )
    }
}

pub(super) fn formula(a: ArrayView2<i8>, b: ArrayView2<i8>) -> Array2<f64> {
    Array2::from_shape_fn((a.nrows(), b.nrows()), |(i, j)| {
        a.row(i).iter().zip(b.row(j)).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum()
    })
}

fn check(device: &Device) -> Result<f64> {
    let shapes = [
        (0, 2, 3),
        (2, 0, 3),
        (1, 1, 1),
        (1, 131, 1000),
        (67, 130, 517),
        (530, 3, 64),
        (2, 3, MAX_LENGTH),
        (5, 2, MAX_LENGTH),
    ];
    worst(shapes, |shape| check_shape(device, shape))
}

fn check_shape(device: &Device, (rows, columns, length): (usize, usize, usize)) -> Result<f64> {
    let (mut a, mut b) = (samples::matrix(1, rows, length), samples::matrix(2, columns, length));
    if length == MAX_LENGTH {
        a.row_mut(0).fill(i8::MIN);
        b.row_mut(0).fill(i8::MIN);
        b.row_mut(1).fill(i8::MAX);
    }
    Ok(largest_difference(&device.dots(a.view(), b.view())?, &formula(a.view(), b.view())))
}

fn workload(size: Size) -> Workload {
    let (rows, columns, length) = (size.pick(1, 512), 512, 16_384);
    Workload::new(
        format!("{rows} x {length} by {columns}"),
        (rows * columns, "products"),
        (samples::matrix(1, rows, length), samples::matrix(2, columns, length)),
        |device, (a, b)| device.dots(a.view(), b.view()),
        |(a, b), found| {
            let expected = formula(a.slice(s![..;73, ..]), b.slice(s![..;7, ..]));
            largest_difference(found.slice(s![..;73, ..;7]), &expected)
        },
    )
    .costing(rows * columns * length, (rows + columns) * length)
}

pub(super) const KERNELS: &[Kernel] = &[Kernel { name: "dots", tolerance: 0.0, check, workload }];

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(samples::seeded())]

    #[test]
    fn any_shape_follows_the_formula(shape in (0..12_usize, 0..140_usize, 1..1100_usize)) {
        assert!(check_shape(&Device::cpu(), shape).unwrap() <= KERNELS[0].tolerance);
    }
}
