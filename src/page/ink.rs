//! How dark ink is on a page, and whether there is enough of it to be writing.

use std::sync::Arc;

use image::GrayImage;

use super::strokes::Strokes;
use super::{Run, Tones, rows};

/// Ink is darker than paper by at least this many levels, and by more than the paper's grain.
const FAINTEST: u8 = 10;
/// The range of tones that JPEG artefacts reach on bare paper.
const COARSEST_JPEG: u8 = 16;
/// The least length of curved strokes, in stroke widths, that counts as writing: a few letters.
const LEAST_WRITING: f32 = 16.0;
/// The mottling of bare parchment stays below this clarity, and clean strokes 14 levels deep reach it.
const LEAST_CLARITY: f32 = 22.0;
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
    /// High for strokes that are dark or whole, and low for those that are faint and ragged at once.
    clarity: f32,
}

impl Ink {
    /// Finds the strokes on a page whose paper has been made white. `None` if it has only specks.
    pub fn find(flat: GrayImage) -> Option<Self> {
        let tones = Tones::of(&flat, flat.height().div_ceil(256).min(8) as usize);
        let (grain, paper) = (grain(&flat), tones.quantile(0.6));
        let dark = Self::at(Arc::new(flat), level(&tones, grain), paper)?;
        // A black heading or gutter draws the threshold below faint writing, and leaves the page nearly bare.
        let ink: u32 = dark.runs.iter().map(|run| run.length()).sum();
        let fainter = level(&tones.above(dark.level), grain);
        if ink as f32 > NEARLY_BARE * dark.flat.len() as f32 || fainter <= dark.level {
            return Some(dark);
        }
        // What shows through from the other side is faint too, but soft.
        let is_better = |faint: &Self| {
            faint.length > 3.0 * dark.length.max(FAINT_WRITING)
                && faint.is_writing()
                && !faint.is_soft()
        };
        Self::at(dark.flat.clone(), fainter, paper).filter(is_better).or(Some(dark))
    }

    fn at(flat: Arc<GrayImage>, level: u8, paper: u8) -> Option<Self> {
        let Strokes { runs, width, length, wholeness } = Strokes::among(&flat, level)?;
        let (mut pixels, mut depths) = (0, 0);
        for &Run { y, start, end } in sample(&runs) {
            let row = &flat.as_raw()[y as usize * flat.width() as usize..];
            let run = &row[start as usize..end as usize];
            pixels += run.len();
            depths +=
                run.iter().map(|&pixel| usize::from(paper.saturating_sub(pixel))).sum::<usize>();
        }
        let depth = depths as f32 / pixels as f32;
        let clarity = depth * wholeness.min(2.5).sqrt();
        Some(Self { flat, runs, level, stroke_width: width, length, clarity })
    }

    pub fn is_writing(&self) -> bool {
        self.length > LEAST_WRITING && self.clarity > LEAST_CLARITY
    }

    /// Whether it is several letters, and far clearer than any paper's mottling.
    pub fn is_plain_writing(&self) -> bool {
        self.length > 4.0 * LEAST_WRITING && self.clarity > 2.0 * LEAST_CLARITY
    }

    /// Whether its edges are wide enough to look for a blur.
    pub fn is_soft(&self) -> bool {
        let tone = |x, y| f32::from(self.flat[(x, y)][0]);
        let edges = sample(&self.runs).filter(|run| run.start > 0);
        let step = mean(edges.map(|run| tone(run.start - 1, run.y) - tone(run.start, run.y)));
        f32::from(255 - self.level) > SOFT_EDGE * step
    }
}

fn sample(runs: &[Run]) -> impl Iterator<Item = &Run> {
    runs.iter().step_by(runs.len().div_ceil(4096))
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / f32::max(count, 1.0)
}

/// Otsu's threshold, unless there is so little ink that it would split the paper's grain.
fn level(tones: &Tones, grain: u8) -> u8 {
    let paper = tones.quantile(0.6);
    let faintest = paper.saturating_sub(grain.saturating_add(grain / 2).max(FAINTEST));
    let ink_below = |level: u8| tones.up_to(level).quantile(0.5);
    let otsu = tones.otsu();
    if ink_below(otsu) <= faintest {
        // A black-and-white page has a gap in its tones, which is split in the middle.
        otsu.max(ink_below(otsu).midpoint(paper).min(127))
    } else {
        ink_below(faintest).midpoint(paper).min(faintest)
    }
}

/// The range of tones along a short stretch of bare paper: about twice the noise's standard deviation.
fn grain(flat: &GrayImage) -> u8 {
    let rows = rows(flat).step_by(flat.height().div_ceil(64) as usize);
    let range = |stretch: &[u8; 16]| {
        stretch.iter().fold(0, |a, &b| b.max(a)) - stretch.iter().fold(255, |a, &b| b.min(a))
    };
    let mut ranges: Vec<u8> = rows.flat_map(|row| row.as_chunks().0).map(range).collect();
    ranges.sort_unstable();
    let quantile = |fifths: usize| ranges.get(ranges.len() * fifths / 5).copied().unwrap_or(0);
    // Most stretches of dense writing cross a stroke, while a coarse JPEG flattens many of bare paper.
    quantile(1).max(quantile(3).min(COARSEST_JPEG))
}
