//! Scoring a writer by the sum of their pages, in which the texts average out and the hand remains.
//!
//! The pages are chosen without regard to the query, so a writer gains no luck from having many.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use ndarray::Array2;

use super::records::vectors;
use super::{Hit, Query, Records, similarities};
use crate::Result;
use crate::compute::Device;
use crate::method::{Layout, Model};

/// The writers of this many nearest pages are rescored, each by at most this many pages.
pub(super) const WRITERS: usize = 16;
const PAGES: usize = 16;
/// A writer with several styles still scores this share of their nearest page's cosine.
const NEAREST_SHARE: f32 = 0.8;

/// The enrolled pages by writer.
pub(super) struct Pools<'a> {
    model: &'a Model,
    device: &'a Device,
    records: &'a dyn Records,
    rows: HashMap<&'a str, Vec<usize>>,
    pools: HashMap<&'a str, Pool>,
}

/// Some pages of one writer, and the cosines among them.
struct Pool {
    rows: Vec<usize>,
    cosines: Array2<f32>,
}

impl<'a> Pools<'a> {
    /// `None` if the model's vectors are not directions, which alone can be summed.
    pub fn new(
        model: &'a Model,
        device: &'a Device,
        records: &'a dyn Records,
        writers: &[(usize, &'a str)],
    ) -> Option<Self> {
        let mut rows: HashMap<_, Vec<_>> = HashMap::new();
        for &(row, writer) in writers
            .iter()
            .filter(|(row, _)| records.skipped().binary_search(&(*row as u32)).is_err())
        {
            rows.entry(writer).or_default().push(row);
        }
        matches!(model.layout, Layout::Direction { .. }).then(|| Self {
            model,
            device,
            records,
            rows,
            pools: HashMap::new(),
        })
    }

    /// Scores and sorts the first of `writers`, each given with their nearest page. The rest follow them.
    pub fn rescore(&mut self, query: &Query, writers: &mut [(&'a str, Hit)]) -> Result<()> {
        let (first, rest) = writers.split_at_mut(WRITERS.min(writers.len()));
        let mut rows = Vec::new();
        for (writer, nearest) in &*first {
            rows.push(nearest.row);
            rows.extend(&self.pool(writer)?.rows);
        }
        let cosines = similarities(
            self.model,
            self.device,
            &[&query.record.vector],
            &vectors(self.records, &rows)?,
        )?;
        let cosine_of: HashMap<usize, f32> = rows.into_iter().zip(cosines).collect();
        for (writer, nearest) in &mut *first {
            let Pool { rows, cosines } = &self.pools[writer];
            let evidence = || (0..rows.len()).filter(|&place| Some(rows[place]) != query.own_row);
            let dot: f32 = evidence().map(|place| cosine_of[&rows[place]]).sum();
            let square: f32 =
                evidence().flat_map(|i| evidence().map(move |j| cosines[[i, j]])).sum();
            nearest.score =
                (dot / square.max(1e-6).sqrt()).max(NEAREST_SHARE * cosine_of[&nearest.row]);
        }
        first.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
        if let Some((_, last)) = first.last() {
            rest.iter_mut().for_each(|(_, hit)| hit.score = hit.score.min(last.score));
        }
        Ok(())
    }

    fn pool(&mut self, writer: &'a str) -> Result<&Pool> {
        Ok(match self.pools.entry(writer) {
            Entry::Occupied(pool) => pool.into_mut(),
            Entry::Vacant(slot) => {
                let keyed =
                    self.rows[writer].iter().map(|&row| Ok((self.records.tie_key(row)?, row)));
                let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
                keyed.sort_unstable();
                let rows: Vec<usize> = keyed.iter().take(PAGES).map(|&(_, row)| row).collect();
                let vectors = vectors(self.records, &rows)?;
                slot.insert(Pool {
                    rows,
                    cosines: similarities(self.model, self.device, &vectors, &vectors)?,
                })
            }
        })
    }
}
