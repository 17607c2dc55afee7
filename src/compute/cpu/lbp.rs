//! Local binary patterns on the CPU.
//!
//! Interpolated values stay below 2^24, so `f32` holds them exactly. Blocks of even paper are never filtered and their
//! bin is never counted: it gets whatever the other bins leave of the page.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::Cpu;
use super::tile::{Picked, ROW_GROUP, Tile, sum_over_tiles};
use crate::compute::lbp::{ONE, Patterns, Ring, VARIANCE_SHIFT};

/// One page's histogram.
pub fn histogram(cpu: &Cpu, page: &GrayImage, patterns: Patterns) -> Vec<u64> {
    let border = patterns.border() as usize;
    let pixels = patterns.pixels(page);
    let sum = |pass: Pass, bins| {
        sum_over_tiles(cpu, page, border, border + 1, bins, |tile, sums| {
            dispatch!(cpu.level, simd => count(simd, tile, pass, border, sums));
        })
    };
    let with_even = |mut counts: Vec<u64>, even: u32| {
        counts[even as usize] = pixels - counts.iter().sum::<u64>();
        counts
    };
    match patterns {
        Patterns::Signs(ring) => {
            with_even(sum(Pass::Signs(ring), ring.labels()), ring.full_label())
        }
        Patterns::Variance(ring) => sum(Pass::Variance(ring), ring.labels()),
        Patterns::Joint(rings) => {
            with_even(sum(Pass::Joint(rings), patterns.bins()), even_column(rings))
        }
        Patterns::Completed(ring) => {
            let mut signs = sum(Pass::SignsAndTotal(ring), ring.labels() + 1);
            let threshold =
                signs.pop().unwrap_or(0).div_ceil((pixels * u64::from(ring.points)).max(1));
            let magnitudes = match threshold {
                0 => with_even(vec![0; ring.labels()], ring.full_label()),
                _ => with_even(sum(Pass::Magnitudes(ring, threshold as f32), ring.labels()), 0),
            };
            [with_even(signs, ring.full_label()), magnitudes].concat()
        }
    }
}

fn even_column([first, second]: [Ring; 2]) -> u32 {
    first.full_label() * second.labels() as u32 + second.full_label()
}

/// One reading of a page.
#[derive(Clone, Copy)]
enum Pass {
    Signs(Ring),
    /// Also sums the magnitudes, in one more bin.
    SignsAndTotal(Ring),
    /// Against a threshold above zero.
    Magnitudes(Ring, f32),
    Variance(Ring),
    Joint([Ring; 2]),
}

/// A point of a ring: where its upper left pixel lies in a window, and the weights of the two columns and the two rows.
struct Sample {
    offset: usize,
    across: [f32; 2],
    down: [f32; 2],
}

/// A vector for each row of a block.
type Rows<T> = [T; ROW_GROUP];

