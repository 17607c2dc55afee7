//! The scan of a gallery: each query's largest dot products, with no matrix of them stored.
//!
//! A lone query does nothing but read the gallery, so its rows are [`code`]s of two bits a value. The query keeps eight.

use std::cmp::Reverse;

use ndarray::{Array2, ArrayView2, s};

use super::check::worst;
use super::{
    Device, Kernel, Size, Work, Workload, cpu, dots, gpu, require, require_same_length, samples,
};
use crate::Result;

/// The values in one byte of a [`code`], from its lowest bits up.
pub const VALUES_A_BYTE: usize = 4;

/// Rounds values that lie about normally round 0 to four levels: 0 to 3, parted at 0 and one standard deviation either side.
///
/// That keeps 94% of a correlation. The levels' offset moves all of a query's products alike.
pub fn code(values: &[f32]) -> Vec<u8> {
    let size = (values.iter().map(|value| value * value).sum::<f32>() / values.len() as f32).sqrt();
    let level =
        |&value: &f32| [-size, 0.0, size].iter().filter(|&&limit| value > limit).count() as u8;
    let byte = |values: &[f32]| values.iter().rev().fold(0, |byte, value| byte << 2 | level(value));
    values.chunks(VALUES_A_BYTE).map(byte).collect()
}

/// The queries in the order in which a device meets the values of a code: for every `bytes` of it, all the lowest bits first.
pub(super) fn by_plane(queries: ArrayView2<i8>, bytes: usize) -> Array2<i8> {
    let group = VALUES_A_BYTE * bytes;
    Array2::from_shape_fn(
        (queries.nrows(), queries.ncols().next_multiple_of(group)),
        |(query, at)| {
            let value = at / group * group + at % bytes * VALUES_A_BYTE + at % group / bytes;
            queries.get([query, value]).copied().unwrap_or(0)
        },
    )
}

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
    /// first on a tie. Each row is a [`code`]. Those listed in `skipped`, which is sorted, are left out.
    pub fn scan(
        &self,
        queries: ArrayView2<i8>,
        rows: ArrayView2<i8>,
        skipped: &[u32],
        k: usize,
    ) -> Result<Vec<Vec<Neighbour>>> {
        let values = [rows.nrows(), VALUES_A_BYTE * rows.ncols()];
        require_same_length("scan", queries.shape(), &values, dots::MAX_LENGTH)?;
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
    let level =
        |(row, at): (usize, usize)| rows[[row, at / VALUES_A_BYTE]] >> (at % VALUES_A_BYTE * 2) & 3;
    let levels = Array2::from_shape_fn((rows.nrows(), queries.ncols()), level);
    dots::formula(queries, levels.view()).outer_iter().map(ranking).collect()
}

/// The error is 1 if any list differs from the formula's.
fn check(device: &Device) -> Result<f64> {
    // Rows of one byte tie often.
    let shapes = [
        (1, 0, 4, 3),
        (1, 1, 1, 1),
        (2, 70, 137, 100),
        (3, 9001, 1, 10),
        (67, 5003, 9, 7),
        (3, 300, 192, 5),
        (6, 300, 192, 5),
        (9, 3000, 1, 700),
        (5, 4100, 3, 300),
        (5, 1500, 16, 1500),
        (1030, 65, 8, 2),
    ];
    worst(shapes, |shape| check_shape(device, shape))
}

fn check_shape(
    device: &Device,
    (count, row_count, length, k): (usize, usize, usize, usize),
) -> Result<f64> {
    let queries = samples::matrix(1, count, VALUES_A_BYTE * length);
    let rows = samples::matrix(2, row_count, length);
    let skipped: Vec<_> =
        (0..row_count as u32).filter(|row| row % 31 == 1 || row / 150 == 1).collect();
    let found = device.scan(queries.view(), rows.view(), &skipped, k)?;
    Ok(f64::from(found != formula(queries.view(), rows.view(), &skipped, k)))
}

fn workload(size: Size) -> Workload {
    let (count, rows, length) = (size.pick(1, 256), 200_000, 768);
    Workload::new(
        format!("{count} x {length} among {rows}, best 100"),
        (count * rows, "comparisons"),
        (samples::matrix(1, count, length), samples::matrix(2, rows, length / VALUES_A_BYTE)),
        |device, (queries, rows)| device.scan(queries.view(), rows.view(), &[], 100),
        |(queries, rows), found| {
            let last = formula(queries.slice(s![-1.., ..]), rows.view(), &[], 100);
            f64::from(found.last() != last.last())
        },
    )
    .costing(count * rows * length, rows * length / VALUES_A_BYTE)
}

pub(super) const KERNELS: &[Kernel] = &[Kernel { name: "scan", tolerance: 0.0, check, workload }];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_has_each_values_level_from_its_lowest_bits_up() {
        assert_eq!(code(&[-3.0, -1.0, 1.0, 3.0]), [0b11_10_01_00]);
    }

    #[test]
    fn a_gallery_whose_best_rows_recur_at_one_step_is_scanned_exactly() {
        let rows =
            Array2::from_shape_fn(
                (8192, 1),
                |(row, _)| if row % 64 == 0 { 3 } else { (row % 3) as i8 },
            );
        let query = ndarray::array![[1, 0, 0, 0]];
        let found = Device::cpu().scan(query.view(), rows.view(), &[], 500).unwrap();
        assert_eq!(found, formula(query.view(), rows.view(), &[], 500));
    }

    proptest::proptest! {
        #![proptest_config(samples::seeded())]

        #[test]
        fn any_shape_follows_the_formula(shape in (1..10_usize, 0..2500_usize, 1..70_usize, 0..40_usize)) {
            assert!(check_shape(&Device::cpu(), shape).unwrap() <= KERNELS[0].tolerance);
        }
    }
}
