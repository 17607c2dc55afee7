//! Distances between pages under six metrics, fused over their channels, and the scan for the closest pages.

mod measure;

use ndarray::{Array2, ArrayView2, s};

use self::measure::mean;
pub use self::measure::{Fusion, Measure, Metric, Part};
use super::check::{largest_difference, worst};
use super::device::Work;
use super::kernel_matrix::sample_rows;
use super::{Device, Kernel, Neighbour, Size, Workload, cpu, gpu, require};
use crate::Result;

/// A row and its distance from a query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Near {
    /// The row's index.
    pub row: u32,
    /// The fused distance.
    pub distance: f32,
}

/// A distance as an integer that is larger for a closer row, which lets the scan of dot products choose the best.
#[inline(always)]
pub(super) fn closeness(distance: f32) -> i32 {
    -(distance.abs().to_bits() as i32)
}

impl From<Neighbour> for Near {
    fn from(Neighbour { row, dot }: Neighbour) -> Self {
        Self { row, distance: f32::from_bits(dot.unsigned_abs()) }
    }
}

impl Device {
    /// The distance from each query to each row. Both come from [`Measure::row`].
    pub fn distances(
        &self,
        queries: ArrayView2<f32>,
        rows: ArrayView2<f32>,
        measure: &Measure,
    ) -> Result<Array2<f32>> {
        let mut distances = Array2::zeros((queries.nrows(), rows.nrows()));
        for (query, found) in
            self.closest(queries, rows, measure, &[], rows.nrows())?.into_iter().enumerate()
        {
            found
                .into_iter()
                .for_each(|near| distances[[query, near.row as usize]] = near.distance);
        }
        Ok(distances)
    }

    /// For each query, the `k` closest rows: best first, and the lowest row first on a tie. Rows listed in `skipped`,
    /// which is sorted, are left out. Queries and rows come from [`Measure::row`].
    pub fn closest(
        &self,
        queries: ArrayView2<f32>,
        rows: ArrayView2<f32>,
        measure: &Measure,
        skipped: &[u32],
        k: usize,
    ) -> Result<Vec<Vec<Near>>> {
        measure.validate(queries, rows)?;
        require(skipped.is_sorted() && u32::try_from(rows.nrows()).is_ok(), || {
            "distances needs fewer than 2^32 rows, and the skipped ones in order".into()
        })?;
        let k = k.min(rows.nrows());
        if k == 0 || queries.is_empty() {
            return Ok(vec![Vec::new(); queries.nrows()]);
        }
        let (queries, rows) = (queries.as_standard_layout(), rows.as_standard_layout());
        let (queries, rows) = (queries.view(), rows.view());
        let found = self.run(
            Work::pairs(queries.shape(), rows.shape()),
            |gpu| gpu::distances::closest(gpu, queries, rows, measure, skipped, k),
            |cpu| {
                cpu.timings.time("distances", || {
                    cpu::distances::closest(cpu, queries, rows, measure, skipped, k)
                })
            },
        )?;
        Ok(found.into_iter().map(|found| found.into_iter().map(Near::from).collect()).collect())
    }
}

fn formula(metric: Metric, query: &[f64], page: &[f64]) -> f64 {
    let y: Vec<f64> = query.iter().zip(page).map(|(a, b)| a - b).collect();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let after = |metric, change: &dyn Fn(&[f64], f64) -> f64| {
        let [query, page] = [query, page]
            .map(|values| values.iter().map(|&value| change(values, value)).collect::<Vec<_>>());
        formula(metric, &query, &page)
    };
    match metric {
        Metric::Euclidean => dot(&y, &y).sqrt(),
        Metric::CityBlock => y.iter().map(|y| y.abs()).sum(),
        Metric::Cosine => {
            1.0 - dot(query, page) / (dot(query, query) * dot(page, page)).sqrt().max(1e-12)
        }
        Metric::Correlation => after(Metric::Cosine, &|all, value| value - mean(all)),
        Metric::Spearman => after(Metric::Cosine, &|all, value| {
            all.iter().map(|other| f64::from(value.total_cmp(other) as i8)).sum()
        }),
        Metric::Moment => {
            let centre = mean(&y);
            mean(
                &y.iter()
                    .map(|y| y - centre * y.abs().sqrt())
                    .map(|z| z.powi(2) + z.powi(4) + z.powi(6))
                    .collect::<Vec<_>>(),
            )
        }
    }
}

/// Pages as their channels' values end to end, and as the rows that stand for them.
struct Pages {
    values: Array2<f64>,
    rows: Array2<f32>,
}

impl Pages {
    /// Values are eighths, so that ranks tie, and every 29th page is all zeros.
    fn new(seed: u64, count: usize, measure: &Measure) -> Self {
        let mut values = sample_rows(seed, count, measure.width())
            .mapv(|value| f64::from(value * 8.0).floor() / 8.0);
        values.slice_mut(s![count.min(3)..;29, ..]).fill(0.0);
        let mut pages = Self { values, rows: Array2::zeros((count, measure.width())) };
        for page in 0..count {
            let row = measure.row(measure.parts().iter().map(|&part| pages.channel(page, part)));
            pages.rows.row_mut(page).assign(&ndarray::aview1(&row));
        }
        pages
    }

    fn channel(&self, page: usize, part: Part) -> Vec<f64> {
        self.values.slice(s![page, part.start..part.start + part.length]).to_vec()
    }

