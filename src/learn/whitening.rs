//! Whitening of page vectors that holds for pages outside its sample.
//!
//! What many pages share says little about a hand: the text, the script, a common slant. Nor does what
//! differs between altered copies of one page. Along each axis on which these scatter by `v`, more than a
//! `ceiling`, a vector is multiplied by `(ceiling / v)^POWER`. Everything else is kept as it is, above all
//! that which the sample does not span.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::algebra::{self, Quantised};
use super::crowds;
use crate::Result;
use crate::compute::{Device, Resident};
use crate::simd::transposed;

/// The ceiling, in squared lengths of a centred page.
const CEILING: f32 = 1.3;
/// A half would bring every axis down to the ceiling. The widest are nearly all nuisance, and go lower.
const POWER: f32 = 0.55;
/// How many pages a crowd counts as, and how many an altered copy does.
const CROWD_WEIGHT: f32 = 3.0;
const COPY_WEIGHT: f32 = 2.0;
const MOST_AXES: usize = 512;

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
        let columns = transposed(axes.bytes.view());
        Self { mean, axes, columns }
    }

    /// Fits on a matrix for each page: its vector, and perhaps those of a piece of it and of altered copies of that piece.
    pub fn fit(device: &Device, pages: &[ArrayView2<f32>]) -> Result<Self> {
        let wholes: Vec<_> = pages.iter().map(|page| page.row(0)).collect();
        let mut rows = ndarray::stack(Axis(0), &wholes).expect("vectors of one length");
        let crowds = crowds::find(gram(device, &rows)?.view());
        let mut weights = Array1::<f32>::ones(pages.len());
        for crowd in crowds.iter().rev() {
            crowd.iter().for_each(|&page| weights[page] = CROWD_WEIGHT / crowd.len() as f32);
        }

        // One more page at the origin keeps a sample of one from becoming zero.
        let mut mean = Array1::zeros(rows.ncols());
        wholes.iter().zip(&weights).for_each(|(page, &weight)| mean.scaled_add(weight, page));
        mean /= weights.sum() + 1.0;
        rows -= &mean;
        let squares: Array1<f32> = rows.outer_iter().map(|row| row.dot(&row)).collect();
        let ceiling = CEILING * squares.dot(&weights) / weights.sum() + 1e-12;

        // How a crowd's pages differ counts in full, and what they share counts as a few pages.
        for crowd in &crowds {
            let mut shared = Array1::zeros(rows.ncols());
            crowd
                .iter()
                .for_each(|&page| shared.scaled_add(1.0 / crowd.len() as f32, &rows.row(page)));
            crowd.iter().for_each(|&page| rows.row_mut(page).scaled_add(-1.0, &shared));
            rows.push_row((shared * CROWD_WEIGHT.sqrt()).view()).expect("vectors of one length");
        }
        for page in pages.iter().filter(|page| page.nrows() > 2) {
            let differences = (&page.slice(s![2.., ..]) - &page.row(1)) * COPY_WEIGHT.sqrt();
            rows.append(Axis(0), differences.view()).expect("vectors of one length");
        }

        let (scatters, vectors) = algebra::eigen(gram(device, &rows)?.view())?;
        let wide = scatters.partition_point(|&scatter| scatter > ceiling).clamp(1, MOST_AXES);
        let mut mixtures = vectors.slice(s![..wide, ..]).to_owned();
        for (mut mixture, scatter) in mixtures.outer_iter_mut().zip(scatters) {
            let scatter = scatter.max(ceiling);
            mixture *= ((1.0 - (ceiling / scatter).powf(POWER)) / scatter).sqrt();
        }
        Ok(Self::new(mean, Quantised::of(algebra::product(mixtures.view(), rows.view()).view())))
    }

    /// Keeps its matrices on the device while the guards live.
    pub fn keep_resident(&self, device: &Device) -> [Resident<'_>; 2] {
        [self.axes.bytes.view(), self.columns.view()].map(|matrix| device.keep_resident(matrix))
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

fn gram(device: &Device, rows: &Array2<f32>) -> Result<Array2<f32>> {
    let rows = Quantised::of(rows.view());
    rows.dots(&rows, device)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_shared_axis_shrinks_and_what_the_sample_never_saw_stays() {
        let pages = [1.0, -1.0, 1.0, -1.0, 1.0, -1.0].map(|first| array![[first, 0.0, 0.0]]);
        let device = Device::cpu();
        let whitening = Whitening::fit(&device, &pages.each_ref().map(|page| page.view())).unwrap();
        let mut rows = array![[1.0, 0.0, 1.0]];
        whitening.apply(&device, &mut rows).unwrap();
        assert!((rows[[0, 0]] - (CEILING / 6.0).powf(POWER)).abs() < 1e-3, "{rows}");
        assert_eq!(rows[[0, 2]], 1.0);
    }

    #[test]
    fn the_axis_on_which_copies_differ_shrinks() {
        let page = array![[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 3.0, 0.0]];
        let (device, mut rows) = (Device::cpu(), array![[0.5, 1.0, 1.0]]);
        Whitening::fit(&device, &[page.view()]).unwrap().apply(&device, &mut rows).unwrap();
        assert!(rows[[0, 1]] < 0.2 && rows[[0, 2]] == 1.0, "{rows}");
    }
}
