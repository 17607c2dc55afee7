//! oBIF columns (Newell and Griffin 2014): the joint histogram of each pixel's labels at two scales, divided by its sum
//! and square-rooted.

use serde::{Deserialize, Serialize};

use super::{each_within, images, root_frequencies, within};
use crate::Result;
use crate::compute::Device;
use crate::compute::obif::{Column, Scale};
use crate::features::{Extract, Fault, Staged, Words};

/// Settings of the oBIF columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ObifColumns {
    /// The pairs of scales whose histograms are joined.
    pub sigmas: Vec<[f64; 2]>,
    /// The share of a pixel's brightness below which a response counts as flat.
    pub epsilon: f64,
    /// Whether pixels that are flat at either scale are counted: 529 values a pair if so, else 484.
    pub flat: bool,
}

impl Default for ObifColumns {
    fn default() -> Self {
        Self { sigmas: vec![[2.0, 4.0]], epsilon: 0.1, flat: false }
    }
}

impl ObifColumns {
    fn columns(&self) -> Vec<Column> {
        let scale = |sigma| Scale { sigma, epsilon: self.epsilon };
        self.sigmas.iter().map(|pair| Column { scales: pair.map(scale), flat: self.flat }).collect()
    }
}

impl Extract for ObifColumns {
    fn validate(&self) -> Result<(), Fault> {
        each_within("sigmas", self.sigmas.as_flattened(), Scale::SIGMAS)?;
        within("epsilon", self.epsilon, Scale::EPSILONS)
    }

    fn length(&self) -> usize {
        self.columns().iter().map(Column::bins).sum()
    }

    fn extract(&self, device: &Device, _: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>> {
        let joined = |histograms: Vec<Vec<u64>>| {
            histograms.iter().flat_map(|counts| root_frequencies(counts)).collect()
        };
        Ok(device.obif(&images(pages), &self.columns())?.into_iter().map(joined).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn an_edge_is_a_slope_at_both_scales_and_flat_paper_is_left_out() {
        // At sigma 1 the two columns beside the edge are slopes to the right, which is label 1 and the first bin.
        let found =
            described("obif-columns = { sigmas = [[1, 2]], epsilon = 0.5 }", &["#..........."]);
        assert_eq!(found.len(), 484);
        assert_eq!(spikes(&found), [(0, 1.0)]);
    }
}
