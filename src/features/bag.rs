//! Bagged histograms of visual words (Khan, Tahir, Khelifi, Bouridane and Almotaeryi 2017).
//!
//! Overlapping blocks centred on connected ink are described once. Each of several models has its own
//! codebook, learned from its own random draw of blocks, and counts how often each word is the nearest.
//! A histogram is divided by its sum and square-rooted.
//!
//! A blurred page chooses other words than a sharp one. So a page also keeps the histograms of blurred
//! copies of itself, from which a head learns what each hand looks like in a poor scan.

use std::sync::Arc;

use image::GrayImage;
use ndarray::{Array2, Axis};
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::local::{sample_descriptors, thinned};
use super::{Extract, Fault, Staged, View, Words};
use crate::Result;
use crate::compute::{Descriptor, Device, Pooling, Vocabulary};
use crate::learn::kmeans;
use crate::page::filters::Stretch;
use crate::page::{Bitmap, Components, Run, Tones, degrade, resize};
use crate::setting::Within;

/// A codebook is learned from this many blocks a word, drawn from a pool a few times as large.
const BLOCKS_A_WORD: usize = 30;
const POOL_OVER_DRAW: usize = 3;
/// More iterations only make the codebooks more alike.
const KMEANS_ITERATIONS: usize = 6;
/// A piece of ink with fewer pixels of the scan is a dot or a speck.
const LEAST_AREA: u32 = 40;
/// The darkest tenth of the ink is stretched to this far below white, which leaves room for darker still.
const INK_DEPTH: f32 = 224.0;
const MOST_BLURS: usize = 8;
const LARGEST_BLUR: f32 = 20.0;

/// The settings of bagged histograms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bag {
    /// What is measured round each point, in pixels of the shrunk page.
    pub descriptor: Descriptor,
    /// How many times smaller than the scan the page is made.
    pub shrink: Within<1, 8>,
    /// The Gaussian sigma of each copy of the page, in pixels of the scan. The first stands for the page itself.
    pub blurs: Vec<f32>,
    /// The most points described in each copy.
    pub points: Within<1, 100_000>,
    /// The number of codebooks.
    pub models: Within<1, 64>,
    /// The words in each codebook.
    pub words: Within<1, 4096>,
}

impl Bag {
    /// The order of a page's values: (copies, models, words).
    pub fn shape(&self) -> [usize; 3] {
        [self.blurs.len(), self.models.get(), self.words.get()]
    }

    /// One copy of a page with its contrast stretched, and points spread evenly over its connected ink.
    fn view(&self, copy: &GrayImage) -> View {
        let tones = Tones::of(copy, 4);
        let components = Components::of(&Bitmap::at_most(copy, tones.otsu()));
        let inked = components.pieces().iter().map(|piece| piece.area as usize).sum::<usize>();
        let share = inked as f64 / copy.len() as f64;
        let (ink, paper) = (tones.quantile(0.1 * share), tones.quantile(share.midpoint(1.0)));
        let stretch = Stretch::new(paper, INK_DEPTH / f32::from(paper.saturating_sub(ink).max(1)));

        let least_area = LEAST_AREA / self.shrink.get().pow(2) as u32;
        // Blocks on one row share half of their transform, so rows are left out as well as columns.
        let step = (inked / self.points.get()).isqrt().max(1) as u32;
        let mut ink = Vec::new();
        for (Run { y, start, end }, piece) in components.runs() {
            if y % step == 0 && piece.area >= least_area && y.max(end) <= u16::MAX.into() {
                ink.extend((start..end).map(|x| [x as u16, y as u16]));
            }
        }
        View::new(Arc::new(stretch.of(copy)), thinned(&ink, self.points.get()).collect())
    }

    /// One model's codebook, from its own draw of the `pool` with replacement.
    fn codebook(&self, device: &Device, pool: &Array2<u8>, seed: u64) -> Result<Array2<i8>> {
        let (words, mut rng) = (self.words.get(), Pcg64::seed_from_u64(seed));
        let draws = (BLOCKS_A_WORD * words).min(pool.nrows());
        let drawn: Vec<usize> = (0..draws).map(|_| rng.random_range(0..pool.nrows())).collect();
        let rows = pool.select(Axis(0), &drawn).mapv(|byte| (byte ^ 0x80).cast_signed());
        kmeans::fit(device, rows.view(), words, KMEANS_ITERATIONS, &mut rng)
    }
}

impl Extract for Bag {
    fn validate(&self) -> Result<(), Fault> {
        let refuse = |key, problem| Fault { key, problem };
        self.descriptor
            .validate()
            .map_err(|cause| refuse("descriptor", format!("is impossible: {cause}")))?;
        let in_range = self.blurs.iter().all(|sigma| (0.0..=LARGEST_BLUR).contains(sigma));
        if in_range && (1..=MOST_BLURS).contains(&self.blurs.len()) {
            return Ok(());
        }
        let problem = format!("must hold 1 to {MOST_BLURS} sigmas, each from 0 to {LARGEST_BLUR}");
        Err(refuse("blurs", problem))
    }

