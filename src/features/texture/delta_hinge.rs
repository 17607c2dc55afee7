//! The Delta-n hinge (He and Schomaker 2014): a hinge that does not change when the page is turned.
//!
//! Order 0 holds the angles of the hinge's two legs. Each further order holds, at every contour point, the order
//! before it less that order's value `step` points on. Each is counted as the hinge is, and divided by its own sum.

use serde::{Deserialize, Serialize};

use super::hinge::Hinge;
use super::{Trace, each_within, frequencies, within};
use crate::features::Fault;
use crate::page::Bitmap;

/// Settings of the Delta-n hinge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeltaHinge {
    /// Steps along the contour to the end of a leg.
    pub leg: u32,
    /// Directions in a full turn.
    pub directions: u32,
    /// Steps along the contour between the two terms of a difference.
    pub step: u32,
    /// The orders whose histograms are joined.
    pub orders: Vec<u32>,
}

impl Default for DeltaHinge {
    fn default() -> Self {
        let Hinge { leg, directions } = Hinge::default();
        Self { leg, directions, step: 7, orders: vec![1, 2] }
    }
}

impl DeltaHinge {
    fn hinge(&self) -> Hinge {
        Hinge { leg: self.leg, directions: self.directions }
    }
}

impl Trace for DeltaHinge {
    fn validate(&self) -> Result<(), Fault> {
        self.hinge().validate()?;
        within("step", self.step, 1..=64)?;
        each_within("orders", &self.orders, 0..=8)
    }

    fn length(&self) -> usize {
        self.orders.len() * self.hinge().length()
    }

    fn trace(&self, ink: &Bitmap, _: u32) -> Vec<f32> {
        let hinge = self.hinge();
        let highest = self.orders.iter().max().map_or(0, |&order| order as usize);
        let mut counts = vec![vec![0; hinge.length()]; highest + 1];
        let mut later = Vec::new();
        hinge.for_each_contour_of_legs(ink, |legs| {
            for counts in &mut counts {
                hinge.count(legs, counts);
                later.clear();
                later.extend_from_slice(legs);
                later.rotate_left(self.step as usize % legs.len());
                for (here, later) in legs.as_flattened_mut().iter_mut().zip(later.as_flattened()) {
                    *here = here.wrapping_sub(*later);
                }
            }
        });
        self.orders.iter().flat_map(|&order| frequencies(&counts[order as usize])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::traced;
    use super::*;

    #[test]
    fn round_a_square_one_leg_turns_a_quarter_while_the_other_holds() {
        // The pairs are of 0, 1, 2 and 3 quarter turns. Order 1 is (0, 1) or (1, 0) at every point,
        // so order 2 is (-1, 1) or (1, -1): the pair 1 and 3.
        let delta = DeltaHinge { leg: 1, directions: 4, step: 1, orders: vec![1, 2] };
        let found = traced(&delta, &["###"; 3]);
        assert_eq!(found[..6], [1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        assert_eq!(found[6..], [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    }
}
