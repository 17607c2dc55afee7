//! Oriented basic image features on the CPU.
//!
//! Each scale is filtered once however many columns use it, in strips one vector wide. Along the rows, a response is the
//! sum of a filter's responses to the steps in tone, of which a page has few. Down the strip, mirrored taps are folded
//! together, and rows are skipped where all under the filter is one tone, or where a finer scale is flat and so keeps
//! the pixel out of every column.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::Cpu;
use super::tile::{Picked, count_bins, first_lanes, sum_over_bands};
use crate::compute::obif::{Bank, CELLS, Filter, OBIF_LABELS};

/// A tile's size. Few enough rows that a strip of responses stays near the first-level cache.
const COLUMNS: usize = 1024;
const ROWS: usize = 384;
/// Bytes from one row of a tile to the next: not a power of two, which would crowd a few sets of the cache.
const STRIDE: usize = COLUMNS + 64;

/// One page's 23 x 23 counts for each pair of the bank, end to end. Flat labels are only counted for pairs that ask.
pub fn histograms(cpu: &Cpu, page: &GrayImage, bank: &Bank) -> Vec<u64> {
    let count = |rows, counts: &mut [u64]| dispatch!(cpu.level, simd => count(simd, page, rows, bank, counts));
    cpu.timings.time("obif", || {
        sum_over_bands(0..page.height() as usize, ROWS, bank.pairs.len() * CELLS, count)
    })
}

/// A pixel that differs from the one on its left.
#[derive(Clone, Copy, Default)]
struct Step {
    column: u16,
    row: u16,
    rise: f32,
}

/// Part of a page. Its rows and its steps' columns are numbered from the start of the halo round it.
#[derive(Default)]
struct Tile {
    /// Without the halo at the sides.
    pixels: Vec<u8>,
    /// By column.
    steps: Vec<Step>,
    /// Where each column's steps begin.
    starts: Vec<usize>,
    by_row: Vec<Step>,
}

impl Tile {
    #[inline(always)]
    fn load<S: Simd>(
        &mut self,
        simd: S,
        page: &GrayImage,
        left: usize,
        rows: Range<usize>,
        halo: usize,
    ) {
        let (width, height, lanes) = (page.width() as usize, page.height() as usize, S::u8s::LEN);
        let searched = left.saturating_sub(halo).max(1)..width.min(left + COLUMNS + halo);
        self.pixels.resize(STRIDE * (rows.len() + 2 * halo), 0);
        self.by_row.clear();
        for (row, kept) in self.pixels.chunks_exact_mut(STRIDE).enumerate() {
            let pixels = &page.as_raw()
                [(rows.start + row).saturating_sub(halo).min(height - 1) * width..][..width];
            let own = &pixels[left..width.min(left + COLUMNS)];
            kept[..own.len()].copy_from_slice(own);
            for first in searched.clone().step_by(lanes) {
                let mut changes = match pixels[first - 1..searched.end].get(..=lanes) {
                    Some(run) => S::u8s::from_slice(simd, &run[1..])
                        .simd_ne(S::u8s::from_slice(simd, &run[..lanes]))
                        .to_bitmask(),
                    None => (first..searched.end)
                        .rev()
                        .fold(0, |bits, x| bits << 1 | u64::from(pixels[x] != pixels[x - 1])),
                };
                while changes != 0 {
                    let x = first + changes.trailing_zeros() as usize;
                    let rise = f32::from(i16::from(pixels[x]) - i16::from(pixels[x - 1]));
                    self.by_row.push(Step {
                        column: (x + halo - left) as u16,
                        row: row as u16,
                        rise,
                    });
                    changes &= changes - 1;
                }
            }
        }
        self.sort_steps(COLUMNS + 2 * halo);
    }

    fn sort_steps(&mut self, columns: usize) {
        self.starts.clear();
        self.starts.resize(columns + 2, 0);
        self.by_row.iter().for_each(|step| self.starts[usize::from(step.column) + 2] += 1);
        (1..self.starts.len()).for_each(|column| self.starts[column] += self.starts[column - 1]);
        self.steps.resize(self.by_row.len(), Step::default());
        for &step in &self.by_row {
            let place = &mut self.starts[usize::from(step.column) + 1];
            self.steps[*place] = step;
            *place += 1;
        }
    }
}

/// The smoothed value and the first and second derivative along a row.
type Along<S> = [<S as Simd>::f32s; 3];

