//! The likeliest writers of a query.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::classify::Classifier;
use super::pooled::{self, Pools};
use super::records::Narrowed;
use super::{Hit, Query, Records, search};
use crate::compute::Device;
use crate::method::Model;
use crate::{Error, Result};

/// A writer whom a query may be by.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Candidate {
    /// The writer's label.
    pub writer: String,
    /// Higher is likelier.
    pub score: f32,
}

/// The `top` likeliest writers for each query, best first. `writers` gives the enrolled rows their labels.
///
/// The method's head scores them; without one, a writer scores as their nearest page does or, where
/// vectors are directions, as the sum of their pages does.
/// A query's own row is no evidence, and is left out.
pub fn identify(
    model: &Model,
    device: &Device,
    records: &dyn Records,
    writers: &[(usize, &str)],
    queries: &[Query],
    top: usize,
) -> Result<Vec<Vec<Candidate>>> {
    if writers.is_empty() {
        return Err(Error::Invalid(
            "no page has a writer: index a labels table with a `writer` column".into(),
        ));
    }
    let writer_of: HashMap<usize, &str> = writers.iter().copied().collect();
    let is_skipped = |row: &u32| {
        !writer_of.contains_key(&(*row as usize)) || records.skipped().binary_search(row).is_ok()
    };
    let enrolled =
        Narrowed { records, skipped: (0..records.rows() as u32).filter(is_skipped).collect() };
    if let Some(head) = &model.method().head {
        return Classifier { head, model, device, enrolled: &enrolled, writer_of: &writer_of }
            .candidates(queries, top);
    }

    let kept = top.max(pooled::WRITERS);
    let rankings = search(model, device, &enrolled, queries, pages_that_hold(writers, kept) + 1)?;
    let mut pools = Pools::new(model, device, &enrolled, writers);
    let candidates = rankings.into_iter().zip(queries).map(|(hits, query)| {
        let mut seen = HashSet::new();
        let others = hits.into_iter().filter(|hit| Some(hit.row) != query.own_row);
        let mut firsts: Vec<(&str, Hit)> = others
            .map(|hit| (writer_of[&hit.row], hit))
            .filter(|(writer, _)| seen.insert(*writer))
            .take(kept)
            .collect();
        if let Some(pools) = &mut pools {
            pools.rescore(query, &mut firsts)?;
        }
        let candidate = |&(writer, hit): &(&str, Hit)| Candidate {
            writer: writer.to_owned(),
            score: hit.score,
        };
        Ok(firsts.iter().take(top).map(candidate).collect())
    });
    candidates.collect()
}

/// A number of pages among which there must be `top` different writers, if there are so many.
fn pages_that_hold(writers: &[(usize, &str)], top: usize) -> usize {
    let mut pages = HashMap::<&str, usize>::new();
    writers.iter().for_each(|(_, writer)| *pages.entry(writer).or_default() += 1);
    let mut pages: Vec<usize> = pages.into_values().collect();
    pages.sort_unstable();
    pages.iter().rev().take(top.saturating_sub(1)).sum::<usize>() + 1
}
