//! `scribal cluster`

use clap::Args;
use serde::Serialize;

use super::Result;
use super::output::Labelled;
use super::queries::{Asking, Subject};
use crate::matching::ENOUGH_PAGES;
use crate::progress::Progress;
use crate::text::short;

const KEYS: &str = "path,page,region,cluster,writer";

/// Group a gallery's pages into hands, without labels and without being told how many
///
/// Hands are numbered from 1, largest first. A page that is like no other is left alone.
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal cluster gallery --report hands.html\n  \
    scribal cluster scans/box-12/ --csv > hands.csv")]
pub struct Cluster {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    page: Labelled<'a>,
    cluster: Option<usize>,
}

impl Cluster {
    pub fn run(self) -> Result {
        let (inquiry, mut answers) = self.asking.open(&self.subject, "Hands")?;
        let hands = inquiry.gallery.cluster(&inquiry.session.run())?;
        inquiry.session.console.note(&match hands.withheld {
            Some(why) => format!("no page was grouped: {why}"),
            None => format!("hands: {}; pages alone: {}", hands.groups.len(), hands.alone.len()),
        });
        let pages = hands.groups.iter().flatten().count() + hands.alone.len();
        if hands.withheld.is_none() && pages < ENOUGH_PAGES {
            let caution = "one hand may come out as several, or its pages as alone";
            inquiry
                .session
                .console
                .note(&format!("among fewer than {ENOUGH_PAGES} pages, {caution}"));
        }
        if let Some(report) = &mut answers.report {
            report.add_hands(&hands);
        }
        let mut list = inquiry.list_of_pages(KEYS)?;
        for (pages, cluster) in
            hands.groups.iter().zip((1..).map(Some)).chain([(&hands.alone, None)])
        {
            let name = cluster.map_or("alone".into(), |number| format!("hand {number}"));
            for page in pages {
                let text = || format!("{name:<10} {}", short(&page.source));
                answers.print(|| list.row(&Line { page: page.into(), cluster }, text))?;
            }
        }
        inquiry.finish(list, answers)
    }
}
