//! Local binary patterns of a page that is only black and white, a byte a pixel.
//!
//! The four pixels round a point of the ring make a *quad* of four bits, so all that is asked of the point is one look-up
//! in a table of 16 bytes, which is one shuffle for a whole vector of pixels.

use fearless_simd::{prelude::*, u8x16};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::{Band, Sample, Tally, settle};
use crate::compute::cpu::tile::{LANES, first_lanes};
use crate::compute::lbp::{Reading, VARIANCE_SHIFT};

const COLUMNS: usize = 1024;
/// Room for the halo and for a whole vector past it.
const STRIDE: usize = COLUMNS + 192;

/// Whether a page is only black and white.
#[simd]
pub fn suits<S: Simd>(_: S, page: &GrayImage) -> bool {
    for part in page.chunks(4096) {
        if part.iter().fold(0, |greys, pixel| greys | pixel.wrapping_add(1)) > 1 {
            return false;
        }
    }
    true
}

/// A point of the ring, with its tables by quad.
struct Point<S: Simd> {
    offset: usize,
    /// The point's bit in its byte of the code, by the corners that differ from the centre.
    bit: S::u8s,
    /// Low byte first: the summed weight of the corners, or for the variance the value that it gives.
    amount: [S::u8s; 3],
}

fn points<S: Simd>(simd: S, band: &Band, samples: &[Sample]) -> Vec<Point<S>> {
    let table = |entry: &dyn Fn(usize) -> u32| {
        S::u8s::block_splat(u8x16::from_fn(simd, |quad| entry(quad) as u8))
    };
    let least = if band.reading == Reading::Magnitudes { band.threshold.max(1) } else { 1 };
    let point = |(index, sample): (usize, &Sample)| {
        let corners = |quad: usize| (0..4).filter(move |corner| quad >> corner & 1 == 1);
        let weight = |quad| {
            corners(quad)
                .map(|corner| (sample.across[corner % 2] * sample.down[corner / 2]) as u32)
                .sum::<u32>()
        };
        let amount = |quad| {
            if band.reading == Reading::Variance {
                (255 * weight(quad)) >> VARIANCE_SHIFT
            } else {
                weight(quad)
            }
        };
        Point {
            offset: sample.offset,
            bit: table(&|quad| u32::from(255 * weight(quad) >= least) << (index % 8)),
            amount: [0, 8, 16].map(|shift| table(&|quad| amount(quad) >> shift)),
        }
    };
    samples.iter().enumerate().map(point).collect()
}

#[simd]
pub(super) fn count<S: Simd>(simd: S, band: &Band, sums: &mut [u64]) {
    let [first, second] = band.samples(STRIDE).map(|samples| points(simd, band, &samples));
    let mut quads = vec![0; STRIDE * (band.rows.len() + 2 * band.reach + 1)];
    let mut tally = Tally::new(band, COLUMNS / LANES);

    for left in band.columns.clone().step_by(COLUMNS) {
        let columns = COLUMNS.min(band.columns.end - left);
        for (y, quads) in (band.rows.start - band.reach..).zip(quads.chunks_exact_mut(STRIDE)) {
            find_quads(
                band.row(left, y),
                band.row(left, y + 1),
                &mut quads[..columns + 2 * band.reach],
            );
        }
        for y in 0..band.rows.len() {
            for x in (0..columns).step_by(S::u8s::LEN) {
                let ring = Surroundings::new(simd, &quads[y * STRIDE + x..], band.reach);
                let mut codes = ring.codes(&first);
                let mut minor = if band.reading == Reading::Joint {
                    ring.codes(&second)
                } else {
                    [ring.zeros(); 3]
                };
                if (codes[0] | codes[1] | codes[2] | minor[0] | minor[1] | minor[2])
                    .simd_eq(0)
                    .all_true()
                {
                    continue;
                }
                if band.reading == Reading::SignsAndTotal {
                    sums[band.rings[0].labels()] +=
                        255 * ring.differing_weight(&first, columns - x);
                }
                if band.reading != Reading::Magnitudes {
                    // Nothing is darker than ink.
                    for byte in 0..3 {
                        codes[byte] &= ring.centres;
                        minor[byte] &= ring.centres;
                    }
                }
                let codes = joined::<S>(codes);
                let extras = if band.reading == Reading::Variance {
                    ring.variances(&first)
                } else {
                    joined::<S>(minor)
                };
                for quarter in 0..4 {
                    let lanes =
                        first_lanes(simd, columns.saturating_sub(x + quarter * S::u32s::LEN));
                    tally.push::<S>(codes[quarter], extras[quarter], lanes);
                }
            }
            settle(simd, &mut tally, band.rings, sums);
        }
    }
}