#[simd]
fn count<S: Simd>(simd: S, page: &GrayImage, rows: Range<usize>, bank: &Bank, counts: &mut [u64]) {
    let (width, halo, flat) = (page.width() as usize, bank.reach(), S::u32s::splat(simd, 0));
    let paired_rows = rows.len().next_multiple_of(2);
    let responses: Vec<_> =
        bank.filters.iter().map(|filter| step_responses(simd, filter)).collect();
    let mut along = vec![[S::f32s::splat(simd, 0.0); 3]; paired_rows + 2 * halo];
    let mut labels = vec![vec![flat; paired_rows]; bank.filters.len()];
    let (mut tile, mut bins, mut even_rows) =
        (Tile::default(), Picked::new(paired_rows), vec![0; along.len()]);

    for left in (0..width).step_by(COLUMNS) {
        tile.load(simd, page, left, rows.start..rows.start + paired_rows, halo);
        for x in (0..COLUMNS.min(width - left)).step_by(S::f32s::LEN) {
            for (scale, (filter, responses)) in bank.filters.iter().zip(&responses).enumerate() {
                let (finer, own) = labels.split_at_mut(scale);
                let (first, span) = (halo - filter.reach(), 2 * filter.reach() + 2);
                filter_along(simd, &tile, x, x + first + 1, responses, &mut along, &mut even_rows);
                for y in (0..paired_rows).step_by(2) {
                    let mut passes = flat;
                    for &gate in filter.gates.as_deref().unwrap_or_default() {
                        passes |= finer[gate][y] | finer[gate][y + 1];
                    }
                    let is_gated = filter.gates.is_some() && passes.simd_eq(0).all_true();
                    [own[0][y], own[0][y + 1]] = if is_gated
                        || usize::from(even_rows[first + y + span - 1]) >= span
                    {
                        [flat; 2]
                    } else {
                        let [upper, lower] = filter_down::<S>(&along[first + y..][..span], filter);
                        [label::<S>(upper, filter.epsilon), label::<S>(lower, filter.epsilon)]
                    };
                }
            }
            let lanes = first_lanes(simd, width - left - x);
            for (pair, counts) in bank.pairs.iter().zip(counts.chunks_exact_mut(CELLS)) {
                for (&first, &second) in
                    labels[pair.scales[0]][..rows.len()].iter().zip(&labels[pair.scales[1]])
                {
                    let counted = if pair.flat { first | second } else { first.min(second) };
                    bins.push::<S>(first * OBIF_LABELS as u32 + second, lanes & counted.simd_ne(0));
                }
                count_bins(bins.take(), counts);
            }
        }
    }
}

/// What a rise of 1 adds to a strip's own pixels, for each column within reach of the strip.
///
/// Only the taps beyond the step are summed, so a faint response deep inside the ink loses nothing to rounding.
fn step_responses<S: Simd>(simd: S, filter: &Filter) -> Vec<Along<S>> {
    let mut tails = filter.taps.clone();
    (1..tails.len()).rev().for_each(|tap| {
        tails[tap - 1] = [0, 1, 2].map(|order| tails[tap - 1][order] + tails[tap][order])
    });
    let response = |offset: isize, order: usize| {
        let (distance, sign) =
            if offset > 0 { (offset, 1.0) } else { (1 - offset, [-1.0, 1.0, -1.0][order]) };
        tails.get(distance as usize).map_or(0.0, |tail| sign * tail[order])
    };
    let reach = filter.reach() as isize;
    let at = |column: isize| {
        [0, 1, 2]
            .map(|order| S::f32s::from_fn(simd, |lane| response(column - lane as isize, order)))
    };
    (1 - reach..reach + S::f32s::LEN as isize).map(at).collect()
}

/// Filters every row of the strip at `x`, whose `responses` begin at `column`. For each row, `even_rows` gets the number
/// of rows up to it that are of one tone throughout.
#[inline(always)]
fn filter_along<S: Simd>(
    simd: S,
    tile: &Tile,
    x: usize,
    column: usize,
    responses: &[Along<S>],
    along: &mut [Along<S>],
    even_rows: &mut [u16],
) {
    let (zero, rows) = (S::f32s::splat(simd, 0.0), tile.pixels.as_chunks::<STRIDE>().0);
    for (along, row) in along.iter_mut().zip(rows) {
        let pixels = &row[x..][..S::f32s::LEN];
        *along = [S::i32s::from_fn(simd, |lane| pixels[lane].into()).to_float(), zero, zero];
    }
    even_rows.fill(1);
    for step in &tile.steps[tile.starts[column]..tile.starts[column + responses.len()]] {
        let (sums, response) =
            (&mut along[usize::from(step.row)], &responses[usize::from(step.column) - column]);
        for order in 0..3 {
            sums[order] = response[order].mul_add(step.rise, sums[order]);
        }
        even_rows[usize::from(step.row)] = 0;
    }
    let (mut tone, mut run) = (0, 0);
    for (even_rows, row) in even_rows.iter_mut().zip(rows) {
        run = *even_rows * (u16::from(row[x] == tone) * run + 1);
        (tone, *even_rows) = (row[x], run);
    }
}

