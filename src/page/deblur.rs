//! Undoing a blur of unknown width.
//!
//! The power of sharp writing falls slowly with the frequency `f`. A Gaussian blur multiplies it by
//! `exp(-4 pi^2 sigma^2 f^2)` until it sinks into the noise, so that slope gives `sigma`, and the noise
//! says how far a Wiener filter may restore it. Both work on the cosine transforms of square tiles.

use std::f32::consts::PI;

use image::GrayImage;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

const TILE: usize = 256;
/// The part of a tile's side that only feeds the filter.
const HALO: usize = 40;
/// The spectrum is measured on this many of the busiest tiles.
const MEASURED_TILES: usize = 12;
/// Where a blur shows, the power of sharp writing goes about as `f` to minus this power.
const FALL: f32 = 1.0;
/// A narrower blur does no harm.
const LEAST_SIGMA: f32 = 1.4;
/// Nor does one below this share of the strokes' width, as any scan has if its resolution is high enough.
const LEAST_SHARE: f32 = 0.22;
/// Restored strokes overshoot, so the page is dimmed to leave them room.
const DIMMING: f32 = 0.85;

/// The page without its blur, or `None` if its spectrum shows none.
///
/// `stroke_width` is that of the strokes as they appear.
pub(super) fn restored(grey: &GrayImage, stroke_width: f32) -> Option<GrayImage> {
    let cosines = Array2::from_shape_fn((TILE, TILE), |(k, x)| {
        let scale = (if k == 0 { 1.0 } else { 2.0 } / TILE as f32).sqrt();
        scale * (PI * (k * (2 * x + 1) % (4 * TILE)) as f32 / (2 * TILE) as f32).cos()
    });
    let blur = Blur::fit(&spectrum(grey, cosines.view()))
        .filter(|blur| blur.sigma >= LEAST_SIGMA.max(LEAST_SHARE * stroke_width))?;
    let kept = (1..TILE).find(|&k| blur.wiener(frequency(k)) < 0.02).unwrap_or(TILE);
    let gains = Array2::from_shape_fn((kept, kept), |(u, v)| {
        DIMMING * blur.wiener(frequency(u).hypot(frequency(v)))
    });
    let (forward, backward) =
        (cosines.slice(s![..kept, ..]), cosines.slice(s![..kept, HALO..TILE - HALO]));

    let mut sharp = GrayImage::new(grey.width(), grey.height());
    for (left, top) in corners(grey, TILE - 2 * HALO) {
        let pixels = tile(grey, left as isize - HALO as isize, top as isize - HALO as isize);
        let filtered = forward.dot(&pixels).dot(&forward.t()) * &gains;
        for ((y, x), value) in backward.t().dot(&filtered).dot(&backward).indexed_iter() {
            if let Some(pixel) = sharp.get_pixel_mut_checked((left + x) as u32, (top + y) as u32) {
                pixel[0] = (value + 0.5) as u8;
            }
        }
    }
    Some(sharp)
}

#[derive(Debug, Clone, Copy)]
struct Blur {
    sigma: f32,
    /// The power of the noise over that of the sharp page, where the blurred one sinks into it.
    noise: f32,
}

