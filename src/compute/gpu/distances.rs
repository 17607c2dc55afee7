//! The scan for the closest pages on a GPU: the gallery scan, with another shader to offer its candidates.

use ndarray::ArrayView2;

use super::kernel_matrix::as_bytes;
use super::scan::{Scorer, scan_with};
use super::shader::shader;
use super::{Fault, Gpu};
use crate::compute::Neighbour;
use crate::compute::distances::{Fusion, Measure, Metric, Part};

pub fn closest(
    gpu: &Gpu,
    queries: ArrayView2<f32>,
    rows: ArrayView2<f32>,
    measure: &Measure,
    skipped: &[u32],
    k: usize,
) -> Result<Vec<Vec<Neighbour>>, Fault> {
    let scorer = Scorer { shader: shader!("distances"), settings: &settings(measure) };
    scan_with(gpu, as_bytes(queries), as_bytes(rows), skipped, k, scorer)
}

/// The shader's `Measure`.
fn settings(measure: &Measure) -> Vec<u32> {
    let fusion = match measure.fusion() {
        Fusion::Product => 0,
        Fusion::Sum => 1,
        Fusion::Mean => 2,
        Fusion::Minimum => 3,
    };
    let part = |part: &Part| {
        let term = match part.metric {
            Metric::Euclidean => 0,
            Metric::CityBlock => 1,
            Metric::Cosine | Metric::Correlation | Metric::Spearman => 2,
            Metric::Moment => 3,
        };
        [term, part.start / 4, part.end() / 4, part.length]
    };
    [fusion, measure.parts().len()]
        .into_iter()
        .chain(measure.parts().iter().flat_map(part))
        .map(|n| n as u32)
        .collect()
}
