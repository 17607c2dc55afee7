//! LBP variance (Guo, Zhang and Zhang 2010): for each LBP label, the summed variance of its pixels' rings.
//!
//! Black is 0 and white is 1.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{images, rows, scaled, validate_ring};
use crate::Result;
use crate::compute::lbp::{Patterns, Ring};
use crate::compute::{Device, Vocabulary};
use crate::features::{Extract, Fault, Staged};

/// Settings of LBPV.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lbpv(pub Ring);

impl Extract for Lbpv {
    fn validate(&self) -> Result<(), Fault> {
        validate_ring(self.0)
    }

    fn length(&self) -> usize {
        Patterns::Variance(self.0).bins()
    }

    fn extract(
        &self,
        device: &Device,
        _: &[Vocabulary],
        pages: &[&Staged],
        _: bool,
    ) -> Result<Vec<Array2<f32>>> {
        Ok(rows(&device.lbp(&images(pages), Patterns::Variance(self.0))?, |sums| {
            scaled(sums, self.0.variance_unit())
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn one_dark_point_in_four_has_variance_three_sixteenths() {
        let found = described("lbpv = { points = 4, radius = 1 }", &["...", "..#", "..."]);
        assert_eq!(spikes(&found), [(12, 3.0 / 16.0)]);
    }
}
