//! Fitting a model on a bounded sample, reading each page of it once.
//!
//! Pages are taken in the order of their lots. The first few are held as images while vocabularies are
//! learned from them; the rest stream through, and only their values are kept for the normalisers.

use ndarray::{CowArray, aview1};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::model::{Extracted, Learned, extract};
use super::normalise::{Normaliser, Teacher};
use super::stream::{Batch, Stream, Waiting, channel_of};
use super::{Extractions, Method, Model, Outcome, Pages, Run, Scans};
use crate::compute::Device;
use crate::features::Staged;
use crate::input::Source;
use crate::{Error, Result};

/// Vocabularies are learned from this many pages, or from as many as fit in these bytes.
const VOCABULARY_PAGES: usize = 128;
const VOCABULARY_BYTES: usize = 384 << 20;
/// Altered copies are made of this many pages, or until they add up to these bytes.
const ALTERED_PAGES: usize = 96;
const ALTERED_BYTES: usize = 80 << 20;
const ALTERED_AT_ONCE: usize = 8;
/// Pages that go through the device, or the normalisers, together.
const CHUNK: usize = 64;

/// A new model, and the pages that were read to fit it.
#[derive(Debug)]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// Each page that was read, by its index: just what encoding it would give.
    pub outcomes: Vec<(usize, Outcome)>,
}

/// Why no model was fitted.
#[derive(Debug, thiserror::Error)]
pub enum FitError {
    /// Every page was blank or failed, as listed.
    #[error("no model can be fitted: none of the pages has writing that could be read")]
    NoWriting(Vec<(usize, Outcome)>),
    /// The work itself failed or was stopped.
    #[error(transparent)]
    Other(#[from] Error),
}

impl From<FitError> for Error {
    fn from(error: FitError) -> Self {
        match error {
            FitError::Other(error) => error,
            FitError::NoWriting(ref outcomes) => {
                let example = outcomes.iter().find_map(|(_, outcome)| match outcome {
                    Outcome::Failed(cause) => Some(format!(" ({cause})")),
                    Outcome::Encoded(_) | Outcome::Blank => None,
                });
                Self::Invalid(format!("{error}{}", example.unwrap_or_default()))
            }
        }
    }
}

impl Model {
    /// Fits `method` on a sample of `sources` that does not depend on their order, the device or the threads.
    pub fn fit(method: &Method, sources: &[Source], run: &Run) -> Result<Fitted, FitError> {
        Self::fit_pages(method, &Scans::new(sources), run)
    }

    /// As [`Self::fit`], for pages from anywhere.
    pub fn fit_pages(method: &Method, pages: &dyn Pages, run: &Run) -> Result<Fitted, FitError> {
        let order = by_lot(pages, run.seed);
        run.device.expect_pages(order.len());
        run.progress.begin("fitting", order.len().min(method.sample()));
        let mut sample = Sample {
            stream: Stream { method, pages, run },
            unread: &order,
            settled: Vec::new(),
            extracted: Vec::new(),
        };
        let learned = sample.learn_vocabularies()?;
        sample.read_rest(&learned)?;
        let Sample { mut settled, extracted, .. } = sample;
        if extracted.is_empty() {
            run.progress.finish();
            return Err(FitError::NoWriting(settled));
        }

        let model = Self::with_normalisers(method, learned, &extracted, run.device)?;
        let records = extracted.par_chunks(CHUNK).map(|pages| model.records(run.device, pages));
        settled.extend(records.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        run.progress.finish();
        Ok(Fitted { model, outcomes: settled })
    }

    /// Completes a model by fitting each channel's normalisers, one after another, on the values of a sample.
    pub(super) fn with_normalisers(
        method: &Method,
        mut learned: Vec<Learned>,
        sample: &[Extracted],
        device: &Device,
    ) -> Result<Self> {
        for (number, (channel, learned)) in method.channels.iter().zip(&mut learned).enumerate() {
            let mut values: Vec<_> =
                sample.iter().map(|page| CowArray::from(page.channels[number].view())).collect();
            for &step in &channel.normalise {
                if let Some(previous) = learned.normalisers.last() {
                    for page in &mut values {
                        let mut rows = page.to_owned();
                        previous.apply(device, &mut rows)?;
                        *page = rows.into();
                    }
                }
                let views: Vec<_> = values.iter().map(|page| page.view()).collect();
                learned.normalisers.push(Normaliser::new(step, Teacher::Sample(device, &views))?);
            }
        }
        Ok(Self::new(method.clone(), learned, sample.len()))
    }
}

/// The indices of `pages`, those to fit on first.
pub(super) fn by_lot(pages: &dyn Pages, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..pages.count()).collect();
    order.sort_by_cached_key(|&index| pages.lot(index, seed));
    order
}

/// The sample, as far as it has been read.
struct Sample<'a> {
    stream: Stream<'a>,
    unread: &'a [usize],
    settled: Vec<(usize, Outcome)>,
    extracted: Vec<Extracted>,
}

