//! Small filters on bytes. Edges are replicated.

use std::iter::repeat_n;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64, u16x32};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::canvas::Canvas;
use super::{LANES, rows_mut};
use crate::simd::{self, load};

/// Makes pixels of `level` or darker 0 and the rest 255.
pub fn threshold(image: &GrayImage, level: u8) -> GrayImage {
    let pixels = image.iter().map(|&pixel| if pixel <= level { 0 } else { 255 }).collect();
    GrayImage::from_raw(image.width(), image.height(), pixels).expect("one byte a pixel")
}

/// A change of contrast that makes the paper white.
#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    paper: u8,
    /// In 256ths.
    gain: u16,
    /// Depths are clipped where they reach black, so that the product fits 16 bits.
    deepest: u8,
}

impl Stretch {
    /// Makes the level `paper` white, and multiplies depths below it by `gain`, which is under 256.
    pub fn new(paper: u8, gain: f32) -> Self {
        let gain = ((256.0 * gain) as u16).max(1);
        Self { paper, gain, deepest: (u16::MAX / gain).min(255) as u8 }
    }

    /// The stretched image.
    pub fn of(self, image: &GrayImage) -> GrayImage {
        dispatch!(simd::level(), simd => self.whole(simd, image))
    }

    #[simd]
    fn whole<S: Simd>(self, simd: S, image: &GrayImage) -> GrayImage {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let mut canvas = Canvas::new(width, height);
        for y in 0..height {
            for x in (0..width).step_by(LANES) {
                canvas.push(self.apply(load(simd, image, y * width + x)));
            }
            canvas.end_row();
        }
        canvas.finish()
    }

    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, pixels: u8x64<S>) -> u8x64<S> {
        let depths = u8x64::splat(pixels.simd, self.paper).saturating_sub(pixels);
        inked(depths.min(self.deepest), u16x32::splat(pixels.simd, self.gain))
    }
}

/// White less `depths` times `gains`, which are in 256ths and each serve two pixels. The products must fit 16 bits.
#[inline(always)]
pub(super) fn inked<S: Simd>(depths: u8x64<S>, gains: u16x32<S>) -> u8x64<S> {
    let pairs: u16x32<S> = depths.bitcast();
    let (even, odd) = ((pairs & 0xff) * gains, (pairs >> 8) * gains);
    (!((even >> 8) | (odd & 0xff00))).bitcast()
}

/// The median of each 3 x 3 neighbourhood.
pub fn median(image: &GrayImage) -> GrayImage {
    dispatch!(simd::level(), simd => medians(simd, image))
}

#[simd]
fn medians<S: Simd>(_: S, image: &GrayImage) -> GrayImage {
    let middle = |a: u8, b: u8, c: u8| a.min(b).max(a.max(b).min(c));
    let (width, last) = (image.width() as usize, image.height().saturating_sub(1) as usize);
    let mut result = GrayImage::new(image.width(), image.height());
    let [mut low, mut mid, mut high] = std::array::from_fn(|_| vec![0; width + 2]);
    for (y, out) in rows_mut(&mut result).enumerate() {
        let [a, b, c] = [y.saturating_sub(1), y, (y + 1).min(last)]
            .map(|y| &image.as_raw()[y * width..][..width]);
        let columns = || a.iter().zip(b).zip(c).map(|((&a, &b), &c)| (a, b, c));
        fill_padded(&mut low, columns().map(|(a, b, c)| a.min(b).min(c)));
        fill_padded(&mut mid, columns().map(|(a, b, c)| middle(a, b, c)));
        fill_padded(&mut high, columns().map(|(a, b, c)| a.max(b).max(c)));
        for (((out, low), mid), high) in
            out.iter_mut().zip(low.windows(3)).zip(mid.windows(3)).zip(high.windows(3))
        {
            *out = middle(
                low[0].max(low[1]).max(low[2]),
                middle(mid[0], mid[1], mid[2]),
                high[0].min(high[1]).min(high[2]),
            );
        }
    }
    result
}

/// Fills in whatever is dark and narrower than a square of `SIDE` pixels, which is odd.
pub(super) fn close<const SIDE: usize>(image: &GrayImage) -> GrayImage {
    let lightest = square::<SIDE, _>(image, u8::max, |value| value);
    square::<SIDE, _>(&lightest, u8::min, |value| value)
}

