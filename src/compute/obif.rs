//! Joint histograms of oriented basic image features at two scales (Newell and Griffin 2014).
//!
//! Let `s_ab` be the page under a Gaussian's derivative times `sigma^(a + b)`, cut at 5 sigma, with the page's edge
//! repeated; `l = s20 + s02`; and `g = sqrt((s20 - s02)^2 + 4 s11^2)`. A pixel's label goes by the first largest of:
//!
//! | Score | Kind | Labels |
//! |---|---|---|
//! | `epsilon s00` | flat | 0 |
//! | `2 sqrt(s10^2 + s01^2)` | slope | 1 to 8 |
//! | `l`, `-l` | dark, light blob | 9, 10 |
//! | `(g + l) / sqrt 2`, `(g - l) / sqrt 2` | dark, light line | 11 to 14, 15 to 18 |
//! | `g` | saddle | 19 to 22 |

use std::f64::consts::{SQRT_2, TAU};
use std::ops::RangeInclusive;

use image::GrayImage;
use rayon::prelude::*;

use super::check::worst;
use super::device::Work;
use super::lbp::{awkward_pages, timed_pages};
use super::{Device, Kernel, Size, Workload, cpu, gpu, require};
use crate::Result;

/// The number of labels.
pub const OBIF_LABELS: usize = 23;
/// The number of pairs of labels.
pub(super) const CELLS: usize = OBIF_LABELS * OBIF_LABELS;

/// How closely a page is looked at.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scale {
    /// The width of the Gaussian, in pixels.
    pub sigma: f64,
    /// The share of a pixel's brightness below which a response counts as flat.
    pub epsilon: f64,
}

impl Scale {
    /// The widths that are possible.
    pub const SIGMAS: RangeInclusive<f64> = 0.5..=16.0;
    /// The values of epsilon that are possible. Below them, rounding would decide what is flat.
    pub const EPSILONS: RangeInclusive<f64> = 0.0001..=1.0;

    /// The Gaussian and its first and second derivative, from the far left to the far right.
    fn taps(self) -> Vec<[f64; 3]> {
        let reach = (5.0 * self.sigma).ceil() as i32;
        let bell = || {
            (-reach..=reach).map(|x| f64::from(x) / self.sigma).map(|x| (x, (-x * x / 2.0).exp()))
        };
        let total: f64 = bell().map(|(_, height)| height).sum();
        // The variance stands in for 1, so that an even page has no curvature.
        let variance: f64 = bell().map(|(x, height)| x * x * height / total).sum();
        bell()
            .map(|(x, height)| [1.0, x, x * x - variance].map(|factor| factor * height / total))
            .collect()
    }
}

/// A pair of scales whose labels are counted together, with the second's running fastest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Column {
    /// The two scales.
    pub scales: [Scale; 2],
    /// Whether the flat label has a row and a column in the histogram.
    pub flat: bool,
}

impl Column {
    /// The length of the histogram.
    pub fn bins(&self) -> usize {
        (OBIF_LABELS - usize::from(!self.flat)).pow(2)
    }

    /// The histogram, from counts that leave out the pixels that are flat at both scales.
    fn histogram(&self, cells: &[u64], pixels: u64) -> Vec<u64> {
        if self.flat {
            [&[pixels - cells[1..].iter().sum::<u64>()], &cells[1..]].concat()
        } else {
            cells.chunks(OBIF_LABELS).skip(1).flat_map(|row| &row[1..]).copied().collect()
        }
    }
}

/// One scale, ready to use.
pub(super) struct Filter {
    /// The taps from the middle to the far right.
    pub taps: Vec<[f32; 3]>,
    pub epsilon: f32,
    /// Finer filters, one of which must find a pixel not flat for this one to matter there; or none if it always does.
    pub gates: Option<Vec<usize>>,
}

impl Filter {
    pub fn reach(&self) -> usize {
        self.taps.len() - 1
    }
}

/// A [`Column`] by the places of its filters.
pub(super) struct Pair {
    pub scales: [usize; 2],
    pub flat: bool,
}

/// The distinct filters of some columns, finest first.
pub(super) struct Bank {
    pub filters: Vec<Filter>,
    pub pairs: Vec<Pair>,
}

impl Bank {
    fn new(columns: &[Column]) -> Self {
        let order = |a: &Scale, b: &Scale| {
            a.sigma.total_cmp(&b.sigma).then(b.epsilon.total_cmp(&a.epsilon))
        };
        let mut scales: Vec<Scale> = columns.iter().flat_map(|column| column.scales).collect();
        scales.sort_by(order);
        scales.dedup();
        let place = |scale: Scale| scales.partition_point(|other| order(other, &scale).is_lt());
        let pairs: Vec<_> = columns
            .iter()
            .map(|column| Pair { scales: column.scales.map(place), flat: column.flat })
            .collect();
        let filter = |(place, scale): (usize, &Scale)| {
            let gate = |pair: &Pair| {
                Some(pair.scales[0].min(pair.scales[1]))
                    .filter(|&finer| finer < place && !pair.flat)
            };
            let taps = scale.taps();
            Filter {
                taps: taps[taps.len() / 2..]
                    .iter()
                    .map(|taps| taps.map(|tap| tap as f32))
                    .collect(),
                epsilon: scale.epsilon as f32,
                gates: pairs.iter().filter(|pair| pair.scales.contains(&place)).map(gate).collect(),
            }
        };
        Self { filters: scales.iter().enumerate().map(filter).collect(), pairs }
    }

    pub fn reach(&self) -> usize {
        self.filters.last().map_or(0, Filter::reach)
    }
}

