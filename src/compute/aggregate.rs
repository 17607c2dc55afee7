//! The whole chain from pages to pooled words: describe, project, nearest centroid, aggregate.
//!
//! For a descriptor `x` whose nearest word is `c`, `counts[c] += 1` and, unless `x = c`,
//! `sums[c] += round(16384 / |x - c|) (x - c)`. These are VLAD's unit residuals, in integers, so that
//! the order of the additions does not matter.

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayView2};

use super::check::{largest_difference, worst};
use super::samples::{self, Page};
use super::{
    Descriptor, Device, Kernel, Patches, Projection, Size, Work, Workload, cpu, gpu, nearest,
    require,
};
use crate::Result;

/// The most points on a page whose residuals are pooled: more could overflow a sum.
pub const MAX_POINTS: usize = 130_000;

/// A descriptor and the codebooks that quantise it.
#[derive(Debug, Clone)]
pub struct Vocabulary {
    descriptor: Descriptor,
    projection: Option<Projection>,
    codebooks: Vec<Array2<i8>>,
    pub(super) packed: Arc<OnceLock<cpu::aggregate::PackedVocabulary>>,
    pub(super) resident: Arc<gpu::aggregate::ResidentVocabulary>,
}

impl Vocabulary {
    /// Each codebook is (words, dimension). Without a projection, a value is its byte less 128.
    pub fn new(
        descriptor: Descriptor,
        projection: Option<Projection>,
        codebooks: Vec<Array2<i8>>,
    ) -> Self {
        Self { descriptor, projection, codebooks, packed: Arc::default(), resident: Arc::default() }
    }

    /// What is measured round each point.
    pub fn descriptor(&self) -> Descriptor {
        self.descriptor
    }

    /// The map from descriptors to the codebooks' space.
    pub fn projection(&self) -> Option<&Projection> {
        self.projection.as_ref()
    }

    /// The codebooks: (words, dimension) each.
    pub fn codebooks(&self) -> &[Array2<i8>] {
        &self.codebooks
    }

    /// The length of a word.
    pub fn dimension(&self) -> usize {
        self.projection().map_or(self.descriptor.length(), |projection| projection.weights.nrows())
    }

    /// The number of words in all codebooks together.
    pub fn words(&self) -> usize {
        self.codebooks.iter().map(|codebook| codebook.nrows()).sum()
    }

    /// Refuses parts that do not fit together, as those of a damaged model might not.
    pub fn validate(&self) -> Result<()> {
        self.descriptor.validate()?;
        if let Some(projection) = &self.projection {
            projection.validate(&[1, self.descriptor.length()])?;
        }
        require(!self.codebooks.is_empty(), || "a vocabulary needs a codebook".into())?;
        let input = [1, self.dimension()];
        self.codebooks.iter().try_for_each(|codebook| nearest::validate(&input, codebook.view()))
    }

    pub(super) fn sums_a_word(&self, pooling: Pooling) -> usize {
        if pooling == Pooling::Residuals { self.dimension() } else { 0 }
    }

    pub(super) fn sample(block: u32, outputs: Option<usize>, words: &[usize]) -> Self {
        let projection = outputs.map(|outputs| Projection::sample(3, outputs, 128));
        let codebook = |&words: &usize| {
            samples::matrix::<i8>(words as u64, words, outputs.unwrap_or(128)).mapv(|c| c / 2)
        };
        Self::new(Descriptor::Gradient { block }, projection, words.iter().map(codebook).collect())
    }
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        (self.descriptor, &self.projection, &self.codebooks)
            == (other.descriptor, &other.projection, &other.codebooks)
    }
}

/// What is kept of the descriptors assigned to a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    /// The sum of their unit residuals, and their number.
    Residuals,
    /// Their number alone.
    Counts,
}

/// The pooled descriptors of a page under one vocabulary.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pooled {
    /// (codebook, word, dimension), where a unit is 16,384. Empty for [`Pooling::Counts`].
    pub sums: Vec<i32>,
    /// (codebook, word).
    pub counts: Vec<u32>,
}

impl Pooled {
    pub(super) fn zeros(vocabulary: &Vocabulary, pooling: Pooling) -> Self {
        let dimension = vocabulary.sums_a_word(pooling);
        Self { sums: vec![0; vocabulary.words() * dimension], counts: vec![0; vocabulary.words()] }
    }
}

impl Device {
    /// Describes, projects, assigns and pools every point: `[page][vocabulary]`.
    pub fn aggregate(
        &self,
        pages: &[Patches],
        vocabularies: &[Vocabulary],
        pooling: Pooling,
    ) -> Result<Vec<Vec<Pooled>>> {
        vocabularies.iter().try_for_each(Vocabulary::validate)?;
        pages.iter().try_for_each(Patches::validate)?;
        let largest = pages.iter().map(|page| page.points.len()).max();
        require(pooling == Pooling::Counts || largest <= Some(MAX_POINTS), || {
            format!("a page may have at most {MAX_POINTS} points")
        })?;
        self.run(
            Work::Pages,
            |gpu| gpu::aggregate::aggregate(gpu, pages, vocabularies, pooling),
            |cpu| cpu::aggregate::aggregate(cpu, pages, vocabularies, pooling),
        )
    }
}

