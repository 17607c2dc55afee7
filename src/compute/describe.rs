//! Descriptors of the patches round chosen points.
//!
//! A gradient patch is an upright 4 x 4 x 8 histogram of gradients, like RootSIFT:
//! 1. Gradients are `[1 4 6 4 1] x [-1 -2 0 2 1]`, with the image's edges replicated.
//! 2. Each is split between the two nearest of 8 directions, counted from +x towards +y. With `a`
//!    its larger component and `b` its smaller, the axis gets `|a| - |b|` and the diagonal `√2 |b|`.
//! 3. These are summed in blocks of `block` x `block` pixels. Outside the image they are 0.
//! 4. A cell is `[1 3 3 1]²` over the 4 x 4 blocks round a block corner.
//! 5. A point snaps to the nearest corner, and its cells lie -3, -1, 1 and 3 blocks from there.
//! 6. The byte for the value `v` is `min(255, round(400 √(v / Σv)))`; the order is row, column, direction.

use std::f64::consts::SQRT_2;

use image::GrayImage;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::check::{largest_difference, worst};
use super::samples::{self, Page};
use super::{Device, Kernel, Size, Work, Workload, cpu, gpu, require};
use crate::Result;

/// The length of a gradient patch.
pub(super) const GRADIENT_LENGTH: usize = 128;

/// A page and the points at which to describe it.
#[derive(Debug, Clone, Copy)]
pub struct Patches<'a> {
    /// Dark ink on light paper.
    pub image: &'a GrayImage,
    /// The x and y of each point, inside the image.
    pub points: &'a [[u16; 2]],
}

/// What is measured round a point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Descriptor {
    /// A 4 x 4 x 8 histogram of gradients over 10 x 10 blocks.
    Gradient {
        /// The side of a block in pixels, from 1 to 8.
        block: u32,
    },
    /// The low frequencies of a square of pixels, as [`super::dct`] defines them.
    Dct {
        /// The side of the square in pixels: even, from 2 to 32.
        size: u32,
        /// How many coefficients are kept, in zig-zag order.
        coefficients: u32,
    },
}

impl Descriptor {
    /// How many bytes describe a point.
    pub fn length(self) -> usize {
        match self {
            Self::Gradient { .. } => GRADIENT_LENGTH,
            Self::Dct { coefficients, .. } => coefficients as usize,
        }
    }

    /// The side of the squares whose points all have one descriptor.
    pub(super) fn grain(self) -> usize {
        match self {
            Self::Gradient { block } => block as usize,
            Self::Dct { .. } => 1,
        }
    }

    /// Refuses settings that the kernels do not cover.
    pub fn validate(self) -> Result<()> {
        match self {
            Self::Gradient { block } => require((1..=8).contains(&block), || {
                format!("a gradient patch's block must be from 1 to 8 pixels, not {block}")
            }),
            Self::Dct { size, coefficients } => super::dct::validate(size, coefficients),
        }
    }
}

impl Patches<'_> {
    pub(super) fn validate(&self) -> Result<()> {
        let (width, height) = self.image.dimensions();
        let inside = |&[x, y]: &[u16; 2]| u32::from(x) < width && u32::from(y) < height;
        require(self.points.iter().all(inside), || {
            format!("a point lies outside its page of {width} x {height} pixels")
        })
    }
}

/// Snaps the points of an image to block corners, without a division for each.
pub(super) struct Corners {
    nearest: Vec<u16>,
    /// The number of corners in a row.
    pub columns: usize,
}

impl Corners {
    pub fn new(image: &GrayImage, block: usize) -> Self {
        let longest = image.width().max(image.height()).min(1 << 16) as usize;
        let nearest = (0..longest).map(|at| ((at + block / 2) / block) as u16).collect();
        Self { nearest, columns: image.width() as usize / block + 2 }
    }

    pub fn nearest(&self, point: [u16; 2]) -> [u16; 2] {
        point.map(|at| self.nearest[usize::from(at)])
    }
}

/// A stable counting sort, for keys that span a small range.
pub(super) fn sort_by_key<T: Copy>(items: &[T], key: impl Fn(&T) -> usize) -> Vec<T> {
    let least = items.iter().map(&key).min().unwrap_or(0);
    let mut starts = vec![0_u32; items.iter().map(&key).max().unwrap_or(0) - least + 2];
    for item in items {
        starts[key(item) - least + 1] += 1;
    }
    for index in 1..starts.len() {
        starts[index] += starts[index - 1];
    }
    let mut sorted = items.to_vec();
    for item in items {
        let start = &mut starts[key(item) - least];
        sorted[*start as usize] = *item;
        *start += 1;
    }
    sorted
}

impl Device {
    /// The descriptors of all pages' points, in order: (points, descriptor length).
    pub fn describe(&self, pages: &[Patches], descriptor: Descriptor) -> Result<Array2<u8>> {
        descriptor.validate()?;
        pages.iter().try_for_each(Patches::validate)?;
        self.run(
            Work::Pages,
            |gpu| gpu::describe::describe(gpu, pages, descriptor),
            |cpu| cpu.timings.time("describe", || cpu::describe::describe(cpu, pages, descriptor)),
        )
    }
}

