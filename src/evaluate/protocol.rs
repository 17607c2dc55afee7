//! The two ways of putting a labelled set to the test.

use std::collections::HashMap;

use super::QueryRank;
use crate::Result;
use crate::compute::Device;
use crate::input::{Entry, Split};
use crate::matching::{self, InMemory, Query};
use crate::method::{Model, Outcome, Record};

/// Full rankings are asked for in groups of about this many hits.
const HITS_AT_ONCE: usize = 4 << 20;

/// A table's rows and what became of each.
pub(super) struct Set<'a> {
    pub model: &'a Model,
    pub device: &'a Device,
    pub entries: &'a [Entry],
    pub outcomes: &'a [Outcome],
}

impl<'a> Set<'a> {
    /// Searches for each page among all others. A page whose writer has no other is no query.
    pub fn leave_one_out(&self) -> Result<Vec<QueryRank>> {
        let pages_of = self.pages_by_writer(|_| true);
        let (stored, records) = self.stored(|_| true);
        let others = |row: usize| self.writer(row).map_or(0, |writer| pages_of[writer] - 1);
        let asked: Vec<usize> = (0..self.entries.len()).filter(|&row| others(row) > 0).collect();
        self.rank(&asked, stored.len(), others, |rows, queries| {
            let queries: Vec<Query> = rows
                .iter()
                .zip(queries)
                .map(|(row, query)| Query { own_row: stored.binary_search(row).ok(), ..*query })
                .collect();
            let rankings =
                matching::search(self.model, self.device, &records, &queries, stored.len())?;
            let right = |(hits, &row): (&Vec<matching::Hit>, &usize)| {
                hits[1..]
                    .iter()
                    .map(|hit| self.writer(stored[hit.row]) == self.writer(row))
                    .collect()
            };
            Ok(rankings.iter().zip(rows).map(right).collect())
        })
    }

    /// Enrols the train pages and ranks the writers for each test page. A stranger's page is no query.
    pub fn identify_test_pages(&self) -> Result<Vec<QueryRank>> {
        let is_train = |entry: &Entry| entry.split != Some(Split::Test);
        let enrolled = self.pages_by_writer(is_train);
        let (stored, records) = self.stored(is_train);
        let writers: Vec<(usize, &str)> = stored
            .iter()
            .enumerate()
            .filter_map(|(place, &row)| Some((place, self.writer(row)?)))
            .collect();
        let is_query = |&row: &usize| {
            !is_train(&self.entries[row])
                && self.writer(row).is_some_and(|writer| enrolled.contains_key(writer))
        };
        let asked: Vec<usize> = (0..self.entries.len()).filter(is_query).collect();
        self.rank(
            &asked,
            stored.len(),
            |_| 1,
            |rows, queries| {
                let rankings = matching::identify(
                    self.model,
                    self.device,
                    &records,
                    &writers,
                    queries,
                    enrolled.len(),
                )?;
                let right = |(candidates, &row): (&Vec<matching::Candidate>, &usize)| {
                    candidates
                        .iter()
                        .map(|candidate| Some(&*candidate.writer) == self.writer(row))
                        .collect()
                };
                Ok(rankings.iter().zip(rows).map(right).collect())
            },
        )
    }

    /// Scores the rows `asked`. `answer` says which places of each query's ranking are right; a row without a record finds nothing.
    fn rank(
        &self,
        asked: &[usize],
        stored: usize,
        relevant: impl Fn(usize) -> usize,
        answer: impl Fn(&[usize], &[Query]) -> Result<Vec<Vec<bool>>>,
    ) -> Result<Vec<QueryRank>> {
        let mut ranks = Vec::with_capacity(asked.len());
        for asked in asked.chunks((HITS_AT_ONCE / stored.max(1)).max(1)) {
            let (rows, queries): (Vec<usize>, Vec<Query>) = asked
                .iter()
                .filter_map(|&row| Some((row, Query { record: self.record(row)?, own_row: None })))
                .unzip();
            let mut answers: HashMap<usize, Vec<bool>> =
                rows.iter().copied().zip(answer(&rows, &queries)?).collect();
            ranks.extend(asked.iter().map(|&row| {
                QueryRank::new(
                    &self.entries[row],
                    &answers.remove(&row).unwrap_or_default(),
                    relevant(row),
                )
            }));
        }
        Ok(ranks)
    }

    fn writer(&self, row: usize) -> Option<&'a str> {
        self.entries[row].writer.as_deref()
    }

    fn record(&self, row: usize) -> Option<&'a Record> {
        match &self.outcomes[row] {
            Outcome::Encoded(record) => Some(record),
            Outcome::Blank | Outcome::Failed(_) => None,
        }
    }

    fn pages_by_writer(&self, counts: impl Fn(&Entry) -> bool) -> HashMap<&'a str, usize> {
        let mut pages = HashMap::new();
        for writer in self
            .entries
            .iter()
            .filter(|entry| counts(entry))
            .filter_map(|entry| entry.writer.as_deref())
        {
            *pages.entry(writer).or_default() += 1;
        }
        pages
    }

    /// The rows that have a record and are `wanted`, and those records.
    fn stored(&self, wanted: impl Fn(&Entry) -> bool) -> (Vec<usize>, InMemory<'a>) {
        let rows: Vec<usize> = (0..self.entries.len())
            .filter(|&row| wanted(&self.entries[row]) && self.record(row).is_some())
            .collect();
        let records = rows.iter().filter_map(|&row| self.record(row)).collect();
        (rows, records)
    }
}
