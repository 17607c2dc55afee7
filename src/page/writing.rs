//! The writing of a page, lifted off its paper and brought to a common size.
//!
//! Its size is the geometric mean of the strokes' width and their spacing along a row. A pen moves the
//! first and a cramped line the second, so together they are steadier than either. Dpi tags are not trusted.

use image::GrayImage;

use super::ink::Ink;
use super::{MOST_PIXELS, Run, filters, resize};

/// The size that writing is brought to, in pixels: strokes about 5 wide and 17 apart.
const SIZE: f32 = 9.0;
/// Enlarging further would only show the pixels.
const LARGEST_SCALE: f32 = 4.0;
/// A cleaned page's points have 16-bit coordinates.
const LONGEST_SIDE: f32 = 65_000.0;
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
        let fits = (MOST_PIXELS as f32 / ink.flat.len() as f32).sqrt().min(LONGEST_SIDE / longest);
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
    pub(super) fn cleaned(&self) -> GrayImage {
        let Ink { flat, runs, level, .. } = self.ink;
        let tone = filters::contrast(f32::from(*level) + 0.5, 128.0 / f32::from(255 - level));
        let [left, top, width, height] = self.ink_bounds().map(|value| value as usize);
        let mut lifted = vec![255; width * height];
        // Each stroke keeps the pixel round it, whose grey places the edge more finely than the scan's grid.
        for run in runs {
            let (start, end) =
                ((run.start as usize).saturating_sub(1), (run.end as usize + 1).min(left + width));
            for y in (run.y as usize).saturating_sub(1)..(run.y as usize + 2).min(top + height) {
                let from = &flat.as_raw()[y * flat.width() as usize..][start..end];
                let to = &mut lifted[(y - top) * width + start - left..];
                to.iter_mut().zip(from).for_each(|(to, &pixel)| *to = tone[usize::from(pixel)]);
            }
        }
        let lifted =
            GrayImage::from_raw(width as u32, height as u32, lifted).expect("one byte a pixel");
        resize::scaled(&lifted, self.scale)
    }
}

/// The usual distance from one stroke to the next in a row, leaving out the gaps between words.
fn spacing(runs: &[Run]) -> Option<f32> {
    let pairs = runs.windows(2).filter(|pair| pair[0].y == pair[1].y);
    let mut doubled: Vec<u32> =
        pairs.map(|pair| pair[1].start + pair[1].end - pair[0].start - pair[0].end).collect();
    doubled.sort_unstable();
    let near = Some(&doubled[doubled.len() / 10..doubled.len() * 6 / 10])
        .filter(|near| near.len() >= 4)?;
    let logs: f64 =
        near.chunk_by(|a, b| a == b).map(|same| same.len() as f64 * f64::from(same[0]).ln()).sum();
    Some((logs / near.len() as f64).exp() as f32 / 2.0)
}
