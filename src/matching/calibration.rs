//! Setting a score against how pages of different hands score in the same gallery.
//!
//! Each page is scored against a cohort of the gallery's pages, which gives its [`Baseline`]: the middle `m` and the
//! spread `s` of its scores with other hands. The strength of a score `x` between two pages is
//! `(x - (m1 + m2) / 2) / sqrt(s1 s2)`, so it is about standard normal for different hands in any gallery.

use std::collections::HashMap;

use ndarray::Array2;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::records::live_rows;
use super::{Records, Withheld, similarities};
use crate::Result;
use crate::compute::Device;
use crate::method::{Layout, Model};

/// A gallery with fewer distinct pages, or whose labels name fewer hands, is not calibrated.
pub const LEAST_PAGES: usize = 20;
const LEAST_HANDS: usize = 3;
/// In a gallery of fewer, a page's own hand raises its baseline, so a low strength is no proof of two hands.
pub const ENOUGH_PAGES: usize = 80;
/// A higher cosine is that of two scans of one page, which says nothing about a hand.
pub(super) const SAME_PAGE: f32 = 0.8;
const COHORT: usize = 512;
/// The cohort is picked from this many pages, of which a labelled writer gives at most a tenth, or a handful.
const CONSIDERED: usize = 4 * COHORT;
const HANDFUL: usize = 8;
/// Pages that are scored against the cohort at a time.
const PAGES_AT_ONCE: usize = 1024;

/// How the pages of one gallery score against other hands.
pub struct Calibration<'a> {
    pub(super) model: &'a Model,
    pub(super) device: &'a Device,
    pub(super) records: &'a dyn Records,
    cohort: Vec<&'a [u8]>,
}

/// How one page scores against other hands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Baseline {
    pub middle: f32,
    pub spread: f32,
}

impl<'a> Calibration<'a> {
    /// Draws the cohort, or says why these records cannot be calibrated. `writer_of` gives a row's label, if it has one.
    pub fn new(
        model: &'a Model,
        device: &'a Device,
        records: &'a dyn Records,
        writer_of: impl Fn(usize) -> Result<Option<String>>,
    ) -> Result<Result<Self, Withheld>> {
        let mut drawn = by_lot(model, records)?;
        drawn.dedup_by_key(|(lot, _)| *lot);
        drawn.truncate(CONSIDERED);
        if drawn.len() < LEAST_PAGES {
            return Ok(Err(Withheld::SmallGallery { pages: drawn.len() }));
        }
        let most_by_one = HANDFUL.max(drawn.len().min(COHORT) / 10);
        let (mut cohort, mut pages_by) = (Vec::new(), HashMap::new());
        for (_, row) in drawn {
            // A page without a label counts as a hand of its own.
            let pages = pages_by.entry(writer_of(row)?.ok_or(row)).or_insert(0);
            *pages += 1;
            if *pages <= most_by_one {
                cohort.push(records.vector(row)?);
            }
            if cohort.len() == COHORT {
                break;
            }
        }
        if pages_by.len() < LEAST_HANDS {
            return Ok(Err(Withheld::FewHands));
        }
        Ok(Ok(Self { model, device, records, cohort }))
    }

    /// How far the cohort is from the least size towards a sufficient one, from 0 to 1.
    pub(super) fn sufficiency(&self) -> f32 {
        let beyond = self.cohort.len().saturating_sub(LEAST_PAGES);
        (beyond as f32 / (ENOUGH_PAGES - LEAST_PAGES) as f32).min(1.0)
    }

    /// The baseline of each vector.
    pub(super) fn baselines(&self, vectors: &[&[u8]]) -> Result<Vec<Baseline>> {
        let mut baselines = Vec::with_capacity(vectors.len());
        for vectors in vectors.chunks(PAGES_AT_ONCE) {
            let scores = self.scores(self.device, vectors, &self.cohort)?;
            baselines.par_extend(vectors.par_iter().enumerate().map(|(index, vector)| {
                let others = self.cohort.iter().zip(scores.row(index));
                let others = others.filter(|(other, _)| *other != vector);
                Baseline::of(others.map(|(_, &score)| score).collect())
            }));
        }
        Ok(baselines)
    }

    /// The similarities of `a` to `b`, [evened](Self::evened).
    pub(super) fn scores(&self, device: &Device, a: &[&[u8]], b: &[&[u8]]) -> Result<Array2<f32>> {
        Ok(similarities(self.model, device, a, b)?.mapv_into(|score| self.evened(score)))
    }

    /// A similarity on a scale where those of different hands lie about evenly round their middle. A cosine is so
    /// already; distances crowd against zero, and their logarithms do not.
    pub(super) fn evened(&self, similarity: f32) -> f32 {
        match self.model.layout {
            Layout::Direction { .. } => similarity,
            Layout::Channels(_) => -(-similarity).max(f32::MIN_POSITIVE).ln(),
        }
    }
}

