//! Telling a family of like hands from one prolific hand.
//!
//! A few cursive hands among book hands all score far above the baseline with each other, as one hand's pages do. But in
//! a family each page has a far nearer neighbour than the rest, and only such near links may then join pages.

use ndarray::Array2;

use super::Pages;
use super::linkage::Link;
use crate::Result;
use crate::compute::Device;
use crate::matching::calibration::SAME_PAGE;

/// A smaller group is taken for one hand, perhaps in two scripts.
const LEAST_PAGES: usize = 8;
/// A group's mean strength is taken among this many of its pages.
const SAMPLED: usize = 32;
/// As shares of a page's usual best link: a family's mean strength is below the first, and one hand's reaches the second.
const FAMILY: f32 = 0.6;
const HAND: f32 = 0.7;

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
        let sample = &group[..group.len().min(SAMPLED)];
        let bests = group.iter().map(|&page| best[page]).collect();
        let floor = floor(bests, &pages.strengths(cpu, sample, sample)?);
        group.iter().for_each(|&page| floors[page] = floor);
    }
    Ok(floors)
}

/// The floor of a group, given each page's best link and the strengths among some of its pages.
fn floor(mut bests: Vec<f32>, strengths: &Array2<f32>) -> f32 {
    let middle = bests.len() / 2;
    let usual = *bests.select_nth_unstable_by(middle, f32::total_cmp).1;
    let mean =
        (strengths.sum() - strengths.diag().sum()) / (strengths.len() - strengths.nrows()) as f32;
    if mean < FAMILY * usual { HAND * usual } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Eight pages in pairs, with a strength of 12 within a pair.
    fn floor_of_pairs(between: f32) -> f32 {
        let strength = |(i, j): (usize, usize)| if i / 2 == j / 2 { 12.0 } else { between };
        floor(vec![12.0; 8], &Array2::from_shape_fn((8, 8), strength))
    }

    #[test]
    fn a_family_is_parted_between_its_hands_and_one_hand_is_left_whole() {
        assert!((5.1..12.0).contains(&floor_of_pairs(5.0)));
        assert_eq!(floor_of_pairs(9.0), 0.0);
    }
}
