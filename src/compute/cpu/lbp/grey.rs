//! Local binary patterns of a page of any tones.
//!
//! Interpolated values stay below 2^24, so `f32` holds them exactly. A tile is walked in strips one vector wide, top to
//! bottom, so that the rows under a ring stay in the first-level cache. Blocks of even paper are passed over.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Band, Sample, Tally, settle};
use crate::compute::cpu::tile::first_lanes;
use crate::compute::lbp::{ONE, Reading, VARIANCE_SHIFT};

const COLUMNS: usize = 256;
/// Room for the halo and for a whole vector past it.
const STRIDE: usize = COLUMNS + 80;
/// The rows of a block, which share the pixels that they load.
const BLOCK: usize = 4;

/// A vector for each row of a block.
type Rows<T> = [T; BLOCK];

#[simd]
pub(super) fn count<S: Simd>(simd: S, band: &Band, sums: &mut [u64]) {
    let ([first, second], reach, rows) = (band.samples(STRIDE), band.reach, band.rows.len());
    let mut tile = vec![0.0; STRIDE * (rows.next_multiple_of(BLOCK) + 2 * reach + 1)];
    let mut even_rows = vec![0; tile.len() / STRIDE];
    let mut tally = Tally::new(band, rows);

    for left in band.columns.clone().step_by(COLUMNS) {
        for (y, values) in (band.rows.start - reach..).zip(tile.chunks_exact_mut(STRIDE)) {
            for (value, &pixel) in values.iter_mut().zip(band.row(left, y)) {
                *value = pixel.into();
            }
        }
        for x in (0..COLUMNS.min(band.columns.end - left)).step_by(S::f32s::LEN) {
            count_even_rows(simd, &tile[x..], reach, &mut even_rows);
            let lanes = first_lanes(simd, band.columns.end - left - x);
            for y in (0..rows)
                .step_by(BLOCK)
                .filter(|y| even_rows[y + BLOCK - 1 + 2 * reach] < BLOCK + 2 * reach)
            {
                let block = Block::new(simd, &tile[y * STRIDE + x..], reach);
                let (codes, extras) = match band.reading {
                    Reading::Signs => (block.signs(&first), block.zeros()),
                    Reading::SignsAndTotal => block.signs_and_total(&first),
                    Reading::Magnitudes => {
                        (block.magnitudes(&first, band.threshold as f32), block.zeros())
                    }
                    Reading::Variance => block.signs_and_variances(&first),
                    Reading::Joint => (block.signs(&first), block.signs(&second)),
                };
                for (codes, mut extras) in codes.into_iter().zip(extras).take(rows - y) {
                    if band.reading == Reading::SignsAndTotal {
                        let zeros = block.zeros()[0];
                        sums[band.rings[0].labels()] +=
                            lanes.select(extras, zeros).pairwise_widening_add().reduce_sum();
                        extras = zeros;
                    }
                    tally.push::<S>(codes, extras, lanes);
                }
            }
            settle(simd, &mut tally, band.rings, sums);
        }
    }
}

/// For each row of a strip and its halo, how many rows up to it are of one tone throughout.
#[inline(always)]
fn count_even_rows<S: Simd>(simd: S, strip: &[f32], reach: usize, even_rows: &mut [usize]) {
    let (lanes, mut tone, mut run) = (S::f32s::LEN, 0.0, 0);
    for (even_rows, row) in even_rows.iter_mut().zip(strip.chunks(STRIDE)) {
        let row = &row[..lanes + 2 * reach];
        let mut same = S::f32s::from_slice(simd, &row[2 * reach..]).simd_eq(row[0]);
        for part in row.chunks_exact(lanes) {
            same &= S::f32s::from_slice(simd, part).simd_eq(row[0]);
        }
        run = usize::from(same.all_true()) * (usize::from(row[0] == tone) * run + 1);
        (tone, *even_rows) = (row[0], run);
    }
}

/// A few rows of a strip, with the pixels round them.
struct Block<'a, S: Simd> {
    simd: S,
    window: &'a [f32],
    /// The block's own pixels, negated, on the scale of an interpolated value.
    less_centres: Rows<S::f32s>,
}

impl<'a, S: Simd> Block<'a, S> {
    #[inline(always)]
    fn new(simd: S, window: &'a [f32], reach: usize) -> Self {
        let mut less_centres = [S::f32s::splat(simd, 0.0); BLOCK];
        for (row, centres) in less_centres.iter_mut().enumerate() {
            let pixels = &window[(reach + row) * STRIDE + reach..][..S::f32s::LEN];
            *centres = S::f32s::from_slice(simd, pixels) * -(ONE * ONE) as f32;
        }
        Self { simd, window, less_centres }
    }

    #[inline(always)]
    fn zeros(&self) -> Rows<S::u32s> {
        [S::u32s::splat(self.simd, 0); BLOCK]
    }

    /// The value at one point of the ring, less the centre's.
    #[inline(always)]
    fn differences(&self, sample: &Sample) -> Rows<S::f32s> {
        let mut between = [self.less_centres[0]; BLOCK + 1];
        for (row, between) in between.iter_mut().enumerate() {
            let pixels = &self.window[sample.offset + row * STRIDE..][..=S::f32s::LEN];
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
        for sample in samples.iter().rev() {
            for (code, difference) in codes.iter_mut().zip(self.differences(sample)) {
                append::<S>(code, difference.simd_lt(0.0));
            }
        }
        codes
    }

    #[inline(always)]
    fn magnitudes(&self, samples: &[Sample], threshold: f32) -> Rows<S::u32s> {
        let mut codes = self.zeros();
        for sample in samples.iter().rev() {
            for (code, difference) in codes.iter_mut().zip(self.differences(sample)) {
                append::<S>(code, difference.abs().simd_ge(threshold));
            }
        }
        codes
    }

    #[inline(always)]
    fn signs_and_total(&self, samples: &[Sample]) -> (Rows<S::u32s>, Rows<S::u32s>) {
        let (mut codes, mut totals) = (self.zeros(), self.zeros());
        for sample in samples.iter().rev() {
            for (row, difference) in self.differences(sample).into_iter().enumerate() {
                append::<S>(&mut codes[row], difference.simd_lt(0.0));
                totals[row] += difference.abs().to_int::<S::i32s>().cast_unsigned();
            }
        }
        (codes, totals)
    }

    #[inline(always)]
    fn signs_and_variances(&self, samples: &[Sample]) -> (Rows<S::u32s>, Rows<S::u32s>) {
        let (mut codes, mut sums, mut squares) = (self.zeros(), self.zeros(), self.zeros());
        for sample in samples.iter().rev() {
            for (row, difference) in self.differences(sample).into_iter().enumerate() {
                append::<S>(&mut codes[row], difference.simd_lt(0.0));
                let coarse = (difference.to_int::<S::i32s>() >> VARIANCE_SHIFT).cast_unsigned();
                sums[row] += coarse;
                squares[row] += coarse * coarse;
            }
        }
        // Both terms may wrap; their difference fits.
        for (squares, sums) in squares.iter_mut().zip(sums) {
            *squares = *squares * samples.len() as u32 - sums * sums;
        }
        (codes, squares)
    }
}

#[inline(always)]
fn append<S: Simd>(code: &mut S::u32s, bit: S::mask32s) {
    let doubled = *code + *code;
    *code = bit.select(doubled | 1, doubled);
}
