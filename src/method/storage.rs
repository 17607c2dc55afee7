//! A model's file: safetensors holding the format version, the method's text and all that was learned.

use std::io::Write;
use std::path::Path;

use ndarray::{Axis, Ix3, aview1};

use super::model::Learned;
use super::normalise::{Normaliser, Teacher};
use super::tensors::{TensorReader, TensorWriter};
use super::{Channel, Method, Model};
use crate::compute::{Projection, Vocabulary};
use crate::features::Words;
use crate::{AtPath, Error, Result};

/// Rises whenever the same file and page would give another vector.
const FORMAT: u64 = 1;

impl Model {
    /// Reads a model that [`Self::save`] wrote, and checks that it is whole.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).at(path)?;
        let damaged = |cause: Error| {
            Error::file(
                path,
                format!(
                    "not a Scribal model, or a damaged one ({cause}): restore it from a copy, or fit it again"
                ),
            )
        };
        let tensors = TensorReader::new(&bytes).map_err(damaged)?;
        match tensors.one::<u64>("format").map_err(damaged)? {
            FORMAT => read(&tensors).map_err(damaged),
            other => Err(Error::file(
                path,
                format!(
                    "the model has format version {other}, and this Scribal reads {FORMAT}: use a newer Scribal"
                ),
            )),
        }
    }

    /// Writes the model. The file appears whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        crate::files::replace(path, |file| file.write_all(&self.tensors().into_bytes()).at(path))
    }

    pub(super) fn tensors(&self) -> TensorWriter {
        let mut tensors = TensorWriter::default();
        tensors.add_one("format", FORMAT);
        tensors.add("method", aview1(self.method().to_toml().as_bytes()));
        tensors.add_one("sample", self.sample_pages() as u64);
        for (channel, learned) in self.learned.iter().enumerate() {
            for (index, vocabulary) in learned.words.vocabularies.iter().enumerate() {
                write_vocabulary(&mut tensors, &vocabulary_name(channel, index), vocabulary);
            }
            for (index, whitening) in learned.words.whitenings.iter().enumerate() {
                tensors.add(&whitening_name(channel, index), whitening.view());
            }
            for (index, normaliser) in learned.normalisers.iter().enumerate() {
                normaliser.write(&mut tensors, &normaliser_name(channel, index));
            }
        }
        tensors
    }
}

fn vocabulary_name(channel: usize, index: usize) -> String {
    format!("channel.{channel}.vocabulary.{index}")
}

fn whitening_name(channel: usize, index: usize) -> String {
    vocabulary_name(channel, index) + ".whitening"
}

fn normaliser_name(channel: usize, index: usize) -> String {
    format!("channel.{channel}.normalise.{index}")
}

fn read(tensors: &TensorReader) -> Result<Model> {
    let id = tensors.verify()?;
    let method: Method = String::from_utf8_lossy(&tensors.values("method")?).parse()?;
    let learned = method
        .channels
        .iter()
        .enumerate()
        .map(|(index, channel)| read_channel(tensors, index, channel))
        .collect::<Result<_>>()?;
    let model = Model::new(method, learned, tensors.one::<u64>("sample")? as usize);
    model.id.get_or_init(|| id);
    Ok(model)
}

fn read_channel(tensors: &TensorReader, number: usize, channel: &Channel) -> Result<Learned> {
    let vocabularies =
        channel.feature.descriptors().into_iter().enumerate().map(|(index, descriptor)| {
            let name = vocabulary_name(number, index);
            let projection = tensors
                .has(&format!("{name}.weights"))
                .then(|| read_projection(tensors, &name))
                .transpose()?;
            let codebooks = tensors.array::<i8, Ix3>(&format!("{name}.codebooks"))?;
            Ok(Vocabulary::new(
                descriptor,
                projection,
                codebooks.outer_iter().map(|codebook| codebook.to_owned()).collect(),
            ))
        });
    let normalisers = channel.normalise.iter().enumerate().map(|(index, &step)| {
        Normaliser::new(step, Teacher::File(tensors, &normaliser_name(number, index)))
    });
    let vocabularies: Vec<_> = vocabularies.collect::<Result<_>>()?;
    let whitened = (0..vocabularies.len()).filter(|_| channel.feature.whitens_words());
    let whitenings = whitened.map(|index| tensors.array(&whitening_name(number, index)));
    let words = Words { whitenings: whitenings.collect::<Result<_>>()?, vocabularies };
    Ok(Learned { words, normalisers: normalisers.collect::<Result<_>>()? })
}

fn write_vocabulary(tensors: &mut TensorWriter, name: &str, vocabulary: &Vocabulary) {
    let codebooks: Vec<_> = vocabulary.codebooks().iter().map(|codebook| codebook.view()).collect();
    tensors.add(
        &format!("{name}.codebooks"),
        ndarray::stack(Axis(0), &codebooks).expect("codebooks of one shape").view(),
    );
    if let Some(Projection { weights, scales, biases, length }) = vocabulary.projection() {
        tensors.add(&format!("{name}.weights"), weights.view());
        tensors.add(&format!("{name}.scales"), aview1(scales));
        tensors.add(&format!("{name}.biases"), aview1(biases));
        tensors.add_one(&format!("{name}.length"), *length);
    }
}

fn read_projection(tensors: &TensorReader, name: &str) -> Result<Projection> {
    Ok(Projection {
        weights: tensors.array(&format!("{name}.weights"))?,
        scales: tensors.values(&format!("{name}.scales"))?,
        biases: tensors.values(&format!("{name}.biases"))?,
        length: tensors.one(&format!("{name}.length"))?,
    })
}
