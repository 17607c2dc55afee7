//! `scribal search`

use std::iter::once;
use std::num::NonZero;

use clap::Args;
use serde::Serialize;

use super::Result;
use super::list::{Joined, List};
use super::output::Labelled;
use super::queries::{Asked, Asking, Queries, Subject};
use crate::filter::Filter;
use crate::gallery::{Answer, Match};
use crate::text::{rounded, short};

const KEYS: &str = "query,query_page,query_region,rank,path,page,region,score,writer";

/// List the pages whose hand is most like each query's
///
/// A higher score is more alike. A query that is in the gallery is listed first.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  scribal search gallery letter.jpg --top 20 --report hits.html\n  \
    scribal search scans/ letter.jpg --region 200,150,900,400\n  \
    scribal search gallery scans/ms12/f3r.jpg --other manuscript --where century=13"
)]
pub struct Search {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    queries: Queries,
    /// How many pages to list for each query
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZero<usize>,
    /// List only pages with this value, or with != only those without it; several wanted values of one column are alternatives
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    filters: Vec<Filter>,
    /// Leave out the pages that share the query's value in this column: one of the labels table's, `folder` or `file`
    #[arg(long, value_name = "COLUMN")]
    other: Vec<String>,
    #[command(flatten)]
    asking: Asking,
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
    score: f32,
    #[serde(flatten)]
    page: Labelled<'a>,
}

impl Search {
    pub fn run(self) -> Result {
        let (inquiry, mut answers) = self.asking.open(&self.subject, "Nearest pages")?;
        let (gallery, run, top) = (&inquiry.gallery, inquiry.session.run(), self.top.get());
        let scope = gallery.scope(&self.filters, &self.other)?;
        let queries = inquiry.entries(&self.queries.inputs, &self.queries.part, &mut answers)?;
        let mut list = inquiry.list_of_pages(KEYS)?;
        for batch in inquiry.batches(&queries, top)? {
            for answer in gallery.search_within(&scope, batch?, top, &run)? {
                if let Some(report) = &mut answers.report {
                    report.add_answer(gallery, &answer)?;
                }
                if inquiry.admits(&answer.query, &mut answers) {
                    answers.print(|| print(&answer, &mut list))?;
                }
            }
            answers.print(|| list.output.flush())?;
        }
        inquiry.finish(list, answers)
    }
}

fn print(answer: &Answer, list: &mut List) -> Result<()> {
    let ranked = || answer.found.iter().zip(1..);
    let hits = ranked().map(|(hit, rank)| Hit { rank, score: hit.score, page: (&hit.page).into() });
    let line = Line { asked: (&answer.query.source).into(), hits: hits.collect() };
    let rows = line.hits.iter().map(|hit| Joined { first: &line.asked, second: hit });
    let text = ranked().map(|(Match { page, score }, rank)| {
        let writer = page.labels.writer.as_ref().map(|writer| format!("  {writer}"));
        let (score, page) = (rounded(*score), short(&page.source));
        format!("{rank:>4}  {score:>9}  {page}{}", writer.unwrap_or_default())
    });
    list.rows(&line, rows, || once(short(&answer.query.source)).chain(text))
}
