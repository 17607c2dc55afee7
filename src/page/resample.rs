//! Catmull-Rom resampling in 16-bit lanes, along the rows and then down the columns.
//!
//! Libraries take one grey pixel at a time along a row, which costs more than decoding the page. Here one shuffle
//! lines up the sources of a whole vector of results. Weights are in 128ths, and sums are kept about the middle grey.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::LANES;
use super::canvas::Canvas;
use crate::simd::{self, rounded_bits};

/// The sources of a vector of results must fit one vector of bytes, so a side shrinks by no more than this.
pub const MOST_SHRINKING: u32 = 2;
const WEIGHT_BITS: u32 = 7;
const ONE: i16 = 1 << WEIGHT_BITS;

/// The image at another size. Edges are replicated.
pub fn resampled(image: &GrayImage, size: [u32; 2]) -> GrayImage {
    resampled_with(simd::level(), image, size)
}

fn resampled_with(level: Level, image: &GrayImage, [width, height]: [u32; 2]) -> GrayImage {
    let axes = [Axis::new(image.width(), width), Axis::new(image.height(), height)];
    dispatch!(level, simd => match axes[0].ratio.max(axes[1].ratio) {
        ..=1.0 => resample::<_, 4>(simd, image, axes),
        ..=1.5 => resample::<_, 6>(simd, image, axes),
        _ => resample::<_, 8>(simd, image, axes),
    })
}

/// One side of the result.
#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    /// Places of the source for each of the result.
    ratio: f64,
}

impl Axis {
    fn new(from: u32, to: u32) -> Self {
        Self { length: to as usize, ratio: f64::from(from) / f64::from(to) }
    }

    /// The first source of `place`, counted from `TAPS` before the start, and the weights, which sum to [`ONE`].
    #[inline(always)]
    fn weigh<const TAPS: usize>(self, place: usize) -> (usize, [i16; TAPS]) {
        let centre = (place as f64 + 0.5) * self.ratio - 0.5 + TAPS as f64;
        let first = centre as usize + 1 - TAPS / 2;
        let (start, step) = ((first as f64 - centre) as f32, self.ratio.max(1.0).recip() as f32);
        let exact: [f32; TAPS] =
            std::array::from_fn(|tap| catmull_rom((start + tap as f32) * step));
        let scale = f32::from(ONE) / exact.iter().sum::<f32>();
        // Rounding the running sum keeps the total exact.
        let (mut sum, mut given) = (0.0, 0);
        let weights = exact.map(|weight| {
            sum += scale * weight;
            let before = std::mem::replace(&mut given, rounded_bits(sum) as i16);
            given - before
        });
        (first, weights)
    }
}

#[inline(always)]
fn catmull_rom(offset: f32) -> f32 {
    let x = offset.abs().min(2.0);
    if x < 1.0 { (1.5 * x - 2.5) * x * x + 1.0 } else { ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0 }
}

/// How one vector of results is made from a row.
struct Gather<S: Simd, const TAPS: usize> {
    start: usize,
    /// For each result, its first two sources, counted from `start`.
    sources: S::u8s,
    weights: [S::i16s; TAPS],
}

impl<S: Simd, const TAPS: usize> Gather<S, TAPS> {
    #[inline(always)]
    fn new(simd: S, across: Axis, left: usize) -> Self {
        let start = across.weigh::<TAPS>(left.min(across.length - 1)).0;
        let (mut sources, mut weights) = (S::u8s::splat(simd, 0), [S::i16s::splat(simd, 0); TAPS]);
        for (lane, place) in (left..across.length).take(S::i16s::LEN).enumerate() {
            let (first, own) = across.weigh::<TAPS>(place);
            [sources[2 * lane], sources[2 * lane + 1]] =
                [0, 1].map(|tap| (first + tap - start) as u8);
            weights.iter_mut().zip(own).for_each(|(weights, weight)| weights[lane] = weight);
        }
        Self { start, sources, weights }
    }

    /// The results, less 128.
    #[inline(always)]
    fn apply(&self, simd: S, row: &[u8]) -> S::i16s {
        let row = &row[self.start..self.start + S::u8s::LEN + TAPS];
        let mut sums = S::i16s::splat(simd, ONE / 2 - 128 * ONE);
        for pair in 0..TAPS / 2 {
            let bytes = S::u8s::from_slice(simd, &row[2 * pair..][..S::u8s::LEN]);
            let pairs: S::u16s = bytes.swizzle_dyn(self.sources).bitcast();
            sums += (pairs & 0xff).bitcast::<S::i16s>() * self.weights[2 * pair]
                + (pairs >> 8).bitcast::<S::i16s>() * self.weights[2 * pair + 1];
        }
        sums >> WEIGHT_BITS
    }
}

