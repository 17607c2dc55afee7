//! Local binary patterns (Ojala, Pietikäinen and Mäenpää 2002): raw counts of the uniform labels.
//!
//! A pixel's pattern says which points of a ring round it are at least as light as itself.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{images, rows, scaled, validate_ring};
use crate::Result;
use crate::compute::lbp::{Patterns, Ring};
use crate::compute::{Device, Vocabulary};
use crate::features::{Extract, Fault, Staged};

/// Settings of LBP.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lbp(pub Ring);

impl Extract for Lbp {
    fn validate(&self) -> Result<(), Fault> {
        validate_ring(self.0)
    }

    fn length(&self) -> usize {
        Patterns::Signs(self.0).bins()
    }

    fn extract(
        &self,
        device: &Device,
        _: &[Vocabulary],
        pages: &[&Staged],
        _: bool,
    ) -> Result<Vec<Array2<f32>>> {
        Ok(rows(&device.lbp(&images(pages), Patterns::Signs(self.0))?, |counts| {
            scaled(counts, 1.0)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn a_dot_darkens_one_point_of_each_neighbour() {
        // The points are right, up, left and down. The uniform codes are 0 1 2 3 4 6 7 8 9 11 12 13 14 15,
        // so the dot's neighbours, with codes 7, 11, 13 and 14, have labels 6, 9, 11 and 12.
        let found = described(
            "lbp = { points = 4, radius = 1 }",
            &[".....", ".....", "..#..", ".....", "....."],
        );
        assert_eq!(spikes(&found), [(6, 1.0), (9, 1.0), (11, 1.0), (12, 1.0), (13, 5.0)]);
    }
}
