//! What a poor scan does to a page: Gaussian blur, and salt-and-pepper noise.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use image::GrayImage;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::rows_mut;
use crate::{Error, Result};

/// The widest blur, in pixels. No writing survives it.
const LARGEST_SIGMA: f32 = 50.0;
/// How far the Gaussian reaches, in standard deviations.
const REACH: f32 = 3.5;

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
fn sprinkle(image: &mut GrayImage, density: f32, seed: u64) {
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
    let mut weights = vec![0.5];
    weights.extend((1..=(REACH * sigma).ceil() as usize).map(bell));
    let total = 2.0 * weights.iter().sum::<f32>();
    weights.iter_mut().for_each(|weight| *weight /= total);
    dispatch!(Level::new(), simd => convolve(simd, image, &weights))
}

/// Applies a symmetric filter down the columns and then along the rows.
#[simd]
fn convolve<S: Simd>(_: S, image: &GrayImage, weights: &[f32]) -> GrayImage {
    /// Adding this leaves the nearest integer in the low bits of a float.
    const ROUNDER: f32 = (3 << 22) as f32;
    let (width, last) = (image.width() as usize, image.height().saturating_sub(1) as usize);
    let radius = weights.len() - 1;
    let mut result = GrayImage::new(image.width(), image.height());
    let (mut padded, mut sums) = (vec![0.0; width + 2 * radius], vec![0.0; width]);
    for (y, out) in rows_mut(&mut result).enumerate() {
        padded.fill(0.0);
        for (step, weight) in weights.iter().enumerate() {
            let above = &image.as_raw()[y.saturating_sub(step) * width..][..width];
            let below = &image.as_raw()[(y + step).min(last) * width..][..width];
            for ((sum, &above), &below) in padded[radius..].iter_mut().zip(above).zip(below) {
                *sum += weight * f32::from(u16::from(above) + u16::from(below));
            }
        }
        let (left, right) = (padded[radius], padded[radius + width - 1]);
        padded[..radius].fill(left);
        padded[radius + width..].fill(right);
        sums.fill(0.0);
        for (step, weight) in weights.iter().enumerate() {
            let (before, after) = (&padded[radius - step..], &padded[radius + step..]);
            for ((sum, before), after) in sums.iter_mut().zip(before).zip(after) {
                *sum += weight * (before + after);
            }
        }
        for (out, sum) in out.iter_mut().zip(&sums) {
            *out = (sum + ROUNDER).to_bits() as u8;
        }
    }
    result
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