#[simd]
fn count<S: Simd>(simd: S, tile: &Tile, pass: Pass, reach: usize, sums: &mut [u64]) {
    let stride = tile.stride();
    let rings = match pass {
        Pass::Signs(ring)
        | Pass::SignsAndTotal(ring)
        | Pass::Magnitudes(ring, _)
        | Pass::Variance(ring) => [ring; 2],
        Pass::Joint(rings) => rings,
    };
    let [first, second] = rings.map(|ring| samples(ring, reach, stride));
    let (mut bins, mut weights, mut even_rows) = (Picked::new(), Picked::new(), Vec::new());
    let mut total = S::u64s::splat(simd, 0);

    for x in (0..tile.columns).step_by(S::f32s::LEN) {
        tile.count_even_rows(simd, x, reach, &mut even_rows);
        let lanes = tile.lanes(simd, x);
        for y in (0..tile.rows).step_by(ROW_GROUP) {
            if even_rows[y + ROW_GROUP - 1 + 2 * reach] >= ROW_GROUP + 2 * reach {
                continue;
            }
            let block = Block::new(simd, tile.window(x, y, reach), stride, reach);
            let rows = ROW_GROUP.min(tile.rows - y);
            let (keys, even) = match pass {
                Pass::Signs(ring) => (block.signs(&first), ring.full_label()),
                Pass::Magnitudes(_, threshold) => (block.magnitudes(&first, threshold), 0),
                Pass::SignsAndTotal(ring) => {
                    let (signs, magnitudes) = block.signs_and_total(&first);
                    for &magnitudes in &magnitudes[..rows] {
                        total += lanes
                            .select(magnitudes, S::u32s::splat(simd, 0))
                            .pairwise_widening_add();
                    }
                    (signs, ring.full_label())
                }
                Pass::Joint(rings) => {
                    let (mut keys, minor) = (block.signs(&first), block.signs(&second));
                    for row in 0..ROW_GROUP {
                        keys[row] = keys[row] * rings[1].labels() as u32 + minor[row];
                    }
                    (keys, even_column(rings))
                }
                Pass::Variance(_) => {
                    let (signs, variances) = block.signs_and_variances(&first);
                    for row in 0..rows {
                        let chosen = lanes & variances[row].simd_ne(0);
                        bins.push::<S>(signs[row], chosen);
                        weights.push::<S>(variances[row], chosen);
                    }
                    continue;
                }
            };
            for &keys in &keys[..rows] {
                bins.push::<S>(keys, lanes & keys.simd_ne(even));
            }
        }
        if let Pass::Variance(_) = pass {
            bins.take()
                .iter()
                .zip(weights.take())
                .for_each(|(&bin, &weight)| sums[bin as usize] += u64::from(weight));
        } else {
            bins.count_into(sums);
        }
    }
    if let Pass::SignsAndTotal(ring) = pass {
        sums[ring.labels()] += total.reduce_sum();
    }
}

/// The ring's points, last first, so that each doubling of a code makes room for the next.
fn samples(ring: Ring, reach: usize, stride: usize) -> Vec<Sample> {
    let sample = |position: [i32; 2]| {
        let [x, y] = position.map(|position| (position.div_euclid(ONE) + reach as i32) as usize);
        let [across, down] = position
            .map(|position| position.rem_euclid(ONE))
            .map(|part| [(ONE - part) as f32, part as f32]);
        Sample { offset: y * stride + x, across, down }
    };
    ring.positions().rev().map(sample).collect()
}

/// A few rows of a strip, with the pixels round them.
struct Block<'a, S: Simd> {
    simd: S,
    window: &'a [f32],
    stride: usize,
    /// The block's own pixels, negated, on the scale of an interpolated value.
    less_centres: Rows<S::f32s>,
}

impl<'a, S: Simd> Block<'a, S> {
    #[inline(always)]
    fn new(simd: S, window: &'a [f32], stride: usize, reach: usize) -> Self {
        let mut less_centres = [S::f32s::splat(simd, 0.0); ROW_GROUP];
        for (row, centres) in less_centres.iter_mut().enumerate() {
            let pixels = &window[(reach + row) * stride + reach..][..S::f32s::LEN];
            *centres = S::f32s::from_slice(simd, pixels) * -(ONE * ONE) as f32;
        }
        Self { simd, window, stride, less_centres }
    }

    #[inline(always)]
    fn zeros(&self) -> Rows<S::u32s> {
        [S::u32s::splat(self.simd, 0); ROW_GROUP]
    }

    /// The value at one point of the ring, less the centre's.
    #[inline(always)]
    fn differences(&self, sample: &Sample) -> Rows<S::f32s> {
        let mut between = [self.less_centres[0]; ROW_GROUP + 1];
        for (row, between) in between.iter_mut().enumerate() {
            let pixels = &self.window[sample.offset + row * self.stride..][..=S::f32s::LEN];
            let left = S::f32s::from_slice(self.simd, &pixels[..S::f32s::LEN]);
            *between = left.mul_add(
                sample.across[0],
                S::f32s::from_slice(self.simd, &pixels[1..]) * sample.across[1],
            );
        }
        let mut differences = self.less_centres;
        for (row, difference) in differences.iter_mut().enumerate() {
            *difference = between[row]
                .mul_add(sample.down[0], between[row + 1].mul_add(sample.down[1], *difference));
        }
        differences
    }

