//! Block DCT descriptors: the low frequencies of the square of pixels round a point.
//!
//! The block of side `n` at `(x, y)` starts at `(x - n / 2, y - n / 2)`, with the image's edges
//! replicated. Its coefficient at the vertical frequency `v` and the horizontal frequency `u` is
//!
//! `Σ_row Σ_column pixel(row, column) c_v(row) c_u(column)`, where
//! `c_f(i) = cos(π f (i + ½) / n) / n`, times `√2` unless `f = 0`.
//!
//! That is the orthonormal DCT-II over `n`. The first coefficient is then the block's mean grey and
//! no other exceeds 127.5 in size, so a byte holds each: the first as it is, the others plus 128.
//! They come in JPEG's zig-zag order, and Euclidean distances between them are those between the
//! blocks' root mean square greys.

use std::f64::consts::{PI, SQRT_2};

use image::GrayImage;
use ndarray::Array2;

use super::check::{largest_difference, worst};
use super::samples::{self, Page};
use super::{Descriptor, Device, Kernel, Size, Workload, require};
use crate::Result;

/// The side of the largest block.
pub(super) const MAX_SIZE: usize = 32;

/// Refuses settings that the kernels do not cover.
pub(super) fn validate(size: u32, coefficients: u32) -> Result<()> {
    require(size.is_multiple_of(2) && (2..=MAX_SIZE as u32).contains(&size), || {
        format!("a DCT block's side must be even and from 2 to {MAX_SIZE} pixels, not {size}")
    })?;
    let most = size * size;
    require((1..=most).contains(&coefficients), || {
        format!("a DCT block of {size} pixels has 1 to {most} coefficients, not {coefficients}")
    })
}

/// The first `count` frequencies `[v, u]` in zig-zag order.
pub(super) fn zigzag(size: usize, count: usize) -> Vec<[usize; 2]> {
    let diagonal = |sum: usize| {
        (0..=sum).map(move |step| match sum % 2 {
            0 => [sum - step, step],
            _ => [step, sum - step],
        })
    };
    (0..2 * size).flat_map(diagonal).filter(|&[v, u]| v < size && u < size).take(count).collect()
}

/// The weight of the pixel at `place` in the coefficient of `frequency`.
pub(super) fn cosine(size: usize, frequency: usize, place: usize) -> f64 {
    let gain = if frequency == 0 { 1.0 } else { SQRT_2 };
    gain * (PI * frequency as f64 * (place as f64 + 0.5) / size as f64).cos() / size as f64
}

/// One descriptor, before rounding.
fn formula(image: &GrayImage, [x, y]: [u16; 2], size: usize, count: usize) -> Vec<f64> {
    let inside = |centre: u16, place: usize, side: u32| {
        ((usize::from(centre) + place).saturating_sub(size / 2) as u32).min(side - 1)
    };
    let block = Array2::from_shape_fn((size, size), |(row, column)| {
        f64::from(image[(inside(x, column, image.width()), inside(y, row, image.height()))][0])
    });
    let basis = Array2::from_shape_fn((size, size), |(frequency, at)| cosine(size, frequency, at));
    let mut spectrum = basis.dot(&block).dot(&basis.t()) + 128.0;
    spectrum[[0, 0]] -= 128.0;
    zigzag(size, count).into_iter().map(|frequencies| spectrum[frequencies]).collect()
}

/// The error of every `stride`th descriptor.
fn error(pages: &[Page], size: u32, found: &Array2<u8>, stride: usize) -> f64 {
    let points = pages.iter().flat_map(|page| page.points.iter().map(move |&point| (page, point)));
    let expected: Vec<_> = points
        .step_by(stride)
        .flat_map(|(page, point)| formula(&page.image, point, size as usize, found.ncols()))
        .collect();
    largest_difference(found.rows().into_iter().step_by(stride).flatten(), &expected)
}

