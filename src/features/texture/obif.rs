//! Oriented basic image features (Newell and Griffin 2011): how often each of 23 local symmetries is the strongest.

use serde::{Deserialize, Serialize};

use super::{frequencies, images, rows, within};
use crate::Result;
use crate::compute::Device;
use crate::compute::obif::{Column, OBIF_LABELS, Scale};
use crate::features::{Extract, Fault, Staged, Words};

/// Settings of the oBIF histogram.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Obif {
    /// The width of the Gaussian, in pixels.
    pub sigma: f64,
    /// The share of a pixel's brightness below which a response counts as flat.
    pub epsilon: f64,
}

impl Default for Obif {
    fn default() -> Self {
        Self { sigma: 2.0, epsilon: 0.1 }
    }
}

impl Extract for Obif {
    fn validate(&self) -> Result<(), Fault> {
        within("sigma", self.sigma, Scale::SIGMAS)?;
        within("epsilon", self.epsilon, Scale::EPSILONS)
    }

    fn length(&self) -> usize {
        OBIF_LABELS
    }

    fn extract(&self, device: &Device, _: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>> {
        // A scale paired with itself has its histogram on the diagonal.
        let column =
            Column { scales: [Scale { sigma: self.sigma, epsilon: self.epsilon }; 2], flat: true };
        let diagonal = |counts: &[u64]| {
            frequencies(&counts.iter().copied().step_by(OBIF_LABELS + 1).collect::<Vec<_>>())
        };
        Ok(rows(&device.obif(&images(pages), &[column])?.concat(), diagonal))
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn a_dark_upright_line_has_a_slope_on_each_side() {
        // The page falls towards the line (slope 4 of 8, label 5), and rises after it (label 1). On the line the
        // curvature is across it (label 11). Farther off all is flat.
        let found = described("obif = { sigma = 1, epsilon = 0.4 }", &["...#...."]);
        assert_eq!(spikes(&found), [(0, 0.625), (1, 0.125), (5, 0.125), (11, 0.125)]);
    }
}
