//! Which pieces of ink are pen strokes, and not specks, ruling, surrounds or pictures.
//!
//! Every limit is in terms of the page's own strokes, so none depends on its resolution or on how it was cropped.

use image::GrayImage;
use ndarray::Array2;

use super::{Bitmap, Component, Components, Run};

/// A piece of fewer pixels is a speck.
const SPECK: u32 = 8;
/// Limits of a piece of writing, in the page's stroke widths.
const TALLEST: f32 = 60.0;
const WIDEST: f32 = 200.0;
const THICKEST: f32 = 3.0;
/// In a piece past those limits, a run of this many stroke widths is a ruled line.
const RULE: f32 = 12.0;
/// A piece this many times as tall as the usual one is an initial or an ornament.
const ORNAMENT: f32 = 3.0;
/// Where such ink covers this share of 3 x 3 cells, each so many stroke widths a side, there is a picture.
const PICTURE: f32 = 0.08;
const CELL: f32 = 12.0;
/// Pictures are left out only if strokes of this length remain: a few words.
const ENOUGH: f32 = 200.0;

/// Some pieces of ink, taken as writing.
pub(super) struct Strokes {
    /// In reading order, and never empty.
    pub runs: Vec<Run>,
    pub width: f32,
    /// The length of the curved ones, in stroke widths.
    pub length: f32,
    /// That length for each piece of ink on the page: several in clean writing, a fraction in mottled paper.
    pub wholeness: f32,
}

impl Strokes {
    /// The strokes among the pixels of `page` that are `level` or darker. `None` if there are only specks.
    pub fn among(page: &GrayImage, level: u8) -> Option<Self> {
        let mut dark = Bitmap::at_most(page, level);
        let mut components = Components::of(&dark);
        let usual = quantile(components.pieces(), 0.5, Component::stroke_width)?;
        let oversize = |piece: &Component| {
            piece.height() as f32 > TALLEST * usual || piece.width() as f32 > WIDEST * usual
        };
        let thin = |piece: &Component| piece.stroke_width() < THICKEST * usual;
        let ruled: Vec<bool> =
            components.pieces().iter().map(|it| oversize(it) && thin(it)).collect();
        if ruled.contains(&true) {
            let mut rules = components.runs_of(&ruled);
            rules.retain(|run| run.length() as f32 > RULE * usual);
            if !rules.is_empty() {
                dark.flip(&rules);
                components = Components::of(&dark);
            }
        }

        let pieces = components.pieces();
        let tallest = ORNAMENT * quantile(pieces, 0.6, |piece| piece.height() as f32)?;
        let could_be_writing = |piece: &Component| thin(piece) && !oversize(piece);
        let is_plain =
            |piece: &Component| could_be_writing(piece) && piece.height() as f32 <= tallest;
        let pictures =
            Pictures::of(page, &components, (CELL * usual) as u32, |piece| !is_plain(piece));
        let strokes = |keep: &dyn Fn(&Component) -> bool| {
            let chosen: Vec<bool> =
                pieces.iter().map(|piece| piece.area >= SPECK && keep(piece)).collect();
            Self::of(&components, &chosen, usual)
        };
        let apart = strokes(&|piece| is_plain(piece) && !pictures.hold(piece));
        apart.filter(|strokes| strokes.length >= ENOUGH).or_else(|| strokes(&could_be_writing))
    }

    fn of(components: &Components, chosen: &[bool], usual_width: f32) -> Option<Self> {
        let curved = components
            .pieces()
            .iter()
            .zip(chosen)
            .filter(|(piece, chosen)| **chosen && is_curved(piece));
        let (area, length) = curved.fold((0.0, 0.0), |(area, length), (piece, _)| {
            (area + piece.area as f32, length + piece.stroke_length())
        });
        let width = if length > 0.0 { area / length } else { usual_width };
        let runs = components.runs_of(chosen);
        let length = length / width.max(2.0);
        let wholeness = length / chosen.len() as f32;
        (!runs.is_empty()).then_some(Self { runs, width, length, wholeness })
    }
}

/// How much ink that is no writing lies in each cell of a grid, which has an empty cell all round.
struct Pictures {
    cell: u32,
    ink: Array2<u32>,
}

impl Pictures {
    fn of(
        page: &GrayImage,
        components: &Components,
        cell: u32,
        is_picture: impl Fn(&Component) -> bool,
    ) -> Self {
        let mut ink =
            Array2::zeros([page.height(), page.width()].map(|side| (side / cell) as usize + 3));
        let chosen: Vec<bool> = components.pieces().iter().map(is_picture).collect();
        for run in components.runs_of(&chosen) {
            ink[[run.y, run.start.midpoint(run.end)].map(|at| (at / cell) as usize + 1)] +=
                run.length().min(cell);
        }
        Self { cell, ink }
    }

    fn hold(&self, piece: &Component) -> bool {
        let [x, y] = piece.middle().map(|at| (at / self.cell) as usize);
        let ink: u32 = (0..9).map(|cell| self.ink[[y + cell / 3, x + cell % 3]]).sum();
        ink as f32 > PICTURE * (3.0 * self.cell as f32).powi(2)
    }
}

/// Dust is a blob and a scrap of ruling is straight; letters are neither.
fn is_curved(piece: &Component) -> bool {
    piece.area >= 3 * SPECK && piece.breadth() > 0.7 * piece.stroke_width().max(2.0)
}

/// A quantile of some measure of the pieces, in which long and curved ones count most and no one piece decides.
fn quantile(pieces: &[Component], share: f32, measure: impl Fn(&Component) -> f32) -> Option<f32> {
    let weight = |piece: &Component| {
        piece.stroke_length().sqrt() * if is_curved(piece) { 1.0 } else { 0.01 }
    };
    let large = pieces.iter().filter(|piece| piece.area >= 3 * SPECK);
    let mut values: Vec<_> = large.map(|piece| (measure(piece), weight(piece))).collect();
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * values.iter().map(|(_, weight)| weight).sum::<f32>();
    let found = values.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    found.map(|&(value, _)| value)
}