/// A bit for each white one among a pixel and those to its right, below it, and both. Past the page there is no weight.
#[inline(always)]
fn find_quads(upper: &[u8], lower: &[u8], quads: &mut [u8]) {
    let inner = quads.len().min(upper.len() - 1);
    let (upper, lower) = (&upper[..=inner], &lower[..=inner]);
    for (x, quad) in quads[..inner].iter_mut().enumerate() {
        *quad = upper[x] & 1 | upper[x + 1] & 2 | lower[x] & 4 | lower[x + 1] & 8;
    }
    quads[inner..].fill(upper[inner] & 1 | lower[inner] & 4);
}

/// The quads round one vector of pixels.
struct Surroundings<'a, S: Simd> {
    simd: S,
    window: &'a [u8],
    /// All ones where the pixel is white.
    centres: S::u8s,
}

impl<'a, S: Simd> Surroundings<'a, S> {
    #[inline(always)]
    fn new(simd: S, window: &'a [u8], reach: usize) -> Self {
        let quads = S::u8s::from_slice(simd, &window[reach * STRIDE + reach..][..S::u8s::LEN]);
        Self { simd, window, centres: S::u8s::splat(simd, 0) - (quads & 1) }
    }

    #[inline(always)]
    fn zeros(&self) -> S::u8s {
        S::u8s::splat(self.simd, 0)
    }

    #[inline(always)]
    fn quads(&self, point: &Point<S>) -> S::u8s {
        S::u8s::from_slice(self.simd, &self.window[point.offset..][..S::u8s::LEN])
    }

    /// The corners that differ from the centre.
    #[inline(always)]
    fn differing(&self, point: &Point<S>) -> S::u8s {
        self.quads(point) ^ (self.centres & 15)
    }

    /// The bytes of each pixel's code.
    #[inline(always)]
    fn codes(&self, points: &[Point<S>]) -> [S::u8s; 3] {
        let mut codes = [self.zeros(); 3];
        for (byte, code) in codes.iter_mut().enumerate() {
            for point in &points[points.len().min(8 * byte)..points.len().min(8 * byte + 8)] {
                *code |= point.bit.swizzle_dyn_within_blocks(self.differing(point));
            }
        }
        codes
    }

    /// The weight of all corners that differ from their centres, over the first `columns` pixels.
    #[inline(always)]
    fn differing_weight(&self, points: &[Point<S>], columns: usize) -> u64 {
        let inside =
            S::mask8s::from_bitmask(self.simd, u64::MAX >> (64 - columns.min(S::u8s::LEN)));
        let mut sums = [S::u16s::splat(self.simd, 0); 3];
        for point in points {
            let differing = inside.select(self.differing(point), self.zeros());
            for (sum, table) in sums.iter_mut().zip(point.amount) {
                *sum += table.swizzle_dyn_within_blocks(differing).pairwise_widening_add();
            }
        }
        let total = sums[0].pairwise_widening_add()
            + (sums[1].pairwise_widening_add() << 8)
            + (sums[2].pairwise_widening_add() << 16);
        total.reduce_sum().into()
    }

    /// The point's value at each pixel, in 16 bits.
    #[inline(always)]
    fn values(&self, point: Option<&Point<S>>) -> [S::i16s; 2] {
        let Some(point) = point else { return [S::i16s::splat(self.simd, 0); 2] };
        let (quads, [low, high, _]) = (self.quads(point), point.amount);
        let (first, second) =
            low.swizzle_dyn_within_blocks(quads).interleave(high.swizzle_dyn_within_blocks(quads));
        [first.bitcast(), second.bitcast()]
    }

    #[inline(always)]
    fn variances(&self, points: &[Point<S>]) -> [S::u32s; 4] {
        let (mut sums, mut squares) =
            ([S::i32s::splat(self.simd, 0); 4], [S::i32s::splat(self.simd, 0); 4]);
        for two in points.chunks(2) {
            let (a, b) = (self.values(two.first()), self.values(two.get(1)));
            let (front, back) = (a[0].interleave(b[0]), a[1].interleave(b[1]));
            for (quarter, pairs) in [front.0, front.1, back.0, back.1].into_iter().enumerate() {
                sums[quarter] += pairs.pairwise_dot_product(1);
                squares[quarter] += pairs.pairwise_dot_product(pairs);
            }
        }
        let mut variances = [S::u32s::splat(self.simd, 0); 4];
        for (quarter, variance) in variances.iter_mut().enumerate() {
            *variance = (squares[quarter] * points.len() as i32 - sums[quarter] * sums[quarter])
                .cast_unsigned();
        }
        variances
    }
}

/// Three bytes of each pixel as one number.
#[inline(always)]
fn joined<S: Simd>([low, middle, high]: [S::u8s; 3]) -> [S::u32s; 4] {
    let (lower, upper) = (low.interleave(middle), high.widen());
    let front = lower.0.bitcast::<S::u16s>().interleave(upper.0);
    let back = lower.1.bitcast::<S::u16s>().interleave(upper.1);
    [front.0.bitcast(), front.1.bitcast(), back.0.bitcast(), back.1.bitcast()]
}
