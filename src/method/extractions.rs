//! Features that are extracted once, and then serve any number of methods and samples.
//!
//! This holds for features that learn nothing from a sample. The models and records are those that [`Model::fit`] and
//! [`Model::encode`] would give.

use super::model::{Extracted, Learned, extract};
use super::stream::{Batch, Stream};
use super::{Channel, FitError, Method, Model, Outcome, Pages, Run};
use crate::Result;

/// Pages whose records are made together.
const CHUNK: usize = 64;

/// The values of some pages under every distinct feature of some methods.
pub(crate) struct Extractions {
    channels: Vec<Channel>,
    /// By page; or why it has no values.
    pages: Vec<Result<Extracted, Outcome>>,
}

impl Extractions {
    /// Whether a method's features are the same whatever it is fitted on.
    pub fn can_serve(method: &Method) -> bool {
        method.channels.iter().all(|channel| channel.feature.descriptors().is_empty())
    }

    /// Reads each page once. There must be a method, and each must be one that this [can serve](Self::can_serve).
    pub fn new(methods: &[&Method], pages: &dyn Pages, run: &Run) -> Result<Self> {
        let mut all = methods[0].clone();
        all.channels.clear();
        for channel in methods.iter().flat_map(|method| &method.channels) {
            if place_of(channel, &all.channels).is_none() {
                all.channels.push(channel.clone());
            }
        }
        let nothing = Learned::nothing(&all);
        let mut found: Vec<_> = (0..pages.count()).map(|_| Err(Outcome::Blank)).collect();
        run.progress.begin("extracting", pages.count());
        let result = Stream { method: &all, pages, run }.for_each(
            &(0..pages.count()).collect::<Vec<_>>(),
            |batch: Batch| {
                Ok((extract(&all, &nothing, run.device, &batch.waiting)?, batch.settled))
            },
            |(extracted, settled)| {
                run.progress.advance(extracted.len() + settled.len());
                for page in extracted {
                    let index = page.index;
                    found[index] = Ok(page);
                }
                settled.into_iter().for_each(|(index, outcome)| found[index] = Err(outcome));
                Ok(())
            },
        );
        run.progress.finish();
        result.map(|()| Self { channels: all.channels, pages: found })
    }

    /// Fits `method` on the pages at `indices`, which `lots` numbers in the same order.
    pub fn fit(
        &self,
        method: &Method,
        indices: &[usize],
        lots: &dyn Pages,
        run: &Run,
    ) -> Result<Model> {
        let order = super::fit::by_lot(lots, run.seed).into_iter();
        let sample: Vec<_> = order
            .filter_map(|place| self.values(method, indices[place]))
            .take(method.sample())
            .collect();
        if sample.is_empty() {
            let lost = |&index: &usize| Some((index, self.pages[index].as_ref().err()?.clone()));
            return Err(FitError::NoWriting(indices.iter().filter_map(lost).collect()).into());
        }
        Model::with_normalisers(method, Learned::nothing(method), &sample, run.device)
    }

    /// What `model` makes of the pages at `indices`, in that order.
    pub fn encode(&self, model: &Model, indices: &[usize], run: &Run) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::with_capacity(indices.len());
        for indices in indices.chunks(CHUNK) {
            let values: Vec<_> =
                indices.iter().filter_map(|&index| self.values(model.method(), index)).collect();
            let mut records = model.records(run.device, &values)?.into_iter();
            outcomes.extend(indices.iter().filter_map(|&index| match &self.pages[index] {
                Ok(_) => records.next().map(|(_, record)| record),
                Err(outcome) => Some(outcome.clone()),
            }));
        }
        Ok(outcomes)
    }

    fn values(&self, method: &Method, index: usize) -> Option<Extracted> {
        let page = self.pages[index].as_ref().ok()?;
        let channel = |channel| Some(page.channels[place_of(channel, &self.channels)?].clone());
        Some(Extracted {
            index,
            channels: method.channels.iter().map(channel).collect::<Option<_>>()?,
        })
    }
}

fn place_of(channel: &Channel, channels: &[Channel]) -> Option<usize> {
    channels
        .iter()
        .position(|other| (other.prepare, &other.feature) == (channel.prepare, &channel.feature))
}
