//! Writing an image a vector at a time, whatever its width.

use fearless_simd::prelude::*;
use image::GrayImage;

use super::LANES;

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
