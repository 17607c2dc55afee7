//! From a grey scan to its writing: polarity, paper, ink, scale and the blank test.
//!
//! This work runs on the CPU for every page and bounds every GPU run, so it keeps to bytes, bits and runs.

pub(crate) mod alter;
mod bitmap;
mod components;
mod deblur;
pub mod degrade;
pub mod filters;
mod ink;
mod lanes;
mod paper;
mod resample;
pub mod resize;
mod specks;
mod strokes;
mod tones;
mod writing;

use std::cell::OnceCell;

use image::GrayImage;
use serde::{Deserialize, Serialize};

pub use bitmap::{Bitmap, Run, set_bits};
pub use components::{Component, Components};
use ink::Ink;
use paper::Coarse;
pub use tones::Tones;
pub use writing::Writing;

/// The form in which a channel takes a page. Ink is dark in all of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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

/// A scan with more pixels is halved before its ink is looked for, and no cleaned page has more.
const MOST_PIXELS: usize = 32 << 20;
/// A scan with wider strokes is halved too. Their middles may have been taken for paper, which makes them seem
/// half as wide as they are. A blurred scan may have twice this, since restoring it needs every pixel.
const WIDEST_STROKE: f32 = 14.0;

/// A scan with writing on it.
#[derive(Debug)]
pub struct Page {
    grey: GrayImage,
    /// The scan halved or rid of noise, if it needed either.
    tidied: Option<GrayImage>,
    /// The size of `tidied` over that of the scan.
    reduction: f32,
    ink: Ink,
    /// The ink once a blur is undone. Only a cleaned page, or one that would be blank otherwise, pays for it.
    restored: OnceCell<Option<Ink>>,
}

impl Page {
    /// Finds the writing on a scan, dark on light or light on dark. A blank page has none.
    pub fn new(mut grey: GrayImage) -> Option<Self> {
        let mut coarse = Coarse::of(&grey)?;
        if coarse.is_negative() {
            image::imageops::invert(&mut grey);
            coarse = coarse.inverted();
        }
        let mut tidied = specks::removed(&grey);
        let mut reduction = 1.0;
        let ink = loop {
            let image = tidied.as_ref().unwrap_or(&grey);
            if image.len() <= MOST_PIXELS {
                let own = tidied.as_ref().and_then(Coarse::of);
                let ink = Ink::find(own.as_ref().unwrap_or(&coarse).flatten(image))?;
                if ink.stroke_width <= WIDEST_STROKE * if ink.is_soft() { 2.0 } else { 1.0 } {
                    break ink;
                }
            }
            (tidied, reduction) = (Some(resize::reduced::<2>(image)), reduction / 2.0);
        };
        let page = Self { grey, tidied, reduction, ink, restored: OnceCell::new() };
        (page.ink.is_writing() || page.restored().is_some()).then_some(page)
    }

    /// The writing that was found.
    pub fn writing(&self) -> Writing<'_> {
        Writing::new(self.restored().unwrap_or(&self.ink), self.reduction)
    }

    /// The page in the form that a channel asks for.
    pub fn prepared(&self, prepare: Prepare) -> GrayImage {
        match prepare {
            Prepare::Grey => self.grey.clone(),
            Prepare::Otsu => filters::threshold(&self.grey, Tones::of(&self.grey, 1).otsu()),
            Prepare::Clean => self.writing().cleaned(),
            Prepare::Flat if self.reduction < 1.0 && self.grey.len() <= MOST_PIXELS => {
                let filtered = specks::removed(&self.grey);
                let scan = filtered.as_ref().unwrap_or(&self.grey);
                Coarse::of(scan).expect("it has writing").flatten(scan)
            }
            Prepare::Flat => GrayImage::clone(&self.ink.flat),
        }
    }

    fn restored(&self) -> Option<&Ink> {
        let restore = || {
            let blurred = self.ink.is_soft().then(|| self.tidied.as_ref().unwrap_or(&self.grey))?;
            let sharp = deblur::restored(blurred, self.ink.stroke_width)?;
            Ink::find(Coarse::of(&sharp)?.flatten(&sharp)).filter(Ink::is_writing)
        };
        self.restored.get_or_init(restore).as_ref()
    }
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