    fn distance(&self, query: usize, pages: &Self, page: usize, measure: &Measure) -> f64 {
        let each = measure.parts().iter().map(|&part| {
            formula(part.metric, &self.channel(query, part), &pages.channel(page, part))
        });
        match measure.fusion() {
            Fusion::Product => each.product(),
            Fusion::Sum => each.sum(),
            Fusion::Mean => mean(&each.collect::<Vec<_>>()),
            Fusion::Minimum => each.fold(f64::INFINITY, f64::min),
        }
    }
}

/// How far one query's list is from the formula's distances for its own rows, and from the formula's best. Distances
/// above 1 are compared by their ratio.
fn error(found: &[Near], exact: &[f64], skipped: &[u32], k: usize) -> f64 {
    let mut best: Vec<f64> = (0..)
        .zip(exact)
        .filter(|(row, _)| !skipped.contains(row))
        .map(|(_, exact)| exact.ln_1p())
        .collect();
    best.sort_by(f64::total_cmp);
    let own: Vec<f64> = found.iter().map(|near| exact[near.row as usize].ln_1p()).collect();
    let listed: Vec<f64> = found.iter().map(|near| f64::from(near.distance).ln_1p()).collect();
    let in_order = found.is_sorted_by(|a, b| (a.distance, a.row) < (b.distance, b.row));
    let is_sound = in_order && found.iter().all(|near| !skipped.contains(&near.row));
    largest_difference(&listed, &own)
        .max(largest_difference(&listed, best.iter().take(k)))
        .max(f64::from(!is_sound))
}

fn check(device: &Device) -> Result<f64> {
    use Metric::{CityBlock, Correlation, Cosine, Euclidean, Moment, Spearman};
    let cases = [
        (vec![(Euclidean, 1)], Fusion::Sum, (3, 4100, 9)),
        (vec![(Cosine, 5)], Fusion::Sum, (1, 0, 1)),
        (vec![(Moment, 968), (Moment, 17)], Fusion::Product, (5, 70, 70)),
        (vec![(Cosine, 486), (Spearman, 33)], Fusion::Product, (4, 67, 100)),
        (vec![(CityBlock, 16), (Correlation, 31), (Euclidean, 100)], Fusion::Mean, (67, 35, 3)),
        (vec![(Correlation, 3), (Moment, 2)], Fusion::Minimum, (1, 1300, 600)),
        (vec![(CityBlock, 70), (Spearman, 1)], Fusion::Sum, (2, 3, 2)),
    ];
    worst(cases, |(channels, fusion, (count, row_count, k))| {
        let measure = Measure::new(channels, fusion);
        let (queries, pages) = (Pages::new(1, count, &measure), Pages::new(2, row_count, &measure));
        let skipped: Vec<_> = (1..row_count as u32).step_by(31).collect();
        let found =
            device.closest(queries.rows.view(), pages.rows.view(), &measure, &skipped, k)?;
        worst(0..count, |query| {
            let exact: Vec<_> = (0..row_count)
                .map(|page| queries.distance(query, &pages, page, &measure))
                .collect();
            Ok(error(&found[query], &exact, &skipped, k))
        })
    })
}

fn workload(size: Size) -> Workload {
    let (count, rows) = (size.pick(1, 256), 10_000);
    let measure = Measure::new([(Metric::Moment, 968), (Metric::Moment, 780)], Fusion::Product);
    let bytes = 4 * (count + rows) * measure.width();
    Workload::new(
        format!("{count} x 1748 among {rows}, moment, best 100"),
        (count * rows, "comparisons"),
        (Pages::new(1, count, &measure), Pages::new(2, rows, &measure), measure),
        |device, (queries, pages, measure)| {
            device.closest(queries.rows.view(), pages.rows.view(), measure, &[], 100)
        },
        |(queries, pages, measure), found| {
            let exact: Vec<_> = (0..pages.rows.nrows())
                .map(|page| queries.distance(0, pages, page, measure))
                .collect();
            error(&found[0], &exact, &[], 100)
        },
    )
    .costing(0, bytes)
}

pub(super) const KERNELS: &[Kernel] =
    &[Kernel { name: "distances", tolerance: 1e-5, check, workload }];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_metric_gives_what_can_be_worked_out_on_paper() {
        let distance = |metric, a: [f64; 4], b: [f64; 4]| {
            let measure = Measure::new([(metric, 4)], Fusion::Product);
            let [a, b] = [a, b].map(|values| {
                Array2::from_shape_vec((1, measure.width()), measure.row([values.to_vec()]))
                    .unwrap()
            });
            Device::cpu().distances(a.view(), b.view(), &measure).unwrap()[[0, 0]]
        };
        assert_eq!(distance(Metric::Euclidean, [3.0, 0.0, 1.0, 1.0], [0.0, 4.0, 1.0, 1.0]), 5.0);
        assert_eq!(distance(Metric::CityBlock, [3.0, 0.0, 1.0, 1.0], [0.0, 4.0, 1.0, 1.0]), 7.0);
        assert_eq!(distance(Metric::Cosine, [1.0; 4], [7.0, 0.0, 0.0, 0.0]), 0.5);
        assert_eq!(distance(Metric::Correlation, [1.0, 1.0, 3.0, 3.0], [9.0, 9.0, 5.0, 5.0]), 2.0);
        assert_eq!(distance(Metric::Correlation, [0.1; 4], [0.1; 4]), 1.0);
        assert_eq!(distance(Metric::Spearman, [1.0, 1.0, 3.0, 3.0], [0.0, 0.0, 50.0, 50.0]), 0.0);
        // y is 4, 0, 0, 0 with mean 1, so z is 2, 0, 0, 0.
        assert_eq!(
            distance(Metric::Moment, [4.0, 0.0, 0.0, 0.0], [0.0; 4]),
            (4.0 + 16.0 + 64.0) / 4.0
        );
    }
}