impl Blur {
    /// Fits the fall of `power`, by frequency, just above its noise floor.
    fn fit(power: &[f32]) -> Option<Self> {
        let mean = |bins: &[f32]| bins.iter().sum::<f32>() / bins.len() as f32;
        let is_level = |k: usize| power[k] < 4.0 * mean(&power[k * 4 / 3..k * 3 / 2]);
        let knee =
            (12..TILE * 2 / 3).find(|&k| is_level(k) && power[k] < 1e-3 * mean(&power[8..16]))?;
        let floor = mean(&power[knee..knee * 3 / 2]);
        let end =
            power[..knee].iter().rposition(|&power| power > 4.0 * floor).filter(|&end| end >= 8)?;

        let bins = end * 9 / 20..=end;
        let x: Vec<f32> = bins.clone().map(|k| frequency(k).powi(2)).collect();
        let y: Vec<f32> =
            bins.map(|k| (power[k] - floor).max(floor).ln() + FALL * frequency(k).ln()).collect();
        let (mean_x, mean_y) = (mean(&x), mean(&y));
        let covariance = |other: &[f32], centre: f32| {
            x.iter().zip(other).map(|(x, other)| (x - mean_x) * (other - centre)).sum::<f32>()
        };
        let slope = covariance(&y, mean_y) / covariance(&x, mean_x);
        let sharp = (mean_y - slope * mean_x - FALL * frequency(end).ln()).exp();
        let sigma = (-slope).max(0.0).sqrt() / (2.0 * PI);
        // A scan enlarged to twice its size looks slightly blurred and all but free of noise. Restoring it in
        // full would only raise its grain, so the slightest blurs are taken to be noisy.
        let caution = 0.2 * (-((sigma - LEAST_SIGMA) / 0.35).powi(2)).exp();
        Some(Self { sigma, noise: (floor / sharp).max(caution).max(1e-6) })
    }

    fn wiener(self, frequency: f32) -> f32 {
        let passed = (-2.0 * (PI * self.sigma * frequency).powi(2)).max(-30.0).exp();
        passed * (1.0 + self.noise) / (passed * passed + self.noise)
    }
}

/// In cycles a pixel.
fn frequency(bin: usize) -> f32 {
    bin as f32 / (2 * TILE) as f32
}

/// The mean power of the busiest tiles in each ring of frequencies.
fn spectrum(grey: &GrayImage, cosines: ArrayView2<f32>) -> Vec<f32> {
    // Summed steps measure writing, where a variance would pick the edge of a dark surround.
    let busyness = |&(left, top): &(usize, usize)| {
        let rows = super::rows(grey).skip(top).take(TILE).step_by(8);
        let steps = rows.flat_map(|row| row[left..row.len().min(left + TILE)].windows(5));
        std::cmp::Reverse(steps.map(|pixels| u32::from(pixels[0].abs_diff(pixels[4]))).sum::<u32>())
    };
    let mut tiles: Vec<_> = corners(grey, TILE).collect();
    tiles.sort_by_cached_key(busyness);
    // The window keeps a tile's own edges out of its spectrum.
    let window =
        Array1::from_shape_fn(TILE, |x| (PI * (x as f32 + 0.5) / TILE as f32).sin().powi(4));
    let windowed = &cosines * &window.insert_axis(Axis(0));
    let mut rings = vec![(0.0, 0.0); 2 * TILE];
    for &(left, top) in tiles.iter().take(MEASURED_TILES) {
        let mut pixels = tile(grey, left as isize, top as isize);
        pixels -= pixels.sum() / pixels.len() as f32;
        for ((u, v), value) in windowed.dot(&pixels).dot(&windowed.t()).indexed_iter() {
            let ring = &mut rings[(((u * u + v * v) as f32).sqrt() + 0.5) as usize];
            *ring = (ring.0 + value * value, ring.1 + 1.0);
        }
    }
    rings[..TILE].iter().map(|(sum, count)| sum / count).collect()
}

fn corners(grey: &GrayImage, step: usize) -> impl Iterator<Item = (usize, usize)> {
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    (0..height)
        .step_by(step)
        .flat_map(move |top| (0..width).step_by(step).map(move |left| (left, top)))
}

/// A tile of the page, which is mirrored at its edges.
fn tile(grey: &GrayImage, left: isize, top: isize) -> Array2<f32> {
    let places = |first: isize, size: u32| -> [usize; TILE] {
        std::array::from_fn(|step| {
            let place = (first + step as isize).rem_euclid(2 * size as isize) as usize;
            place.min(2 * size as usize - 1 - place)
        })
    };
    let (columns, rows) = (places(left, grey.width()), places(top, grey.height()));
    Array2::from_shape_fn((TILE, TILE), |(y, x)| {
        f32::from(grey.as_raw()[rows[y] * grey.width() as usize + columns[x]])
    })
}
