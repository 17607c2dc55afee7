//! Which dark pixels are strokes, and whether those are writing.

use std::sync::Arc;

use image::GrayImage;

use super::{Bitmap, Component, Components, Run, Tones};

/// Ink is darker than paper by at least this many levels, and by this many times the paper's grain.
const FAINTEST: u8 = 10;
const ABOVE_GRAIN: u8 = 3;
/// A piece of fewer pixels is a speck.
const SPECK: u32 = 8;
/// Limits of a piece of writing, in the page's stroke widths.
const TALLEST: f32 = 60.0;
const WIDEST: f32 = 200.0;
const THICKEST: f32 = 3.0;
/// In a piece past those limits, a run of this many stroke widths is a ruled line.
const RULE: f32 = 12.0;
/// The least length of curved strokes, in stroke widths, that counts as writing: a few letters.
const LEAST_WRITING: f32 = 16.0;
/// On a page with a smaller share of ink, fainter writing of at least this length is looked for.
const NEARLY_BARE: f32 = 0.012;
const FAINT_WRITING: f32 = 100.0;
/// Edges that take more pixels than this to climb from the ink's level to the paper may be blurred.
const SOFT_EDGE: f32 = 2.1;

/// The strokes of a page.
#[derive(Debug)]
pub(super) struct Ink {
    /// The page, with its paper made white.
    pub flat: Arc<GrayImage>,
    /// Never empty.
    pub runs: Vec<Run>,
    /// The lightest level that is ink.
    pub level: u8,
    pub stroke_width: f32,
    /// The length of the curved strokes, in stroke widths.
    pub length: f32,
}

impl Ink {
    /// Finds the strokes on a page whose paper has been made white. `None` if it has only specks.
    pub fn find(flat: GrayImage) -> Option<Self> {
        let tones = Tones::of(&flat, flat.height().div_ceil(256).min(8) as usize);
        let dark = Self::at(Arc::new(flat), level(&tones))?;
        // A black heading or gutter draws the threshold below faint writing, and leaves the page nearly bare.
        let ink: u32 = dark.runs.iter().map(|run| run.length()).sum();
        let fainter = level(&tones.above(dark.level));
        if ink as f32 > NEARLY_BARE * dark.flat.len() as f32 || fainter <= dark.level {
            return Some(dark);
        }
        // What shows through from the other side is faint too, but soft.
        let is_better =
            |faint: &Self| faint.length > 3.0 * dark.length.max(FAINT_WRITING) && !faint.is_soft();
        Self::at(dark.flat.clone(), fainter).filter(is_better).or(Some(dark))
    }

    fn at(flat: Arc<GrayImage>, level: u8) -> Option<Self> {
        let mut components = Components::of(Bitmap::at_most(&flat, level).runs());
        let usual = usual_stroke_width(components.pieces())?;
        let oversize = |piece: &Component| {
            piece.height() as f32 > TALLEST * usual || piece.width() as f32 > WIDEST * usual
        };
        let thin = |piece: &Component| piece.stroke_width() < THICKEST * usual;
        let is_rule = |run: Run, piece: &Component| {
            run.length() as f32 > RULE * usual && oversize(piece) && thin(piece)
        };
        if components.runs().any(|(run, piece)| is_rule(run, piece)) {
            let others = components.runs().filter(|&(run, piece)| !is_rule(run, piece));
            components = Components::of(others.map(|(run, _)| run).collect());
        }

        let is_stroke = |piece: &Component| piece.area >= SPECK && thin(piece) && !oversize(piece);
        let curved =
            components.pieces().iter().filter(|piece| is_stroke(piece) && is_curved(piece));
        let (area, length) = curved.fold((0.0, 0.0), |(area, length), piece| {
            (area + piece.area as f32, length + piece.stroke_length())
        });
        let stroke_width = if length > 0.0 { area / length } else { usual };
        let runs: Vec<Run> =
            components.runs().filter(|(_, piece)| is_stroke(piece)).map(|(run, _)| run).collect();
        let length = length / stroke_width.max(2.0);
        (!runs.is_empty()).then_some(Self { flat, runs, level, stroke_width, length })
    }

    pub fn is_writing(&self) -> bool {
        self.length > LEAST_WRITING
    }

    /// Whether its edges are wide enough to look for a blur.
    pub fn is_soft(&self) -> bool {
        let sample = self.runs.iter().step_by(self.runs.len().div_ceil(4096));
        let steps = sample.filter(|run| run.start > 0).map(|run| {
            f32::from(self.flat[(run.start - 1, run.y)][0])
                - f32::from(self.flat[(run.start, run.y)][0])
        });
        let (edges, climb) =
            steps.fold((0.0, 0.0), |(edges, climb), step| (edges + 1.0, climb + step));
        f32::from(255 - self.level) * edges > SOFT_EDGE * climb
    }
}

/// Otsu's threshold, unless there is so little ink that it would split the paper's grain.
fn level(tones: &Tones) -> u8 {
    let paper = tones.quantile(0.6);
    let grain = tones.quantile(0.88) - paper;
    let faintest = paper.saturating_sub(grain.saturating_mul(ABOVE_GRAIN).max(FAINTEST));
    let halfway = |level: u8| tones.up_to(level).quantile(0.5).midpoint(paper);
    match tones.otsu() {
        // A black-and-white page has a gap in its tones, which is split in the middle.
        level if level <= faintest || level < 220 => level.max(halfway(level).min(127)),
        _ => halfway(faintest).min(faintest),
    }
}

/// Dust is a blob and a scrap of ruling is straight; letters are neither.
fn is_curved(piece: &Component) -> bool {
    piece.area >= 3 * SPECK && piece.breadth() > 0.7 * piece.stroke_width().max(2.0)
}

/// The median stroke width of the pieces, in which long and curved ones count most and no one piece decides.
fn usual_stroke_width(pieces: &[Component]) -> Option<f32> {
    let weight = |piece: &Component| {
        piece.stroke_length().sqrt() * if is_curved(piece) { 1.0 } else { 0.01 }
    };
    let large = pieces.iter().filter(|piece| piece.area >= 3 * SPECK);
    let mut strokes: Vec<_> = large.map(|piece| (piece.stroke_width(), weight(piece))).collect();
    strokes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = strokes.iter().map(|(_, weight)| weight).sum::<f32>() / 2.0;
    let median = strokes.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    median.map(|&(width, _)| width)
}