    fn length(&self) -> usize {
        self.shape().iter().product()
    }

    fn stage(&self, page: Arc<GrayImage>) -> Staged {
        let scale = (self.shrink.get() as f32).recip();
        let shrunk = resize::scaled(&page, scale);
        let views =
            self.blurs.iter().map(|sigma| self.view(&degrade::blurred(&shrunk, sigma * scale)));
        Staged { views: views.collect(), ..Staged::default() }
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        vec![self.descriptor]
    }

    fn learn(&self, device: &Device, pages: &[&Staged], rng: &mut Pcg64) -> Result<Words> {
        let views: Vec<&View> = pages.iter().flat_map(|page| &page.views).collect();
        let wanted = (POOL_OVER_DRAW * BLOCKS_A_WORD * self.words.get()).max(views.len());
        let pool = sample_descriptors(device, &views, self.descriptor, wanted)?;
        let seeds: Vec<u64> = (0..self.models.get()).map(|_| rng.next_u64()).collect();
        let codebooks = seeds.into_par_iter().map(|seed| self.codebook(device, &pool, seed));
        let vocabulary = Vocabulary::new(self.descriptor, None, codebooks.collect::<Result<_>>()?);
        Ok(Words { vocabularies: vec![vocabulary], whitenings: Vec::new() })
    }

    fn extract(&self, device: &Device, words: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>> {
        let copies: Vec<_> = pages.iter().flat_map(|page| &page.views).map(View::patches).collect();
        let pooled = device.aggregate(&copies, &words.vocabularies, Pooling::Counts)?;
        let histograms = pooled.iter().zip(&copies).flat_map(|(pooled, copy)| {
            let total = copy.points.len().max(1) as f32;
            pooled[0].counts.iter().map(move |&count| (count as f32 / total).sqrt())
        });
        let values: Vec<f32> = histograms.collect();
        Ok(values.chunks(self.length()).map(<[f32]>::to_vec).collect())
    }
}

#[cfg(test)]
mod tests {
    use image::Luma;

    use super::*;
    use crate::synthetic::Hand;

    const SETTINGS: &str = "descriptor.dct = { size = 8, coefficients = 10 }
        shrink = 1\nblurs = [0, 2]\npoints = 500\nmodels = 3\nwords = 40";

    fn bag() -> Bag {
        toml::from_str(SETTINGS).unwrap()
    }

    #[test]
    fn points_lie_on_connected_ink_and_not_on_specks() {
        let (stroke, speck) = (|x, y| x < 10 && y < 5, |x, y| x > 26 && y > 26);
        let grey = |x, y| if stroke(x, y) || speck(x, y) { 120 } else { 200 };
        let view = bag().view(&GrayImage::from_fn(30, 30, |x, y| Luma([grey(x, y)])));
        assert_eq!(view.points.len(), 50);
        assert!(view.points.iter().all(|&[x, y]| stroke(x.into(), y.into())));
        assert_eq!([view.image[(0, 0)], view.image[(15, 15)]], [Luma([32]), Luma([255])]);
    }

    #[test]
    fn every_copy_has_a_unit_histogram_under_each_of_several_different_codebooks() {
        let (bag, device) = (bag(), Device::cpu());
        let page = bag.stage(Arc::new(Hand::new(1).write(1, 300, 150)));
        let learned = bag.learn(&device, &[&page], &mut Pcg64::seed_from_u64(0)).unwrap();
        let values = bag.extract(&device, &learned, &[&page]).unwrap().remove(0);
        let histograms: Vec<_> = values.chunks(40).collect();
        assert_eq!(histograms.len(), 2 * 3);
        for (index, histogram) in histograms.iter().enumerate() {
            assert!((histogram.iter().map(|value| value * value).sum::<f32>() - 1.0).abs() < 1e-5);
            assert!(!histograms[..index].contains(histogram));
        }
    }

    #[test]
    fn impossible_settings_are_refused_by_name() {
        let cases = [
            ("size = 8", "size = 7", "descriptor"),
            ("coefficients = 10", "coefficients = 65", "descriptor"),
            ("[0, 2]", "[]", "blurs"),
            ("[0, 2]", "[0, -1]", "blurs"),
            ("[0, 2]", "[nan]", "blurs"),
        ];
        assert_eq!(bag().validate(), Ok(()));
        for (right, wrong, key) in cases {
            let bag: Bag = toml::from_str(&SETTINGS.replace(right, wrong)).unwrap();
            assert_eq!(bag.validate().unwrap_err().key, key);
        }
    }
}