/// The Gaussian and its derivatives at a pixel.
#[derive(Clone, Copy)]
struct Jet<T> {
    s: T,
    x: T,
    y: T,
    xx: T,
    xy: T,
    yy: T,
}

/// The jets of the two rows in the middle of `rows`.
#[inline(always)]
fn filter_down<S: Simd>(rows: &[Along<S>], filter: &Filter) -> [Jet<S::f32s>; 2] {
    let (above, below) = rows.split_at(filter.reach() + 1);
    let (mut upper, mut lower) = (above[filter.reach()], below[0]);
    let [smooth, _, curve] = filter.taps[0];
    let zero = S::f32s::splat(upper[0].token(), 0.0);
    let mut jets = [Jet { s: zero, x: zero, y: zero, xx: zero, xy: zero, yy: zero }; 2];
    for (jet, [s, x, xx]) in jets.iter_mut().zip([upper, lower]) {
        *jet = Jet { s: s * smooth, x: x * smooth, xx: xx * smooth, yy: s * curve, ..*jet };
    }
    // Each row that is loaded serves one jet now and the other at the next tap.
    for (tap, &[smooth, slope, curve]) in filter.taps.iter().enumerate().skip(1) {
        let (higher, deeper) = (above[above.len() - 1 - tap], below[tap]);
        for (jet, (top, bottom)) in jets.iter_mut().zip([(higher, lower), (upper, deeper)]) {
            let both = bottom[0] + top[0];
            *jet = Jet {
                s: both.mul_add(smooth, jet.s),
                x: (bottom[1] + top[1]).mul_add(smooth, jet.x),
                y: (bottom[0] - top[0]).mul_add(slope, jet.y),
                xx: (bottom[2] + top[2]).mul_add(smooth, jet.xx),
                xy: (bottom[1] - top[1]).mul_add(slope, jet.xy),
                yy: both.mul_add(curve, jet.yy),
            };
        }
        (upper, lower) = (higher, deeper);
    }
    jets
}

#[inline(always)]
fn label<S: Simd>(jet: Jet<S::f32s>, epsilon: f32) -> S::u32s {
    let simd = jet.s.token();
    let (trace, stretch, shear) = (jet.xx + jet.yy, jet.xx - jet.yy, jet.xy + jet.xy);
    let spread = stretch.mul_add(stretch, shear * shear).sqrt();
    let slope = jet.x.mul_add(jet.x, jet.y * jet.y).sqrt() * 2.0;

    let (rightward, downward) = (jet.x.simd_gt(0.0), jet.y.simd_gt(0.0));
    let diagonal = downward.select(pick(simd, rightward, 2, 4), pick(simd, rightward, 8, 6));
    let (across, down) = (jet.x.abs(), jet.y.abs());
    let steep =
        (across * (SQRT_2 + 1.0)).simd_lt(down).select(pick(simd, downward, 3, 7), diagonal);
    let direction =
        (down * (SQRT_2 + 1.0)).simd_lt(across).select(pick(simd, rightward, 1, 5), steep);
    let is_upright = stretch.abs().simd_ge(shear.abs());
    let axis = is_upright
        .select(pick(simd, stretch.simd_ge(0.0), 0, 2), pick(simd, shear.simd_gt(0.0), 1, 3));

    // The sign of the trace settles dark against light, for blobs and lines alike.
    let is_dark = trace.simd_ge(0.0);
    let (mut best, mut label) = (jet.s * epsilon, S::u32s::splat(simd, 0));
    for (score, candidate) in [
        (slope, direction),
        (trace.abs(), pick(simd, is_dark, 9, 10)),
        ((spread + trace.abs()) * FRAC_1_SQRT_2, pick(simd, is_dark, 11, 15) + axis),
        (spread, axis + 19),
    ] {
        label = score.simd_gt(best).select(candidate, label);
        best = best.max(score);
    }
    label
}

#[inline(always)]
fn pick<S: Simd>(simd: S, condition: S::mask32s, yes: u32, no: u32) -> S::u32s {
    condition.select(S::u32s::splat(simd, yes), S::u32s::splat(simd, no))
}
