//! `scribal search`

use std::collections::BTreeMap;
use std::num::NonZero;

use clap::Args;
use serde::Serialize;

use super::Result;
use super::output::{Output, Place};
use super::queries::{Asked, Queries};
use super::text::{rounded, short};
use crate::gallery::{Answer, Match};

/// List the pages whose hand is most like each query's
///
/// A higher score is more alike. A query that is in the gallery is listed first.
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal search gallery letter.jpg --top 20\n  \
    scribal search scans/ letter.jpg --region 200,150,900,400")]
pub struct Search {
    /// How many pages to list for each query
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZero<usize>,
    /// Print JSON, one object a query
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    queries: Queries,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    asked: Asked,
    hits: Vec<Hit<'a>>,
}

#[derive(Serialize)]
struct Hit<'a> {
    rank: usize,
    #[serde(flatten)]
    place: Place,
    score: f32,
    writer: Option<&'a str>,
    metadata: &'a BTreeMap<String, String>,
}

impl Search {
    pub fn run(self) -> Result {
        let top = self.top.get();
        let print = if self.json { print_json } else { print_text };
        self.queries.answer(top, |gallery, queries, run| gallery.search(queries, top, run), print)
    }
}

fn print_json(answer: &Answer<Match>, output: &mut Output) -> Result<()> {
    let hits = answer.found.iter().zip(1..).map(|(Match { page, score }, rank)| Hit {
        rank,
        place: (&page.source).into(),
        score: *score,
        writer: page.labels.writer.as_deref(),
        metadata: &page.labels.metadata,
    });
    output.json(&Line { asked: (&answer.query.source).into(), hits: hits.collect() })
}

fn print_text(answer: &Answer<Match>, output: &mut Output) -> Result<()> {
    output.line(&short(&answer.query.source))?;
    for (Match { page, score }, rank) in answer.found.iter().zip(1..) {
        let writer = page.labels.writer.as_ref().map(|writer| format!("  {writer}"));
        let score = rounded(*score);
        output.line(&format!(
            "{rank:>4}  {score:>9}  {}{}",
            short(&page.source),
            writer.unwrap_or_default()
        ))?;
    }
    Ok(())
}
