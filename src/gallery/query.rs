//! Putting questions to a gallery.

use std::collections::{BTreeMap, BTreeSet};

use super::{Gallery, Labels, Page, Scope};
use crate::Result;
use crate::input::{Entry, Source};
use crate::matching::{self, Hit, Narrowed, Query};
use crate::method::{Outcome, Run};

/// A page made ready to be compared with a gallery's.
#[derive(Debug, Clone)]
pub struct Probe {
    /// Where the page is.
    pub source: Source,
    /// Its record, or why it has none.
    pub outcome: Outcome,
    /// Its row, if it is in the gallery itself.
    pub own_row: Option<usize>,
}

/// What a gallery says to one query.
#[derive(Debug, Clone)]
pub struct Answer {
    /// The page that was asked about.
    pub query: Probe,
    /// Best first. Empty if the query was blank or could not be read.
    pub found: Vec<Match>,
}

/// A page like the query.
#[derive(Debug, Clone, PartialEq)]
pub struct Match {
    /// The page.
    pub page: Page,
    /// Higher is more alike.
    pub score: f32,
}

impl Probe {
    /// The page as [`matching`] takes it, unless it was blank or could not be read.
    pub fn as_query(&self) -> Option<Query<'_>> {
        match &self.outcome {
            Outcome::Encoded(record) => Some(Query { record, own_row: self.own_row }),
            _ => None,
        }
    }
}

impl Gallery {
    /// The `top` pages most like each query. A query that is in the gallery is listed first.
    pub fn search(&self, queries: &[Source], top: usize, run: &Run) -> Result<Vec<Answer>> {
        let queries: Vec<Entry> = queries.iter().cloned().map(Entry::from).collect();
        self.search_within(&Scope::default(), &queries, top, run)
    }

    /// As [`Self::search`], among the pages of a [scope](Self::scope).
    pub fn search_within(
        &self,
        scope: &Scope,
        queries: &[Entry],
        top: usize,
        run: &Run,
    ) -> Result<Vec<Answer>> {
        let (model, records) = (self.model()?, self.records()?);
        let sources: Vec<Source> = queries.iter().map(|entry| entry.source.clone()).collect();
        let probes = self.probe(&sources, run)?;
        // Queries that leave out the same pages are searched for together.
        let mut batches = BTreeMap::<_, (Vec<usize>, Vec<Query>)>::new();
        for (index, (entry, probe)) in queries.iter().zip(&probes).enumerate() {
            if let Some(query) = probe.as_query() {
                let kin = self.kin(scope, entry, probe, run.progress)?;
                batches.entry(kin).or_default().extend([(index, query)]);
            }
        }
        let mut found = vec![Vec::new(); probes.len()];
        for (kin, (indices, queries)) in batches {
            let within = Narrowed { records, skipped: scope.skipped(&kin, records.skipped()) };
            let hits =
                matching::search(model, run.device, &within, &queries, top.min(records.rows()))?;
            for ((index, query), hits) in indices.into_iter().zip(&queries).zip(hits) {
                found[index] = self.matches(&hits, query)?;
            }
        }
        Ok(probes.into_iter().zip(found).map(|(query, found)| Answer { query, found }).collect())
    }

    /// What the gallery has been told about a query, which is nothing unless it is one of its pages.
    pub fn labels(&self, query: &Probe) -> Result<Labels> {
        query.own_row.map_or(Ok(Labels::default()), |row| Ok(self.page(row)?.labels))
    }

    /// The columns of the pages' metadata.
    pub fn metadata_columns(&self) -> Result<BTreeSet<String>> {
        self.catalogue.pages().try_fold(BTreeSet::new(), |mut columns, page| {
            columns.extend(page?.labels.metadata.into_keys());
            Ok(columns)
        })
    }

    /// The row and the writer of every indexed page that has one, in the order of their paths.
    pub fn writers(&self) -> Result<Vec<(usize, String)>> {
        let writer = |page: Page| self.row_of(&page).zip(page.labels.writer);
        self.catalogue.pages().filter_map(|page| page.map(writer).transpose()).collect()
    }

    /// Encodes pages with the gallery's model. One that is in the gallery is not decoded again.
    pub fn probe(&self, sources: &[Source], run: &Run) -> Result<Vec<Probe>> {
        // A small gallery is searched without its codes, but damage to them should not go unseen.
        self.records()?.codes()?;
        let mut probes = Vec::with_capacity(sources.len());
        let mut strangers = Vec::new();
        for source in sources {
            let own_row = self.row_from(source)?;
            let outcome = match own_row {
                Some(row) => Outcome::Encoded(self.record(row)?),
                None => {
                    strangers.push(probes.len());
                    Outcome::Blank
                }
            };
            probes.push(Probe { source: source.clone(), outcome, own_row });
        }
        let unread: Vec<_> = strangers.iter().map(|&probe| sources[probe].clone()).collect();
        self.model()?.encode(&unread, run, |index, outcome| {
            probes[strangers[index]].outcome = outcome;
            Ok(())
        })?;
        Ok(probes)
    }

    fn matches(&self, hits: &[Hit], query: &Query) -> Result<Vec<Match>> {
        let _transaction = self.catalogue.transaction()?;
        let look_up = |hit: &Hit| Ok(Match { page: self.page(hit.row)?, score: hit.score });
        let mut matches = hits.iter().map(look_up).collect::<Result<Vec<_>>>()?;
        // Copies of one scan under one name tie on their keys too.
        for tied in matches.chunk_by_mut(|a, b| a.score == b.score) {
            tied.sort_by_cached_key(|tie| {
                (tie.page.row() != query.own_row, tie.page.source.clone())
            });
        }
        Ok(matches)
    }
}
