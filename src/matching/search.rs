//! The nearest pages: scan short codes, rescore a shortlist, re-rank the best of it.

use ndarray::{ArrayView1, ArrayView2};
use rayon::prelude::*;

use super::records::{live_rows, vectors};
use super::similarity::{gather, score};
use super::{Records, rerank, similarities};
use crate::Result;
use crate::compute::Device;
use crate::compute::distances::Near;
use crate::method::{Layout, Model, Record, fine_codes};

/// The rows that short codes pick for rescoring. A gallery of no more is scored in full.
const SHORTLIST: usize = 4096;
/// Rows asked for beyond those wanted, so that a tie at the end is seldom cut short.
const SPARE: usize = 8;
/// Queries, and bytes of stored vectors, that are compared at a time.
const QUERIES_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: usize = 32 << 20;
/// A few queries take fewer vectors at a time, which then stay in the cache.
const BYTES_A_QUERY: usize = 4 << 20;

/// A page to search for.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    /// Its record, made with the model of the records searched.
    pub record: &'a Record,
    /// Its row, if it is among them. That row is listed first, and is not its own neighbour.
    pub own_row: Option<usize>,
}

/// A page that was found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// Its row.
    pub row: usize,
    /// Higher is more alike.
    pub score: f32,
}

/// The `top` nearest rows for each query, best first. A smaller `top` gives the start of the same list.
pub fn search(
    model: &Model,
    device: &Device,
    records: &dyn Records,
    queries: &[Query],
    top: usize,
) -> Result<Vec<Vec<Hit>>> {
    let kept = if model.method().rerank { top.max(rerank::DEPTH) } else { top };
    let is_large = records.rows() - records.skipped().len() > kept.max(SHORTLIST);
    let codes =
        (is_large && model.code_bytes() > 0).then(|| records.codes()).transpose()?.map(|codes| {
            ArrayView2::from_shape(
                (records.rows(), model.code_bytes()),
                bytemuck::cast_slice(codes),
            )
            .expect("a code a row")
        });
    let _resident = codes.map(|codes| device.keep_resident(codes));
    let searcher = Searcher { model, device, records, codes };
    let mut answers = Vec::with_capacity(queries.len());
    for queries in queries.chunks(QUERIES_AT_ONCE) {
        let mut rankings = searcher.nearest(queries, kept)?;
        if model.method().rerank {
            rerank::all(model, device, records, &mut rankings)?;
        }
        for (query, mut hits) in queries.iter().zip(rankings) {
            if let Some(row) =
                query.own_row.filter(|&row| records.skipped().binary_search(&(row as u32)).is_err())
            {
                let score = searcher.score(&[*query], &[row])?[[0, 0]];
                hits.insert(
                    0,
                    Hit { row, score: hits.first().map_or(score, |best| score.max(best.score)) },
                );
            }
            hits.truncate(top);
            hits.shrink_to_fit();
            answers.push(hits);
        }
    }
    Ok(answers)
}

struct Searcher<'a> {
    model: &'a Model,
    device: &'a Device,
    records: &'a dyn Records,
    /// The short codes, if the records are too many to score in full.
    codes: Option<ArrayView2<'a, i8>>,
}

impl Searcher<'_> {
    /// The `kept` most similar rows for each query, without its own.
    fn nearest(&self, queries: &[Query], kept: usize) -> Result<Vec<Vec<Hit>>> {
        let Some(stored) = self.codes else {
            return self.best_of(queries, &live_rows(self.records), kept);
        };
        let codes = fine_codes(&vectors_of(queries));
        let shortlists = self.device.scan(
            codes.view(),
            stored,
            self.records.skipped(),
            kept.max(SHORTLIST) + 1,
        )?;
        let rescored = queries.iter().zip(shortlists).map(|(query, shortlist)| {
            let mut rows: Vec<usize> =
                shortlist.iter().map(|neighbour| neighbour.row as usize).collect();
            rows.sort_unstable();
            Ok(self.best_of(&[*query], &rows, kept)?.remove(0))
        });
        rescored.collect()
    }

    fn best_of(&self, queries: &[Query], rows: &[usize], kept: usize) -> Result<Vec<Vec<Hit>>> {
        let mut rankings = vec![Vec::new(); queries.len()];
        let bytes = (BYTES_A_QUERY * queries.len()).min(BYTES_AT_ONCE);
        for rows in rows.chunks((bytes / self.model.vector_bytes()).max(1)) {
            let found = self.contenders(queries, rows, kept.saturating_add(1))?;
            rankings.par_iter_mut().zip(queries).zip(found).try_for_each(
                |((hits, query), found)| {
                    hits.extend(found.into_iter().filter(|hit| Some(hit.row) != query.own_row));
                    keep_best(hits, kept, self.records)
                },
            )?;
        }
        Ok(rankings)
    }

    /// For each query, at least its `wanted` best of `rows`, and all that tie with those.
    fn contenders(
        &self,
        queries: &[Query],
        rows: &[usize],
        wanted: usize,
    ) -> Result<Vec<Vec<Hit>>> {
        let Layout::Channels(measure) = &self.model.layout else {
            let hits = |scores: ArrayView1<f32>| {
                rows.iter().zip(scores).map(|(&row, &score)| Hit { row, score }).collect()
            };
            return Ok(self.score(queries, rows)?.outer_iter().map(hits).collect());
        };
        let bytes = self.model.vector_bytes();
        let (asked, stored) =
            (gather(&vectors_of(queries), bytes), gather(&vectors(self.records, rows)?, bytes));
        let closest = |k| self.device.closest(asked.view(), stored.view(), measure, &[], k);
        let mut found = closest(wanted.saturating_add(SPARE))?;
        let may_cut_a_tie = |list: &Vec<Near>| {
            list.len() < rows.len() && list[wanted - 1].distance == list[list.len() - 1].distance
        };
        if found.iter().any(may_cut_a_tie) {
            found = closest(rows.len())?;
        }
        let hit = |near: Near| Hit { row: rows[near.row as usize], score: score(near.distance) };
        Ok(found.into_iter().map(|list| list.into_iter().map(hit).collect()).collect())
    }

    fn score(&self, queries: &[Query], rows: &[usize]) -> Result<ndarray::Array2<f32>> {
        similarities(self.model, self.device, &vectors_of(queries), &vectors(self.records, rows)?)
    }
}

pub(super) fn vectors_of<'a>(queries: &[Query<'a>]) -> Vec<&'a [u8]> {
    queries.iter().map(|query| &query.record.vector[..]).collect()
}

/// Sorts the best first and keeps `kept` of them. Only rows that tie are asked for their keys.
fn keep_best(hits: &mut Vec<Hit>, kept: usize, records: &dyn Records) -> Result<()> {
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    if let Some(&Hit { score: last, .. }) = hits.get(kept) {
        hits.truncate(hits.partition_point(|hit| hit.score >= last));
    }
    for tied in hits.chunk_by_mut(|a, b| a.score == b.score).filter(|tied| tied.len() > 1) {
        let mut keyed = tied
            .iter()
            .map(|hit| Ok((records.tie_key(hit.row)?, hit.row)))
            .collect::<Result<Vec<_>>>()?;
        keyed.sort_unstable();
        tied.iter_mut().zip(keyed).for_each(|(hit, (_, row))| hit.row = row);
    }
    hits.truncate(kept);
    Ok(())
}