/// A page with a point at every `stride`th pixel of every `stride`th row.
fn gridded(image: GrayImage, stride: usize) -> Page {
    let places = |side: u32| (0..side as u16).step_by(stride);
    let row = |y| places(image.width()).map(move |x| [x, y]);
    let points: Vec<_> = places(image.height()).flat_map(row).collect();
    Page { image, points }
}

fn check(device: &Device) -> Result<f64> {
    let mut pages = Page::awkward();
    pages.push(gridded(samples::noise(7, 131, 2), 1));
    pages.push(gridded(samples::scribbles(8, 290, 45), 7));
    let settings = [(2, 1), (6, 35), (16, 64), (16, 256), (22, 154), (32, 96), (32, 1024)];
    worst(settings, |(size, coefficients)| {
        let descriptor = Descriptor::Dct { size, coefficients };
        let found = device.describe(&samples::patches(&pages), descriptor)?;
        let complete = found.ncols() == coefficients as usize;
        Ok(if complete { error(&pages, size, &found, 1) } else { f64::INFINITY })
    })
}

fn workload(size: Size) -> Workload {
    const SIDE: u32 = 32;
    const DESCRIPTOR: Descriptor = Descriptor::Dct { size: SIDE, coefficients: 96 };
    let page = |seed| gridded(samples::scribbles(seed, 1650, 1210), 6);
    let pages: Vec<_> = (0..size.pick(1, 8)).map(page).collect();
    let blocks = pages.iter().map(|page| page.points.len()).sum();
    let pixels = pages.iter().map(|page| page.image.len()).sum();
    Workload::new(
        format!("{} x 2 MP, 96 of 32 x 32, stride 6", pages.len()),
        (blocks, "blocks"),
        pages,
        |device, pages| device.describe(&samples::patches(pages), DESCRIPTOR),
        |pages, found| error(pages, SIDE, found, 499),
    )
    .costing(0, pixels)
}

/// Rounding to a byte accounts for 0.5 of the tolerance.
pub(super) const KERNELS: &[Kernel] = &[Kernel { name: "dct", tolerance: 0.501, check, workload }];

#[cfg(test)]
mod tests {
    use image::Luma;

    use super::*;
    use crate::compute::Patches;

    fn describe(image: &GrayImage, size: u32, coefficients: u32) -> Result<Vec<u8>> {
        let page = Patches { image, points: &[[1, 1]] };
        let found = Device::cpu().describe(&[page], Descriptor::Dct { size, coefficients })?;
        Ok(found.into_iter().collect())
    }

    #[test]
    fn four_pixels_give_their_mean_and_their_three_differences() {
        let image = GrayImage::from_raw(2, 2, vec![100, 60, 20, 12]).unwrap();
        // Quarters of the sum, left less right, top less bottom, and one diagonal less the other.
        assert_eq!(describe(&image, 2, 4).unwrap(), [48, 128 + 12, 128 + 32, 128 + 8]);
    }

    #[test]
    fn the_starkest_blocks_reach_the_ends_of_a_byte_without_wrapping() {
        let stripes = |phase| GrayImage::from_fn(2, 2, |x, _| Luma([255 * u8::from(x == phase)]));
        assert_eq!(describe(&stripes(0), 2, 2).unwrap()[1], 255);
        assert!(describe(&stripes(1), 2, 2).unwrap()[1] <= 1);
    }

    #[test]
    fn the_order_is_that_of_jpeg() {
        let places: Vec<_> = zigzag(8, 64).iter().map(|[v, u]| 8 * v + u).collect();
        assert_eq!(places[..10], [0, 1, 8, 16, 9, 2, 3, 10, 17, 24]);
        assert_eq!(places[58..], [61, 54, 47, 55, 62, 63]);
    }

    #[test]
    fn odd_or_large_blocks_and_coefficients_that_a_block_lacks_are_refused() {
        for (size, coefficients) in [(0, 1), (7, 1), (34, 1), (4, 0), (4, 17)] {
            assert!(describe(&GrayImage::new(2, 2), size, coefficients).is_err());
        }
    }
}
