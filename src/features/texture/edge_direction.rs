//! Edge direction (Bulacu, Schomaker and Vuurpijl 2003): how often the ink's edge runs straight in each direction.
//!
//! The directions are those of the upper half-plane, anticlockwise from the right. The counts are divided by their sum.

use serde::{Deserialize, Serialize};

use super::fragments::{direction_count, for_each_stretch};
use super::{Trace, frequencies, within};
use crate::features::Fault;
use crate::page::Bitmap;

/// Settings of the edge direction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EdgeDirection {
    /// Pixels in a fragment of the edge.
    pub fragment: u32,
}

impl Default for EdgeDirection {
    fn default() -> Self {
        Self { fragment: 5 }
    }
}

impl Trace for EdgeDirection {
    fn validate(&self) -> Result<(), Fault> {
        within("fragment", self.fragment, 2..=32)
    }

    fn length(&self) -> usize {
        direction_count(self.fragment) / 2
    }

    fn trace(&self, ink: &Bitmap, width: u32) -> Vec<f32> {
        let mut counts = vec![0; self.length()];
        for_each_stretch(ink, width, self.fragment, self.length(), |directions| {
            for (count, starts) in counts.iter_mut().zip(directions) {
                *count += starts.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
            }
        });
        frequencies(&counts)
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::traced;
    use super::*;

    #[test]
    fn the_edge_round_a_dash_runs_mostly_level() {
        // The edge is a block 4 wide and 3 high. It holds 9 steps right, 6 up and right, 8 up and 6 up and left.
        let found = traced(&EdgeDirection { fragment: 2 }, &["......", "..##..", "......"]);
        assert_eq!(found, frequencies(&[9, 6, 8, 6]));
    }
}
