//! `scribal compare`

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::Result;
use super::list::List;
use super::options::Part;
use super::output::Place;
use super::queries::{Asking, Subject};
use super::verdict::{Grounds, worded};
use crate::gallery::{Comparison, Probe};
use crate::input::Area;
use crate::matching::Verdict;
use crate::text::{rounded, short};

const KEYS: &str =
    "a,a_page,a_region,b,b_page,b_region,score,similarity,same_hand,strength,threshold,reason";

/// Say whether two pages are by one hand
///
/// The gallery shows how pages of different hands score, and needs no labels. A and B need not be in it.
/// A verdict is a lead for an expert, not forensic proof.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  scribal compare gallery letter.jpg will.jpg --report pair.html\n  \
    scribal compare gallery volume.pdf volume.pdf --page-a 3 --page-b 40"
)]
pub struct Compare {
    #[command(flatten)]
    subject: Subject,
    /// A scan; or a folder or labels table, each page of which is compared with each of B
    a: PathBuf,
    /// Another
    b: PathBuf,
    /// Only this page of A, from 1
    #[arg(long, value_name = "N")]
    page_a: Option<NonZero<u32>>,
    /// Only this page of B
    #[arg(long, value_name = "N")]
    page_b: Option<NonZero<u32>>,
    /// Only this part of A: x,y,w,h in pixels, or a PAGE XML or ALTO file, FILE.xml[#ID]
    #[arg(long, value_name = "REGION")]
    region_a: Option<Area>,
    /// Only this part of B
    #[arg(long, value_name = "REGION")]
    region_b: Option<Area>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Serialize)]
struct Line {
    a: String,
    a_page: u32,
    a_region: Option<String>,
    b: String,
    b_page: u32,
    b_region: Option<String>,
    score: Option<f32>,
    similarity: Option<f32>,
    same_hand: Option<bool>,
    #[serde(flatten)]
    grounds: Grounds,
}

impl Compare {
    pub fn run(self) -> Result {
        let (inquiry, mut answers) = self.asking.open(&self.subject, "One hand or two?")?;
        let (gallery, run) = (&inquiry.gallery, inquiry.session.run());
        let mut probes = |input, page, region| -> Result<Vec<Probe>> {
            let entries = inquiry.entries(&[input], &Part { page, region }, &mut answers)?;
            let sources: Vec<_> = entries.into_iter().map(|entry| entry.source).collect();
            let mut probes = gallery.probe(&sources, &run)?;
            probes.retain(|probe| inquiry.admits(probe, &mut answers));
            Ok(probes)
        };
        let a = probes(self.a, self.page_a, self.region_a)?;
        let b = probes(self.b, self.page_b, self.region_b)?;
        let mut list = inquiry.list(KEYS)?;
        gallery.compare(&a, &b, &run, |pair| {
            if let Some(report) = &mut answers.report {
                report.add_comparison(gallery, &pair)?;
            }
            inquiry.explain(pair.verdict.err(), &mut answers);
            answers.print(|| print(&pair, &mut list))
        })?;
        inquiry.finish(list, answers)
    }
}

fn print(pair: &Comparison, list: &mut List) -> Result<()> {
    let sources = pair.pages.map(|page| &page.source);
    let [a, b] = sources.map(Place::from);
    let line = Line {
        a: a.path,
        a_page: a.page,
        a_region: a.region,
        b: b.path,
        b_page: b.page,
        b_region: b.region,
        score: pair.score,
        similarity: pair.similarity,
        same_hand: pair.verdict.ok().map(Verdict::is_same_hand),
        grounds: pair.verdict.into(),
    };
    list.row(&line, || {
        let ([a, b], verdict) = (sources.map(short), worded(pair.verdict, "one hand", "two hands"));
        let score = pair
            .score
            .filter(|_| pair.verdict.is_err())
            .map(|score| format!(", score {}", rounded(score)));
        format!("{a} and {b}: {verdict}{}", score.unwrap_or_default())
    })
}
