//! Ink on paper.

use image::GrayImage;
use rand::RngExt;
use rand_pcg::Pcg32;

pub type Point = [f32; 2];

/// Curves are drawn as straight pieces of about this many pixels.
const PIECE_LENGTH: f32 = 2.5;
/// Rows take the paper's grain from a pattern, at one of this many offsets.
const GRAIN_OFFSETS: usize = 4096;

/// A pen, and how it is led.
#[derive(Debug, Clone)]
pub struct Pen {
    /// The mean width of its line, in pixels.
    pub width: f32,
    /// By what share the line is wider across the nib, and narrower along it.
    pub contrast: f32,
    pub nib_angle: f32,
    /// The length of a curve's tangents: 0 gives corners, 0.5 a Catmull-Rom spline.
    pub roundness: f32,
}

/// How much of each pixel ink covers.
pub struct Sheet(GrayImage);

impl Sheet {
    pub fn new(width: u32, height: u32) -> Self {
        Self(GrayImage::new(width, height))
    }

    /// Draws a smooth line through `points`.
    pub fn draw(&mut self, points: &[Point], pen: &Pen) {
        let at = |index: usize| points[index.min(points.len() - 1)];
        let (nib_y, nib_x) = pen.nib_angle.sin_cos();
        for index in 1..points.len() {
            let [before, start, end, after] =
                [index.saturating_sub(2), index - 1, index, index + 1].map(at);
            let pieces = (length(minus(end, start)) / PIECE_LENGTH).ceil().max(2.0);
            let mut from = start;
            for piece in 1..=pieces as u32 {
                let t = piece as f32 / pieces;
                // A cubic Hermite curve, whose tangents are parallel to the neighbours' chords.
                let to = [0, 1].map(|axis| {
                    let (leaving, arriving) = (end[axis] - before[axis], after[axis] - start[axis]);
                    start[axis]
                        + t * t * (3.0 - 2.0 * t) * (end[axis] - start[axis])
                        + pen.roundness * t * (1.0 - t) * ((1.0 - t) * leaving - t * arriving)
                });
                let step = minus(to, from);
                let across_nib = (step[0] * nib_y + step[1] * nib_x).abs() / length(step).max(1e-3);
                self.stamp(
                    from,
                    to,
                    0.5 * pen.width * (1.0 + pen.contrast * (2.0 * across_nib - 1.0)),
                );
                from = to;
            }
        }
    }

    /// Inks what lies within `radius` of a straight piece, with a soft edge.
    fn stamp(&mut self, from: Point, to: Point, radius: f32) {
        let span = |axis: usize, size: u32| {
            let (low, high) = (from[axis].min(to[axis]), from[axis].max(to[axis]));
            (low - radius) as u32..size.min((high + radius + 1.5) as u32)
        };
        let step = minus(to, from);
        let inverse = (step[0] * step[0] + step[1] * step[1]).max(1e-6).recip();
        let columns = span(0, self.0.width());
        for y in span(1, self.0.height()) {
            for x in columns.clone() {
                let offset = minus([x as f32, y as f32], from);
                let along = ((offset[0] * step[0] + offset[1] * step[1]) * inverse).clamp(0.0, 1.0);
                let distance = length(minus(offset, step.map(|side| side * along)));
                let cover = &mut self.0[(x, y)][0];
                *cover = (*cover).max((255.0 * (radius + 0.5 - distance)) as u8);
            }
        }
    }

    /// The page: this ink on paper with a grain, which is lit a little unevenly.
    pub fn finish(mut self, rng: &mut Pcg32) -> GrayImage {
        let (width, height) = (self.0.width() as usize, self.0.height() as f32);
        let (ink, paper): (u16, f32) = (rng.random_range(20..60), rng.random_range(215.0..238.0));
        let shading: f32 = rng.random_range(-10.0..10.0);
        let grain: Vec<u8> = (0..width + GRAIN_OFFSETS).map(|_| rng.random_range(0..6)).collect();
        for (y, row) in self.0.chunks_mut(width.max(1)).enumerate() {
            let paper = (paper + shading * y as f32 / height) as u16;
            for (pixel, grain) in row.iter_mut().zip(&grain[rng.random_range(0..GRAIN_OFFSETS)..]) {
                *pixel = (paper - (((paper - ink) * u16::from(*pixel)) >> 8)) as u8 + grain;
            }
        }
        self.0
    }
}

fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1]]
}

fn length([x, y]: Point) -> f32 {
    (x * x + y * y).sqrt()
}
