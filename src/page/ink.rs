//! How dark ink is on a page, and whether there is enough of it to be writing.

use std::sync::Arc;

use image::GrayImage;

use super::strokes::Strokes;
use super::{Bitmap, Run, Tones};

/// Ink is darker than paper by at least this many levels, and by this many times the paper's grain.
const FAINTEST: u8 = 10;
const ABOVE_GRAIN: u8 = 3;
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
        let Strokes { runs, width, length } = Strokes::among(Bitmap::at_most(&flat, level).runs())?;
        Some(Self { flat, runs, level, stroke_width: width, length })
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
