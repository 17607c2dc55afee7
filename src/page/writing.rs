//! The writing of a page, lifted off its paper and brought to a common size.
//!
//! Its size is the geometric mean of the strokes' width and their spacing along a row. A pen moves the
//! first and a cramped line the second, so together they are steadier than either. Dpi tags are not trusted.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, mask8x64, u8x64};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::canvas::Canvas;
use super::filters::Stretch;
use super::ink::Ink;
use super::{Bitmap, LANES, LONGEST_SIDE, MOST_PIXELS, Run, resize};
use crate::simd::{self, load};

/// The size that writing is brought to, in pixels: strokes about 5 wide and 17 apart.
const SIZE: f32 = 9.0;
/// Enlarging further would only show the pixels.
const LARGEST_SCALE: f32 = 4.0;
/// White kept round the writing, in pixels of the cleaned page.
const MARGIN: f32 = 4.0;

/// The strokes of a page, without its paper, specks, rules and pictures.
#[derive(Debug, Clone, Copy)]
pub struct Writing<'a> {
    ink: &'a Ink,
    /// The size of the ink's image over that of the scan.
    reduction: f32,
    /// The size of the cleaned page over that of the ink's image.
    scale: f32,
}

impl<'a> Writing<'a> {
    pub(super) fn new(ink: &'a Ink, reduction: f32) -> Self {
        let spacing = spacing(&ink.runs).unwrap_or(3.5 * ink.stroke_width);
        let longest = ink.flat.width().max(ink.flat.height()) as f32;
        let fits =
            (MOST_PIXELS as f32 / ink.flat.len() as f32).sqrt().min(LONGEST_SIDE as f32 / longest);
        let scale = (SIZE / (ink.stroke_width * spacing).sqrt()).min(LARGEST_SCALE).min(fits);
        Self { ink, reduction, scale }
    }

    /// The size of the cleaned page's writing over its size in the scan.
    pub fn scale(&self) -> f32 {
        self.reduction * self.scale
    }

    /// The part of the scan that the cleaned page shows: left, top, width and height.
    pub fn bounds(&self) -> [u32; 4] {
        self.ink_bounds().map(|value| (value as f32 / self.reduction) as u32)
    }

    /// How much writing there is: the length of its strokes, in stroke widths. A letter has 10 to 30.
    pub fn length(&self) -> f32 {
        self.ink.length
    }

    fn ink_bounds(&self) -> [u32; 4] {
        let Ink { flat, runs, .. } = self.ink;
        let margin = (MARGIN / self.scale).ceil() as u32;
        let (left, right) = runs
            .iter()
            .fold((u32::MAX, 0), |(left, right), run| (left.min(run.start), right.max(run.end)));
        let (left, top) = (left.saturating_sub(margin), runs[0].y.saturating_sub(margin));
        let bottom = runs[runs.len() - 1].y + 1;
        [
            left,
            top,
            (right + margin).min(flat.width()) - left,
            (bottom + margin).min(flat.height()) - top,
        ]
    }

    /// The strokes on white, cropped and rescaled, with the middle grey at their edges.
    pub fn cleaned(&self) -> GrayImage {
        resize::scaled(&dispatch!(simd::level(), simd => self.lifted(simd)), self.scale)
    }

    #[simd]
    fn lifted<S: Simd>(&self, simd: S) -> GrayImage {
        let Ink { flat, runs, level, .. } = self.ink;
        let stretch = Stretch::new(255, 128.0 / (254.5 - f32::from(*level)));
        // Each stroke keeps the pixel round it, whose grey places the edge more finely than the scan's grid.
        let mut strokes = Bitmap::clear_of(flat);
        strokes.flip(runs);
        let kept = strokes.grown();
        let [left, top, width, height] = self.ink_bounds().map(|value| value as usize);
        let (white, mut lifted) = (u8x64::splat(simd, 255), Canvas::new(width, height));
        for y in top..top + height {
            for x in (left..left + width).step_by(LANES) {
                let pixels = load(simd, flat, y * flat.width() as usize + x);
                let bits = kept.word_from(y * kept.stride(), x as isize);
                lifted
                    .push(mask8x64::from_bitmask(simd, bits).select(stretch.apply(pixels), white));
            }
            lifted.end_row();
        }
        lifted.finish()
    }
}

/// The usual distance from one stroke to the next in a row, leaving out the gaps between words.
fn spacing(runs: &[Run]) -> Option<f32> {
    /// Twice the longest distance that is told from longer ones.
    const LONGEST: usize = 4095;
    // By twice the distance between their middles. Neighbours in different rows count as 0.
    let mut counts = [0; LONGEST + 1];
    for [a, b] in runs.array_windows() {
        let doubled = (b.start + b.end).wrapping_sub(a.start + a.end) as usize;
        counts[select_unpredictable(a.y == b.y, doubled.min(LONGEST), 0)] += 1;
    }
    let pairs: usize = counts[1..].iter().sum();
    let near = Some(pairs / 10..pairs * 6 / 10).filter(|near| near.len() >= 4)?;
    let (mut shorter, mut logs) = (0, 0.0);
    for (doubled, &count) in counts.iter().enumerate().skip(1).filter(|(_, count)| **count > 0) {
        let among = shorter.max(near.start)..(shorter + count).min(near.end);
        logs += among.len() as f64 * (doubled as f64).ln();
        shorter += count;
    }
    Some((logs / near.len() as f64).exp() as f32 / 2.0)
}
