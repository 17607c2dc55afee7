//! The two ways of putting a labelled set to the test.

use std::collections::HashMap;

use super::QueryRank;
use crate::Result;
use crate::compute::Device;
use crate::input::Entry;
use crate::matching::{self, Candidate, Hit, InMemory, Query};
use crate::method::{Model, Outcome, Record};

/// Full rankings are asked for in groups of about this many hits.
const HITS_AT_ONCE: usize = 4 << 20;

/// Some rows of a table, in rising order, and what became of each.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub rows: &'a [usize],
    pub outcomes: &'a [Outcome],
}

impl<'a> Group<'a> {
    pub fn iter(self) -> impl Iterator<Item = (usize, &'a Outcome)> {
        self.rows.iter().copied().zip(self.outcomes)
    }

    /// The rows that have a record, and those records.
    fn records(self) -> (Vec<usize>, InMemory<'a>) {
        let (rows, records): (_, Vec<_>) =
            self.iter().filter_map(|(row, outcome)| Some((row, record(outcome)?))).unzip();
        (rows, records.into_iter().collect())
    }
}

fn record(outcome: &Outcome) -> Option<&Record> {
    match outcome {
        Outcome::Encoded(record) => Some(record),
        Outcome::Blank | Outcome::Failed(_) => None,
    }
}

/// The pages of one trial.
pub(super) struct Set<'a> {
    pub model: &'a Model,
    pub device: &'a Device,
    pub entries: &'a [Entry],
    pub stored: Group<'a>,
    pub asked: Group<'a>,
}

/// The row at each place in a ranking. A writer's place has one of their pages.
type Ranking<'a> = Vec<&'a Entry>;

impl<'a> Set<'a> {
    /// Searches for each page among all others. A page whose writer has no other is no query.
    pub fn leave_one_out(&self) -> Result<Vec<(usize, QueryRank)>> {
        let (rows, records) = self.stored.records();
        let others = |pages: usize| pages - 1;
        self.rank(&rows, others, |queries| {
            let rankings =
                matching::search(self.model, self.device, &records, queries, rows.len())?;
            let pages = |(hits, query): (&Vec<Hit>, &Query)| {
                hits.iter()
                    .filter(|hit| Some(hit.row) != query.own_row)
                    .map(|hit| &self.entries[rows[hit.row]])
                    .collect()
            };
            Ok(rankings.iter().zip(queries).map(pages).collect())
        })
    }

    /// Enrols the stored pages and ranks the writers for each page asked. A stranger's page is no query.
    pub fn identify(&self) -> Result<Vec<(usize, QueryRank)>> {
        let (rows, records) = self.stored.records();
        let writers: Vec<(usize, &str)> = rows
            .iter()
            .enumerate()
            .filter_map(|(place, &row)| Some((place, self.writer(row)?)))
            .collect();
        let enrolled: HashMap<&str, &Entry> = writers
            .iter()
            .rev()
            .map(|&(place, writer)| (writer, &self.entries[rows[place]]))
            .collect();
        let one = |_| 1;
        self.rank(&rows, one, |queries| {
            let rankings = matching::identify(
                self.model,
                self.device,
                &records,
                &writers,
                queries,
                enrolled.len(),
            )?;
            let page = |candidate: &Candidate| enrolled[&*candidate.writer];
            Ok(rankings.iter().map(|candidates| candidates.iter().map(page).collect()).collect())
        })
    }

    /// Scores the pages asked that have something to find among the records of `rows`. `relevant` says how many right
    /// answers a writer's number of stored pages makes. A page without a record finds nothing.
    fn rank(
        &self,
        rows: &[usize],
        relevant: impl Fn(usize) -> usize,
        answer: impl Fn(&[Query]) -> Result<Vec<Ranking<'a>>>,
    ) -> Result<Vec<(usize, QueryRank)>> {
        let pages_of = self.pages_by_writer();
        let relevant = |row| {
            self.writer(row)
                .and_then(|writer| pages_of.get(writer))
                .map_or(0, |&pages| relevant(pages))
        };
        let asked: Vec<_> = self.asked.iter().filter(|&(row, _)| relevant(row) > 0).collect();
        let mut ranks = Vec::with_capacity(asked.len());
        for asked in asked.chunks((HITS_AT_ONCE / rows.len().max(1)).max(1)) {
            let query = |&(row, outcome)| {
                Some(Query { record: record(outcome)?, own_row: rows.binary_search(&row).ok() })
            };
            let mut rankings =
                answer(&asked.iter().filter_map(query).collect::<Vec<_>>())?.into_iter();
            for &(row, outcome) in asked {
                let ranking = record(outcome).and_then(|_| rankings.next()).unwrap_or_default();
                ranks.push((row, QueryRank::new(&self.entries[row], &ranking, relevant(row))));
            }
        }
        Ok(ranks)
    }

    fn writer(&self, row: usize) -> Option<&'a str> {
        self.entries[row].writer.as_deref()
    }

    fn pages_by_writer(&self) -> HashMap<&'a str, usize> {
        let mut pages = HashMap::new();
        for writer in self.stored.rows.iter().filter_map(|&row| self.writer(row)) {
            *pages.entry(writer).or_default() += 1;
        }
        pages
    }
}
