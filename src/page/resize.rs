//! Changing a page's size and angle.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::GrayImage;

use super::rows_mut;

/// The image at `scale` times its size, and at least one pixel each way.
pub fn scaled(image: &GrayImage, scale: f32) -> GrayImage {
    let [width, height] =
        [image.width(), image.height()].map(|side| ((side as f32 * scale).round() as u32).max(1));
    let mut result = GrayImage::new(width, height);
    let source = TypedImageRef::<U8>::from_buffer(image.width(), image.height(), image)
        .expect("one byte a pixel");
    let mut target =
        TypedImage::<U8>::from_buffer(width, height, &mut result).expect("one byte a pixel");
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom));
    Resizer::new().resize_typed(&source, &mut target, &options).expect("nothing is cropped");
    result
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
