//! The hinge (Bulacu and Schomaker 2007): how often two legs that leave a contour point take each pair of directions.
//!
//! A leg ends `leg` steps along the contour. Pairs are unordered, and those of two equal directions are left out.
//! Contours too short for both legs are skipped. The counts are divided by their sum.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::contour::{Point, for_each_contour};
use super::{Trace, frequencies, within};
use crate::features::Fault;
use crate::page::Bitmap;

/// Settings of the hinge.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hinge {
    /// Steps along the contour to the end of a leg.
    pub leg: u32,
    /// Directions in a full turn.
    pub directions: u32,
}

impl Default for Hinge {
    fn default() -> Self {
        Self { leg: 10, directions: 40 }
    }
}

/// An angle in units of 2^-32 turn, so that differences wrap by themselves.
pub(super) type Turn = u32;

impl Trace for Hinge {
    fn validate(&self) -> Result<(), Fault> {
        within("leg", self.leg, 1..=64)?;
        within("directions", self.directions, 2..=180)
    }

    fn length(&self) -> usize {
        (self.directions * (self.directions - 1) / 2) as usize
    }

    fn trace(&self, ink: &Bitmap, _: u32) -> Vec<f32> {
        let mut counts = vec![0; self.length()];
        self.for_each_contour_of_legs(ink, |legs| self.count(legs, &mut counts));
        frequencies(&counts)
    }
}

impl Hinge {
    /// Calls `visit` for each contour, with the angles of the forward and the backward leg at each of its points.
    pub(super) fn for_each_contour_of_legs(
        &self,
        ink: &Bitmap,
        mut visit: impl FnMut(&mut [[Turn; 2]]),
    ) {
        let (leg, reach) = (self.leg as usize, self.leg as i32);
        let angle = |x: i32, y: i32| {
            (f64::from(y).atan2(f64::from(x)) / TAU * 2f64.powi(32)).round() as i64 as Turn
        };
        let angles: Vec<Turn> =
            (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| angle(x, y))).collect();
        let towards = |from: Point, to: Point| {
            angles[((to[1] - from[1] + reach) * (2 * reach + 1) + to[0] - from[0] + reach) as usize]
        };
        let mut legs = Vec::new();
        for_each_contour(ink, |contour| {
            let points = contour.len();
            if points >= 2 * leg {
                let along =
                    |steps: usize| contour[if steps < points { steps } else { steps - points }];
                legs.clear();
                legs.extend(contour.iter().enumerate().map(|(index, &point)| {
                    [
                        towards(point, along(index + leg)),
                        towards(point, along(index + points - leg)),
                    ]
                }));
                visit(&mut legs);
            }
        });
    }

    /// Counts pairs of angles in the upper triangle of their directions, row by row.
    pub(super) fn count(&self, legs: &[[Turn; 2]], counts: &mut [u64]) {
        let directions = u64::from(self.directions);
        for pair in legs {
            let [a, b] = pair.map(|angle| (u64::from(angle) * directions + (1 << 31)) >> 32);
            let [a, b] = [a, b].map(|nearest| if nearest == directions { 0 } else { nearest });
            let (low, high) = (a.min(b), a.max(b));
            if low != high {
                counts[(low * (2 * directions - low - 1) / 2 + high - low - 1) as usize] += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::traced;
    use super::*;

    #[test]
    fn a_square_has_four_corners_and_four_straight_points() {
        // Directions are right, down, left and up; the pairs are RD, RL, RU, DL, DU and LU.
        let found = traced(&Hinge { leg: 1, directions: 4 }, &["###"; 3]);
        assert_eq!(found, [0.125, 0.25, 0.125, 0.125, 0.25, 0.125]);
    }
}
