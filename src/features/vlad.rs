//! Contour VLAD: upright gradient patches along the ink's edge, aggregated against words learned without labels.
//!
//! For each patch size, a patch is square-rooted, whitened and assigned to its nearest word. The unit
//! residuals of each word are summed, the sums are square-rooted with their signs, and the whole is scaled
//! to unit length. The patch sizes are then joined.

use std::sync::Arc;

use image::GrayImage;
use ndarray::Array2;
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::local::{sample_descriptors, thinned};
use super::{Extract, Staged, View};
use crate::Result;
use crate::compute::{Descriptor, Device, Pooled, Pooling, Vocabulary};
use crate::learn::{algebra, kmeans, pca};
use crate::page::Bitmap;
use crate::setting::Within;

const KMEANS_ITERATIONS: usize = 12;

/// The settings of contour VLAD.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vlad {
    /// For each patch size, half the side of one of its 4 x 4 cells, in pixels.
    pub blocks: Vec<Within<1, 8>>,
    /// The most points described on a page.
    pub points: Within<1, 100_000>,
    /// The values that a patch is whitened to, rounded up to a multiple of 16.
    pub dimensions: Within<16, 128>,
    /// The words in each patch size's codebook.
    pub words: Within<1, 1024>,
}

impl Vlad {
    fn dimensions(&self) -> usize {
        self.dimensions.get().next_multiple_of(16)
    }

    /// Normalises the sums of some parts of a page, each given by vocabulary, into `vector`.
    fn normalise(&self, parts: &[Vec<Pooled>], vector: &mut [f32]) {
        for (index, values) in
            vector.chunks_exact_mut(self.words.get() * self.dimensions()).enumerate()
        {
            for part in parts {
                values
                    .iter_mut()
                    .zip(&part[index].sums)
                    .for_each(|(value, &sum)| *value += sum as f32);
            }
            values.iter_mut().for_each(|value| *value = value.abs().sqrt().copysign(*value));
            algebra::normalise(values);
        }
        algebra::normalise(vector);
    }
}

impl Extract for Vlad {
    fn length(&self) -> usize {
        self.blocks.len() * self.words.get() * self.dimensions()
    }

    fn stage(&self, page: Arc<GrayImage>) -> Staged {
        let edge = Bitmap::at_most(&page, 127).edge();
        let points = thinned(&edge, self.points.get())
            .filter_map(|[x, y]| Some([x.try_into().ok()?, y.try_into().ok()?]));
        Staged { views: vec![View::new(page, points.collect())], ..Staged::default() }
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        self.blocks.iter().map(|block| Descriptor::Gradient { block: block.get() as u32 }).collect()
    }

    fn learn(
        &self,
        device: &Device,
        pages: &[&Staged],
        rng: &mut Pcg64,
    ) -> Result<Vec<Vocabulary>> {
        let views: Vec<&View> = pages.iter().map(|page| &page.views[0]).collect();
        let learn = |descriptor| {
            let sample = sample_descriptors(device, &views, descriptor, pca::MOST_ROWS)?;
            let projection = pca::fit(device, sample.view(), self.dimensions())?;
            let projected = device.project(sample.view(), &projection)?;
            let codebook =
                kmeans::fit(device, projected.view(), self.words.get(), KMEANS_ITERATIONS, rng)?;
            Ok(Vocabulary::new(descriptor, Some(projection), vec![codebook]))
        };
        self.descriptors().into_iter().map(learn).collect()
    }

    fn extract(
        &self,
        device: &Device,
        vocabularies: &[Vocabulary],
        pages: &[&Staged],
        _fitting: bool,
    ) -> Result<Vec<Array2<f32>>> {
        let patches: Vec<_> = pages.iter().map(|page| page.views[0].patches()).collect();
        let pooled = device.aggregate(&patches, vocabularies, Pooling::Residuals)?;
        let vectors = pooled.par_iter().map(|parts| {
            let mut vector = Array2::zeros((1, self.length()));
            self.normalise(parts, vector.as_slice_mut().expect("just made"));
            vector
        });
        Ok(vectors.collect())
    }
}
