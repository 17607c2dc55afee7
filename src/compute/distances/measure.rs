//! Metrics, their fusion, and the rows that stand for pages under them.
//!
//! What depends on one page alone (ranks, centring, unit length, the mean) is done once, by [`Measure::row`].

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::compute::kernel_matrix::MAX_LENGTH;
use crate::compute::{require, require_same_length};

/// Each channel is padded with zeros to a multiple of this, which no metric notices.
const BLOCK: usize = 16;

/// How far apart two vectors are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The root of the summed squares of the differences.
    Euclidean,
    /// The summed sizes of the differences.
    CityBlock,
    /// One less the cosine. A vector of zeros is at 1 from everything.
    Cosine,
    /// One less Pearson's correlation. A constant vector is at 1 from everything.
    Correlation,
    /// One less the correlation of the ranks, which ties share.
    Spearman,
    /// `mean(z^2 + z^4 + z^6)`, with `y` the query less the page and `z = y - mean(y) sqrt|y|`.
    Moment,
}

/// How the distances of several channels become one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fusion {
    /// Their product, which does not depend on their scales.
    #[default]
    Product,
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// The least of them.
    Minimum,
}

impl Fusion {
    /// Takes in the distance of the channel at `index`.
    #[inline(always)]
    pub(in crate::compute) fn join(self, so_far: f32, index: usize, distance: f32) -> f32 {
        let joined = match self {
            _ if index == 0 => distance,
            Self::Product => so_far * distance,
            Self::Sum => so_far + distance,
            Self::Mean => so_far + (distance - so_far) / (index + 1) as f32,
            Self::Minimum => so_far.min(distance),
        };
        joined.min(f32::MAX)
    }
}

/// One channel's place in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    /// Its metric.
    pub metric: Metric,
    /// Where its values start.
    pub start: usize,
    /// How many values it has, before padding.
    pub length: usize,
}

impl Part {
    /// Where its padding ends. For the moment distance, the mean of its values follows there.
    pub(in crate::compute) fn end(self) -> usize {
        self.start + self.length.next_multiple_of(BLOCK)
    }
}

/// The distance between two pages: a metric for each channel, and their fusion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Measure {
    parts: Vec<Part>,
    fusion: Fusion,
    width: usize,
}

impl Measure {
    /// Lays out channels, each given by its metric and its number of values.
    pub fn new(channels: impl IntoIterator<Item = (Metric, usize)>, fusion: Fusion) -> Self {
        let mut width = 0;
        let part = |(metric, length)| {
            let part = Part { metric, start: width, length };
            width = part.end() + if metric == Metric::Moment { BLOCK } else { 0 };
            part
        };
        Self { parts: channels.into_iter().map(part).collect(), fusion, width }
    }

    /// The channels.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The fusion.
    pub fn fusion(&self) -> Fusion {
        self.fusion
    }

    /// The length of a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The row that stands for a page, given each channel's values.
    pub fn row(&self, channels: impl IntoIterator<Item = Vec<f64>>) -> Vec<f32> {
        let mut row = vec![0.0; self.width];
        for (part, mut values) in self.parts.iter().zip(channels) {
            match part.metric {
                Metric::Euclidean | Metric::CityBlock => {}
                Metric::Cosine => values = unit(values),
                Metric::Correlation => values = unit(centred(values)),
                Metric::Spearman => values = unit(centred(ranks(&values))),
                Metric::Moment => row[part.end()] = mean(&values) as f32,
            }
            row[part.start..][..part.length]
                .iter_mut()
                .zip(values)
                .for_each(|(stored, value)| *stored = value as f32);
        }
        row
    }

    pub(super) fn validate(&self, queries: ArrayView2<f32>, rows: ArrayView2<f32>) -> Result<()> {
        require_same_length("distances", queries.shape(), rows.shape(), MAX_LENGTH)?;
        let has_values = !self.parts.is_empty() && self.parts.iter().all(|part| part.length > 0);
        require(has_values && rows.ncols() == self.width, || {
            format!(
                "distances needs values in each channel and rows {} long, but got {:?} and {:?}",
                self.width,
                queries.shape(),
                rows.shape()
            )
        })
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Equal values give zeros, which subtracting their rounded mean would not.
fn centred(values: Vec<f64>) -> Vec<f64> {
    let first = values[0];
    let offsets: Vec<f64> = values.into_iter().map(|value| value - first).collect();
    let mean = mean(&offsets);
    offsets.into_iter().map(|offset| offset - mean).collect()
}

fn unit(values: Vec<f64>) -> Vec<f64> {
    let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    let scale = if length > 0.0 { length.recip() } else { 0.0 };
    values.into_iter().map(|value| value * scale).collect()
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&index| ranks[index] = below as f64 + tied.len() as f64 / 2.0);
        below += tied.len();
    }
    ranks
}