/// The rows that may be listed, each after a lot drawn from its record, in an order that is random but does not depend on
/// how they were stored. Copies of a page draw one lot.
pub(super) fn by_lot(model: &Model, records: &dyn Records) -> Result<Vec<(u64, usize)>> {
    let (codes, length) = (records.codes()?, model.code_bytes());
    let lot = |row: usize| {
        let bytes =
            if length > 0 { &codes[row * length..][..length] } else { records.vector(row)? };
        Ok((xxh3_64(bytes), row))
    };
    let mut drawn = live_rows(records).into_par_iter().map(lot).collect::<Result<Vec<_>>>()?;
    drawn.par_sort_unstable();
    Ok(drawn)
}

impl Baseline {
    /// Fits a normal curve to the lowest scores, and takes in higher ones for as long as they fall under it. The page's
    /// own hand, which may be much of the cohort, stays outside.
    fn of(mut scores: Vec<f32>) -> Self {
        /// It begins with the scores up to this share of the way to the top.
        const WAY_UP: f32 = 0.6;
        /// So many scores above that are a prolific hand's. Fewer may be those of a few like hands.
        const PROLIFIC: usize = 12;
        /// How many spreads above the middle a score still counts as another hand's.
        const REACH: f32 = 3.5;

        scores.sort_unstable_by(f32::total_cmp);
        // The very highest may be another scan of the page.
        let (low, top) = (scores[scores.len() / 20], scores[scores.len().saturating_sub(2)]);
        let below = scores.partition_point(|&it| it < low + WAY_UP * (top - low));
        let least_share = if scores.len() - below >= PROLIFIC { 0.3 } else { 0.9 };
        let least = ((least_share * scores.len() as f32) as usize).max(PROLIFIC).min(scores.len());
        let mut taken = below.max(least);
        loop {
            let fitted = Self::fitted(&scores[..taken]);
            let under =
                scores.partition_point(|&score| score < fitted.middle + REACH * fitted.spread);
            if under <= taken {
                return fitted;
            }
            taken = under;
        }
    }

    /// The normal curve with the same 5th and 95th percentiles as `sorted`.
    fn fitted(sorted: &[f32]) -> Self {
        const SPREADS_BETWEEN: f32 = 3.29;
        let [low, high] = [0.05, 0.95].map(|share| {
            let place = share * (sorted.len() - 1) as f32;
            let [below, above] = [place.floor(), place.ceil()].map(|index| sorted[index as usize]);
            below + place.fract() * (above - below)
        });
        Self { middle: low.midpoint(high), spread: ((high - low) / SPREADS_BETWEEN).max(1e-6) }
    }

    /// The strength of a score between this page and another.
    pub fn strength(self, other: Self, score: f32) -> f32 {
        (score - self.middle.midpoint(other.middle)) / (self.spread * other.spread).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;

    /// Nearly normal, with a spread of 0.02.
    fn scores(middle: f32, count: usize) -> Vec<f32> {
        let mut random = Pcg64::seed_from_u64(count as u64);
        let mut normal = || (0..12).map(|_| random.random::<f32>()).sum::<f32>() - 6.0;
        (0..count).map(|_| middle + 0.02 * normal()).collect()
    }

    #[test]
    fn a_baseline_ignores_the_pages_own_hand_even_if_that_is_most_of_the_cohort() {
        for own in [0, 3, 100, 600] {
            let Baseline { middle, spread } =
                Baseline::of([scores(0.1, 400), scores(0.4, own)].concat());
            assert!((middle - 0.1).abs() < 0.005 && (spread - 0.02).abs() < 0.003, "{own} own");
        }
    }

    #[test]
    fn like_hands_count_as_other_hands_if_the_pages_own_is_far_above_them() {
        let baseline = Baseline::of([scores(-0.05, 30), scores(0.15, 6), scores(0.45, 2)].concat());
        let strength = |score| baseline.strength(baseline, score);
        assert!(strength(0.15) < 2.0 && strength(0.45) > 4.0, "{baseline:?}");
    }

    #[test]
    fn a_strength_counts_spreads_and_is_the_same_both_ways() {
        let (a, b) = (Baseline { middle: 0.0, spread: 1.0 }, Baseline { middle: 2.0, spread: 4.0 });
        assert_eq!((a.strength(b, 7.0), b.strength(a, 7.0)), (3.0, 3.0));
    }

    #[test]
    fn equal_scores_leave_a_spread_to_divide_by() {
        assert!(Baseline::of(vec![0.5; 19]).spread > 0.0);
    }
}
