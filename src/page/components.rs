//! Connected pieces of ink, found by joining runs.

use super::Run;

/// The size and shape of one 8-connected piece of ink.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Component {
    /// The number of pixels.
    pub area: u32,
    /// Pixel sides that face paper.
    sides: u32,
    /// Left, top, right and bottom; the last two are exclusive.
    bounds: [u32; 4],
    /// Sums of x, y, xx, xy and yy.
    moments: [f64; 5],
}

impl Component {
    const EMPTY: Self =
        Self { area: 0, sides: 0, bounds: [u32::MAX, u32::MAX, 0, 0], moments: [0.0; 5] };

    fn add(&mut self, run: Run, covered: u32) {
        let [left, top, right, bottom] = self.bounds;
        self.bounds =
            [left.min(run.start), top.min(run.y), right.max(run.end), bottom.max(run.y + 1)];
        self.area += run.length();
        self.sides += 2 + 2 * (run.length() - covered);
        let (n, x, y) =
            (f64::from(run.length()), f64::from(run.start + run.end) / 2.0, f64::from(run.y));
        for (sum, mean) in
            self.moments.iter_mut().zip([x, y, x * x + (n * n - 1.0) / 12.0, x * y, y * y])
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
        (((xx + yy) / 2.0 - ((xx - yy) / 2.0).hypot(xy)).max(0.0)).sqrt() as f32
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
    /// Joins runs, given in reading order, that touch at a side or a corner.
    pub fn of(runs: Vec<Run>) -> Self {
        let mut labels: Vec<u32> = (0..runs.len() as u32).collect();
        let mut covered = vec![0; runs.len()];
        let mut first = 0;
        for (index, run) in runs.iter().enumerate() {
            while (runs[first].y + 1, runs[first].end) < (run.y, run.start) {
                first += 1;
            }
            let touching = (first..)
                .zip(&runs[first..])
                .take_while(|(_, above)| above.y < run.y && above.start <= run.end);
            for (other, above) in touching {
                covered[index] += run.end.min(above.end) - run.start.max(above.start);
                let (a, b) = (root(&mut labels, index as u32), root(&mut labels, other as u32));
                labels[a.max(b) as usize] = a.min(b);
            }
        }
        // A parent comes before its children, so one pass turns parents into piece numbers.
        let mut pieces = Vec::new();
        for (index, &run) in runs.iter().enumerate() {
            let parent = labels[index] as usize;
            labels[index] = if parent == index {
                pieces.push(Component::EMPTY);
                pieces.len() as u32 - 1
            } else {
                labels[parent]
            };
            pieces[labels[index] as usize].add(run, covered[index]);
        }
        Self { runs, labels, pieces }
    }

    /// The pieces, in the reading order of their first pixels.
    pub fn pieces(&self) -> &[Component] {
        &self.pieces
    }

    /// The runs of the pieces that are `chosen`, which has a flag for each piece.
    pub fn runs_of(&self, chosen: &[bool]) -> impl Iterator<Item = Run> {
        self.runs
            .iter()
            .zip(&self.labels)
            .filter(|(_, label)| chosen[**label as usize])
            .map(|(&run, _)| run)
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
    use crate::page::Bitmap;

    #[test]
    fn pieces_join_at_corners_and_from_below() {
        let art = ["#.#...#", "#.#..#.", "###....", ".....##"];
        let image =
            GrayImage::from_fn(7, 4, |x, y| [art[y as usize].as_bytes()[x as usize]].into());
        let components = Components::of(Bitmap::at_most(&image, b'#').runs());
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
