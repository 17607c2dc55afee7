//! From a grey scan to its writing: polarity, paper, ink, scale and the blank test.
//!
//! This work runs on the CPU for every page and bounds every GPU run, so it keeps to bytes, bits and runs.

pub(crate) mod alter;
mod bitmap;
mod canvas;
mod components;
mod deblur;
pub mod degrade;
pub mod filters;
mod found;
mod ink;
mod resample;
pub mod resize;
mod scan;
mod specks;
mod strokes;
mod tones;
mod writing;

use std::cell::OnceCell;

use image::GrayImage;
use serde::{Deserialize, Serialize};

pub use bitmap::{Bitmap, Run, spread};
pub use components::{Component, Components};
use found::Found;
use scan::Scan;
pub use tones::Tones;
pub use writing::Writing;

/// The form in which a channel takes a page. Ink is dark in all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prepare {
    /// The scan as it is.
    Grey,
    /// Ink 0 and paper 255, split by Otsu's threshold.
    Otsu,
    /// The writing alone, sharpened if it was blurred, on white and at a common size.
    Clean,
    /// The scan at its own size, with noise filtered and the paper made white.
    Flat,
}

/// The pixels in a vector, and in a word of a [`Bitmap`].
const LANES: usize = 64;
/// A scan is halved until it has no more pixels than this before its ink is looked for, and no cleaned page has more.
const MOST_PIXELS: usize = 32 << 20;
/// Nor is either longer than this, since points have 16-bit coordinates.
const LONGEST_SIDE: u32 = 65_000;
/// The middle of a page is this many times smaller each way, and is looked at first from this many pixels on.
const MIDDLE: u32 = 4;
const LEAST_MIDDLE: u32 = 20_000;

/// A scan with its ink dark. Its writing is looked for when it is first needed.
#[derive(Debug)]
pub struct Page {
    scan: Scan,
    found: OnceCell<Option<Found>>,
}

impl Page {
    /// Takes a scan that is dark on light or light on dark. `None` for one without pixels.
    pub fn new(grey: GrayImage) -> Option<Self> {
        Some(Self { scan: Scan::new(grey)?.positive(), found: OnceCell::new() })
    }

    /// The writing. A blank page has none.
    pub fn writing(&self) -> Option<Writing<'_>> {
        self.found()?.writing(&self.scan)
    }

    /// The page in the form that a channel asks for, or `None` if it is blank.
    pub fn prepared(&self, prepare: Prepare) -> Option<GrayImage> {
        let grey = &self.scan.grey;
        Some(match prepare {
            Prepare::Clean => self.writing()?.cleaned(),
            _ if !self.is_written() => return None,
            Prepare::Grey => grey.clone(),
            Prepare::Otsu => filters::threshold(grey, Tones::of(grey, 1).otsu()),
            Prepare::Flat => self.scan.tidied().as_ref().unwrap_or(&self.scan).flat(),
        })
    }

    fn is_written(&self) -> bool {
        let is_writing = |found: &Found| found.ink.is_writing() || self.writing().is_some();
        self.middle_is_written() || self.found().is_some_and(is_writing)
    }

    /// Most pages show beyond doubt in a small part that they are not blank.
    fn middle_is_written(&self) -> bool {
        let grey = &self.scan.grey;
        let (width, height) = (grey.width() / MIDDLE, grey.height() / MIDDLE);
        if width * height < LEAST_MIDDLE {
            return false;
        }
        let middle = around(grey, [grey.width() / 2, grey.height() / 2], [width, height]);
        let found = Scan::new(middle).as_ref().and_then(Found::on);
        found.is_some_and(|found| found.ink.is_plain_writing())
    }

    fn found(&self) -> Option<&Found> {
        self.found.get_or_init(|| Found::on(&self.scan)).as_ref()
    }
}

/// The part of `image` that has this size, which it must hold, and lies as nearly as it can round `middle`.
fn around(image: &GrayImage, middle: [u32; 2], [width, height]: [u32; 2]) -> GrayImage {
    let start = |middle: u32, side: u32, whole: u32| {
        middle.saturating_sub(side / 2).min(whole - side) as usize
    };
    let (left, top) =
        (start(middle[0], width, image.width()), start(middle[1], height, image.height()));
    let rows = rows(image).skip(top).take(height as usize);
    let rows: Vec<_> = rows.map(|row| &row[left..][..width as usize]).collect();
    GrayImage::from_raw(width, height, rows.concat()).expect("one byte a pixel")
}

/// The rows of an image, top first.
fn rows(image: &GrayImage) -> std::slice::ChunksExact<'_, u8> {
    image.as_raw().chunks_exact(image.width().max(1) as usize)
}

fn rows_mut(image: &mut GrayImage) -> std::slice::ChunksExactMut<'_, u8> {
    let width = image.width().max(1) as usize;
    image.chunks_exact_mut(width)
}

#[cfg(test)]
mod tests;
