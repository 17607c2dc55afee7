//! Putting questions to a gallery.

use super::{Gallery, Page};
use crate::input::Source;
use crate::matching::{self, Candidate, Hit, Query};
use crate::method::{Outcome, Run};
use crate::{Error, Result};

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
pub struct Answer<T> {
    /// The page that was asked about.
    pub query: Probe,
    /// Best first. Empty if the query was blank or could not be read.
    pub found: Vec<T>,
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
    pub fn search(&self, queries: &[Source], top: usize, run: &Run) -> Result<Vec<Answer<Match>>> {
        let (model, records) = (self.model()?, self.records()?);
        self.answer(queries, run, |queries| {
            let top = top.min(records.rows());
            let hits = matching::search(model, run.device, records, queries, top)?;
            hits.iter().zip(queries).map(|(hits, query)| self.matches(hits, query)).collect()
        })
    }

    /// The `top` likeliest writers of each query, among those that the gallery's labels name.
    pub fn identify(
        &self,
        queries: &[Source],
        top: usize,
        run: &Run,
    ) -> Result<Vec<Answer<Candidate>>> {
        let (model, records, writers) = (self.model()?, self.records()?, self.writers()?);
        if writers.is_empty() {
            let cause = "no page has a writer; index a labels table with `path` and `writer` \
                         columns, or pass --writer-from-folder or --writer-pattern";
            return Err(Error::file(self.path(), cause));
        }
        let writers: Vec<_> = writers.iter().map(|(row, writer)| (*row, writer.as_str())).collect();
        self.answer(queries, run, |queries| {
            matching::identify(model, run.device, records, &writers, queries, top)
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

    /// Probes the sources and hands those that have a record to `find`, which answers each.
    fn answer<T>(
        &self,
        sources: &[Source],
        run: &Run,
        find: impl FnOnce(&[Query]) -> Result<Vec<Vec<T>>>,
    ) -> Result<Vec<Answer<T>>> {
        let probes = self.probe(sources, run)?;
        let queries: Vec<_> = probes.iter().filter_map(Probe::as_query).collect();
        let mut found = if queries.is_empty() { Vec::new() } else { find(&queries)? }.into_iter();
        let answer = |query: Probe| {
            let found = query.as_query().and_then(|_| found.next()).unwrap_or_default();
            Answer { query, found }
        };
        Ok(probes.into_iter().map(answer).collect())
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
