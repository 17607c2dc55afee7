//! Contour VLAD: upright gradient patches along the ink's edge, aggregated against words learned without labels.
//!
//! For each patch size, a patch is square-rooted, whitened and assigned to its nearest word. The unit
//! residuals of each word are summed, and each sum is whitened and scaled to unit length, so that a common stroke counts
//! no more than a rare one. The words of all patch sizes are joined and scaled to unit length again.

use std::sync::Arc;

use image::GrayImage;
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::local::{sample_descriptors, thinned};
use super::{Extract, Staged, View, Words};
use crate::Result;
use crate::compute::{Descriptor, Device, Pooled, Pooling, Vocabulary};
use crate::learn::{algebra, kmeans, pca, residuals};
use crate::page::{Bitmap, alter, resize};
use crate::setting::Within;

const KMEANS_ITERATIONS: usize = 10;
/// The sum of so few points is mostly chance, and counts half.
const HALF_TRUSTED: f32 = 2.0;
/// A page with fewer points says too little at one size, and is described at these others too.
const SCARCE: usize = 12_000;
const OTHER_SIZES: [f32; 2] = [0.7, 1.4];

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

    fn view(&self, page: Arc<GrayImage>) -> View {
        let points = Bitmap::at_most(&page, 127).edge().points(self.points.get());
        View::new(page, points)
    }

    /// Adds `weight` times the unit sum of each word to `vector`.
    fn add_words(&self, words: &Words, pooled: &[Pooled], weight: f32, vector: &mut [f32]) {
        let mut targets = vector.chunks_exact_mut(self.dimensions());
        for (Pooled { sums, counts }, whitening) in pooled.iter().zip(&words.whitenings) {
            let mut sums = residuals::whitened(whitening, sums);
            for ((sum, &count), target) in
                sums.chunks_exact_mut(self.dimensions()).zip(counts).zip(&mut targets)
            {
                algebra::normalise(sum);
                let weight = weight * count as f32 / (count as f32 + HALF_TRUSTED);
                target.iter_mut().zip(sum).for_each(|(value, unit)| *value += weight * *unit);
            }
        }
    }
}

/// The piece of a page round the median of its points, where writing is likeliest.
fn piece(page: &Staged) -> GrayImage {
    let View { image, points, .. } = &page.views[0];
    let median = |axis: usize| {
        let mut places: Vec<u16> = thinned(points, 255).map(|point| point[axis]).collect();
        places.sort_unstable();
        places.get(places.len() / 2).map_or(0, |&place| place.into())
    };
    alter::piece(image, [median(0), median(1)])
}

/// What the other sizes count beside a page's own. It fades out, so that no page falls off a step.
fn weight_of_other_sizes(own: &View) -> f32 {
    (1.5 * (1.0 - own.points.len() as f32 / SCARCE as f32)).clamp(0.0, 0.75)
}

impl Extract for Vlad {
    fn length(&self) -> usize {
        self.blocks.len() * self.words.get() * self.dimensions()
    }

    fn stage(&self, page: Arc<GrayImage>) -> Staged {
        let mut views = vec![self.view(page.clone())];
        if weight_of_other_sizes(&views[0]) > 0.0 {
            views.extend(OTHER_SIZES.map(|size| self.view(Arc::new(resize::scaled(&page, size)))));
        }
        Staged { views, ..Staged::default() }
    }

    fn alterations(&self, page: &Staged, number: usize) -> Vec<Staged> {
        let copies = alter::copies(piece(page), number.is_multiple_of(2));
        copies
            .map(|copy| Staged { views: vec![self.view(Arc::new(copy))], ..Staged::default() })
            .into()
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        self.blocks.iter().map(|block| Descriptor::Gradient { block: block.get() as u32 }).collect()
    }

    fn whitens_words(&self) -> bool {
        true
    }

    fn learn(&self, device: &Device, pages: &[&Staged], rng: &mut Pcg64) -> Result<Words> {
        let pieces: Vec<View> =
            pages.par_iter().map(|page| self.view(Arc::new(piece(page)))).collect();
        let views: Vec<&View> = pieces.iter().collect();
        let learn = |descriptor| {
            let sample = sample_descriptors(device, &views, descriptor, pca::MOST_ROWS)?;
            let projection = pca::fit(device, sample.view(), self.dimensions())?;
            let projected = device.project(sample.view(), &projection)?;
            let codebook =
                kmeans::fit(device, projected.view(), self.words.get(), KMEANS_ITERATIONS, rng)?;
            let whitening = residuals::fit(device, projected.view(), codebook.view())?;
            Ok((Vocabulary::new(descriptor, Some(projection), vec![codebook]), whitening))
        };
        let (vocabularies, whitenings) =
            self.descriptors().into_iter().map(learn).collect::<Result<_>>()?;
        Ok(Words { vocabularies, whitenings })
    }

    fn extract(&self, device: &Device, words: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>> {
        let patches: Vec<_> =
            pages.iter().flat_map(|page| &page.views).map(View::patches).collect();
        let mut pooled =
            device.aggregate(&patches, &words.vocabularies, Pooling::Residuals)?.into_iter();
        let pooled: Vec<Vec<_>> =
            pages.iter().map(|page| pooled.by_ref().take(page.views.len()).collect()).collect();
        let vectors = pages.par_iter().zip(pooled).map(|(page, sizes)| {
            let mut vector = vec![0.0; self.length()];
            let weights = std::iter::once(1.0)
                .chain(std::iter::repeat(weight_of_other_sizes(&page.views[0])));
            sizes
                .iter()
                .zip(weights)
                .for_each(|(sums, weight)| self.add_words(words, sums, weight, &mut vector));
            algebra::normalise(&mut vector);
            vector
        });
        Ok(vectors.collect())
    }
}