#[simd]
fn resample<S: Simd, const TAPS: usize>(
    simd: S,
    image: &GrayImage,
    [across, down]: [Axis; 2],
) -> GrayImage {
    let (width, last) = (image.width() as usize, image.height() as usize - 1);
    let mut gathers = Vec::new();
    for left in (0..across.length.next_multiple_of(S::u8s::LEN)).step_by(S::i16s::LEN) {
        gathers.push(Gather::<S, TAPS>::new(simd, across, left));
    }
    // For each vector, the latest rows of the first pass, each at its number modulo the taps.
    let mut rings = vec![[S::i16s::splat(simd, 0); TAPS]; gathers.len()];
    let (mut padded, mut made) = (vec![0; width + 2 * TAPS + LANES], 0);
    let mut canvas = Canvas::new(across.length, down.length);
    for y in 0..down.length {
        let (first, own) = down.weigh::<TAPS>(y);
        for number in made.max(first)..first + TAPS {
            let row = &image.as_raw()[number.saturating_sub(TAPS).min(last) * width..][..width];
            padded[..TAPS].fill(row[0]);
            padded[TAPS..][..width].copy_from_slice(row);
            padded[TAPS + width..][..TAPS].fill(row[width - 1]);
            for (ring, gather) in rings.iter_mut().zip(&gathers) {
                ring[number % TAPS] = gather.apply(simd, &padded);
            }
        }
        made = first + TAPS;
        let mut weights = [S::i16s::splat(simd, 0); TAPS];
        for (slot, weight) in weights.iter_mut().enumerate() {
            *weight = S::i16s::splat(simd, own[(slot + TAPS - first % TAPS) % TAPS]);
        }
        for [left, right] in rings.as_chunks().0 {
            let greys =
                weighed::<S, TAPS>(simd, left, &weights)
                    .saturating_narrow(weighed::<S, TAPS>(simd, right, &weights));
            canvas.push(greys.bitcast::<S::u8s>() ^ 0x80);
        }
        canvas.end_row();
    }
    canvas.finish()
}

#[inline(always)]
fn weighed<S: Simd, const TAPS: usize>(
    simd: S,
    rows: &[S::i16s; TAPS],
    weights: &[S::i16s; TAPS],
) -> S::i16s {
    let mut sums = S::i16s::splat(simd, ONE / 2);
    for tap in 0..TAPS {
        sums += rows[tap] * weights[tap];
    }
    sums >> WEIGHT_BITS
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt, SeedableRng};

    use super::*;

    /// The sources of a place and their exact weights.
    fn weights(place: u32, from: u32, to: u32) -> Vec<(u32, f32)> {
        let ratio = from as f32 / to as f32;
        let centre = (place as f32 + 0.5) * ratio - 0.5;
        let weight = |at: i32| catmull_rom((at as f32 - centre) / ratio.max(1.0));
        let reach = centre as i32 - 8..centre as i32 + 8;
        let total: f32 = reach.clone().map(weight).sum();
        reach.map(|at| (at.clamp(0, from as i32 - 1) as u32, weight(at) / total)).collect()
    }

    #[test]
    fn any_size_follows_the_formula_with_any_width_of_vector() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(4);
        for case in 0..40 {
            let mut image = GrayImage::new(rng.random_range(1..150), rng.random_range(1..12));
            rng.fill_bytes(&mut image);
            let [width, height] = [image.width(), image.height()]
                .map(|side| side.div_ceil(2) + case % 4 * rng.random_range(0..=side));
            let [found, narrow] = [Level::new(), Level::baseline()]
                .map(|level| resampled_with(level, &image, [width, height]));
            assert_eq!(found, narrow);
            for (x, y, pixel) in found.enumerate_pixels() {
                let mut exact = 0.0;
                for (v, down) in weights(y, image.height(), height) {
                    for (u, across) in weights(x, image.width(), width) {
                        exact += down * across * f32::from(image[(u, v)][0]);
                    }
                }
                let error = exact.clamp(0.0, 255.0) - f32::from(pixel[0]);
                assert!(error.abs() < 4.0, "{error} at {x}, {y} in case {case}");
            }
        }
    }
}
