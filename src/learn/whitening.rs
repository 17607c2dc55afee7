//! Whitening of page vectors that holds for pages outside its sample.
//!
//! With `u` an axis of the sample and `v` its variance, a vector's part along `u` is multiplied by
//! `sqrt(ridge / (v + ridge))`. All that the sample does not span is kept as it is.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::algebra::{self, Quantised};
use crate::Result;
use crate::compute::Device;

/// The ridge, in mean variances of the sample.
const RIDGE: f32 = 2.0;
const MOST_AXES: usize = 384;

/// A fitted whitening.
#[derive(Debug, Clone, PartialEq)]
pub struct Whitening {
    pub(crate) mean: Array1<f32>,
    /// Shape (axes, length). Each is as long as the root of the share that it takes away.
    pub(crate) axes: Quantised,
    /// The bytes of `axes`, transposed.
    columns: Array2<i8>,
}

impl Whitening {
    pub(crate) fn new(mean: Array1<f32>, axes: Quantised) -> Self {
        let columns = algebra::transposed(axes.bytes.view());
        Self { mean, axes, columns }
    }

    /// Fits on `pages`: for each, a matrix whose first row is the page's vector.
    pub fn fit(device: &Device, pages: &[ArrayView2<f32>]) -> Result<Self> {
        let wholes: Vec<_> = pages.iter().map(|page| page.row(0)).collect();
        let mut sample = ndarray::stack(Axis(0), &wholes).expect("vectors of one length");
        // The extra page at the origin keeps a sample of one from becoming zero.
        let mean = sample.sum_axis(Axis(0)) / (pages.len() + 1) as f32;
        sample -= &mean;
        let quantised = Quantised::of(sample.view());
        let (variances, vectors) = algebra::eigen(quantised.dots(&quantised, device)?.view())?;
        let ridge = RIDGE * variances.iter().sum::<f32>() / variances.len() as f32 + 1e-12;
        let mut weights = vectors.slice(s![..pages.len().min(MOST_AXES), ..]).to_owned();
        for (mut row, variance) in weights.outer_iter_mut().zip(variances) {
            row *= ((1.0 - (ridge / (variance + ridge)).sqrt()) / variance.max(1e-12)).sqrt();
        }
        Ok(Self::new(mean, Quantised::of(algebra::product(weights.view(), sample.view()).view())))
    }

    /// Whitens `rows`, of shape (pages, length), in place.
    pub fn apply(&self, device: &Device, rows: &mut Array2<f32>) -> Result<()> {
        *rows -= &self.mean;
        let along = Quantised::of(rows.view()).dots(&self.axes, device)?
            * ndarray::aview1(&self.axes.scales);
        let along = Quantised::of(along.view());
        let excess = device.dots(along.bytes.view(), self.columns.view())?;
        for ((mut row, excess), scale) in
            rows.outer_iter_mut().zip(excess.outer_iter()).zip(along.scales)
        {
            row.zip_mut_with(&excess, |value, &excess| *value -= scale * excess as f32);
        }
        Ok(())
    }
}