/// The mean of each square of `SIDE` pixels, which is odd and at most 15.
pub(super) fn mean<const SIDE: usize>(image: &GrayImage) -> GrayImage {
    let divided = |sum| ((u32::from(sum) * 65_536u32.div_ceil((SIDE * SIDE) as u32)) >> 16) as u8;
    square::<SIDE, _>(image, |a: u16, b| a + b, divided)
}

/// Folds each square with `combine`, down the columns and then along the rows.
fn square<const SIDE: usize, T: Copy + From<u8>>(
    image: &GrayImage,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(T) -> u8,
) -> GrayImage {
    // With margins round it the image is one long row, in which every pixel has its neighbours.
    let (width, height) = (image.width() as usize, image.height() as usize);
    let (radius, stride) = (SIDE / 2, width + SIDE - 1);
    let mut padded = Vec::with_capacity(stride * (height + SIDE));
    for y in 0..height + SIDE {
        let row =
            &image.as_raw()[(y.clamp(radius, height + radius - 1) - radius) * width..][..width];
        padded.extend(repeat_n(row[0], radius));
        padded.extend_from_slice(row);
        padded.extend(repeat_n(row[width - 1], radius));
    }
    let mut down = vec![T::from(0); stride * height + SIDE];
    let mut result = vec![0; stride * height];
    dispatch!(simd::level(), simd => {
        fold::<_, SIDE, u8, T, T>(simd, &padded, stride, &combine, |value| value, &mut down);
        fold::<_, SIDE, T, T, u8>(simd, &down, 1, &combine, &finish, &mut result);
    });
    (1..height).for_each(|y| result.copy_within(y * stride..y * stride + width, y * width));
    result.truncate(width * height);
    GrayImage::from_raw(image.width(), image.height(), result).expect("one byte a pixel")
}

/// Combines `SIDE` values that lie `step` apart, from each value on.
#[simd]
fn fold<S: Simd, const SIDE: usize, In: Copy, T: From<In>, Out>(
    _: S,
    values: &[In],
    step: usize,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(T) -> Out,
    results: &mut [Out],
) {
    let mut taps = [values; SIDE];
    for (tap, values) in taps.iter_mut().enumerate() {
        *values = &values[tap * step..][..results.len()];
    }
    for (at, result) in results.iter_mut().enumerate() {
        let others = taps[1..].iter().map(|values| T::from(values[at]));
        *result = finish(others.fold(taps[0][at].into(), &combine));
    }
}

/// Writes `values` between copies of the first and the last of them.
#[inline(always)]
fn fill_padded(padded: &mut [u8], values: impl Iterator<Item = u8>) {
    padded[1..].iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    let last = padded.len() - 1;
    (padded[0], padded[last]) = (padded[1], padded[last - 1]);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn plainly(image: &GrayImage, radius: i64, pick: impl Fn(&[u8]) -> u8) -> GrayImage {
        let clamp = |at: u32, step: i64, size: u32| {
            (i64::from(at) + step).clamp(0, i64::from(size) - 1) as u32
        };
        GrayImage::from_fn(image.width(), image.height(), |x, y| {
            let steps =
                (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
            let mut around: Vec<u8> = steps
                .map(|(dx, dy)| {
                    image[(clamp(x, dx, image.width()), clamp(y, dy, image.height()))][0]
                })
                .collect();
            around.sort_unstable();
            [pick(&around)].into()
        })
    }

    #[test]
    fn stretching_clips_what_is_lighter_than_paper_or_far_darker_than_ink() {
        let image = GrayImage::from_raw(5, 1, vec![255, 200, 193, 186, 0]).unwrap();
        assert_eq!(*Stretch::new(200, 16.0).of(&image), [255, 255, 143, 31, 15]);
    }

    #[test]
    fn filters_match_their_definitions() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(2);
        for (width, height) in [(1, 1), (1, 7), (40, 1), (37, 12)] {
            let image = GrayImage::from_fn(width, height, |_, _| [rng.random()].into());
            assert_eq!(median(&image), plainly(&image, 1, |sorted| sorted[4]));
            assert_eq!(
                close::<5>(&image),
                plainly(&plainly(&image, 2, |sorted| sorted[24]), 2, |sorted| sorted[0])
            );
            let exact = plainly(&image, 2, |all| {
                (all.iter().map(|&value| u32::from(value)).sum::<u32>() / 25) as u8
            });
            assert!(mean::<5>(&image).iter().zip(exact.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
        }
    }
}
