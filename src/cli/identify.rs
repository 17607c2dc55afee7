//! `scribal identify`

use std::iter::once;
use std::num::NonZero;

use clap::Args;
use serde::Serialize;

use super::Result;
use super::list::{Joined, List};
use super::queries::{Asked, Asking, Queries, Subject};
use super::verdict::{Grounds, worded};
use crate::gallery::Identification;
use crate::matching::Candidate;
use crate::text::{rounded, short};

const KEYS: &str =
    "query,query_page,query_region,writer,strength,threshold,reason,rank,candidate,score";

/// Name the writer of each query among those that the gallery's labels name, or none of them
///
/// The likeliest writers are listed whatever the verdict, which is a lead for an expert and not forensic proof.
#[derive(Args)]
#[command(after_help = "Example:\n  scribal index gallery labels.csv\n  \
    scribal identify gallery letter.jpg --report writers.html")]
pub struct Identify {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    queries: Queries,
    /// How many writers to list for each query
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZero<usize>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Serialize)]
struct Head<'a> {
    #[serde(flatten)]
    asked: Asked,
    writer: Option<&'a str>,
    #[serde(flatten)]
    grounds: Grounds,
}

#[derive(Serialize)]
struct Candidates<'a> {
    candidates: Vec<&'a Candidate>,
}

#[derive(Serialize, Default)]
struct Row<'a> {
    rank: Option<usize>,
    candidate: Option<&'a str>,
    score: Option<f32>,
}

impl Identify {
    pub fn run(self) -> Result {
        let (inquiry, mut answers) = self.asking.open(&self.subject, "Likeliest writers")?;
        let (gallery, run, top) = (&inquiry.gallery, inquiry.session.run(), self.top.get());
        let queries = inquiry.entries(&self.queries.inputs, &self.queries.part, &mut answers)?;
        let mut list = inquiry.list(KEYS)?;
        for batch in inquiry.batches(&queries, top)? {
            let sources: Vec<_> = batch?.iter().map(|entry| entry.source.clone()).collect();
            for found in gallery.identify(&sources, top, &run)? {
                if let Some(report) = &mut answers.report {
                    report.add_identification(gallery, &found)?;
                }
                if inquiry.admits(&found.query, &mut answers) {
                    inquiry.explain(found.verdict.err(), &mut answers);
                    answers.print(|| print(&found, &mut list))?;
                }
            }
            answers.print(|| list.output.flush())?;
        }
        inquiry.finish(list, answers)
    }
}

fn print(found: &Identification, list: &mut List) -> Result<()> {
    let (source, writer) = (&found.query.source, found.writer());
    let head = Head { asked: source.into(), writer, grounds: found.verdict.into() };
    let candidates = || found.candidates.iter().map(|(candidate, _)| candidate);
    let line = Joined { first: &head, second: Candidates { candidates: candidates().collect() } };

    let rows = candidates().zip(1..).map(|(Candidate { writer, score }, rank)| Row {
        rank: Some(rank),
        candidate: Some(writer),
        score: Some(*score),
    });
    // A blank query has a row too, which says so.
    let rows = rows.chain(found.candidates.is_empty().then(Row::default));

    let verdict = worded(found.verdict, writer.unwrap_or_default(), "none of these");
    let text = candidates().zip(1..).map(|(Candidate { writer, score }, rank)| {
        format!("{rank:>4}  {:>9}  {writer}", rounded(*score))
    });
    list.rows(&line, rows.map(|row| Joined { first: &head, second: row }), || {
        once(format!("{}: {verdict}", short(source))).chain(text)
    })
}
