//! Changing a page's size and angle.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::rows_mut;

const TILE: usize = 16;

/// The image at `scale` times its size, and at least one pixel each way.
pub fn scaled(image: &GrayImage, scale: f32) -> GrayImage {
    // On grey pixels the resizer is ten times faster down columns than along rows, so both passes go down.
    stretched(&transposed(&stretched(&transposed(image), scale)), scale)
}

/// The image at `scale` times its height.
fn stretched(image: &GrayImage, scale: f32) -> GrayImage {
    let (width, height) = (image.width(), ((image.height() as f32 * scale).round() as u32).max(1));
    let mut result = GrayImage::new(width, height);
    let source =
        TypedImageRef::<U8>::from_buffer(width, image.height(), image).expect("one byte a pixel");
    let mut target =
        TypedImage::<U8>::from_buffer(width, height, &mut result).expect("one byte a pixel");
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    Resizer::new().resize_typed(&source, &mut target, &options).expect("nothing is cropped");
    result
}

fn transposed(image: &GrayImage) -> GrayImage {
    if image.width().min(image.height()) < TILE as u32 {
        return GrayImage::from_fn(image.height(), image.width(), |y, x| image[(x, y)]);
    }
    dispatch!(Level::new(), simd => transpose_tiles(simd, image))
}

/// The last tile of a row or column overlaps the one before it.
#[simd]
fn transpose_tiles<S: Simd>(simd: S, image: &GrayImage) -> GrayImage {
    /// Tiles go in squares of this side, whose rows stay in the cache until they are full.
    const SQUARE: usize = 64;
    let (width, height) = (image.width() as usize, image.height() as usize);
    let (from, mut to) = (&image.as_raw()[..], vec![0; width * height]);
    let starts = |first: usize, side: usize| {
        (first..side.min(first + SQUARE)).step_by(TILE).map(move |start| start.min(side - TILE))
    };
    for square_left in (0..width).step_by(SQUARE) {
        for square_top in (0..height).step_by(SQUARE) {
            for left in starts(square_left, width) {
                for top in starts(square_top, height) {
                    let mut rows = [u8x16::splat(simd, 0); TILE];
                    for (y, row) in rows.iter_mut().enumerate() {
                        *row = u8x16::from_slice(simd, &from[(top + y) * width + left..][..TILE]);
                    }
                    // Four perfect shuffles swap the four bits of a byte's row with those of its column.
                    for _ in 0..4 {
                        let before = rows;
                        for y in 0..TILE / 2 {
                            rows[2 * y] = before[y].zip_low(before[y + TILE / 2]);
                            rows[2 * y + 1] = before[y].zip_high(before[y + TILE / 2]);
                        }
                    }
                    for (x, column) in rows.iter().enumerate() {
                        column.store_slice(&mut to[(left + x) * height + top..][..TILE]);
                    }
                }
            }
        }
    }
    GrayImage::from_raw(image.height(), image.width(), to).expect("one byte a pixel")
}

/// The image turned about its middle, in the same frame, with white where it has nothing to show.
pub fn turned(image: &GrayImage, degrees: f32) -> GrayImage {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let (middle_x, middle_y) = (image.width() as f32 / 2.0, image.height() as f32 / 2.0);
    let width = image.width() as usize;
    GrayImage::from_fn(image.width(), image.height(), |x, y| {
        let (x, y) = (x as f32 - middle_x, y as f32 - middle_y);
        let (u, v) = (middle_x + cos * x + sin * y, middle_y + cos * y - sin * x);
        let (left, top) = (u as usize, v as usize);
        let corners = image.as_raw().get(top * width + left..(top + 1) * width + left + 2);
        let Some(corners) = corners.filter(|_| u >= 0.0 && v >= 0.0 && left + 1 < width) else {
            return [255].into();
        };
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let along = |at: usize| mix(corners[at].into(), corners[at + 1].into(), u - left as f32);
        [(mix(along(0), along(width), v - top as f32) + 0.5) as u8].into()
    })
}

/// The mean of each block of `SIDE` x `SIDE` pixels. The last row and column fill up the blocks at the edge.
pub(super) fn reduced<const SIDE: usize>(image: &GrayImage) -> GrayImage {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let mut result = GrayImage::new(width.div_ceil(SIDE) as u32, height.div_ceil(SIDE) as u32);
    let mut sums = vec![0u16; width.next_multiple_of(SIDE)];
    for (top, out) in (0..).step_by(SIDE).zip(rows_mut(&mut result)) {
        sums.fill(0);
        for y in top..top + SIDE {
            let row = &image.as_raw()[y.min(height - 1) * width..][..width];
            sums.iter_mut().zip(row).for_each(|(sum, &pixel)| *sum += u16::from(pixel));
        }
        let last = sums[width - 1];
        sums[width..].fill(last);
        let pixels = (SIDE * SIDE) as u16;
        for (out, block) in out.iter_mut().zip(sums.as_chunks::<SIDE>().0) {
            *out = ((block.iter().sum::<u16>() + pixels / 2) / pixels) as u8;
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn transposing_swaps_the_axes_at_any_size() {
        for (width, height) in [(1, 1), (15, 40), (16, 16), (17, 130), (200, 65)] {
            let mut image = GrayImage::new(width, height);
            rand_pcg::Pcg64::seed_from_u64(4).fill_bytes(&mut image);
            assert_eq!(transposed(&image), GrayImage::from_fn(height, width, |y, x| image[(x, y)]));
        }
    }

    #[test]
    fn a_dark_corner_goes_where_it_should() {
        let image =
            GrayImage::from_fn(40, 40, |x, y| [if x < 20 && y < 10 { 0 } else { 200 }].into());
        let larger = scaled(&image, 1.5);
        assert_eq!(larger.dimensions(), (60, 60));
        assert_eq!([larger[(26, 11)][0], larger[(33, 11)][0], larger[(26, 18)][0]], [0, 200, 200]);
        let quarter = turned(&image, 90.0);
        assert_eq!([quarter[(35, 5)][0], quarter[(5, 5)][0]], [0, 200]);
        assert_eq!(reduced::<4>(&image)[(4, 2)][0], 100);
    }
}
