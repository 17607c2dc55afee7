//! A fitted method, which turns pages into records.

use std::sync::OnceLock;

use ndarray::{Array1, Array2, Axis};

use super::normalise::Normaliser;
use super::stream::{Batch, Stream, Waiting, channel_of};
use super::{Layout, Method, Pages, Record, Run, Scans};
use crate::compute::Device;
use crate::features::Words;
use crate::input::Source;
use crate::{Error, Result};

/// What became of a page.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// It has writing, which this describes.
    Encoded(Record),
    /// It has no writing.
    Blank,
    /// It could not be read.
    Failed(Error),
}

/// A method together with all that it learned from a sample of pages.
#[derive(Debug)]
pub struct Model {
    method: Method,
    pub(super) learned: Vec<Learned>,
    pub(crate) layout: Layout,
    sample_pages: usize,
    pub(super) id: OnceLock<u64>,
}

/// What one channel learned.
#[derive(Debug, Default)]
pub(super) struct Learned {
    pub words: Words,
    pub normalisers: Vec<Normaliser>,
}

impl Learned {
    /// What each channel of a method starts with.
    pub fn nothing(method: &Method) -> Vec<Self> {
        method.channels.iter().map(|_| Self::default()).collect()
    }
}

/// A page's values before they are normalised: a matrix for each channel.
///
/// Its first row is the page. While a model is fitted, [altered copies](crate::features::Extract::alterations) may follow.
pub(super) struct Extracted {
    pub index: usize,
    pub channels: Vec<Array2<f32>>,
}

impl Model {
    pub(super) fn new(method: Method, learned: Vec<Learned>, sample_pages: usize) -> Self {
        Self { layout: Layout::of(&method), method, learned, sample_pages, id: OnceLock::new() }
    }

    /// The method that it was fitted with.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// A hash of everything in it. Records compare only if their models' ids are equal.
    pub fn id(&self) -> u64 {
        *self.id.get_or_init(|| self.tensors().checksum())
    }

    /// The number of pages that it was fitted on.
    pub fn sample_pages(&self) -> usize {
        self.sample_pages
    }

    /// Whether more pages would not have given it a larger sample.
    pub fn sample_is_full(&self) -> bool {
        self.sample_pages >= self.method.sample()
    }

    /// The size of a record's short code, which is 0 if the method has none.
    pub fn code_bytes(&self) -> usize {
        self.layout.code_bytes()
    }

    /// The size of a record's vector, a multiple of 4.
    pub fn vector_bytes(&self) -> usize {
        self.layout.vector_bytes()
    }

    /// The record that has this vector, of [`Self::vector_bytes`].
    pub fn record(&self, vector: Vec<u8>) -> Record {
        self.layout.record(vector)
    }

    /// Reads and encodes `sources`, and gives `sink` each one's index and outcome, in any order.
    ///
    /// Told to stop, it finishes the pages in hand and returns [`Error::Interrupted`].
    pub fn encode(
        &self,
        sources: &[Source],
        run: &Run,
        sink: impl FnMut(usize, Outcome) -> Result<()>,
    ) -> Result<()> {
        self.encode_pages(&Scans::new(sources), run, sink)
    }

    /// As [`Self::encode`], for pages from anywhere.
    pub fn encode_pages(
        &self,
        pages: &dyn Pages,
        run: &Run,
        mut sink: impl FnMut(usize, Outcome) -> Result<()>,
    ) -> Result<()> {
        if pages.count() == 0 {
            return Ok(());
        }
        let encode = |Batch { waiting, mut settled }| {
            settled.extend(self.records(
                run.device,
                &extract(&self.method, &self.learned, run.device, &waiting)?,
            )?);
            Ok(settled)
        };
        let indices: Vec<usize> = (0..pages.count()).collect();
        run.device.expect_pages(indices.len());
        let whitenings =
            self.learned.iter().flat_map(|learned| &learned.normalisers).filter_map(|normaliser| {
                match normaliser {
                    Normaliser::Whiten(whitening) => Some(whitening),
                    _ => None,
                }
            });
        let _resident: Vec<_> =
            whitenings.map(|whitening| whitening.keep_resident(run.device)).collect();
        run.progress.begin("encoding", indices.len());
        let result =
            Stream { method: &self.method, pages, run }.for_each(&indices, encode, |outcomes| {
                run.progress.advance(outcomes.len());
                outcomes.into_iter().try_for_each(|(index, outcome)| sink(index, outcome))
            });
        run.progress.finish();
        result
    }

    /// Normalises and packs the values of some pages.
    pub(super) fn records(
        &self,
        device: &Device,
        pages: &[Extracted],
    ) -> Result<Vec<(usize, Outcome)>> {
        if pages.is_empty() {
            return Ok(Vec::new());
        }
        let channels = self.learned.iter().enumerate().map(|(channel, learned)| {
            let rows: Vec<_> = pages.iter().map(|page| page.channels[channel].row(0)).collect();
            let mut rows = ndarray::stack(Axis(0), &rows).expect("a channel has one length");
            learned
                .normalisers
                .iter()
                .try_for_each(|normaliser| normaliser.apply(device, &mut rows))?;
            Ok(rows)
        });
        let channels = channels.collect::<Result<Vec<_>>>()?;
        let records = pages.iter().enumerate().map(|(row, page)| {
            let values =
                channels.iter().map(|rows| rows.row(row).to_slice().expect("standard layout"));
            (page.index, Outcome::Encoded(self.layout.pack(values)))
        });
        Ok(records.collect())
    }
}

/// Sends staged pages through the device, channel by channel.
pub(super) fn extract(
    method: &Method,
    learned: &[Learned],
    device: &Device,
    pages: &[Waiting],
) -> Result<Vec<Extracted>> {
    let mut extracted: Vec<_> =
        pages.iter().map(|page| Extracted { index: page.index, channels: Vec::new() }).collect();
    for (number, (channel, learned)) in
        method.channels.iter().zip(learned).enumerate().filter(|_| !pages.is_empty())
    {
        let values = channel.feature.extract(device, &learned.words, &channel_of(pages, number))?;
        for (page, values) in extracted.iter_mut().zip(values) {
            page.channels.push(Array1::from(values).insert_axis(Axis(0)));
        }
    }
    Ok(extracted)
}
