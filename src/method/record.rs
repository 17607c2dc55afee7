//! How a page's values lie in the bytes that a gallery stores.

use ndarray::Array2;
use rayon::prelude::*;

use super::{Method, Normalise, whitened};
use crate::compute::distances::{Measure, Metric};

/// A page as a model sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// A [code](crate::compute::code) of the vector, whose scan finds a shortlist; empty if the method scores every page in full.
    pub code: Vec<u8>,
    /// The values of every channel, one after another.
    pub vector: Vec<u8>,
}

/// The form of a record.
#[derive(Debug, Clone)]
pub(crate) enum Layout {
    /// A lone whitened channel under the cosine, as signed bytes. Only this can be summarised by a short code without
    /// losing its neighbours.
    Direction { length: usize },
    /// Any channels, as the little-endian 32-bit floats of [`Measure::row`].
    Channels(Measure),
}

impl Layout {
    pub fn of(method: &Method) -> Self {
        match &method.channels[..] {
            [only]
                if only.normalise.last() == Some(&Normalise::Whiten)
                    && only.metric == Metric::Cosine =>
            {
                Self::Direction { length: only.feature.length() }
            }
            channels => {
                let parts =
                    channels.iter().map(|channel| (channel.metric, channel.feature.length()));
                Self::Channels(Measure::new(parts, method.fusion))
            }
        }
    }

    pub fn code_bytes(&self) -> usize {
        match self {
            Self::Direction { .. } => whitened::CODE_BYTES,
            Self::Channels(_) => 0,
        }
    }

    pub fn vector_bytes(&self) -> usize {
        match self {
            Self::Direction { length } => whitened::vector_bytes(*length),
            Self::Channels(measure) => size_of::<f32>() * measure.width(),
        }
    }

    /// Packs the normalised values of each channel.
    pub fn pack<'a>(&self, mut channels: impl Iterator<Item = &'a [f32]>) -> Record {
        self.record(match self {
            Self::Direction { .. } => {
                whitened::pack(channels.next().expect("a method has a channel"))
            }
            Self::Channels(measure) => {
                let row = measure
                    .row(channels.map(|values| values.iter().map(|&value| value.into()).collect()));
                bytemuck::cast_slice(&row).to_vec()
            }
        })
    }

    pub fn record(&self, vector: Vec<u8>) -> Record {
        let code = if self.code_bytes() > 0 { whitened::code(&vector) } else { Vec::new() };
        Record { code, vector }
    }
}

/// What the pages with these vectors scan codes with, a row for each.
pub(crate) fn fine_codes(vectors: &[&[u8]]) -> Array2<i8> {
    Array2::from(vectors.par_iter().map(|vector| whitened::fine_code(vector)).collect::<Vec<_>>())
}
