//! Changing a page's size and angle.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u16x32};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::resample::{MOST_SHRINKING, resampled};
use super::{LANES, rows_mut};
use crate::simd::{self, load};

/// The image at `scale` times its size, and at least one pixel each way.
pub fn scaled(image: &GrayImage, scale: f32) -> GrayImage {
    let side = |side: u32| ((side as f32 * scale).round() as u32).max(1);
    resized(image, side(image.width()), side(image.height()))
}

/// The image, which has pixels, at another size.
pub fn resized(image: &GrayImage, width: u32, height: u32) -> GrayImage {
    if image.width() > MOST_SHRINKING * width || image.height() > MOST_SHRINKING * height {
        return resized(&reduced::<2>(image), width, height);
    }
    resampled(image, [width, height])
}

/// The image turned about its middle, in the same frame, with white where it has nothing to show.
pub fn turned(image: &GrayImage, degrees: f32) -> GrayImage {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let (width, height) = (image.width() as usize, image.height() as usize);
    let (middle_x, middle_y) = (width as f32 / 2.0, height as f32 / 2.0);
    // Places are in 65,536ths of a pixel.
    let fixed = |value: f32| (value * 65_536.0) as i64;
    let mut result = GrayImage::from_pixel(image.width(), image.height(), [255].into());
    for (y, row) in rows_mut(&mut result).enumerate() {
        let y = y as f32 - middle_y;
        let start =
            [middle_x - cos * middle_x + sin * y, middle_y + cos * y + sin * middle_x].map(fixed);
        let step = [cos, -sin].map(fixed);
        for (x, pixel) in (0..).zip(row) {
            let (u, v) = (start[0] + x * step[0], start[1] + x * step[1]);
            let (left, top) = ((u >> 16) as usize, (v >> 16) as usize);
            if left < width - 1 && top < height - 1 {
                let corners = &image.as_raw()[top * width + left..][..width + 2];
                let mix = |a: i64, b: i64, share: i64| (a << 16) + (b - a) * (share & 0xffff);
                let along = |at: usize| mix(corners[at].into(), corners[at + 1].into(), u);
                *pixel = ((mix(along(0), along(width), v) + (1 << 31)) >> 32) as u8;
            }
        }
    }
    result
}

/// The mean of each block of `SIDE` x `SIDE` pixels. The last row and column fill up the blocks at the edge.
pub(super) fn reduced<const SIDE: usize>(image: &GrayImage) -> GrayImage {
    dispatch!(simd::level(), simd => block_means::<_, SIDE>(simd, image))
}

#[simd]
fn block_means<S: Simd, const SIDE: usize>(simd: S, image: &GrayImage) -> GrayImage {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let mut result = GrayImage::new(width.div_ceil(SIDE) as u32, height.div_ceil(SIDE) as u32);
    let mean = |sum: u16| ((sum + (SIDE * SIDE / 2) as u16) / (SIDE * SIDE) as u16) as u8;
    // Two pixels across, and a block down.
    let mut pairs = vec![[0; LANES / 2]; width.div_ceil(LANES)];
    for (top, out) in (0..).step_by(SIDE).zip(rows_mut(&mut result)) {
        let starts: [usize; SIDE] = std::array::from_fn(|y| (top + y).min(height - 1) * width);
        for (left, pairs) in (0..).step_by(LANES).zip(&mut pairs) {
            let mut sums = u16x32::splat(simd, 0);
            for start in starts {
                sums += load(simd, image, start + left).pairwise_widening_add();
            }
            sums.store_array(pairs);
        }
        for (out, block) in out.iter_mut().zip(pairs.as_flattened().chunks_exact(SIDE / 2)) {
            *out = mean(block.iter().sum());
        }
        let last = out.len() - 1;
        let columns = (last * SIDE..).take(SIDE).map(|x| x.min(width - 1));
        let pixels = columns.flat_map(|x| starts.map(|start| u16::from(image.as_raw()[start + x])));
        out[last] = mean(pixels.sum());
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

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
