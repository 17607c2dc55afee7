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
use ndarray::Array2;
use rand_pcg::Pcg64;
use serde::{Deserialize, Serialize};

pub(crate) use local::View;

use crate::Result;
use crate::compute::{Descriptor, Device, Vocabulary};

/// What a channel measures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    /// Gradient patches along the ink's edge, aggregated against learned words.
    Vlad(vlad::Vlad),
}

impl std::ops::Deref for Feature {
    type Target = dyn Extract;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Vlad(vlad) => vlad,
        }
    }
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
    /// The number of values that it gives a page.
    fn length(&self) -> usize;

    /// Does the CPU's part of one page. It must not use rayon: the thread holds a share of the reader's memory.
    fn stage(&self, page: Arc<GrayImage>) -> Staged;

    /// The descriptor of each vocabulary that it learns.
    fn descriptors(&self) -> Vec<Descriptor> {
        Vec::new()
    }

    /// Learns its vocabularies from a sample of pages.
    fn learn(
        &self,
        _device: &Device,
        _pages: &[&Staged],
        _rng: &mut Pcg64,
    ) -> Result<Vec<Vocabulary>> {
        Ok(Vec::new())
    }

    /// A matrix for each page, whose first row is the page's values.
    ///
    /// While a model is `fitting`, further rows may follow that show how the values of one hand vary.
    fn extract(
        &self,
        device: &Device,
        vocabularies: &[Vocabulary],
        pages: &[&Staged],
        fitting: bool,
    ) -> Result<Vec<Array2<f32>>>;
}
