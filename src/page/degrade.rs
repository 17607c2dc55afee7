//! What a poor scan does to a page: Gaussian blur, and salt-and-pepper noise.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x32};
use fearless_simd_macros::simd;
use image::GrayImage;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::LANES;
use super::canvas::Canvas;
use crate::simd;
use crate::{Error, Result};

/// The widest blur, in pixels. No writing survives it.
const LARGEST_SIGMA: f32 = 50.0;
/// How far the Gaussian reaches, in standard deviations.
const REACH: f32 = 3.5;
/// The fractional bits of a grey while it is blurred: the sum of two still fits 16 bits.
const FINE_BITS: u32 = 7;

/// A blur, and then noise. The default changes nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Degradation {
    sigma: f32,
    density: f32,
}

impl Degradation {
    /// A blur with the standard deviation `sigma`, in pixels, and noise in the share `density` of the pixels.
    pub fn new(sigma: f32, density: f32) -> Result<Self> {
        let limits = [("blur", sigma, LARGEST_SIGMA), ("noise density", density, 1.0)];
        match limits.iter().find(|(_, value, most)| !(0.0..=*most).contains(value)) {
            Some((name, value, most)) => {
                Err(Error::Invalid(format!("the {name} must be from 0 to {most}, not {value}")))
            }
            None => Ok(Self { sigma, density }),
        }
    }

    /// The degraded page. One `seed` always gives the same noise.
    pub fn apply(self, page: GrayImage, seed: u64) -> GrayImage {
        let mut page = if self.sigma > 0.0 { blurred(&page, self.sigma) } else { page };
        if self.density > 0.0 {
            sprinkle(&mut page, self.density, seed);
        }
        page
    }
}

/// Turns the share `density` of the pixels black or white, half each.
pub(super) fn sprinkle(image: &mut GrayImage, density: f32, seed: u64) {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let hit_below = (f64::from(density) * 2f64.powi(32)) as u64;
    for pixel in image.iter_mut() {
        let draw = random.next_u64();
        let speck = (draw & 1) as u8 * 255;
        *pixel = std::hint::select_unpredictable(draw >> 32 < hit_below, speck, *pixel);
    }
}

/// The image under a Gaussian with the standard deviation `sigma`. Edges are replicated.
pub(crate) fn blurred(image: &GrayImage, sigma: f32) -> GrayImage {
    if sigma == 0.0 {
        return image.clone();
    }
    let bell = |step: usize| (-0.5 * (step as f32 / sigma).powi(2)).exp();
    // Each weight multiplies a pair of pixels, and the middle pixel pairs with itself.
    let mut exact = vec![0.5];
    exact.extend((1..=(REACH * sigma).ceil() as usize).map(bell));
    let total = 2.0 * exact.iter().sum::<f32>();
    let weights: Vec<u16> = exact.iter().map(|it| (it / total * 65_536.0).round() as u16).collect();
    dispatch!(simd::level(), simd => convolve(simd, image, &weights))
}

/// Applies a symmetric filter along the rows and then down the columns. Its weights are in 65,536ths.
#[simd]
fn convolve<S: Simd>(simd: S, image: &GrayImage, weights: &[u16]) -> GrayImage {
    let fine = |pixel: u8| u16::from(pixel) << FINE_BITS;
    let (width, height) = (image.width() as usize, image.height() as usize);
    let (radius, stride) = (weights.len() - 1, width.next_multiple_of(LANES));
    let weights: &Vec<_> = &weights.iter().map(|&weight| u16x32::splat(simd, weight)).collect();
    let mut padded = vec![0; stride + 2 * radius];
    // The latest rows of the first pass, each at its number modulo the filter's length.
    let mut ring = vec![0; (2 * radius + 1) * stride];
    let slot = |y: usize| y.min(height - 1) % (2 * radius + 1) * stride;
    let along: Vec<_> = (0..=radius).map(|step| [radius - step, radius + step]).collect();
    let (mut down, mut made) = (along.clone(), 0);
    let mut sums = vec![[u16x32::splat(simd, 0); 2]; stride / LANES];
    let mut canvas = Canvas::new(width, height);
    for y in 0..height {
        while made < height.min(y + radius + 1) {
            let row = &image.as_raw()[made * width..][..width];
            let start = slot(made);
            padded[..radius].fill(fine(row[0]));
            padded[radius..].iter_mut().zip(row).for_each(|(value, &pixel)| *value = fine(pixel));
            padded[radius + width..].fill(fine(row[width - 1]));
            for left in (0..stride).step_by(LANES) {
                let [first, second] = weighed(simd, &padded[left..], &along, weights);
                first.store_slice(&mut ring[start + left..][..LANES / 2]);
                second.store_slice(&mut ring[start + left + LANES / 2..][..LANES / 2]);
            }
            made += 1;
        }
        for (step, starts) in down.iter_mut().enumerate() {
            *starts = [slot(y.saturating_sub(step)), slot(y + step)];
        }
        for (left, sums) in (0..).step_by(LANES).zip(&mut sums) {
            *sums = weighed(simd, &ring[left..], &down, weights);
        }
        for &[first, second] in &sums {
            let half = 1 << (FINE_BITS - 1);
            canvas.push(
                ((first + half) >> FINE_BITS).saturating_narrow((second + half) >> FINE_BITS),
            );
        }
        canvas.end_row();
    }
    canvas.finish()
}

