//! Rows of gradients, and their split among eight directions.

use fearless_simd::i16x32;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use image::GrayImage;

use super::SPAN;

/// The rows of gradients kept: the largest block.
const GRADIENT_ROWS: usize = 8;

/// The last few rows of gradients.
pub struct Gradients<'a, S: Simd> {
    image: &'a GrayImage,
    spans: usize,
    /// A row smoothed and differentiated downwards, with two replicated pixels at each end.
    smooth: Vec<i16>,
    slope: Vec<i16>,
    /// (row, span, x or y). Zeros follow each row, to make up the last spans of any block size.
    ring: [Vec<[i16x32<S>; 2]>; GRADIENT_ROWS],
}

impl<'a, S: Simd> Gradients<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, image: &'a GrayImage) -> Self {
        let spans = (image.width() as usize).div_ceil(SPAN);
        let (row, zeros) = (vec![0; spans * SPAN + 4], [i16x32::splat(simd, 0); 2]);
        let ring = std::array::from_fn(|_| vec![zeros; spans + GRADIENT_ROWS]);
        Self { image, spans, smooth: row.clone(), slope: row, ring }
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[[i16x32<S>; 2]] {
        &self.ring[y % GRADIENT_ROWS]
    }

    #[simd]
    pub fn make_row(&mut self, simd: S, y: usize) {
        let (width, height) = (self.image.width() as usize, self.image.height() as usize);
        let row = &mut self.ring[y % GRADIENT_ROWS][..self.spans];
        if y >= height {
            return row.fill([i16x32::splat(simd, 0); 2]);
        }
        let pixels: &[u8] = self.image;
        let line = |tap: usize| &pixels[((y + tap).clamp(2, height + 1) - 2) * width..][..width];
        let (a, b, c, d, e) = (line(0), line(1), line(2), line(3), line(4));
        let (smooth, slope) = (&mut self.smooth[2..][..width], &mut self.slope[2..][..width]);
        for x in 0..width {
            let [a, b, c, d, e] = [a[x], b[x], c[x], d[x], e[x]].map(i16::from);
            smooth[x] = a + e + 4 * (b + d) + 6 * c;
            slope[x] = e - a + 2 * (d - b);
        }
        for padded in [&mut self.smooth, &mut self.slope] {
            let (first, last) = (padded[2], padded[width + 1]);
            padded[..2].fill(first);
            padded[width + 2..][..2].fill(last);
        }
        for (span, [gx, gy]) in row.iter_mut().enumerate() {
            let [a, b, _, d, e] = taps(simd, &self.smooth[span * SPAN..]);
            *gx = e - a + ((d - b) << 1);
            let [a, b, c, d, e] = taps(simd, &self.slope[span * SPAN..]);
            *gy = a + e + ((b + d) << 2) + c * 6;
        }
        for component in &mut row[self.spans - 1] {
            component.as_mut_slice()[width - (self.spans - 1) * SPAN..].fill(0);
        }
    }
}

/// A span of `values` and the four that start one pixel further on each.
#[inline(always)]
fn taps<S: Simd>(simd: S, values: &[i16]) -> [i16x32<S>; 5] {
    let values = &values[..SPAN + 4];
    let mut taps = [i16x32::splat(simd, 0); 5];
    for (shift, tap) in taps.iter_mut().enumerate() {
        *tap = i16x32::from_slice(simd, &values[shift..shift + SPAN]);
    }
    taps
}

/// Splits gradients among the eight directions. Diagonals still lack their factor of √2.
#[inline(always)]
pub fn directions<S: Simd>(gx: i16x32<S>, gy: i16x32<S>) -> [i16x32<S>; 8] {
    let (right, down) = (gx.max(0), gy.max(0));
    let (left, up) = (right - gx, down - gy);
    let (across, along) = (right + left, down + up);
    [
        excess(right, along),
        right.min(down),
        excess(down, across),
        left.min(down),
        excess(left, along),
        left.min(up),
        excess(up, across),
        right.min(up),
    ]
}

/// `max(a - b, 0)`, for values that are not negative.
#[inline(always)]
fn excess<S: Simd>(a: i16x32<S>, b: i16x32<S>) -> i16x32<S> {
    a.cast_unsigned().saturating_sub(b.cast_unsigned()).cast_signed()
}
