//! Re-ranking a query's nearest pages by how they resemble each other.
//!
//! Each page, the query too, is replaced by the sum of itself and the pages with which it is mutually near.
//! Their texts average out and their hand remains. The links are weighed by rank and by cosine, so nothing
//! assumes how many pages a hand has. The nearest page stays first: re-ranking cannot lower top-1.

use ndarray::{Array2, ArrayView1};
use rayon::prelude::*;

use super::records::vectors;
use super::{Hit, Records, similarities};
use crate::Result;
use crate::compute::Device;
use crate::learn::algebra;
use crate::method::Model;

/// The nearest pages that are ranked again. The rest follow in their plain order.
pub(super) const DEPTH: usize = 200;
const ROUNDS: usize = 2;
const NEIGHBOURS: usize = 8;
/// A link loses a factor of e for this many places, summed over both of its ends.
const RANK_DECAY: f32 = 4.0;
/// The share of the plain cosine in a score.
const PLAIN_SHARE: f32 = 0.25;
/// Queries share one matrix of similarities while it has no more pages than this.
const MOST_SHARED: usize = 2048;

/// Re-ranks each of `rankings`, which leave out their queries' own rows.
pub(super) fn all(
    model: &Model,
    device: &Device,
    records: &dyn Records,
    rankings: &mut [Vec<Hit>],
) -> Result<()> {
    let head = |hits: &[Hit]| hits.iter().take(DEPTH).map(|hit| hit.row).collect::<Vec<_>>();
    let mut rows: Vec<usize> = rankings.iter().flat_map(|hits| head(hits)).collect();
    rows.sort_unstable();
    rows.dedup();
    if rows.len() > MOST_SHARED || rows.len().pow(2) > rankings.len() * DEPTH.pow(2) {
        return rankings.chunks_mut(1).try_for_each(|one| all(model, device, records, one));
    }
    let vectors = vectors(records, &rows)?;
    let shared = similarities(model, device, &vectors, &vectors)?;
    rankings.par_iter_mut().for_each(|hits| {
        let places: Vec<usize> =
            head(hits).iter().map(|row| rows.partition_point(|other| other < row)).collect();
        let graph =
            Array2::from_shape_fn((places.len() + 1, places.len() + 1), |pair| match pair {
                (0, 0) => 1.0,
                (0, page) | (page, 0) => hits[page - 1].score,
                (i, j) => shared[[places[i - 1], places[j - 1]]],
            });
        one(&mut hits[..places.len()], graph);
    });
    Ok(())
}

/// Re-ranks `hits`. `graph` has the cosines among the query, which comes first, and those pages.
fn one(hits: &mut [Hit], graph: Array2<f32>) {
    let Some(&Hit { score: lowest, .. }) = hits.last() else {
        return;
    };
    let graph = (0..ROUNDS).fold(graph, |graph, _| expanded(&graph));
    for (hit, expanded) in hits.iter_mut().zip(graph.row(0).iter().skip(1)) {
        hit.score = PLAIN_SHARE * hit.score + (1.0 - PLAIN_SHARE) * expanded;
    }
    hits[1..].sort_by(|a, b| b.score.total_cmp(&a.score));
    // Scores fall along the list, and on into the pages that follow it.
    hits.iter_mut().rev().fold(lowest, |below, hit| {
        hit.score = hit.score.max(below).min(1.0);
        hit.score
    });
}

/// The cosines once every page has had its linked neighbours added to it.
fn expanded(graph: &Array2<f32>) -> Array2<f32> {
    let links = links(graph);
    let add_linked_rows = |matrix: &Array2<f32>| {
        let mut sums = matrix.clone();
        for &(page, other, weight) in &links {
            sums.row_mut(page).scaled_add(weight, &matrix.row(other));
        }
        sums
    };
    let half = add_linked_rows(graph);
    algebra::cosines(add_linked_rows(&half.t().as_standard_layout().into_owned()))
}

/// The pairs that are among each other's nearest, both ways round, with their weights.
fn links(graph: &Array2<f32>) -> Vec<(usize, usize, f32)> {
    let nearest: Vec<_> =
        graph.outer_iter().enumerate().map(|(page, row)| nearest(row, page)).collect();
    // A page's true neighbours may be off the list, so its best counts as no less than the query's.
    let best = |page: usize| nearest[page][0].1.max(nearest[0][0].1).max(1e-3);
    let mut links = Vec::new();
    for (page, own) in nearest.iter().enumerate() {
        for (rank, &(other, cosine)) in
            own.iter().enumerate().filter(|(_, (_, cosine))| *cosine > 0.0)
        {
            if let Some(back) = nearest[other].iter().position(|&(found, _)| found == page) {
                let by_rank = (-((rank + back) as f32) / RANK_DECAY).exp();
                links.push((page, other, by_rank * cosine / (best(page) * best(other)).sqrt()));
            }
        }
    }
    links
}

/// The other pages with the highest cosines above 0, best first.
fn nearest(cosines: ArrayView1<f32>, own: usize) -> [(usize, f32); NEIGHBOURS] {
    let mut nearest = [(usize::MAX, 0.0); NEIGHBOURS];
    for (other, &cosine) in cosines.as_slice().expect("standard layout").iter().enumerate() {
        if cosine > nearest[NEIGHBOURS - 1].1 && other != own {
            let place = nearest.iter().filter(|(_, better)| *better >= cosine).count();
            nearest.copy_within(place..NEIGHBOURS - 1, place + 1);
            nearest[place] = (other, cosine);
        }
    }
    nearest
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_friend_of_the_nearest_page_overtakes_a_stranger() {
        let graph = array![
            [1.0, 0.5, 0.12, 0.1],
            [0.5, 1.0, 0.0, 0.5],
            [0.12, 0.0, 1.0, 0.0],
            [0.1, 0.5, 0.0, 1.0]
        ];
        let mut hits = [1, 2, 3].map(|row| Hit { row, score: graph[[0, row]] });
        one(&mut hits, graph);
        assert_eq!(hits.map(|hit| hit.row), [1, 3, 2]);
    }

    #[test]
    fn the_nearest_page_stays_first_and_scores_fall() {
        let mut graph = Array2::from_elem((6, 6), 0.6);
        graph.row_mut(1).fill(0.0);
        graph.column_mut(1).fill(0.0);
        graph.diag_mut().fill(1.0);
        (graph[[0, 1]], graph[[1, 0]]) = (0.61, 0.61);
        let mut hits = [1, 2, 3, 4, 5].map(|row| Hit { row, score: graph[[0, row]] });
        one(&mut hits, graph);
        assert_eq!(hits[0].row, 1);
        assert!(hits.is_sorted_by(|a, b| a.score >= b.score));
    }
}
