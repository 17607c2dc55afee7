//! Descriptions of writing, one file a feature.
//!
//! A feature works in two steps. [`Extract::stage`] runs on the thread that decoded the page, and
//! [`Extract::extract`] sends a batch of staged pages through the device.

pub mod bag;
mod local;
pub mod texture;
pub mod vlad;

use std::sync::Arc;

use image::GrayImage;
use ndarray::Array3;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

pub(crate) use local::{View, thinned};

use crate::Result;
use crate::compute::{Descriptor, Device, Vocabulary};

/// What a channel measures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// Gradient patches along the ink's edge, aggregated against learned words.
    Vlad(vlad::Vlad),
    /// Histograms of DCT blocks or gradient patches, under several codebooks.
    Bag(bag::Bag),
    /// Counts of local binary patterns.
    Lbp(texture::Lbp),
    /// Counts of the sign and the magnitude patterns.
    Clbp(texture::Clbp),
    /// Summed variance for each local binary pattern.
    Lbpv(texture::Lbpv),
    /// Local binary patterns on two rings at once.
    LbpColumns(texture::LbpColumns),
    /// Oriented basic image features.
    Obif(texture::Obif),
    /// Oriented basic image features at two scales at once.
    ObifColumns(texture::ObifColumns),
    /// Lengths of the runs of ink and of paper.
    RunLengths(texture::RunLengths),
    /// Directions of the ink's edge.
    EdgeDirection(texture::EdgeDirection),
    /// Pairs of directions of the ink's edge.
    EdgeHinge(texture::EdgeHinge),
    /// Pairs of directions of the contour.
    Hinge(texture::Hinge),
    /// Changes in the pairs of directions of the contour.
    DeltaHinge(texture::DeltaHinge),
    /// Chords of the contour.
    Cold(texture::Cold),
}

impl std::ops::Deref for Feature {
    type Target = dyn Extract;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Vlad(feature) => feature,
            Self::Bag(feature) => feature,
            Self::Lbp(feature) => feature,
            Self::Clbp(feature) => feature,
            Self::Lbpv(feature) => feature,
            Self::LbpColumns(feature) => feature,
            Self::Obif(feature) => feature,
            Self::ObifColumns(feature) => feature,
            Self::RunLengths(feature) => feature,
            Self::EdgeDirection(feature) => feature,
            Self::EdgeHinge(feature) => feature,
            Self::Hinge(feature) => feature,
            Self::DeltaHinge(feature) => feature,
            Self::Cold(feature) => feature,
        }
    }
}

/// A setting whose value is impossible.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub struct Fault {
    /// The setting's name.
    pub key: &'static str,
    /// What is wrong, and what would be right.
    pub problem: String,
}

/// What a feature has learned from a sample of pages.
#[derive(Debug, Default)]
pub struct Words {
    /// One for each of its [descriptors](Extract::descriptors).
    pub vocabularies: Vec<Vocabulary>,
    /// For each of those, if it [whitens its words](Extract::whitens_words), their [whitening](crate::learn::residuals).
    pub whitenings: Vec<Array3<i8>>,
}

/// A page that waits for the device.
#[derive(Debug, Default)]
pub struct Staged {
    /// The images to describe.
    pub(crate) views: Vec<View>,
    /// Values that the CPU has worked out already.
    pub(crate) values: Vec<f32>,
}

impl Staged {
    /// The memory that it holds.
    pub(crate) fn bytes(&self) -> usize {
        self.views
            .iter()
            .map(|view| view.image.len() + size_of_val(&view.points[..]))
            .sum::<usize>()
            + size_of_val(&self.values[..])
    }
}

/// The steps from a prepared page to its values.
pub trait Extract: Sync {
    /// Refuses settings that their types let through. The other methods expect a feature that has passed.
    fn validate(&self) -> Result<(), Fault> {
        Ok(())
    }

    /// The number of values that it gives a page.
    fn length(&self) -> usize;

    /// Does the CPU's part of one page. It must not use rayon: the thread holds a share of the reader's memory.
    fn stage(&self, page: Arc<GrayImage>) -> Staged {
        Staged { views: vec![View::new(page, Vec::new())], ..Staged::default() }
    }

    /// A piece of a page followed by altered copies of that piece, from which a normaliser learns what to ignore.
    /// Their values follow the page's own as further rows. `number` varies the alterations from page to page.
    fn alterations(&self, _page: &Staged, _number: usize) -> Vec<Staged> {
        Vec::new()
    }

    /// The descriptor of each vocabulary that it learns.
    fn descriptors(&self) -> Vec<Descriptor> {
        Vec::new()
    }

    /// Whether it learns a whitening with each vocabulary.
    fn whitens_words(&self) -> bool {
        false
    }

    /// Learns its words from a sample of pages.
    fn learn(&self, _device: &Device, _pages: &[&Staged], _rng: &mut Pcg64) -> Result<Words> {
        Ok(Words::default())
    }

    /// The values of each page.
    fn extract(&self, device: &Device, words: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>>;
}
