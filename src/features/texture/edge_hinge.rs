//! The edge-hinge (Bulacu, Schomaker and Vuurpijl 2003): how often two fragments of the ink's edge leave one pixel in
//! each pair of directions.
//!
//! The histogram is the whole symmetric matrix with an empty diagonal, as the thesis counts its values, divided by its sum.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::fragments::{Starts, direction_count, for_each_stretch};
use super::{Trace, frequencies, within};
use crate::features::Fault;
use crate::page::Bitmap;
use crate::simd;

/// Settings of the edge-hinge.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EdgeHinge {
    /// Pixels in a fragment of the edge.
    pub fragment: u32,
}

impl Default for EdgeHinge {
    fn default() -> Self {
        Self { fragment: 7 }
    }
}

impl Trace for EdgeHinge {
    fn validate(&self) -> Result<(), Fault> {
        within("fragment", self.fragment, 2..=32)
    }

    fn length(&self) -> usize {
        direction_count(self.fragment).pow(2)
    }

    fn trace(&self, ink: &Bitmap, width: u32) -> Vec<f32> {
        let side = direction_count(self.fragment);
        let mut lower = vec![0; side * side];
        dispatch!(simd::level(), simd => self::count(simd, ink, width, self.fragment, &mut lower));
        let mirrored = |index: usize| lower[index] + lower[index % side * side + index / side];
        frequencies(&(0..side * side).map(mirrored).collect::<Vec<_>>())
    }
}

#[simd]
fn count<S: Simd>(_: S, ink: &Bitmap, width: u32, fragment: u32, lower: &mut [u64]) {
    let side = direction_count(fragment);
    for_each_stretch(
        ink,
        width,
        fragment,
        side,
        #[inline(always)]
        |directions: &[Starts]| {
            for (index, (row, first)) in lower.chunks_exact_mut(side).zip(directions).enumerate() {
                for (count, second) in row.iter_mut().zip(&directions[..index]) {
                    for (a, b) in first.iter().zip(second) {
                        *count += u64::from((a & b).count_ones());
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::super::drawn::traced;
    use super::*;

    #[test]
    fn a_level_edge_pairs_right_with_left() {
        let found = traced(&EdgeHinge { fragment: 2 }, &["..#.."]);
        let pairs: Vec<_> = found.iter().enumerate().filter(|(_, share)| **share > 0.0).collect();
        assert_eq!(pairs, [(4, &0.5), (4 * 8, &0.5)]);
    }
}
