//! The steps between a feature's values and the vector that is stored. None of them sees a label.

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use super::tensors::{TensorReader, TensorWriter};
use crate::Result;
use crate::compute::Device;
use crate::learn::algebra::Quantised;
use crate::learn::whitening::Whitening;

/// A step, as a method file names it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalise {
    /// Shrinks the directions in which the sample varies most.
    Whiten,
}

/// A step with what it learned from the sample.
#[derive(Debug)]
pub(super) enum Normaliser {
    Whiten(Whitening),
}

impl Normaliser {
    /// Fits on a matrix for each page, as [`crate::features::Extract::extract`] gives them.
    pub fn fit(step: Normalise, device: &Device, pages: &[ArrayView2<f32>]) -> Result<Self> {
        match step {
            Normalise::Whiten => Whitening::fit(device, pages).map(Self::Whiten),
        }
    }

    /// Normalises each row in place, whatever the other rows are.
    pub fn apply(&self, device: &Device, rows: &mut Array2<f32>) -> Result<()> {
        match self {
            Self::Whiten(whitening) => whitening.apply(device, rows),
        }
    }

    pub fn write(&self, tensors: &mut TensorWriter, name: &str) {
        match self {
            Self::Whiten(whitening) => {
                tensors.add(&format!("{name}.mean"), whitening.mean.view());
                tensors.add(&format!("{name}.axes"), whitening.axes.bytes.view());
                tensors.add(&format!("{name}.scales"), ndarray::aview1(&whitening.axes.scales));
            }
        }
    }

    pub fn read(step: Normalise, tensors: &TensorReader, name: &str) -> Result<Self> {
        match step {
            Normalise::Whiten => {
                let axes = Quantised {
                    bytes: tensors.array(&format!("{name}.axes"))?,
                    scales: tensors.values(&format!("{name}.scales"))?,
                };
                Ok(Self::Whiten(Whitening::new(tensors.array(&format!("{name}.mean"))?, axes)))
            }
        }
    }
}