    #[inline(always)]
    fn signs(&self, samples: &[Sample]) -> Rows<S::u32s> {
        let mut codes = self.zeros();
        for sample in samples {
            for (code, difference) in codes.iter_mut().zip(self.differences(sample)) {
                append::<S>(code, difference.simd_ge(0.0));
            }
        }
        labels::<S>(codes, samples.len())
    }

    #[inline(always)]
    fn magnitudes(&self, samples: &[Sample], threshold: f32) -> Rows<S::u32s> {
        let mut codes = self.zeros();
        for sample in samples {
            for (code, difference) in codes.iter_mut().zip(self.differences(sample)) {
                append::<S>(code, difference.abs().simd_ge(threshold));
            }
        }
        labels::<S>(codes, samples.len())
    }

    #[inline(always)]
    fn signs_and_total(&self, samples: &[Sample]) -> (Rows<S::u32s>, Rows<S::u32s>) {
        let (mut codes, mut totals) = (self.zeros(), self.zeros());
        for sample in samples {
            for (row, difference) in self.differences(sample).into_iter().enumerate() {
                append::<S>(&mut codes[row], difference.simd_ge(0.0));
                totals[row] += difference.abs().to_int::<S::i32s>().cast_unsigned();
            }
        }
        (labels::<S>(codes, samples.len()), totals)
    }

    #[inline(always)]
    fn signs_and_variances(&self, samples: &[Sample]) -> (Rows<S::u32s>, Rows<S::u32s>) {
        let (mut codes, mut sums, mut squares) = (self.zeros(), self.zeros(), self.zeros());
        for sample in samples {
            for (row, difference) in self.differences(sample).into_iter().enumerate() {
                append::<S>(&mut codes[row], difference.simd_ge(0.0));
                let coarse = (difference.to_int::<S::i32s>() >> VARIANCE_SHIFT).cast_unsigned();
                sums[row] += coarse;
                squares[row] += coarse * coarse;
            }
        }
        // Both terms may wrap; their difference fits.
        for (squares, sums) in squares.iter_mut().zip(sums) {
            *squares = *squares * samples.len() as u32 - sums * sums;
        }
        (labels::<S>(codes, samples.len()), squares)
    }
}

#[inline(always)]
fn append<S: Simd>(code: &mut S::u32s, bit: S::mask32s) {
    let doubled = *code + *code;
    *code = bit.select(doubled | 1, doubled);
}

/// Uniform labels without a table. A uniform code whose top bit is clear is one run of ones, and ranks by where that
/// run ends and how long it is. The others are the complements of these, in falling order.
#[inline(always)]
fn labels<S: Simd>(mut codes: Rows<S::u32s>, points: usize) -> Rows<S::u32s> {
    let (full, shared) = ((1u32 << points) - 1, (points * (points - 1) + 2) as u32);
    for code in &mut codes {
        let is_upper = code.simd_gt(full >> 1);
        let run = is_upper.select(*code ^ full, *code);
        // The exponent of 2 run + 1 is the place just above the run.
        let end = ((run + run + 1).cast_signed().to_float::<S::f32s>().to_bits() >> 23) - 127;
        let rank = ((end * (end - 1)) >> 1) + run.count_ones();
        let splat = |value: u32| S::u32s::splat(run.token(), value);
        let is_uniform = (((run | (run - 1)) + 1) & run).simd_eq(0);
        *code = is_uniform.select(is_upper.select(splat(shared - 1) - rank, rank), splat(shared));
    }
    codes
}
