//! The figures of an evaluation.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::Error;
use crate::input::{Entry, Source};
use crate::method::Outcome;

/// How one query fared.
#[derive(Debug, Clone, PartialEq)]
pub struct QueryRank {
    /// The query.
    pub source: Source,
    /// Its writer.
    pub writer: String,
    /// The place of the first right answer, from 1. `None` if there is none, as for a blank or failed query.
    pub rank: Option<usize>,
    /// Over the full ranking, from 0 to 1.
    pub average_precision: f64,
}

impl QueryRank {
    /// `right` says which places of the ranking are right, of `relevant` answers that should be in it.
    pub(super) fn new(entry: &Entry, right: &[bool], relevant: usize) -> Self {
        let places =
            || (1..).zip(right).filter(|(_, right)| **right).map(|(place, _): (usize, _)| place);
        let precisions = places().zip(1..).map(|(place, found)| f64::from(found) / place as f64);
        Self {
            source: entry.source.clone(),
            writer: entry.writer.clone().unwrap_or_default(),
            rank: places().next(),
            average_precision: precisions.sum::<f64>() / relevant as f64,
        }
    }
}

/// The accuracy of one method on one set, in per cent.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// The method's name.
    pub method: String,
    /// The device's name.
    pub device: String,
    /// The rows of the table.
    pub pages: usize,
    /// Queries whose first answer is right.
    pub top1: f64,
    /// Queries with a right answer among the first 5.
    pub top5: f64,
    /// Queries with a right answer among the first 10.
    pub top10: f64,
    /// Mean average precision.
    pub map: f64,
    /// The time from the first page read to the last query ranked.
    pub seconds: f64,
    /// The rows without writing.
    pub blank: usize,
    /// Why rows could not be read.
    #[serde(skip)]
    pub failures: Vec<Error>,
    /// Every query, in the table's order.
    #[serde(skip)]
    pub queries: Vec<QueryRank>,
}

impl Report {
    pub(super) fn new(
        method: &str,
        device: &str,
        outcomes: &[Outcome],
        queries: Vec<QueryRank>,
        time: Duration,
    ) -> Self {
        let per_cent = |sum: f64| (10_000.0 * sum / queries.len() as f64).round() / 100.0;
        let top = |n: usize| {
            per_cent(
                queries.iter().filter(|query| query.rank.is_some_and(|rank| rank <= n)).count()
                    as f64,
            )
        };
        let failures = outcomes.iter().filter_map(|outcome| match outcome {
            Outcome::Failed(error) => Some(error.clone()),
            Outcome::Encoded(_) | Outcome::Blank => None,
        });
        Self {
            method: method.to_owned(),
            device: device.to_owned(),
            pages: outcomes.len(),
            top1: top(1),
            top5: top(5),
            top10: top(10),
            map: per_cent(queries.iter().map(|query| query.average_precision).sum()),
            seconds: time.as_millis() as f64 / 1000.0,
            blank: outcomes.iter().filter(|outcome| **outcome == Outcome::Blank).count(),
            failures: failures.collect(),
            queries,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { method, pages, top1, top5, top10, map, seconds, .. } = self;
        write!(f, "{method}: top-1 {top1:.1}, top-5 {top5:.1}, top-10 {top10:.1}, mAP {map:.1} ")?;
        write!(f, "({} queries, {pages} pages, {seconds:.1} s)", self.queries.len())
    }
}