impl Sample<'_> {
    fn learn_vocabularies(&mut self) -> Result<Vec<Learned>> {
        let Stream { method, run, .. } = self.stream;
        let mut learned = Learned::nothing(method);
        if Extractions::can_serve(method) {
            return Ok(learned);
        }
        let held = self.hold_first_pages()?;
        if held.is_empty() {
            return Ok(learned);
        }
        // A batch may end anywhere past the limit, so the pages learned from are counted off afresh.
        let mut bytes = 0;
        let within = held.iter().take_while(|page| {
            let before = bytes;
            bytes += page.bytes();
            before < VOCABULARY_BYTES
        });
        let teachers = &held[..within.count()];
        let mut rng = Pcg64::seed_from_u64(run.seed);
        for (number, (channel, learned)) in method.channels.iter().zip(&mut learned).enumerate() {
            learned.words =
                channel.feature.learn(run.device, &channel_of(teachers, number), &mut rng)?;
        }
        for pages in held.chunks(CHUNK) {
            self.extracted.extend(extract(method, &learned, run.device, pages)?);
        }
        for (number, learned) in learned.iter().enumerate() {
            self.add_alterations(number, learned, &channel_of(teachers, number))?;
        }
        Ok(learned)
    }

    /// Appends the values of altered copies to those of the sample's first `pages`.
    fn add_alterations(
        &mut self,
        channel: usize,
        learned: &Learned,
        pages: &[&Staged],
    ) -> Result<()> {
        let Stream { method, run, .. } = self.stream;
        let feature = &method.channels[channel].feature;
        let mut bytes = 0;
        for (first, pages) in
            (0..ALTERED_PAGES).step_by(ALTERED_AT_ONCE).zip(pages.chunks(ALTERED_AT_ONCE))
        {
            let copies: Vec<_> = pages
                .par_iter()
                .enumerate()
                .map(|(place, page)| feature.alterations(page, first + place))
                .collect();
            let all: Vec<&Staged> = copies.iter().flatten().collect();
            if all.is_empty() {
                break;
            }
            bytes += all.iter().map(|copy| copy.bytes()).sum::<usize>();
            let mut values = feature.extract(run.device, &learned.words, &all)?.into_iter();
            for (page, copies) in self.extracted[first..].iter_mut().zip(&copies) {
                for copy in values.by_ref().take(copies.len()) {
                    page.channels[channel]
                        .push_row(aview1(&copy))
                        .expect("a channel has one length");
                }
            }
            if bytes >= ALTERED_BYTES {
                break;
            }
        }
        Ok(())
    }

    fn hold_first_pages(&mut self) -> Result<Vec<Waiting>> {
        let wanted = VOCABULARY_PAGES.min(self.stream.method.sample());
        let mut held: Vec<Waiting> = Vec::new();
        while held.len() < wanted
            && held.iter().map(Waiting::bytes).sum::<usize>() < VOCABULARY_BYTES
            && !self.unread.is_empty()
        {
            let asked = (wanted - held.len()).min(self.unread.len());
            let mut left = &self.unread[..asked];
            let Batch { waiting, settled } =
                self.stream.next_batch(&mut left).ok_or(Error::Interrupted)?;
            self.unread = &self.unread[asked - left.len()..];
            self.stream.run.progress.advance(waiting.len());
            held.extend(waiting);
            self.settled.extend(settled);
        }
        Ok(held)
    }

    /// Reads on until the sample is full, with further pages in place of those that were blank or failed.
    fn read_rest(&mut self, learned: &[Learned]) -> Result<()> {
        let Stream { method, run, .. } = self.stream;
        while self.extracted.len() < method.sample() && !self.unread.is_empty() {
            let asked;
            (asked, self.unread) = self
                .unread
                .split_at((method.sample() - self.extracted.len()).min(self.unread.len()));
            let work = |batch: Batch| {
                Ok((extract(method, learned, run.device, &batch.waiting)?, batch.settled))
            };
            self.stream.for_each(asked, work, |(extracted, settled)| {
                run.progress.advance(extracted.len());
                self.extracted.extend(extracted);
                self.settled.extend(settled);
                Ok(())
            })?;
        }
        Ok(())
    }
}
