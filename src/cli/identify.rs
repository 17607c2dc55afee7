//! `scribal identify`

use std::num::NonZero;

use clap::Args;
use serde::Serialize;

use super::Result;
use super::output::Output;
use super::queries::{Asked, Queries};
use super::text::{rounded, short};
use crate::gallery::Answer;
use crate::matching::Candidate;

/// List the likeliest writers of each query, among those that the gallery's labels name
#[derive(Args)]
#[command(
    after_help = "Example:\n  scribal index gallery labels.csv\n  scribal identify gallery letter.jpg"
)]
pub struct Identify {
    /// How many writers to list for each query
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
    writer: Option<&'a str>,
    candidates: &'a [Candidate],
}

impl Identify {
    pub fn run(self) -> Result {
        let top = self.top.get();
        let print = if self.json { print_json } else { print_text };
        self.queries.answer(top, |gallery, queries, run| gallery.identify(queries, top, run), print)
    }
}

fn print_json(answer: &Answer<Candidate>, output: &mut Output) -> Result<()> {
    let writer = answer.found.first().map(|best| best.writer.as_str());
    output.json(&Line { asked: (&answer.query.source).into(), writer, candidates: &answer.found })
}

fn print_text(answer: &Answer<Candidate>, output: &mut Output) -> Result<()> {
    output.line(&short(&answer.query.source))?;
    for (Candidate { writer, score }, rank) in answer.found.iter().zip(1..) {
        let score = rounded(*score);
        output.line(&format!("{rank:>4}  {score:>9}  {writer}"))?;
    }
    Ok(())
}