/// The strength of each direction at one pixel.
fn directions(image: &GrayImage, x: i64, y: i64) -> [f64; 8] {
    const SMOOTH: [f64; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
    const SLOPE: [f64; 5] = [-1.0, -2.0, 0.0, 2.0, 1.0];
    let (width, height) = (i64::from(image.width()), i64::from(image.height()));
    let mut strengths = [0.0; 8];
    if !(0..width).contains(&x) || !(0..height).contains(&y) {
        return strengths;
    }
    let (mut gx, mut gy) = (0.0, 0.0);
    for (row, column) in ndarray::indices((5, 5)) {
        let u = (x + column as i64 - 2).clamp(0, width - 1);
        let v = (y + row as i64 - 2).clamp(0, height - 1);
        let grey = f64::from(image[(u as u32, v as u32)][0]);
        gx += SMOOTH[row] * SLOPE[column] * grey;
        gy += SLOPE[row] * SMOOTH[column] * grey;
    }
    let octant = (gy.atan2(gx) / std::f64::consts::FRAC_PI_4).rem_euclid(8.0) as usize;
    strengths[octant.next_multiple_of(2) % 8] = (gx.abs() - gy.abs()).abs();
    strengths[(octant | 1) % 8] = SQRT_2 * gx.abs().min(gy.abs());
    strengths
}

/// One gradient patch, before rounding.
fn formula(image: &GrayImage, point: [u16; 2], block: u32) -> [f64; GRADIENT_LENGTH] {
    let block = block as usize;
    let [left, top] = point.map(|at| ((at as usize + block / 2) / block * block) as i64);
    let weight = |offset: usize, cell: usize| {
        *[1.0, 3.0, 3.0, 1.0].get((offset / block).wrapping_sub(2 * cell)).unwrap_or(&0.0)
    };
    let mut values = [0.0; GRADIENT_LENGTH];
    for (v, u) in ndarray::indices((10 * block, 10 * block)) {
        let reach = 5 * block as i64;
        let strengths = directions(image, left - reach + u as i64, top - reach + v as i64);
        for (cell, values) in values.chunks_mut(8).enumerate() {
            let weight = weight(v, cell / 4) * weight(u, cell % 4);
            values.iter_mut().zip(strengths).for_each(|(value, part)| *value += weight * part);
        }
    }
    let sum = values.iter().sum::<f64>().max(1.0);
    values.map(|value| (400.0 * (value / sum).sqrt()).min(255.0))
}

/// The error of every `stride`th descriptor.
fn error(pages: &[Page], block: u32, found: &Array2<u8>, stride: usize) -> f64 {
    let points = pages.iter().flat_map(|page| page.points.iter().map(move |&point| (page, point)));
    let expected: Vec<_> =
        points.step_by(stride).flat_map(|(page, at)| formula(&page.image, at, block)).collect();
    largest_difference(found.rows().into_iter().step_by(stride).flatten(), &expected)
}

fn check(device: &Device) -> Result<f64> {
    let pages = Page::awkward();
    worst(1..=8, |block| {
        let found = device.describe(&samples::patches(&pages), Descriptor::Gradient { block })?;
        Ok(error(&pages, block, &found, 1))
    })
}

fn workload(size: Size) -> Workload {
    let pages: Vec<_> = (0..size.pick(1, 8)).map(Page::typical).collect();
    let points = pages.iter().map(|page| page.points.len()).sum();
    let pixels = pages.iter().map(|page| page.image.len()).sum();
    Workload::new(
        format!("{} x 2 MP, 20000 points each", pages.len()),
        (points, "points"),
        pages,
        |device, pages| {
            device.describe(&samples::patches(pages), Descriptor::Gradient { block: 2 })
        },
        |pages, found| error(pages, 2, found, 499),
    )
    .costing(0, pixels)
}

/// Rounding to a byte accounts for 0.5 of the tolerance.
pub(super) const KERNELS: &[Kernel] =
    &[Kernel { name: "gradient_patches", tolerance: 0.501, check, workload }];

#[cfg(test)]
mod tests {
    use image::Luma;

    use super::*;

    #[test]
    fn a_ramp_to_the_right_fills_the_first_direction_of_every_cell() {
        let image = GrayImage::from_fn(60, 60, |x, _| Luma([x as u8 * 3]));
        let page = Patches { image: &image, points: &[[30, 30]] };
        let found = Device::cpu().describe(&[page], Descriptor::Gradient { block: 4 }).unwrap();
        // 400 √(1 / 16) = 100.
        assert_eq!(found.as_slice().unwrap(), [100, 0, 0, 0, 0, 0, 0, 0].repeat(16));
    }

    proptest::proptest! {
        #![proptest_config(samples::seeded())]

        #[test]
        fn any_page_follows_the_formula(width in 1..200_u32, height in 1..260_u32, block in 1..=8_u32) {
            let pages = [Page::new(samples::scribbles(1, width, height), 9)];
            let found = Device::cpu().describe(&samples::patches(&pages), Descriptor::Gradient { block });
            assert!(error(&pages, block, &found.unwrap(), 1) <= KERNELS[0].tolerance);
        }
    }

    #[test]
    fn bad_points_and_blocks_are_refused() {
        let image = GrayImage::new(4, 4);
        for (point, block) in [([4, 0], 2), ([0, 0], 9)] {
            let page = Patches { image: &image, points: &[point] };
            assert!(Device::cpu().describe(&[page], Descriptor::Gradient { block }).is_err());
        }
    }
}
