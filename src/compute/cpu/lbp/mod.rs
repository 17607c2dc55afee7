//! Local binary patterns on the CPU: by table on a black and white page, and by interpolation on any other.
//!
//! Either way, only the pixels whose code is not that of even paper are labelled and counted.

mod grey;
mod two_tone;

use std::convert::Infallible;
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::Cpu;
use super::tile::{Picked, count_bins, sum_over_bands};
use crate::compute::lbp::{ONE, Patterns, Reading, Ring};

/// The most rows in one thread's band.
const ROWS: usize = 256;

/// One page's histogram.
pub fn histogram(cpu: &Cpu, page: &GrayImage, patterns: Patterns) -> Vec<u64> {
    cpu.timings.time("lbp", || {
        let reach = patterns.border() as usize;
        let [columns, rows] =
            [page.width(), page.height()].map(|side| reach..(side as usize).saturating_sub(reach));
        let is_two_toned = dispatch!(cpu.level, simd => two_tone::suits(simd, page));
        let read = |reading, thresholds: &[u32]| {
            let count = |rows, sums: &mut [u64]| {
                let band = Band {
                    page,
                    columns: columns.clone(),
                    rows,
                    reach,
                    rings: patterns.rings(),
                    reading,
                    threshold: thresholds[0],
                };
                if is_two_toned {
                    dispatch!(cpu.level, simd => two_tone::count(simd, &band, sums));
                } else {
                    dispatch!(cpu.level, simd => grey::count(simd, &band, sums));
                }
            };
            Ok::<_, Infallible>(vec![sum_over_bands(
                rows.clone(),
                ROWS,
                patterns.bins_of(reading),
                count,
            )])
        };
        let Ok(mut histograms) = patterns.histograms(&[page], read);
        histograms.remove(0)
    })
}

/// One reading of some pixels of a page.
struct Band<'a> {
    page: &'a GrayImage,
    columns: Range<usize>,
    rows: Range<usize>,
    reach: usize,
    rings: [Ring; 2],
    reading: Reading,
    threshold: u32,
}

/// A point of a ring: where its upper left pixel lies in a window, and the weights of the two columns and the two rows.
struct Sample {
    offset: usize,
    across: [f32; 2],
    down: [f32; 2],
}

impl Band<'_> {
    /// Row `y` of the page, or its last, from `reach` before column `left` on.
    fn row(&self, left: usize, y: usize) -> &[u8] {
        let (width, height) = (self.page.width() as usize, self.page.height() as usize);
        &self.page.as_raw()[y.min(height - 1) * width..][left - self.reach..width]
    }

    /// Each ring's points, in a window whose rows are `stride` apart.
    fn samples(&self, stride: usize) -> [Vec<Sample>; 2] {
        let sample = |position: [i32; 2]| {
            let [x, y] =
                position.map(|position| (position.div_euclid(ONE) + self.reach as i32) as usize);
            let [across, down] = position
                .map(|position| position.rem_euclid(ONE))
                .map(|part| [(ONE - part) as f32, part as f32]);
            Sample { offset: y * stride + x, across, down }
        };
        self.rings.map(|ring| ring.positions().map(sample).collect())
    }
}

/// Pixels that wait to be counted. A code has a bit for each point that differs from even paper's: one that is darker
/// than the centre, or whose magnitude reaches the threshold.
struct Tally {
    reading: Reading,
    codes: Picked,
    /// For each code, that of the second ring or the variance.
    extras: Picked,
}

impl Tally {
    fn new(band: &Band, vectors: usize) -> Self {
        Self { reading: band.reading, codes: Picked::new(vectors), extras: Picked::new(vectors) }
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, codes: S::u32s, extras: S::u32s, lanes: S::mask32s) {
        let chosen = lanes & (codes | extras).simd_ne(0);
        self.codes.push::<S>(codes, chosen);
        if matches!(self.reading, Reading::Joint | Reading::Variance) {
            self.extras.push::<S>(extras, chosen);
        }
    }
}

/// Labels the pixels that wait, and adds them to `sums`.
#[simd]
fn settle<S: Simd>(_: S, tally: &mut Tally, [first, second]: [Ring; 2], sums: &mut [u64]) {
    let (bins, extras) = (tally.codes.take(), tally.extras.take());
    let inversion = if tally.reading == Reading::Magnitudes { 0 } else { u32::MAX };
    for bin in bins.iter_mut() {
        *bin = label(*bin ^ inversion, first.points);
    }
    if tally.reading == Reading::Variance {
        return bins
            .iter()
            .zip(extras)
            .for_each(|(&bin, variance)| sums[bin as usize] += u64::from(*variance));
    }
    for (bin, minor) in bins.iter_mut().zip(extras) {
        *bin = *bin * second.labels() as u32 + label(!*minor, second.points);
    }
    count_bins(bins, sums);
}

/// The uniform label of a code's low bits, without a table. A uniform code whose top bit is clear is one run of ones,
/// and ranks by where that run ends and how long it is. The others are the complements of these, in falling order.
#[inline(always)]
fn label(code: u32, points: u32) -> u32 {
    let (full, shared) = ((1 << points) - 1, points * (points - 1) + 2);
    let is_upper = code & full > full / 2;
    let run = if is_upper { !code & full } else { code & full };
    let end = u32::BITS - run.leading_zeros();
    let rank = end * end.wrapping_sub(1) / 2 + run.count_ones();
    let is_uniform = (run | run.wrapping_sub(1)).wrapping_add(1) & run == 0;
    let uniform = if is_upper { (shared - 1).wrapping_sub(rank) } else { rank };
    if is_uniform { uniform } else { shared }
}
