//! Oriented basic image features on the CPU.
//!
//! Each scale is filtered once however many columns use it, along the rows and then down a strip, with the mirrored
//! taps folded together. A row is skipped where all under the filter is one tone, and where a finer scale is flat and
//! so keeps the pixel out of every column.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::Cpu;
use super::tile::{Picked, Tile, sum_over_tiles};
use crate::compute::obif::{Bank, CELLS, Filter, OBIF_LABELS};

/// One page's 23 x 23 counts for each pair of the bank, end to end. Flat labels are only counted for pairs that ask.
pub fn histograms(cpu: &Cpu, page: &GrayImage, bank: &Bank) -> Vec<u64> {
    sum_over_tiles(cpu, page, 0, bank.reach(), bank.pairs.len() * CELLS, |tile, counts| {
        dispatch!(cpu.level, simd => count(simd, tile, bank, counts));
    })
}

/// The smoothed value and the first and second derivative along a row.
type Along<S> = [<S as Simd>::f32s; 3];

#[simd]
fn count<S: Simd>(simd: S, tile: &Tile, bank: &Bank, counts: &mut [u64]) {
    let (rows, flat) = (tile.grouped_rows(), S::u32s::splat(simd, 0));
    let mut along = vec![[S::f32s::splat(simd, 0.0); 3]; rows + 2 * bank.reach()];
    let mut labels = vec![vec![flat; rows]; bank.filters.len()];
    let (mut bins, mut even_rows) = (Picked::new(), Vec::new());

    for x in (0..tile.columns).step_by(S::f32s::LEN) {
        for (scale, filter) in bank.filters.iter().enumerate() {
            let (finer, own) = labels.split_at_mut(scale);
            let (reach, gates) = (filter.reach(), &filter.gates);
            tile.count_even_rows(simd, x, reach, &mut even_rows);
            let mut filtered = 0;
            for y in (0..rows).step_by(2) {
                let mut passes = flat;
                for &gate in gates.iter().flatten() {
                    passes |= finer[gate][y] | finer[gate][y + 1];
                }
                let end = y + 2 * reach + 2;
                if even_rows[end - 1] >= end - y
                    || (gates.is_some() && passes.simd_eq(0).all_true())
                {
                    own[0][y..y + 2].fill(flat);
                    continue;
                }
                for row in (filtered.max(y)..end).step_by(2) {
                    let window = tile.window(x, row, reach);
                    let pixels = [
                        &window[..S::f32s::LEN + 2 * reach],
                        &window[tile.stride()..][..S::f32s::LEN + 2 * reach],
                    ];
                    let is_even = even_rows[row] > 0 && even_rows[row + 1] > 0;
                    along[row..row + 2]
                        .copy_from_slice(&filter_along(simd, pixels, filter, is_even));
                }
                filtered = end;
                let [upper, lower] = filter_down::<S>(&along[y..end], filter);
                own[0][y] = label::<S>(upper, filter.epsilon);
                own[0][y + 1] = label::<S>(lower, filter.epsilon);
            }
        }
        let lanes = tile.lanes(simd, x);
        for (pair, counts) in bank.pairs.iter().zip(counts.chunks_exact_mut(CELLS)) {
            for (&first, &second) in
                labels[pair.scales[0]].iter().zip(&labels[pair.scales[1]]).take(tile.rows)
            {
                let counted = if pair.flat { first | second } else { first.min(second) };
                bins.push::<S>(first * OBIF_LABELS as u32 + second, lanes & counted.simd_ne(0));
            }
            bins.count_into(counts);
        }
    }
}

#[inline(always)]
fn filter_along<S: Simd>(
    simd: S,
    rows: [&[f32]; 2],
    filter: &Filter,
    is_even: bool,
) -> [Along<S>; 2] {
    let (reach, lanes, zero) = (filter.reach(), S::f32s::LEN, S::f32s::splat(simd, 0.0));
    let mut sums = [[zero; 3]; 2];
    for (sums, row) in sums.iter_mut().zip(rows) {
        let centre = S::f32s::from_slice(simd, &row[reach..][..lanes]);
        *sums = if is_even {
            [centre, zero, zero]
        } else {
            [centre * filter.taps[0][0], zero, centre * filter.taps[0][2]]
        };
    }
    if is_even {
        return sums;
    }
    let [upper, lower] =
        [rows[0][..lanes + 2 * reach].windows(lanes), rows[1][..lanes + 2 * reach].windows(lanes)];
    let inwards = upper.clone().zip(lower.clone()).zip(upper.rev().zip(lower.rev()));
    for (&[smooth, slope, curve], (left, right)) in filter.taps[1..].iter().rev().zip(inwards) {
        for (sums, (left, right)) in sums.iter_mut().zip([(left.0, right.0), (left.1, right.1)]) {
            let (left, right) = (S::f32s::from_slice(simd, left), S::f32s::from_slice(simd, right));
            let both = right + left;
            *sums = [
                both.mul_add(smooth, sums[0]),
                (right - left).mul_add(slope, sums[1]),
                both.mul_add(curve, sums[2]),
            ];
        }
    }
    sums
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
    for (&[smooth, slope, curve], (&higher, &deeper)) in
        filter.taps[1..].iter().zip(above.iter().rev().zip(below).skip(1))
    {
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
