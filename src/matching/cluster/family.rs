//! Telling a family of like hands from one prolific hand.
//!
//! A few cursive hands among book hands all score far above the baseline with each other, as one hand's pages do. But in
//! a family each page has a far nearer neighbour than the rest, and only such near links may then join pages.

use super::Pages;
use super::linkage::Link;
use crate::Result;
use crate::compute::Device;

/// A smaller group is taken for one hand, perhaps in two scripts.
const LEAST_PAGES: usize = 8;
/// A group's mean strength is taken among this many of its pages.
const SAMPLED: usize = 32;
/// As shares of a page's usual best link: a family's mean strength is below the first, and one hand's reaches the second.
const FAMILY: f32 = 0.6;
const HAND: f32 = 0.7;
/// A higher cosine is that of two scans of one page, which says nothing about a hand.
const SAME_PAGE: f32 = 0.8;

/// For each page, the strength that it takes to join it: 0 unless its group is a family.
pub fn floors(
    pages: &Pages,
    groups: &[Vec<usize>],
    links: &[Link],
    cpu: &Device,
) -> Result<Vec<f32>> {
    let mut best = vec![0f32; pages.rows.len()];
    for &Link { pages: [a, b], strength, .. } in links {
        let same_page = pages.calibration.evened(SAME_PAGE);
        if strength < pages.baselines[a].strength(pages.baselines[b], same_page) {
            [best[a], best[b]] = [best[a].max(strength), best[b].max(strength)];
        }
    }
    let mut floors = vec![0.0; pages.rows.len()];
    for group in groups.iter().filter(|group| group.len() >= LEAST_PAGES) {
        let mut bests: Vec<f32> = group.iter().map(|&page| best[page]).collect();
        let usual = *bests.select_nth_unstable_by(group.len() / 2, f32::total_cmp).1;
        let sample = &group[..group.len().min(SAMPLED)];
        let strengths = pages.strengths(cpu, sample, sample)?;
        let pairs = sample.len() * (sample.len() - 1);
        if (strengths.sum() - strengths.diag().sum()) / (pairs as f32) < FAMILY * usual {
            group.iter().for_each(|&page| floors[page] = HAND * usual);
        }
    }
    Ok(floors)
}
