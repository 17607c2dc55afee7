//! What a poor scan does to a page: Gaussian blur, and salt-and-pepper noise.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, u8x64};
use fearless_simd_macros::simd;
use image::GrayImage;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::lanes::{Canvas, LANES};
use crate::simd::rounded_bits;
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

/// Applies a symmetric filter along the rows and then down the columns.
#[simd]
fn convolve<S: Simd>(simd: S, image: &GrayImage, weights: &[f32]) -> GrayImage {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let (radius, stride) = (weights.len() - 1, width.next_multiple_of(LANES));
    let mut padded = vec![0.0; stride + 2 * radius];
    // The latest rows of the first pass, each at its number modulo the filter's length.
    let mut ring = vec![0.0; (2 * radius + 1) * stride];
    let slot = |y: usize| y.min(height - 1) % (2 * radius + 1) * stride;
    let along: Vec<_> = (0..=radius).map(|step| [radius - step, radius + step]).collect();
    let (mut down, mut made) = (along.clone(), 0);
    let mut canvas = Canvas::new(width, height);
    for y in 0..height {
        while made < height.min(y + radius + 1) {
            let row = &image.as_raw()[made * width..][..width];
            padded[..radius].fill(row[0].into());
            padded[radius..].iter_mut().zip(row).for_each(|(value, &pixel)| *value = pixel.into());
            padded[radius + width..].fill(row[width - 1].into());
            for left in (0..stride).step_by(LANES) {
                let sums = weighed(simd, &padded[left..], &along, weights);
                ring[slot(made) + left..][..LANES].copy_from_slice(&sums);
            }
            made += 1;
        }
        for (step, starts) in down.iter_mut().enumerate() {
            *starts = [slot(y.saturating_sub(step)), slot(y + step)];
        }
        for left in (0..stride).step_by(LANES) {
            let sums = weighed(simd, &ring[left..], &down, weights);
            let mut greys = [0; LANES];
            greys.iter_mut().zip(sums).for_each(|(grey, sum)| *grey = rounded_bits(sum) as u8);
            canvas.push(u8x64::load_array(simd, greys));
        }
        canvas.end_row();
    }
    canvas.finish()
}

/// The sum of each weight times the two stretches of `values` that begin at its `starts`.
#[inline(always)]
fn weighed<S: Simd>(
    simd: S,
    values: &[f32],
    starts: &[[usize; 2]],
    weights: &[f32],
) -> [f32; LANES] {
    let mut sums = [f32x16::splat(simd, 0.0); LANES / 16];
    for (&[one, other], &weight) in starts.iter().zip(weights) {
        let [one, other] = [&values[one..one + LANES], &values[other..other + LANES]];
        for (part, sum) in sums.iter_mut().enumerate() {
            let lanes = 16 * part..16 * (part + 1);
            let pair = f32x16::from_slice(simd, &one[lanes.clone()])
                + f32x16::from_slice(simd, &other[lanes]);
            *sum = pair.mul_add(weight, *sum);
        }
    }
    let mut values = [0.0; LANES];
    for (values, sum) in values.as_chunks_mut().0.iter_mut().zip(sums) {
        sum.store_array(values);
    }
    values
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
