//! Reading and writing images 64 pixels at a time, whatever their width.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use image::GrayImage;

/// The pixels in a vector, and in a word of a [`Bitmap`](super::Bitmap).
pub const LANES: usize = 64;

/// The pixels from `at` on. They run on into the next row, and are white after the last.
#[inline(always)]
pub fn load<S: Simd>(simd: S, pixels: &[u8], at: usize) -> u8x64<S> {
    match pixels.get(at..at + LANES) {
        Some(whole) => u8x64::from_slice(simd, whole),
        None => u8x64::load_array(simd, padded(pixels.get(at..).unwrap_or_default())),
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; LANES] {
    std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(u8::MAX))
}

/// An image that is written from the top, and so need not be cleared first.
pub struct Canvas {
    pixels: Vec<u8>,
    width: usize,
    height: usize,
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { pixels: Vec::with_capacity(width * height + LANES), width, height: 0 }
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, pixels: impl SimdBase<S, Element = u8>) {
        self.pixels.extend_from_slice(pixels.as_slice());
    }

    /// Drops what was pushed beyond the width.
    #[inline(always)]
    pub fn end_row(&mut self) {
        self.height += 1;
        self.pixels.truncate(self.width * self.height);
    }

    pub fn finish(self) -> GrayImage {
        GrayImage::from_raw(self.width as u32, self.height as u32, self.pixels)
            .expect("every row was filled")
    }
}
