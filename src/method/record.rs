//! How a page's values lie in the bytes that a gallery stores.

use std::ops::Range;

use super::{Channel, Method, Metric, Normalise};
use crate::learn::algebra::{self, round_into};

/// The values in a short code.
const CODE: usize = 512;
/// The root mean square of stored bytes: four of them still fit.
const BYTE_SIZE: f32 = 30.0;

/// A page as a model sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// A few signed bytes whose dot products find a shortlist; empty if the method scores every page in full.
    pub code: Vec<u8>,
    /// The values of every channel, one after another.
    pub vector: Vec<u8>,
}

/// The form of one channel's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stored {
    /// Signed bytes, padded to a multiple of 4: a direction, compared by its cosine.
    Bytes,
    /// Little-endian 32-bit floats.
    Floats,
}

impl Stored {
    fn of(channel: &Channel) -> Self {
        let is_direction = channel.normalise.last() == Some(&Normalise::Whiten)
            && channel.metric == Metric::Cosine;
        if is_direction { Self::Bytes } else { Self::Floats }
    }
}

/// The form and the place of each channel in a record's vector.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub channels: Vec<(Stored, Range<usize>)>,
}

impl Layout {
    pub fn of(method: &Method) -> Self {
        let mut end = 0;
        let channels = method.channels.iter().map(|channel| {
            let (stored, length, start) = (Stored::of(channel), channel.feature.length(), end);
            end += match stored {
                Stored::Bytes => length.next_multiple_of(4),
                Stored::Floats => 4 * length,
            };
            (stored, start..end)
        });
        Self { channels: channels.collect() }
    }

    /// Only a lone direction can be summarised without losing its neighbours.
    pub fn has_code(&self) -> bool {
        matches!(self.channels[..], [(Stored::Bytes, _)])
    }

    pub fn code_bytes(&self) -> usize {
        if self.has_code() { CODE } else { 0 }
    }

    pub fn vector_bytes(&self) -> usize {
        self.channels.last().map_or(0, |(_, place)| place.end)
    }

    /// Packs the normalised values of each channel.
    pub fn pack<'a>(&self, channels: impl Iterator<Item = &'a [f32]>) -> Record {
        let mut record =
            Record { code: vec![0; self.code_bytes()], vector: vec![0; self.vector_bytes()] };
        for ((stored, place), values) in self.channels.iter().zip(channels) {
            let bytes = &mut record.vector[place.clone()];
            match stored {
                Stored::Bytes => write_direction(bytes, values),
                Stored::Floats => bytes.copy_from_slice(bytemuck::cast_slice(values)),
            }
            if self.has_code() {
                write_direction(&mut record.code, &folded(values));
            }
        }
        record
    }
}

fn write_direction(bytes: &mut [u8], values: &[f32]) {
    let size = (algebra::sum_of(values, |value| value * value) / values.len() as f32).sqrt();
    round_into(bytemuck::cast_slice_mut(bytes), values, BYTE_SIZE / size.max(1e-20));
}

/// A sparse random projection: each value is added, with a fixed random sign, to one value of the code.
fn folded(values: &[f32]) -> [f32; CODE] {
    let mut code = [0.0; CODE];
    for (start, chunk) in (0u32..).step_by(CODE).zip(values.chunks(CODE)) {
        for ((sum, value), index) in code.iter_mut().zip(chunk).zip(start..) {
            let mixed = index.wrapping_mul(0x9e37_79b1);
            let sign = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) & 1 << 31;
            *sum += f32::from_bits(value.to_bits() ^ sign);
        }
    }
    code
}
