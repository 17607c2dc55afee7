//! Connected pieces of ink, found by joining runs.

use std::hint::select_unpredictable;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Bitmap, Run};
use crate::simd;

/// The size and shape of one 8-connected piece of ink.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Component {
    /// The number of pixels.
    pub area: u32,
    runs: u32,
    /// Pixel sides that face paper.
    sides: u32,
    /// Left, top, right and bottom; the last two are exclusive.
    bounds: [u32; 4],
    /// Sums of x, y, xx, xy and yy.
    moments: [f64; 5],
}

impl Component {
    const EMPTY: Self =
        Self { area: 0, runs: 0, sides: 0, bounds: [u32::MAX, u32::MAX, 0, 0], moments: [0.0; 5] };

    #[inline(always)]
    fn add(&mut self, run: Run, covered: u32) {
        let [left, top, right, bottom] = self.bounds;
        self.bounds =
            [left.min(run.start), top.min(run.y), right.max(run.end), bottom.max(run.y + 1)];
        self.area += run.length();
        self.runs += 1;
        self.sides += 2 + 2 * (run.length() - covered);
        let (n, x, y) =
            (f64::from(run.length()), f64::from(run.start + run.end) / 2.0, f64::from(run.y));
        for (sum, mean) in
            self.moments.iter_mut().zip([x, y, x * x + (n * n - 1.0) * (1.0 / 12.0), x * y, y * y])
        {
            *sum += n * mean;
        }
    }

    /// The width of its bounding box.
    pub fn width(&self) -> u32 {
        self.bounds[2] - self.bounds[0]
    }

    /// The height of its bounding box.
    pub fn height(&self) -> u32 {
        self.bounds[3] - self.bounds[1]
    }

    /// The middle of its bounding box, as `[x, y]`.
    pub fn middle(&self) -> [u32; 2] {
        [self.bounds[0].midpoint(self.bounds[2]), self.bounds[1].midpoint(self.bounds[3])]
    }

    /// The length of its strokes: half of its outline, which pixel sides overstate by 4 / pi.
    pub fn stroke_length(&self) -> f32 {
        self.sides as f32 * std::f32::consts::FRAC_PI_8
    }

    /// The mean width of its strokes.
    pub fn stroke_width(&self) -> f32 {
        self.area as f32 / self.stroke_length()
    }

    /// The standard deviation of its pixels across its long axis: 0.29 stroke widths for a straight line.
    pub fn breadth(&self) -> f32 {
        let [x, y, xx, xy, yy] = self.moments.map(|sum| sum / f64::from(self.area));
        let (xx, xy, yy) = (xx - x * x, xy - x * y, yy - y * y);
        (((xx + yy) / 2.0 - ((xx - yy).powi(2) / 4.0 + xy * xy).sqrt()).max(0.0)).sqrt() as f32
    }
}

/// Runs of ink, each with the piece that it belongs to.
#[derive(Debug, Clone)]
pub struct Components {
    runs: Vec<Run>,
    labels: Vec<u32>,
    pieces: Vec<Component>,
}

impl Components {
    /// Joins the runs that touch at a side or a corner.
    pub fn of(ink: &Bitmap) -> Self {
        dispatch!(simd::level(), simd => Self::joined(simd, ink))
    }

    /// Nearly every run touches one above it or none, and takes no branch to tell which.
    #[simd]
    fn joined<S: Simd>(_: S, ink: &Bitmap) -> Self {
        let borders = ink.borders();
        let (runs, runs_before) = (borders.runs(), borders.counter());
        let mut labels: Vec<u32> = (0..runs.len() as u32).collect();
        let mut covered = vec![0; runs.len()];
        for (index, run) in runs.iter().enumerate().skip_while(|(_, run)| run.y == 0) {
            let touches = |above: Run| (above.y < run.y) & (above.start <= run.end);
            let overlap =
                |above: Run| run.end.min(above.end).wrapping_sub(run.start.max(above.start));
            let first = runs_before(run.start, run.y - 1);
            let is_joined = touches(runs[first]);
            labels[index] = select_unpredictable(is_joined, labels[first], index as u32);
            covered[index] = select_unpredictable(is_joined, overlap(runs[first]), 0);
            let mut other = index.min(first + 1);
            while touches(runs[other]) {
                covered[index] += overlap(runs[other]);
                let (a, b) = (root(&mut labels, index as u32), root(&mut labels, other as u32));
                labels[a.max(b) as usize] = a.min(b);
                other += 1;
            }
        }
        // A parent comes before its children, so one pass turns parents into piece numbers.
        let mut count = 0;
        for index in 0..labels.len() {
            let parent = labels[index] as usize;
            labels[index] = select_unpredictable(parent == index, count, labels[parent]);
            count += u32::from(parent == index);
        }
        let mut pieces = vec![Component::EMPTY; count as usize];
        for ((&run, &label), covered) in runs.iter().zip(&labels).zip(covered) {
            pieces[label as usize].add(run, covered);
        }
        Self { runs, labels, pieces }
    }

    /// The pieces, in the reading order of their first pixels.
    pub fn pieces(&self) -> &[Component] {
        &self.pieces
    }

    /// The runs of the pieces that are `chosen`, which has a flag for each piece.
    pub fn runs_of(&self, chosen: &[bool]) -> Vec<Run> {
        let pieces = self.pieces.iter().zip(chosen).filter(|(_, chosen)| **chosen);
        let count: usize = pieces.map(|(piece, _)| piece.runs as usize).sum();
        if count == 0 {
            return Vec::new();
        }
        let (mut runs, mut kept) = (vec![self.runs[0]; count + 1], 0);
        for (&run, &label) in self.runs.iter().zip(&self.labels) {
            runs[kept] = run;
            kept += usize::from(chosen[label as usize]);
        }
        runs.truncate(kept);
        runs
    }

    /// Every run with its piece, in reading order.
    pub fn runs(&self) -> impl Iterator<Item = (Run, &Component)> {
        self.runs.iter().zip(&self.labels).map(|(&run, &label)| (run, &self.pieces[label as usize]))
    }
}

fn root(parents: &mut [u32], mut node: u32) -> u32 {
    while parents[node as usize] != node {
        parents[node as usize] = parents[parents[node as usize] as usize];
        node = parents[node as usize];
    }
    node
}

#[cfg(test)]
mod tests {
    use image::GrayImage;

    use super::*;

    #[test]
    fn pieces_join_at_corners_and_from_below() {
        let art = ["#.#...#", "#.#..#.", "###....", ".....##"];
        let image =
            GrayImage::from_fn(7, 4, |x, y| [art[y as usize].as_bytes()[x as usize]].into());
        let components = Components::of(&Bitmap::at_most(&image, b'#'));
        let found: Vec<_> = components
            .pieces()
            .iter()
            .map(|piece| (piece.area, piece.sides, piece.width(), piece.height()))
            .collect();
        assert_eq!(found, [(7, 16, 3, 3), (2, 8, 2, 2), (2, 6, 2, 1)]);
        assert!(components.pieces()[0].breadth() > 0.8);
        assert!(components.pieces()[1].breadth() < 1e-6);
    }
}
