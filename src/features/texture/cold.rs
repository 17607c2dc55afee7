//! COLD, the cloud of line distribution (He and Schomaker 2017): the chords of the ink's outlines.
//!
//! Each contour becomes a polygon. For each span k, the vectors from every vertex to the k-th next are counted by
//! length and direction, and divided by their sum. The bounds between lengths rise geometrically from `inner` to `outer`.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::contour::{Point, for_each_contour};
use super::{Trace, each_within, frequencies, within};
use crate::features::Fault;
use crate::page::Bitmap;

/// Settings of COLD.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cold {
    /// The values of k whose histograms are joined.
    pub spans: Vec<u32>,
    /// Classes of length.
    pub rings: u32,
    /// Directions in a full turn.
    pub directions: u32,
    /// Pixels at which the first class of length ends.
    pub inner: f64,
    /// Pixels at which the last class of length begins.
    pub outer: f64,
    /// Pixels by which the polygon may stray from the contour.
    pub tolerance: f64,
}

impl Default for Cold {
    fn default() -> Self {
        Self {
            spans: (3..=7).collect(),
            rings: 7,
            directions: 12,
            inner: 5.0,
            outer: 35.0,
            tolerance: 1.0,
        }
    }
}

impl Trace for Cold {
    fn validate(&self) -> Result<(), Fault> {
        each_within("spans", &self.spans, 1..=64)?;
        within("rings", self.rings, 3..=32)?;
        within("directions", self.directions, 2..=180)?;
        within("inner", self.inner, 1.0..=1000.0)?;
        within("outer", self.outer, self.inner + 1.0..=2000.0)?;
        within("tolerance", self.tolerance, 0.5..=100.0)
    }

    fn length(&self) -> usize {
        self.spans.len() * (self.rings * self.directions) as usize
    }

    fn trace(&self, ink: &Bitmap, _: u32) -> Vec<f32> {
        let directions = self.directions as usize;
        let growth = (self.outer / self.inner).powf(1.0 / f64::from(self.rings - 2));
        let squared_bounds: Vec<f64> =
            (0..self.rings as i32 - 1).map(|n| (self.inner * growth.powi(n)).powi(2)).collect();
        let mut counts = vec![vec![0; self.rings as usize * directions]; self.spans.len()];
        for_each_contour(ink, |contour| {
            let vertices = polygon(contour, self.tolerance);
            for (&span, counts) in self.spans.iter().zip(&mut counts) {
                if vertices.len() <= span as usize {
                    continue;
                }
                for (&from, &to) in vertices.iter().zip(vertices.iter().cycle().skip(span as usize))
                {
                    let [x, y] = vector(from, to);
                    let ring = squared_bounds.partition_point(|&bound| bound <= x * x + y * y);
                    let nearest = ((y.atan2(x) / TAU + 1.0) * directions as f64).round() as usize;
                    counts[ring * directions + nearest % directions] += 1;
                }
            }
        });
        counts.iter().flat_map(|counts| frequencies(counts)).collect()
    }
}

fn vector(from: Point, to: Point) -> [f64; 2] {
    [f64::from(to[0] - from[0]), f64::from(to[1] - from[1])]
}

/// The vertices that Douglas and Peucker's splitting keeps of a closed contour, from its topmost point.
fn polygon(contour: &[Point], tolerance: f64) -> Vec<Point> {
    /// Longer stretches are halved unseen, since a spiral would otherwise take quadratic time.
    const LONGEST_SEARCH: usize = 4096;
    let top =
        (0..contour.len()).min_by_key(|&index| [contour[index][1], contour[index][0]]).unwrap_or(0);
    let closed = [&contour[top..], &contour[..=top]].concat();
    let (mut vertices, mut stretches) = (Vec::new(), vec![(0, contour.len())]);
    while let Some((first, last)) = stretches.pop() {
        let [x, y] = vector(closed[first], closed[last]);
        let chord = (x * x + y * y).max(1.0);
        let squared_stray = |index: usize| {
            let [px, py] = vector(closed[first], closed[index]);
            let along = ((px * x + py * y) / chord).clamp(0.0, 1.0);
            (px - along * x).powi(2) + (py - along * y).powi(2)
        };
        let split = if last - first > LONGEST_SEARCH {
            Some(first.midpoint(last))
        } else {
            let farthest = (first + 1..last)
                .map(|index| (index, squared_stray(index)))
                .max_by(|a, b| a.1.total_cmp(&b.1));
            farthest.filter(|&(_, stray)| stray > tolerance * tolerance).map(|(index, _)| index)
        };
        match split {
            Some(middle) => stretches.extend([(middle, last), (first, middle)]),
            None => vertices.push(closed[first]),
        }
    }
    vertices
}

#[cfg(test)]
mod tests {
    use super::super::drawn::traced;
    use super::*;

    #[test]
    fn a_rectangle_has_two_short_upright_sides_and_two_long_level_ones() {
        // The sides are 3 and 7 long; the classes of length end at 2 and 5; directions are right, down, left and up.
        let cold = Cold {
            spans: vec![1],
            rings: 3,
            directions: 4,
            inner: 2.0,
            outer: 5.0,
            tolerance: 1.0,
        };
        let found = traced(&cold, &["########"; 4]);
        assert_eq!(found, [[0.0; 4], [0.0, 0.25, 0.0, 0.25], [0.25, 0.0, 0.25, 0.0]].concat());
    }
}
