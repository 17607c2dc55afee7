//! Re-ranking a query's nearest pages by how they resemble each other.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::records::vectors;
use super::{Hit, Records, similarities};
use crate::Result;
use crate::compute::Device;
use crate::method::Model;

/// The nearest pages that are ranked again. The rest follow in their plain order.
pub(super) const DEPTH: usize = 128;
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
        let among = Array2::from_shape_fn((places.len(), places.len()), |(i, j)| {
            shared[[places[i], places[j]]]
        });
        one(&mut hits[..places.len()], &among);
    });
    Ok(())
}

/// Re-ranks `hits`, whose similarities to each other are `among`.
fn one(hits: &mut [Hit], among: &Array2<f32>) {
    let plain: Vec<f32> = hits.iter().map(|hit| hit.score).collect();
    for (index, (hit, row)) in hits.iter_mut().zip(among.axis_iter(Axis(0))).enumerate() {
        let through = plain
            .iter()
            .zip(row)
            .enumerate()
            .filter(|(other, _)| *other != index)
            .map(|(_, (a, b))| a.max(0.0) * b.max(0.0));
        hit.score += (1.0 - hit.score) * through.fold(0.0, f32::max);
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
}
