//! LBP columns (Abbas 2022, chapter 3): the joint histogram of each pixel's labels on two rings, divided by its sum and
//! square-rooted.

use serde::{Deserialize, Serialize};

use super::{each_within, images, root_frequencies, rows};
use crate::Result;
use crate::compute::Device;
use crate::compute::lbp::{Patterns, Ring};
use crate::features::{Extract, Fault, Staged, Words};

/// Settings of the LBP columns.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LbpColumns {
    /// Points on the first and the second ring.
    pub points: [u32; 2],
    /// Radii of the first and the second ring.
    pub radii: [u32; 2],
}

impl Default for LbpColumns {
    fn default() -> Self {
        Self { points: [16, 8], radii: [2, 2] }
    }
}

impl LbpColumns {
    fn patterns(&self) -> Patterns {
        Patterns::Joint(
            [0, 1].map(|ring| Ring { points: self.points[ring], radius: self.radii[ring] }),
        )
    }
}

impl Extract for LbpColumns {
    fn validate(&self) -> Result<(), Fault> {
        each_within("points", &self.points, Ring::POINTS)?;
        each_within("radii", &self.radii, Ring::RADII)
    }

    fn length(&self) -> usize {
        self.patterns().bins()
    }

    fn extract(&self, device: &Device, _: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>> {
        Ok(rows(&device.lbp(&images(pages), self.patterns())?, root_frequencies))
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn a_dot_is_seen_by_the_near_ring_or_by_the_far_one() {
        // Of four pixels, two see no ink (label 13 of 15); one has the dot on its right (12) at radius 2, one at radius 1.
        let page = ["........", "........", "......#.", "........", "........"];
        let found = described("lbp-columns = { points = [4, 4], radii = [1, 2] }", &page);
        assert_eq!(
            spikes(&found),
            [(12 * 15 + 13, 0.5), (13 * 15 + 12, 0.5), (13 * 15 + 13, 0.5f32.sqrt())]
        );
    }
}
