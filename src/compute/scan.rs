//! The scan of a gallery: each query's largest dot products, with no matrix of them stored.

use std::cmp::Reverse;

use ndarray::{ArrayView2, s};

use super::check::worst;
use super::{
    Device, Kernel, Size, Work, Workload, cpu, dots, gpu, require, require_same_length, samples,
};
use crate::Result;

/// A row and its dot product with a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Neighbour {
    /// The row's index.
    pub row: u32,
    /// The dot product.
    pub dot: i32,
}

impl Neighbour {
    /// Sorts the best first, and the lowest row first on a tie.
    pub(super) fn rank(&self) -> (Reverse<i32>, u32) {
        (Reverse(self.dot), self.row)
    }
}

/// Cuts `found` to its best `k`, in order.
pub(super) fn keep_best(found: &mut Vec<Neighbour>, k: usize) {
    if found.len() > k {
        found.select_nth_unstable_by_key(k, Neighbour::rank);
        found.truncate(k);
    }
    found.sort_unstable_by_key(Neighbour::rank);
}

/// Which of the `count` rows from `first` are in the sorted `skipped`, counted from `first`.
pub(super) fn skipped_among(
    skipped: &[u32],
    first: usize,
    count: usize,
) -> impl Iterator<Item = usize> {
    let from_first = &skipped[skipped.partition_point(|&row| (row as usize) < first)..];
    from_first.iter().map(move |&row| row as usize - first).take_while(move |&row| row < count)
}

impl Device {
    /// For each query, the `k` rows with the largest dot products: best first, and the lowest row
    /// first on a tie. Rows listed in `skipped`, which is sorted, are left out.
    pub fn scan(
        &self,
        queries: ArrayView2<i8>,
        rows: ArrayView2<i8>,
        skipped: &[u32],
        k: usize,
    ) -> Result<Vec<Vec<Neighbour>>> {
        require_same_length("scan", queries.shape(), rows.shape(), dots::MAX_LENGTH)?;
        require(skipped.is_sorted() && u32::try_from(rows.nrows()).is_ok(), || {
            "scan needs fewer than 2^32 rows, and the skipped ones in order".into()
        })?;
        let k = k.min(rows.nrows());
        if k == 0 || queries.is_empty() {
            return Ok(vec![Vec::new(); queries.nrows()]);
        }
        let (queries, rows) = (queries.as_standard_layout(), rows.as_standard_layout());
        self.run(
            Work::pairs(queries.shape(), rows.shape()),
            |gpu| gpu::scan::scan(gpu, queries.view(), rows.view(), skipped, k),
            |cpu| {
                cpu.timings
                    .time("scan", || cpu::scan::scan(cpu, queries.view(), rows.view(), skipped, k))
            },
        )
    }
}

fn formula(
    queries: ArrayView2<i8>,
    rows: ArrayView2<i8>,
    skipped: &[u32],
    k: usize,
) -> Vec<Vec<Neighbour>> {
    let ranking = |dots: ndarray::ArrayView1<f64>| {
        let all = (0..).zip(dots).map(|(row, &dot)| Neighbour { row, dot: dot as i32 });
        let mut listed: Vec<_> = all.filter(|found| !skipped.contains(&found.row)).collect();
        listed.sort_by_key(|found| Reverse(found.dot));
        listed.truncate(k);
        listed
    };
    dots::formula(queries, rows).outer_iter().map(ranking).collect()
}

/// The error is 1 if any list differs from the formula's.
fn check(device: &Device) -> Result<f64> {
    // Rows of one value tie often.
    let shapes = [
        (1, 0, 4, 3),
        (1, 1, 1, 1),
        (2, 70, 517, 100),
        (3, 9001, 1, 10),
        (67, 5003, 30, 7),
        (9, 3000, 1, 700),
        (5, 1500, 64, 1500),
        (1030, 65, 8, 2),
    ];
    worst(shapes, |shape| check_shape(device, shape))
}

fn check_shape(
    device: &Device,
    (count, row_count, length, k): (usize, usize, usize, usize),
) -> Result<f64> {
    let queries = samples::matrix(1, count, length);
    let rows = samples::matrix(2, row_count, length);
    let skipped: Vec<_> =
        (0..row_count as u32).filter(|row| row % 31 == 1 || row / 150 == 1).collect();
    let found = device.scan(queries.view(), rows.view(), &skipped, k)?;
    Ok(f64::from(found != formula(queries.view(), rows.view(), &skipped, k)))
}

fn workload(size: Size) -> Workload {
    let (count, rows, length) = (size.pick(1, 256), 200_000, 512);
    Workload::new(
        format!("{count} x {length} among {rows}, best 100"),
        (count * rows, "comparisons"),
        (samples::matrix(1, count, length), samples::matrix(2, rows, length)),
        |device, (queries, rows)| device.scan(queries.view(), rows.view(), &[], 100),
        |(queries, rows), found| {
            let last = formula(queries.slice(s![-1.., ..]), rows.view(), &[], 100);
            f64::from(found.last() != last.last())
        },
    )
    .costing(count * rows * length, (count + rows) * length)
}

pub(super) const KERNELS: &[Kernel] = &[Kernel { name: "scan", tolerance: 0.0, check, workload }];

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(samples::seeded())]

    #[test]
    fn any_shape_follows_the_formula(shape in (1..10_usize, 0..2500_usize, 1..70_usize, 0..40_usize)) {
        assert!(check_shape(&Device::cpu(), shape).unwrap() <= KERNELS[0].tolerance);
    }
}
