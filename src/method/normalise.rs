//! The steps between a feature's values and the vector that is stored. None of them sees a label.

use std::f32::consts::FRAC_PI_2;

use ndarray::{Array1, Array2, ArrayView2, Zip};
use serde::{Deserialize, Serialize};

use super::tensors::{TensorReader, TensorWriter};
use super::whitened;
use crate::Result;
use crate::compute::Device;
use crate::learn::whitening::Whitening;
use crate::setting::Positive;

/// A column that varies less than this over the sample is taken not to vary.
const LEAST_SPREAD: f64 = 1e-15;
/// The most standard deviations that a value keeps, so that its powers stay finite.
const MOST_DEVIATIONS: f32 = 1e4;

/// A step, as a method file names it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalise {
    /// Divides by the sum of the values' sizes.
    Sum,
    /// Takes each value's square root, and keeps its sign.
    SquareRoot,
    /// Takes the density of the exponential distribution with this mean, which is `1 / mean` at 0.
    Exponential(Positive),
    /// Takes `1 / (1 + exp(-pi x / 2))`.
    Logistic,
    /// Gives each column a mean of 0 and a variance of 1 over the sample. One that does not vary there becomes 0.
    Standardise,
    /// Shrinks the directions in which the sample varies most.
    Whiten,
}

/// A step with what it learned from the sample.
#[derive(Debug)]
pub(super) enum Normaliser {
    Sum,
    SquareRoot,
    Exponential { mean: f32 },
    Logistic,
    Standardise { means: Array1<f32>, scales: Array1<f32> },
    Whiten(Whitening),
}

/// Where a step gets what it learns.
#[derive(Clone, Copy)]
pub(super) enum Teacher<'a> {
    /// A matrix for each page: its values, and then those of any altered copies.
    Sample(&'a Device, &'a [ArrayView2<'a, f32>]),
    /// A model's file, and the step's name there.
    File(&'a TensorReader<'a>, &'a str),
}

impl Normaliser {
    pub fn new(step: Normalise, teacher: Teacher) -> Result<Self> {
        Ok(match (step, teacher) {
            (Normalise::Sum, _) => Self::Sum,
            (Normalise::SquareRoot, _) => Self::SquareRoot,
            (Normalise::Exponential(mean), _) => Self::Exponential { mean: mean.get() },
            (Normalise::Logistic, _) => Self::Logistic,
            (Normalise::Standardise, Teacher::Sample(_, pages)) => standardiser(pages),
            (Normalise::Standardise, Teacher::File(tensors, name)) => Self::Standardise {
                means: tensors.array(&format!("{name}.means"))?,
                scales: tensors.array(&format!("{name}.scales"))?,
            },
            (Normalise::Whiten, Teacher::Sample(device, pages)) => {
                Self::Whiten(Whitening::fit(device, pages)?)
            }
            (Normalise::Whiten, Teacher::File(tensors, name)) => {
                Self::Whiten(whitened::read(tensors, name)?)
            }
        })
    }

    /// Normalises each row in place, whatever the other rows are.
    pub fn apply(&self, device: &Device, rows: &mut Array2<f32>) -> Result<()> {
        match self {
            Self::Sum => rows.outer_iter_mut().for_each(|mut row| {
                let sum = row.fold(0.0, |sum, value| sum + f64::from(value.abs())) as f32;
                row /= sum.max(f32::MIN_POSITIVE);
            }),
            Self::SquareRoot => rows.mapv_inplace(|value| value.abs().sqrt().copysign(value)),
            Self::Exponential { mean } => rows
                .mapv_inplace(|value| if value < 0.0 { 0.0 } else { (-value / mean).exp() / mean }),
            Self::Logistic => rows.mapv_inplace(|value| 1.0 / (1.0 + (-FRAC_PI_2 * value).exp())),
            Self::Standardise { means, scales } => {
                Zip::from(rows).and_broadcast(means).and_broadcast(scales).for_each(
                    |value, mean, scale| {
                        *value = ((*value - mean) * scale).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS);
                    },
                );
            }
            Self::Whiten(whitening) => whitening.apply(device, rows)?,
        }
        Ok(())
    }

    pub fn write(&self, tensors: &mut TensorWriter, name: &str) {
        match self {
            Self::Sum | Self::SquareRoot | Self::Exponential { .. } | Self::Logistic => {}
            Self::Standardise { means, scales } => {
                tensors.add(&format!("{name}.means"), means.view());
                tensors.add(&format!("{name}.scales"), scales.view());
            }
            Self::Whiten(whitening) => whitened::write(whitening, tensors, name),
        }
    }
}

fn standardiser(pages: &[ArrayView2<f32>]) -> Normaliser {
    let mean_of = |term: fn(f64) -> f64, centres: &Array1<f64>| {
        let mut sums = Array1::<f64>::zeros(centres.len());
        for page in pages {
            Zip::from(&mut sums)
                .and(page.row(0))
                .and(centres)
                .for_each(|sum, &value, centre| *sum += term(f64::from(value) - centre));
        }
        sums / pages.len() as f64
    };
    let means = mean_of(|value| value, &Array1::zeros(pages[0].ncols()));
    let spreads = mean_of(|offset| offset * offset, &means).sqrt();
    Normaliser::Standardise {
        means: means.mapv(|mean| mean as f32),
        scales: spreads
            .mapv(|spread| if spread > LEAST_SPREAD { spread.recip() as f32 } else { 0.0 }),
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Axis, array};

    use super::*;

    fn normalised(step: Normalise, mut rows: Array2<f32>) -> Array2<f32> {
        let device = Device::cpu();
        let pages: Vec<_> = rows.axis_chunks_iter(Axis(0), 1).collect();
        let normaliser = Normaliser::new(step, Teacher::Sample(&device, &pages)).unwrap();
        normaliser.apply(&device, &mut rows).unwrap();
        rows
    }

    #[test]
    fn each_step_gives_what_can_be_worked_out_on_paper() {
        assert_eq!(
            normalised(Normalise::Sum, array![[1.0, -3.0], [0.0, 0.0]]),
            array![[0.25, -0.75], [0.0, 0.0]]
        );
        assert_eq!(normalised(Normalise::SquareRoot, array![[9.0, -4.0]]), array![[3.0, -2.0]]);
        assert_eq!(
            normalised(Normalise::Logistic, array![[0.0, 1e9, -1e9]]),
            array![[0.5, 1.0, 0.0]]
        );
        let density =
            normalised(Normalise::Exponential(4.0.try_into().unwrap()), array![[0.0, 4.0, -1.0]]);
        assert_eq!(density, array![[0.25, (-1f32).exp() / 4.0, 0.0]]);
    }

    #[test]
    fn a_column_without_variance_becomes_zero() {
        let rows = normalised(Normalise::Standardise, array![[1.0, 0.1], [5.0, 0.1]]);
        assert_eq!(rows, array![[-1.0, 0.0], [1.0, 0.0]]);
    }
}
