//! What a verdict is, when it is withheld, and whether a page is by the writer who ranks first.

use std::fmt;

use image::GrayImage;

use super::calibration::{Baseline, Calibration, ENOUGH_PAGES, LEAST_PAGES, SAME_PAGE};
use super::records::vectors;
use super::search::vectors_of;
use super::{Hit, Query, Records, similarities};
use crate::Result;
use crate::compute::Device;
use crate::method::{Layout, Model};
use crate::page::{Page, spread};

/// The lead over the next writers from which the first is named: if each is known by one page, and if some are by several,
/// which give a stranger more chances.
const KNOWN_BY_ONE: f32 = 2.7;
const KNOWN_BY_SEVERAL: f32 = 3.1;
/// The writers that the first is set against.
pub const RIVALS: usize = 3;
/// A page's cosine with a writer may fall this far short of their own pages' with each other. A stranger in a script that
/// only they use falls further, though leading all others.
const SHORTFALL: f32 = 0.15;
/// A page with this length of strokes, in stroke widths, is half signal and half chance, which lowers its cosines.
const HALF_TELLING: f32 = 1500.0;
/// A writer's pages that show how alike they are.
const OWN_PAGES: usize = 16;
/// Whitening evens out the pages that it was fitted on, so an outsider's scores spread wider than a baseline among those
/// shows: by this much over the root of their number.
const OUTSIDER: f32 = 4.5;
/// The least length of strokes that is given a verdict, in stroke widths: about twenty letters.
const LEAST_WRITING: f32 = 300.0;
/// A writer's pages that are scored at a time.
const PAGES_AT_ONCE: usize = 1024;

/// How strong the evidence for one hand is, beside what it takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    /// In spreads of the scores of different hands. It is no probability.
    pub strength: f32,
    /// The least strength that counts as one hand.
    pub threshold: f32,
}

impl Verdict {
    /// Whether the evidence is enough.
    pub fn is_same_hand(self) -> bool {
        self.strength >= self.threshold
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "strength {:.2}, threshold {}", self.strength, self.threshold)
    }
}

/// Why there is no verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Withheld {
    /// The gallery has too few pages to show how different hands score.
    SmallGallery {
        /// Its distinct pages.
        pages: usize,
    },
    /// The gallery's labels say that it holds only one hand or two.
    FewHands,
    /// The gallery is small, and the evidence falls short of one hand without showing two.
    Unclear,
    /// The page is nearest to one writer, but not as near as their pages are to each other.
    Distant,
    /// A page has only a word or so.
    LittleWriting,
    /// A page is blank, or could not be read.
    NoWriting,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SmallGallery { pages } => write!(
                f,
                "the gallery is too small to calibrate: it has {pages} of the {LEAST_PAGES} distinct pages needed"
            ),
            Self::FewHands => f.write_str(
                "the gallery has too few hands to calibrate: add pages by other writers",
            ),
            Self::Unclear => write!(
                f,
                "unclear in a gallery of fewer than {ENOUGH_PAGES} pages: add pages by other writers"
            ),
            Self::Distant => f.write_str(
                "less like the first writer's pages than they are like each other: it may share only their kind of script",
            ),
            Self::LittleWriting => f.write_str("too little writing"),
            Self::NoWriting => f.write_str("too little writing: the page is blank"),
        }
    }
}

/// A page, with all that a verdict needs to know of it.
#[derive(Debug, Clone, Copy)]
pub struct Standing {
    baseline: Baseline,
    widening: f32,
}

impl Standing {
    /// That of a page in the gallery.
    pub(super) fn inside(baseline: Baseline) -> Self {
        Self { baseline, widening: 1.0 }
    }

    /// The strength of an [evened](Calibration::evened) score between this page and another.
    pub(super) fn strength(self, other: Self, score: f32) -> f32 {
        self.baseline.strength(other.baseline, score) / (self.widening * other.widening)
    }
}

