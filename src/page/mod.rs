//! From a grey scan to its writing: polarity, paper, ink, scale and the blank test.
//!
//! This work runs on the CPU for every page and bounds every GPU run, so it keeps to bytes, bits and runs.

mod bitmap;
mod components;
pub mod degrade;
pub mod filters;
mod ink;
mod paper;
pub mod resize;
mod specks;
mod tones;
mod writing;

use image::GrayImage;
use serde::{Deserialize, Serialize};

pub use bitmap::{Bitmap, Run, set_bits};
pub use components::{Component, Components};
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
    /// The writing alone, on white, rescaled to a common size.
    Clean,
    /// The scan at its own size, with noise filtered and the paper made white.
    Flat,
}

/// A scan with writing on it.
#[derive(Debug)]
pub struct Page {
    grey: GrayImage,
    writing: Writing,
}

impl Page {
    /// Finds the writing on a scan, dark on light or light on dark. A blank page has none.
    pub fn new(mut grey: GrayImage) -> Option<Self> {
        let mut coarse = paper::Coarse::of(&grey)?;
        if coarse.is_negative() {
            image::imageops::invert(&mut grey);
            coarse.invert();
        }
        let writing = Writing::find(&grey, &coarse)?;
        Some(Self { grey, writing })
    }

    /// The writing that was found.
    pub fn writing(&self) -> &Writing {
        &self.writing
    }

    /// The page in the form that a channel asks for.
    pub fn prepared(&self, prepare: Prepare) -> GrayImage {
        match prepare {
            Prepare::Grey => self.grey.clone(),
            Prepare::Otsu => filters::threshold(self.grey.clone(), Tones::of(&self.grey, 1).otsu()),
            Prepare::Clean => self.writing.cleaned(),
            Prepare::Flat => self.writing.flat.clone(),
        }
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