impl Device {
    /// Each page's histogram of each of `columns`. A scale that several columns share is filtered once.
    pub fn obif(&self, pages: &[&GrayImage], columns: &[Column]) -> Result<Vec<Vec<Vec<u64>>>> {
        for scale in columns.iter().flat_map(|column| column.scales) {
            require(
                Scale::SIGMAS.contains(&scale.sigma) && Scale::EPSILONS.contains(&scale.epsilon),
                || {
                    format!(
                        "obif takes sigmas of {:?} and epsilons of {:?}, not {scale:?}",
                        Scale::SIGMAS,
                        Scale::EPSILONS
                    )
                },
            )?;
        }
        if columns.is_empty() {
            return Ok(vec![Vec::new(); pages.len()]);
        }
        let bank = Bank::new(columns);
        let cells = self.run(
            Work::Pages,
            |gpu| gpu::obif::histograms(gpu, pages, &bank),
            |cpu| {
                pages
                    .par_iter()
                    .with_max_len(1)
                    .map(|page| cpu::obif::histograms(cpu, page, &bank))
                    .collect()
            },
        )?;
        let histograms = |(page, cells): (&&GrayImage, Vec<u64>)| {
            columns
                .iter()
                .zip(cells.chunks(CELLS))
                .map(|(column, cells)| column.histogram(cells, page.len() as u64))
                .collect()
        };
        Ok(pages.iter().zip(cells).map(histograms).collect())
    }
}

fn labels(page: &GrayImage, scale: Scale) -> Vec<usize> {
    let (taps, width, height) = (scale.taps(), page.width() as usize, page.height() as usize);
    let near = |centre: usize, tap: usize, side: usize| {
        (centre + tap).saturating_sub(taps.len() / 2).min(side - 1)
    };
    let filter = |value: &dyn Fn(usize) -> f64, order: usize| {
        taps.iter().enumerate().map(|(tap, taps)| taps[order] * value(tap)).sum::<f64>()
    };
    let pixels = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let along = |x: usize, y: usize, order| {
        filter(&|tap| page.as_raw()[y * width + near(x, tap, width)].into(), order)
    };
    let along: Vec<[f64; 3]> =
        pixels().map(|(x, y)| [0, 1, 2].map(|order| along(x, y, order))).collect();
    let label = |(x, y): (usize, usize)| {
        let s = |a: usize, b: usize| filter(&|tap| along[near(y, tap, height) * width + x][a], b);
        let (dx, dy, l, stretch, shear) =
            (s(1, 0), s(0, 1), s(2, 0) + s(0, 2), s(2, 0) - s(0, 2), 2.0 * s(1, 1));
        let sector = |x: f64, y: f64, sectors: f64| {
            ((y.atan2(x) / TAU + 1.0) * sectors).round() as usize % sectors as usize
        };
        let (g, axis) = (stretch.hypot(shear), sector(stretch, shear, 4.0));
        let scores = [
            (2.0 * dx.hypot(dy), 1 + sector(dx, dy, 8.0)),
            (l, 9),
            (-l, 10),
            ((g + l) / SQRT_2, 11 + axis),
            ((g - l) / SQRT_2, 15 + axis),
            (g, 19 + axis),
        ];
        scores
            .into_iter()
            .fold(
                (scale.epsilon * s(0, 0), 0),
                |best, next| if next.0 > best.0 { next } else { best },
            )
            .1
    };
    pixels().map(label).collect()
}

fn formula(page: &GrayImage, column: Column) -> Vec<u64> {
    let (first, mut histogram) = (usize::from(!column.flat), vec![0; column.bins()]);
    for (a, b) in labels(page, column.scales[0]).into_iter().zip(labels(page, column.scales[1])) {
        if a >= first && b >= first {
            histogram[(a - first) * (OBIF_LABELS - first) + b - first] += 1;
        }
    }
    histogram
}

/// The share of a page's pixels that are counted in another bin than the formula's: near ties, which `f32` cannot settle.
fn error(page: &GrayImage, column: Column, found: &[u64]) -> f64 {
    let moved: u64 = formula(page, column)
        .iter()
        .enumerate()
        .map(|(bin, count)| count.abs_diff(found[bin]))
        .sum();
    moved as f64 / (2 * page.len()).max(1) as f64
}

const fn column(first: f64, second: f64, epsilon: f64, flat: bool) -> Column {
    Column { scales: [Scale { sigma: first, epsilon }, Scale { sigma: second, epsilon }], flat }
}

fn check(device: &Device) -> Result<f64> {
    let columns =
        [column(2.0, 4.0, 0.1, false), column(16.0, 2.0, 0.1, false), column(0.7, 1.0, 0.01, true)];
    let pages = awkward_pages();
    let found = device.obif(&pages.iter().collect::<Vec<_>>(), &columns)?;
    let cases =
        (0..pages.len()).flat_map(|page| (0..columns.len()).map(move |column| (page, column)));
    worst(cases, |(page, column)| Ok(error(&pages[page], columns[column], &found[page][column])))
}

fn workload(size: Size) -> Workload {
    const COLUMN: Column = column(2.0, 4.0, 0.1, false);
    let (shape, pixels, pages) = timed_pages(size);
    Workload::new(
        format!("{shape}, sigma 2 and 4"),
        (pixels, "pixels"),
        pages,
        |device, pages| device.obif(&pages.iter().collect::<Vec<_>>(), &[COLUMN]),
        |pages, found| error(&pages[pages.len() - 1], COLUMN, &found[pages.len() - 1][0]),
    )
    .costing(0, pixels)
}

pub(super) const KERNELS: &[Kernel] = &[Kernel { name: "obif", tolerance: 5e-4, check, workload }];