impl Calibration<'_> {
    /// How each page stands against the gallery.
    pub fn standings(&self, pages: &[Query]) -> Result<Vec<Standing>> {
        let fitted = self.model.sample_pages() as f32;
        let stored = (self.records.rows() - self.records.skipped().len()) as f32;
        let outsider = match self.model.layout {
            Layout::Direction { .. } => OUTSIDER / fitted.sqrt() * (fitted / stored).min(1.0),
            Layout::Channels(_) => 0.0,
        };
        let standing = |(baseline, page): (Baseline, &Query)| Standing {
            baseline,
            widening: if page.own_row.is_some() { 1.0 } else { 1.0 + outsider },
        };
        Ok(self.baselines(&vectors_of(pages))?.into_iter().zip(pages).map(standing).collect())
    }

    /// Whether a page is by the first of some writers.
    ///
    /// A stranger resembles several writers about equally, so the strength is the first one's lead over the next
    /// [`RIVALS`]. That needs no allowance for the number enrolled, or for a script that many of them share.
    pub fn same_writer(
        &self,
        page: Standing,
        evidence: Evidence,
    ) -> Result<Result<Verdict, Withheld>> {
        let Baseline { middle, spread } = page.baseline;
        let score =
            |rank: usize| evidence.nearest.get(rank).map_or(middle, |hit| self.evened(hit.score));
        let rivals = (1..=RIVALS).map(score).sum::<f32>() / RIVALS as f32;
        let threshold = if evidence.most_pages > 1 { KNOWN_BY_SEVERAL } else { KNOWN_BY_ONE };
        let verdict = Verdict { strength: (score(0) - rivals) / spread, threshold };
        Ok(if verdict.is_same_hand() && self.falls_short(evidence)? {
            Err(Withheld::Distant)
        } else {
            Ok(verdict)
        })
    }

    /// Whether a page is far less like the first writer's nearest page than their other pages are. Only cosines tell.
    fn falls_short(&self, Evidence { nearest, known, writing, .. }: Evidence) -> Result<bool> {
        let (Layout::Direction { .. }, Some(first)) = (&self.model.layout, nearest.first()) else {
            return Ok(false);
        };
        let others: Vec<usize> = spread(known.len(), OWN_PAGES).map(|place| known[place]).collect();
        let (page, others) = (self.records.vector(first.row)?, vectors(self.records, &others)?);
        let cosines = self.scores(&Device::cpu(), &[page], &others)?;
        let distinct: Vec<f32> = cosines.into_iter().filter(|&cosine| cosine < SAME_PAGE).collect();
        let usual = distinct.iter().sum::<f32>() / distinct.len().max(1) as f32;
        Ok(first.score < usual * (writing / (writing + HALF_TELLING)).sqrt() - SHORTFALL)
    }
}

/// What speaks for the first of some writers.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// The [`nearest`] page of each, in their order.
    pub nearest: &'a [Hit],
    /// The most pages by which the first or one of the [`RIVALS`] is known.
    pub most_pages: usize,
    /// The rows of the first one's pages, but for the page asked about.
    pub known: &'a [usize],
    /// The [length of writing](writing_length) on that page.
    pub writing: f32,
}

/// The length of a page's strokes, in stroke widths, if it is enough for a verdict.
pub fn writing_length(grey: GrayImage) -> Result<f32, Withheld> {
    let length = Page::new(grey).and_then(|page| Some(page.writing()?.length()));
    length.filter(|&length| length >= LEAST_WRITING).ok_or(Withheld::LittleWriting)
}

/// The one of `rows` that is most like a page, before any re-ranking. Its own row does not count.
pub fn nearest(
    model: &Model,
    records: &dyn Records,
    page: &Query,
    rows: &[usize],
) -> Result<Option<Hit>> {
    let mut hits = Vec::with_capacity(rows.len());
    for rows in rows.chunks(PAGES_AT_ONCE) {
        // One page's scores do not repay a trip to a GPU.
        let scores =
            similarities(model, &Device::cpu(), &[&page.record.vector], &vectors(records, rows)?)?;
        hits.extend(rows.iter().zip(scores).map(|(&row, score)| Hit { row, score }));
    }
    let others = hits.into_iter().filter(|hit| Some(hit.row) != page.own_row);
    Ok(others.max_by(|a, b| a.score.total_cmp(&b.score)))
}
