//! The figures of an evaluation.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::Error;
use crate::input::Entry;
use crate::method::Outcome;

/// How one query fared.
#[derive(Debug, Clone, PartialEq)]
pub struct QueryRank {
    /// The query's row.
    pub entry: Entry,
    /// The place of the first right answer, from 1. `None` if there is none, as for a blank or failed query.
    pub rank: Option<usize>,
    /// The right answers before the first wrong one.
    pub streak: usize,
    /// The first answer. Where writers are ranked, one of their enrolled pages stands for each.
    pub first: Option<Entry>,
    /// The first right answer.
    pub first_right: Option<Entry>,
    /// Over the full ranking, from 0 to 1.
    pub average_precision: f64,
}

impl QueryRank {
    /// `ranking` gives the row of each answer, and should hold `relevant` right ones.
    pub(super) fn new(entry: &Entry, ranking: &[&Entry], relevant: usize) -> Self {
        let right = || ranking.iter().map(|answer| answer.writer == entry.writer);
        let places =
            || (1..).zip(right()).filter(|(_, right)| *right).map(|(place, _): (usize, _)| place);
        let precisions = places().zip(1..).map(|(place, found)| f64::from(found) / place as f64);
        Self {
            entry: entry.clone(),
            rank: places().next(),
            streak: right().take_while(|&right| right).count(),
            first: ranking.first().map(|&first| first.clone()),
            first_right: places().next().map(|place| ranking[place - 1].clone()),
            average_precision: precisions.fold(0.0, |sum, precision| sum + precision)
                / relevant as f64,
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
    /// Queries with a right answer among the first 2.
    pub top2: f64,
    /// Queries with a right answer among the first 5.
    pub top5: f64,
    /// Queries with a right answer among the first 10.
    pub top10: f64,
    /// Queries whose first 2 answers are all right. Hard figures are for rankings of pages; those of writers have none.
    pub hard2: Option<f64>,
    /// Queries whose first 3 answers are all right.
    pub hard3: Option<f64>,
    /// Queries whose first 4 answers are all right.
    pub hard4: Option<f64>,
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

/// What a report is worked out from.
pub(super) struct Outline<'a> {
    pub method: &'a str,
    pub device: &'a str,
    pub pages: usize,
    /// Whether the answers were pages, not writers.
    pub ranks_pages: bool,
    /// What became of the rows that have no record.
    pub lost: Vec<Outcome>,
    pub queries: Vec<QueryRank>,
    pub time: Duration,
}

impl Report {
    /// Queries with a right answer among the first `n`.
    pub fn top(&self, n: usize) -> f64 {
        top(&self.queries, n)
    }

    pub(super) fn new(outline: Outline) -> Self {
        let Outline { method, device, pages, ranks_pages, lost, queries, time } = outline;
        let soft = |n| top(&queries, n);
        let hard = |n| ranks_pages.then(|| mean(&queries, |query| (query.streak >= n).into()));
        let failures = lost.iter().filter_map(|outcome| match outcome {
            Outcome::Failed(error) => Some(error.clone()),
            Outcome::Encoded(_) | Outcome::Blank => None,
        });
        Self {
            method: method.to_owned(),
            device: device.to_owned(),
            pages,
            top1: soft(1),
            top2: soft(2),
            top5: soft(5),
            top10: soft(10),
            hard2: hard(2),
            hard3: hard(3),
            hard4: hard(4),
            map: mean(&queries, |query| query.average_precision),
            seconds: time.as_millis() as f64 / 1000.0,
            blank: lost.iter().filter(|outcome| **outcome == Outcome::Blank).count(),
            failures: failures.collect(),
            queries,
        }
    }
}

fn top(queries: &[QueryRank], n: usize) -> f64 {
    mean(queries, |query| query.rank.is_some_and(|rank| rank <= n).into())
}

/// In per cent, to two places.
fn mean(queries: &[QueryRank], score: impl Fn(&QueryRank) -> f64) -> f64 {
    (10_000.0 * queries.iter().map(score).sum::<f64>() / queries.len() as f64).round() / 100.0
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { method, pages, top1, top2, top5, top10, map, seconds, .. } = self;
        write!(
            f,
            "{method}: top-1 {top1:.1}, top-2 {top2:.1}, top-5 {top5:.1}, top-10 {top10:.1}, "
        )?;
        if let (Some(two), Some(three), Some(four)) = (self.hard2, self.hard3, self.hard4) {
            write!(f, "hard top-2 {two:.1}, top-3 {three:.1}, top-4 {four:.1}, ")?;
        }
        write!(f, "mAP {map:.1} ({} queries, {pages} pages, {seconds:.1} s)", self.queries.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Source;

    #[test]
    fn soft_and_hard_figures_of_three_short_rankings() {
        let [right, wrong, unknown] = &[Some("a"), Some("b"), None]
            .map(|writer| Entry { writer: writer.map(Into::into), ..Source::new("/a.png").into() });
        let rankings: [&[_]; 3] = [&[right, right, wrong], &[unknown, right, wrong, right], &[]];
        let queries = rankings.map(|ranking| QueryRank::new(right, ranking, 2)).into();
        let outline = Outline {
            method: "",
            device: "",
            pages: 3,
            ranks_pages: true,
            lost: Vec::new(),
            queries,
            time: Duration::ZERO,
        };
        let report = Report::new(outline);
        assert_eq!(
            (report.top1, report.top2, report.hard2, report.hard3),
            (33.33, 66.67, Some(33.33), Some(0.0))
        );
        assert_eq!(report.map, 50.0);
    }
}
