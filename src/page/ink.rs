//! Which dark pixels are writing, and whether there is any.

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
const LEAST_WRITING: f32 = 20.0;

/// The strokes of a page.
#[derive(Debug)]
pub(super) struct Ink {
    pub runs: Vec<Run>,
    /// The lightest level that is ink.
    pub level: u8,
    pub stroke_width: f32,
}

impl Ink {
    /// Finds the strokes on a page whose paper has been made white. `None` if they are not writing.
    pub fn find(flat: &GrayImage) -> Option<Self> {
        let level = level(flat);
        let mut components = Components::of(Bitmap::at_most(flat, level).runs());
        let usual = usual_stroke_width(components.pieces())?;
        let oversize = |piece: &Component| {
            piece.height() as f32 > TALLEST * usual || piece.width() as f32 > WIDEST * usual
        };
        let thin = |piece: &Component| piece.stroke_width() < THICKEST * usual;
        let is_rule = |run: Run, piece: &Component| {
            run.length() as f32 > RULE * usual && oversize(piece) && thin(piece)
        };
        if components.runs().any(|(run, piece)| is_rule(run, piece)) {
            components = Components::of(
                components
                    .runs()
                    .filter(|&(run, piece)| !is_rule(run, piece))
                    .map(|(run, _)| run)
                    .collect(),
            );
        }

        let is_stroke = |piece: &Component| piece.area >= SPECK && thin(piece) && !oversize(piece);
        let curved =
            || components.pieces().iter().filter(|piece| is_stroke(piece) && is_curved(piece));
        let length: f32 = curved().map(Component::stroke_length).sum();
        let stroke_width = curved().map(|piece| piece.area as f32).sum::<f32>() / length.max(1.0);
        (length > LEAST_WRITING * stroke_width.max(2.0)).then(|| {
            let runs = components
                .runs()
                .filter(|(_, piece)| is_stroke(piece))
                .map(|(run, _)| run)
                .collect();
            Self { runs, level, stroke_width }
        })
    }
}

/// Otsu's threshold, unless there is so little ink that it would split the paper's grain.
fn level(flat: &GrayImage) -> u8 {
    let tones = Tones::of(flat, flat.height().div_ceil(256).min(8) as usize);
    let paper = tones.quantile(0.5);
    let grain = tones.quantile(0.84) - paper;
    let faintest = paper.saturating_sub(grain.saturating_mul(ABOVE_GRAIN).max(FAINTEST));
    // A black-and-white page has a gap in its tones: split it in the middle.
    let halfway = |level: u8| tones.up_to(level).quantile(0.5).midpoint(paper);
    match tones.otsu() {
        level if level <= faintest || level < 200 => level.max(halfway(level).min(127)),
        _ => halfway(faintest).min(faintest),
    }
}

/// Dust is a blob and a scrap of ruling is straight; letters are neither.
fn is_curved(piece: &Component) -> bool {
    piece.area >= 3 * SPECK && piece.breadth() > 0.7 * piece.stroke_width().max(2.0)
}

/// The median width along the curved strokes.
fn usual_stroke_width(pieces: &[Component]) -> Option<f32> {
    let mut strokes: Vec<_> = pieces
        .iter()
        .filter(|piece| is_curved(piece))
        .map(|piece| (piece.stroke_width(), piece.stroke_length().sqrt()))
        .collect();
    strokes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut left = strokes.iter().map(|(_, weight)| weight).sum::<f32>() / 2.0;
    let median = strokes.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    median.map(|&(width, _)| width)
}