fn formula(rows: ArrayView2<i8>, vocabulary: &Vocabulary, pooling: Pooling) -> Pooled {
    let mut pooled = Pooled::zeros(vocabulary, pooling);
    let mut first_word = 0;
    for codebook in vocabulary.codebooks() {
        for row in rows.outer_iter() {
            let (word, square) = nearest::formula(row, codebook.view());
            pooled.counts[first_word + word] += 1;
            let weight = if square == 0.0 { 0 } else { (16384.0 / square.sqrt()).round() as i32 };
            let sums = pooled.sums.iter_mut().skip((first_word + word) * row.len());
            for (sum, (&x, &c)) in sums.zip(row.iter().zip(codebook.row(word))) {
                *sum += weight * (i32::from(x) - i32::from(c));
            }
        }
        first_word += codebook.nrows();
    }
    pooled
}

/// What `device` makes of a page's points before it assigns them.
fn vectors(device: &Device, page: Patches, vocabulary: &Vocabulary) -> Result<Array2<i8>> {
    let described = device.describe(&[page], vocabulary.descriptor)?;
    match vocabulary.projection() {
        Some(projection) => device.project(described.view(), projection),
        None => Ok(described.mapv(|byte| (i16::from(byte) - 128) as i8)),
    }
}

/// Devices may round a descriptor differently, so the formula starts from the device's own.
pub(super) fn error(
    device: &Device,
    page: Patches,
    vocabularies: &[Vocabulary],
    pooling: Pooling,
    found: &[Pooled],
) -> Result<f64> {
    worst(vocabularies.iter().zip(found), |(vocabulary, Pooled { sums, counts })| {
        let expected = formula(vectors(device, page, vocabulary)?.view(), vocabulary, pooling);
        Ok(largest_difference(sums, &expected.sums)
            .max(largest_difference(counts, &expected.counts)))
    })
}

fn check(device: &Device) -> Result<f64> {
    let pages = Page::awkward();
    let pages = samples::patches(&pages);
    // Words that are descriptors of the last page give residuals of no length.
    let Vocabulary { descriptor, projection, .. } = Vocabulary::sample(3, Some(16), &[]);
    let described = device.describe(&pages[pages.len() - 1..], descriptor)?;
    let own = device.project(described.view(), projection.as_ref().expect("it was asked for"))?;
    let vocabularies = [
        Vocabulary::sample(2, Some(64), &[128]),
        Vocabulary::sample(4, Some(112), &[1, 70, 33]),
        Vocabulary::sample(2, None, &[5]),
        Vocabulary::new(descriptor, projection, vec![own]),
    ];
    worst([Pooling::Residuals, Pooling::Counts], |pooling| {
        let found = device.aggregate(&pages, &vocabularies, pooling)?;
        worst(pages.iter().enumerate(), |(index, &page)| {
            error(device, page, &vocabularies, pooling, &found[index])
        })
    })
}

fn workload(size: Size) -> Workload {
    let pages: Vec<_> = (0..size.pick(1, 8)).map(Page::typical).collect();
    let vocabularies = [1, 2].map(|block| Vocabulary::sample(block, Some(32), &[256]));
    let points: usize = pages.iter().map(|page| page.points.len()).sum();
    let pixels = pages.iter().map(|page| page.image.len()).sum();
    Workload::new(
        format!("{} x 2 MP, 20000 points, 2 x 256 words", pages.len()),
        (pages.len(), "pages"),
        (pages, vocabularies),
        |device, (pages, vocabularies)| {
            let found =
                device.aggregate(&samples::patches(pages), vocabularies, Pooling::Residuals)?;
            Ok((device.clone(), found))
        },
        |(pages, vocabularies), (device, found)| {
            let (page, found) = (pages[pages.len() - 1].patches(), &found[pages.len() - 1]);
            error(device, page, vocabularies, Pooling::Residuals, found).unwrap_or(f64::INFINITY)
        },
    )
    .costing(points * 2 * (128 * 32 + 32 * 256), pixels)
}

pub(super) const KERNELS: &[Kernel] =
    &[Kernel { name: "aggregate", tolerance: 0.0, check, workload }];

#[cfg(test)]
mod tests {
    use image::GrayImage;

    use super::*;

    /// Flat paper is described by 128 zeros, and the second word lies `offsets` from there.
    fn pool_flat_paper(points: usize, offsets: [i8; 2]) -> Result<Pooled> {
        let mut words = Array2::from_elem((2, 128), i8::MIN);
        words.row_mut(0).fill(0);
        words[[1, 0]] += offsets[0];
        words[[1, 1]] += offsets[1];
        let vocabulary = Vocabulary::new(Descriptor::Gradient { block: 1 }, None, vec![words]);
        let (image, points) = (GrayImage::new(8, 8), vec![[4, 4]; points]);
        let page = Patches { image: &image, points: &points };
        Ok(Device::cpu().aggregate(&[page], &[vocabulary], Pooling::Residuals)?[0].remove(0))
    }

    #[test]
    fn residuals_are_summed_at_unit_length() {
        let pooled = pool_flat_paper(2, [3, 4]).unwrap();
        assert_eq!(pooled.counts, [0, 2]);
        // round(16384 / 5) = 3277.
        assert_eq!(pooled.sums[127..131], [0, 2 * 3277 * -3, 2 * 3277 * -4, 0]);
    }

    #[test]
    fn the_most_points_do_not_overflow_and_more_are_refused() {
        let sum = pool_flat_paper(MAX_POINTS, [1, 0]).unwrap().sums[128];
        assert_eq!(i64::from(sum), -16384 * MAX_POINTS as i64);
        assert!(pool_flat_paper(MAX_POINTS + 1, [1, 0]).is_err());
    }
}
