//! Seeded inputs for checks and workloads.

use image::{GrayImage, Luma};
use ndarray::Array2;
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::Patches;

/// Property tests that try the same few cases on every run.
#[cfg(test)]
pub(super) fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases: 32,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// A matrix of random bits.
pub(super) fn matrix<T: bytemuck::Pod>(seed: u64, rows: usize, columns: usize) -> Array2<T> {
    let mut matrix = Array2::from_elem((rows, columns), T::zeroed());
    let values = matrix.as_slice_mut().expect("a new matrix is contiguous");
    Pcg64Mcg::seed_from_u64(seed).fill_bytes(bytemuck::cast_slice_mut(values));
    matrix
}

/// An image of random greys.
pub(super) fn noise(seed: u64, width: u32, height: u32) -> GrayImage {
    let mut image = GrayImage::new(width, height);
    Pcg64Mcg::seed_from_u64(seed).fill_bytes(&mut image);
    image
}

/// White paper with lines of dark scribbles, about as dense as handwriting.
pub(super) fn scribbles(seed: u64, width: u32, height: u32) -> GrayImage {
    let mut random = Pcg64Mcg::seed_from_u64(seed);
    let mut image = GrayImage::from_pixel(width, height, Luma([255]));
    for line in (30..height.max(31)).step_by(70) {
        let (mut left, mut phase) = (width as f32 * 0.05, 0.0_f32);
        while left < width as f32 * 0.95 {
            phase += random.random_range(0.02..0.12);
            left += if random.random_ratio(1, 500) { 30.0 } else { 0.2 };
            let x = (left + 7.0 * phase.cos()) as u32;
            let y = (line as f32 + 14.0 * phase.sin()) as u32;
            for pen in 0..9 {
                if let Some(pixel) = image.get_pixel_mut_checked(x + pen % 3, y + pen / 3) {
                    pixel.0 = [random.random_range(0..90)];
                }
            }
        }
    }
    image
}

/// A page that owns what [`Patches`] borrows.
pub(super) struct Page {
    pub image: GrayImage,
    pub points: Vec<[u16; 2]>,
}

impl Page {
    /// `count` points spread over the dark pixels of `image`.
    pub fn new(image: GrayImage, count: usize) -> Self {
        let dark = image.enumerate_pixels().filter(|(.., grey)| grey[0] < 128);
        let dark: Vec<_> = dark.map(|(x, y, _)| [x as u16, y as u16]).collect();
        let count = if dark.is_empty() { 0 } else { count };
        let points = (0..count).map(|point| dark[point * dark.len() / count]).collect();
        Self { image, points }
    }

    /// A 2 MP page with 20,000 points.
    pub fn typical(seed: u64) -> Self {
        Self::new(scribbles(seed, 1650, 1210), 20_000)
    }

    /// Tiny, thin, empty and ordinary pages, with points in their corners, repeated and out of order.
    pub fn awkward() -> Vec<Self> {
        let stripes = GrayImage::from_fn(40, 40, |x, _| Luma([(x / 3 % 2 * 255) as u8]));
        let images = [noise(1, 1, 1), noise(2, 3, 70), noise(3, 67, 2), noise(4, 64, 33), stripes];
        let mut pages = Vec::from(images.map(|image| Self::new(image, 5)));
        pages.push(Self::new(scribbles(5, 301, 203), 70));
        for page in &mut pages {
            let (right, bottom) = (page.image.width() as u16 - 1, page.image.height() as u16 - 1);
            page.points.extend([[right, bottom], [0, bottom], [right, 0], [0, 0], [0, 0]]);
        }
        pages.insert(2, Self::new(noise(6, 9, 9), 0));
        pages
    }

    pub fn patches(&self) -> Patches<'_> {
        Patches { image: &self.image, points: &self.points }
    }
}

/// The [`Patches`] of each page.
pub(super) fn patches(pages: &[Page]) -> Vec<Patches<'_>> {
    pages.iter().map(Page::patches).collect()
}