/// The sum of each weight times the two stretches of `values` that begin at its `starts`.
#[inline(always)]
fn weighed<S: Simd>(
    simd: S,
    values: &[u16],
    starts: &[[usize; 2]],
    weights: &[u16x32<S>],
) -> [u16x32<S>; 2] {
    // Each product is rounded down, by a half on average.
    let mut sums = [u16x32::splat(simd, weights.len() as u16 / 2); 2];
    let last = values.len().checked_sub(LANES).expect("a row is a whole number of vectors");
    for (starts, &weight) in starts.iter().zip(weights) {
        // They are in bounds, which `min` shows without a branch.
        let [one, other] = [&values[starts[0].min(last)..], &values[starts[1].min(last)..]];
        for (sum, half) in sums.iter_mut().zip([0..LANES / 2, LANES / 2..LANES]) {
            let pair = u16x32::from_slice(simd, &one[half.clone()])
                + u16x32::from_slice(simd, &other[half]);
            let (low, high) = pair.widening_mul(weight);
            *sum += (low >> 16).narrow(high >> 16);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use image::Luma;

    use super::*;

    #[test]
    fn blur_matches_the_gaussian_summed_pixel_by_pixel() {
        for (width, height, sigma) in [(1, 1, 2.0), (70, 3, 0.4), (2, 40, 1.0), (45, 31, 3.3)] {
            let mut image = GrayImage::new(width, height);
            Pcg64Mcg::seed_from_u64(1).fill_bytes(&mut image);
            for (x, y, found) in blurred(&image, sigma).enumerate_pixels() {
                let (mut sum, mut total) = (0.0, 0.0);
                for (dx, dy) in (-20..=20).flat_map(|dx| (-20..=20).map(move |dy| (dx, dy))) {
                    let weight = (-((dx * dx + dy * dy) as f32) / (2.0 * sigma * sigma)).exp();
                    let u = x.saturating_add_signed(dx).min(width - 1);
                    let v = y.saturating_add_signed(dy).min(height - 1);
                    sum += weight * f32::from(image[(u, v)][0]);
                    total += weight;
                }
                assert!((sum / total - f32::from(found[0])).abs() < 0.6, "{sigma} at {x}, {y}");
            }
        }
    }

    #[test]
    fn noise_hits_its_share_of_the_pixels_and_follows_the_seed() {
        let page = GrayImage::from_pixel(400, 250, Luma([128]));
        let noisy = |seed| Degradation::new(0.0, 0.3).unwrap().apply(page.clone(), seed);
        for (level, expected) in [(0, 15_000), (128, 70_000), (255, 15_000)] {
            let count = noisy(1).iter().filter(|&&pixel| pixel == level).count();
            assert!(count.abs_diff(expected) < 500, "{count} pixels of {level}");
        }
        assert!(noisy(1) == noisy(1) && noisy(1) != noisy(2));
        assert_eq!(Degradation::default().apply(page.clone(), 1), page);
    }

    #[test]
    fn strengths_out_of_range_are_refused() {
        for (sigma, density) in [(-1.0, 0.0), (51.0, 0.0), (f32::NAN, 0.0), (0.0, 1.1)] {
            assert!(Degradation::new(sigma, density).is_err());
        }
    }
}
