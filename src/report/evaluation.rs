//! The report of `evaluate`: each method's top-N curve, and its worst misses.

use std::cmp::Reverse;
use std::path::Path;

use super::{Card, Finding, Report, Section, file_name};
use crate::evaluate::{self, QueryRank};
use crate::gallery::Labels;
use crate::input::Entry;

/// A curve runs from top-1 to this.
const LAST_RANK: usize = 20;
const MOST_MISSES: usize = 10;
/// The plot's size, and the steps up its side, in the units of its SVG.
pub const WIDTH: f64 = 380.0;
pub const HEIGHT: f64 = 200.0;
const STEPS: f64 = 5.0;

/// The share of queries with a right answer among their first N, for each method.
#[derive(Debug)]
pub struct Curves {
    pub methods: Vec<Curve>,
    /// The labels along the foot and up the side, each after its place.
    pub ranks: Vec<(f64, usize)>,
    pub shares: Vec<(f64, f64)>,
}

/// One method's line and figures.
#[derive(Debug)]
pub struct Curve {
    pub method: String,
    pub points: String,
    /// Top-1, top-5, top-10 and mAP.
    pub figures: [f64; 4],
}

impl Curves {
    fn of(results: &[evaluate::Report]) -> Self {
        let lowest = results.iter().map(|result| result.top1).fold(99.0, f64::min);
        let step = ((100.0 - lowest) / STEPS).ceil();
        let x = |rank: usize| WIDTH * (rank - 1) as f64 / (LAST_RANK - 1) as f64;
        let y = |share: f64| HEIGHT * (100.0 - share) / (STEPS * step);
        let curve = |result: &evaluate::Report| {
            let point = |rank| format!("{:.1},{:.1} ", x(rank), y(result.top(rank)));
            Curve {
                method: result.method.clone(),
                points: (1..=LAST_RANK).map(point).collect(),
                figures: [result.top1, result.top5, result.top10, result.map],
            }
        };
        let shares = (0..=STEPS as u8).map(|steps| 100.0 - f64::from(steps) * step);
        Self {
            methods: results.iter().map(curve).collect(),
            ranks: [1, 5, 10, 15, LAST_RANK].map(|rank| (x(rank), rank)).into(),
            shares: shares.map(|share| (y(share), share)).collect(),
        }
    }
}

impl Report {
    /// The report of some methods' results on one labels table.
    pub fn evaluation(table: &Path, results: &[evaluate::Report]) -> Self {
        let mut facts = vec![("Table", file_name(table))];
        facts.extend(results.first().into_iter().flat_map(|first| {
            [("Pages", first.pages.to_string()), ("Queries", first.queries.len().to_string())]
        }));
        let mut report =
            Self { curves: Some(Curves::of(results)), ..Self::new("Evaluation", facts) };
        for result in results {
            let mut misses: Vec<_> =
                result.queries.iter().filter(|it| it.rank != Some(1)).collect();
            // Blank and failed queries have no rank, and nothing to look at.
            misses.sort_by_key(|query| Reverse(query.rank));
            for (query, number) in misses.iter().zip(1..).take(MOST_MISSES) {
                let heading = format!("{}: miss {number} of {}", result.method, misses.len());
                report.add(Section { heading, ..miss(query) });
            }
        }
        report
    }
}

fn miss(query: &QueryRank) -> Section {
    let card = |caption: &str, entry: &Entry| {
        let labels = Labels { writer: entry.writer.clone(), metadata: entry.metadata.clone() };
        Card::new(&entry.source, caption, &labels)
    };
    let finding = match query.rank {
        Some(rank) => Finding {
            kind: "different",
            headline: format!("The right answer came at rank {rank}"),
            detail: String::new(),
        },
        None => Finding::withheld("No right answer", "a page is blank or could not be read"),
    };
    let answers = [("First answer", &query.first), ("First right answer", &query.first_right)];
    Section {
        finding: Some(finding),
        subject: Some(card("Query", &query.entry)),
        cards: answers
            .iter()
            .filter_map(|(caption, it)| Some(card(caption, it.as_ref()?)))
            .collect(),
        ..Section::default()
    }
}
