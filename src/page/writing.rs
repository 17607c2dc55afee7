//! The writing of a page, lifted off its paper and brought to a common size.

use image::GrayImage;

use super::ink::Ink;
use super::paper::Coarse;
use super::{filters, resize, specks};

/// The stroke width that writing is rescaled to, in pixels.
const STROKE_WIDTH: f32 = 4.0;
/// Enlarging further would only show the pixels.
const LARGEST_SCALE: f32 = 2.5;
/// A page with more pixels is halved before it is looked at, and no cleaned page has more.
const MOST_PIXELS: usize = 32 << 20;
/// A cleaned page's points have 16-bit coordinates.
const LONGEST_SIDE: f32 = 65_000.0;
/// White kept round the writing, in pixels of the cleaned page.
const MARGIN: f32 = 4.0;

/// The strokes of a page, without its paper, specks, rules and pictures.
#[derive(Debug)]
pub struct Writing {
    pub(super) flat: GrayImage,
    ink: Ink,
    /// The size of `flat` over that of the scan.
    reduction: f32,
}

impl Writing {
    pub(super) fn find(grey: &GrayImage, coarse: &Coarse) -> Option<Self> {
        if grey.len() > MOST_PIXELS {
            let half = resize::reduced::<2>(grey);
            let found = Self::find(&half, &Coarse::of(&half)?)?;
            return Some(Self { reduction: found.reduction / 2.0, ..found });
        }
        let flat = match specks::removed(grey) {
            Some(filtered) => Coarse::of(&filtered)?.flatten(&filtered),
            None => coarse.flatten(grey),
        };
        Ink::find(&flat).map(|ink| Self { flat, ink, reduction: 1.0 })
    }

    /// The size of the cleaned page's writing over its size in the scan.
    pub fn scale(&self) -> f32 {
        self.reduction * self.flat_scale()
    }

    /// The part of the scan that the cleaned page shows: left, top, width and height.
    pub fn bounds(&self) -> [u32; 4] {
        self.flat_bounds().map(|value| (value as f32 / self.reduction) as u32)
    }

    fn flat_scale(&self) -> f32 {
        let fits = (MOST_PIXELS as f32 / self.flat.len() as f32)
            .sqrt()
            .min(LONGEST_SIDE / self.flat.width().max(self.flat.height()) as f32);
        (STROKE_WIDTH / self.ink.stroke_width).min(LARGEST_SCALE).min(fits)
    }

    fn flat_bounds(&self) -> [u32; 4] {
        let margin = (MARGIN / self.flat_scale()).ceil() as u32;
        let [left, top, right, bottom] = self.ink.runs.iter().fold(
            [u32::MAX, u32::MAX, 0, 0],
            |[left, top, right, bottom], run| {
                [left.min(run.start), top.min(run.y), right.max(run.end), bottom.max(run.y + 1)]
            },
        );
        let (left, top) = (left.saturating_sub(margin), top.saturating_sub(margin));
        [
            left,
            top,
            (right + margin).min(self.flat.width()) - left,
            (bottom + margin).min(self.flat.height()) - top,
        ]
    }

    /// The strokes in black on white, cropped and rescaled.
    pub(super) fn cleaned(&self) -> GrayImage {
        let [left, top, width, height] = self.flat_bounds().map(|value| value as usize);
        let mut lifted = vec![255; width * height];
        // Each stroke keeps the pixel round it, whose grey places the edge when the page is enlarged.
        for run in &self.ink.runs {
            let (start, end) = (
                (run.start as usize).saturating_sub(1).max(left),
                (run.end as usize + 1).min(left + width),
            );
            for y in
                (run.y as usize).saturating_sub(1).max(top)..(run.y as usize + 2).min(top + height)
            {
                let row = &self.flat.as_raw()[y * self.flat.width() as usize..];
                lifted[(y - top) * width..][start - left..end - left]
                    .copy_from_slice(&row[start..end]);
            }
        }
        let lifted =
            GrayImage::from_raw(width as u32, height as u32, lifted).expect("one byte a pixel");
        filters::threshold(resize::scaled(&lifted, self.flat_scale()), self.ink.level)
    }
}
