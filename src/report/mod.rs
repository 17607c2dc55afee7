//! Reports: one HTML file with its pictures inside, which opens offline and can be mailed.
//!
//! A [`Report`] is built from a command's results and holds only text. [`Report::illustrate`] then reads the scans, and one
//! that has gone leaves a mark in place of its pictures.

mod answers;
mod evaluation;
mod hands;
mod picture;
mod strokes;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use askama::Template;
use rayon::prelude::*;

use self::evaluation::Curves;
use self::picture::{Pictures, Size};
use self::strokes::Strokes;
use crate::gallery::Labels;
use crate::input::{Reader, Source};
use crate::matching::{Verdict, Withheld};
use crate::method::Run;
use crate::text::printable;
use crate::{Error, Result};

/// Stands near the start of every report, and tells it from other files.
pub const MARK: &str = "scribal report";
/// So many cards have pictures, which keeps a report small enough to mail. Those after them are text.
const MOST_PICTURED: usize = 300;
/// Once a report has so many cards, further sections are only counted.
const MOST_CARDS: usize = 10_000;

/// The results of a command, to be shown beside the writing.
#[derive(Debug)]
pub struct Report {
    title: &'static str,
    /// What the results are about, by name.
    facts: Vec<(&'static str, String)>,
    curves: Option<Curves>,
    sections: Vec<Section>,
    cards: usize,
    omitted: usize,
}

/// One answer: a query and its hits, a pair, or a hand.
#[derive(Debug, Default)]
struct Section {
    heading: String,
    finding: Option<Finding>,
    /// The page that stays in view beside the others.
    subject: Option<Card>,
    cards: Vec<Card>,
    size: Size,
    /// Whether to show the strokes of the subject and the first card that are most alike.
    has_strokes: bool,
    /// Pages that are only named.
    others: Vec<Source>,
}

/// What a section concludes.
#[derive(Debug)]
struct Finding {
    /// Names the style: `same`, `different` or `withheld`.
    kind: &'static str,
    headline: String,
    detail: String,
}

/// A page, and what is said of it.
#[derive(Debug)]
struct Card {
    source: Source,
    caption: String,
    score: Option<String>,
    labels: Labels,
}

impl Finding {
    /// Words a verdict as `same` or `different`, or says why there is none.
    fn of(verdict: Result<Verdict, Withheld>, same: &str, different: &str) -> Self {
        let verdict = match verdict {
            Ok(verdict) => verdict,
            Err(why) => return Self::withheld("No verdict", why),
        };
        let (kind, headline) =
            if verdict.is_same_hand() { ("same", same) } else { ("different", different) };
        Self { kind, headline: headline.into(), detail: verdict.to_string() }
    }

    fn withheld(headline: &str, why: impl ToString) -> Self {
        Self { kind: "withheld", headline: headline.into(), detail: why.to_string() }
    }
}

impl Card {
    fn new(source: &Source, caption: impl Into<String>, labels: &Labels) -> Self {
        Self {
            source: source.clone(),
            caption: caption.into(),
            score: None,
            labels: labels.clone(),
        }
    }
}

impl Section {
    fn cards(&self) -> impl Iterator<Item = &Card> {
        self.subject.iter().chain(&self.cards)
    }
}

impl Report {
    fn new(title: &'static str, facts: Vec<(&'static str, String)>) -> Self {
        Self { title, facts, curves: None, sections: Vec::new(), cards: 0, omitted: 0 }
    }

    fn add(&mut self, section: Section) {
        if self.cards < MOST_CARDS {
            self.cards += section.cards().count();
            self.sections.push(section);
        } else {
            self.omitted += 1;
        }
    }

    /// Reads the scans and draws the pictures. The result writes itself as HTML.
    pub fn illustrate(&self, run: &Run) -> Result<Illustrated<'_>> {
        let cards =
            self.sections.iter().flat_map(|it| it.cards().map(|card| (&card.source, it.size)));
        let pictured: BTreeSet<_> = cards.take(MOST_PICTURED).collect();
        let reader = Reader::default();
        run.progress.begin("drawing", pictured.len());
        let pictures = pictured.into_par_iter().map(|(source, size)| {
            if run.progress.should_stop() {
                return Err(Error::Interrupted);
            }
            let pictures = reader.with_page(source, |grey| Pictures::of(grey, size));
            run.progress.advance(1);
            Ok(((source, size), pictures))
        });
        let pictures: HashMap<_, _> = pictures.collect::<Result<_>>()?;
        run.progress.finish();
        let missing = pictures.values().filter(|pictures| pictures.is_err()).count();
        if missing > 0 {
            run.progress.note(&format!("the report lacks the pictures of {missing} pages"));
        }

        let strokes =
            self.sections.iter().map(|section| match (&section.subject, &section.cards[..]) {
                (Some(a), [b]) if section.has_strokes => {
                    Strokes::between(&reader, [&a.source, &b.source])
                }
                _ => Ok(Vec::new()),
            });
        let strokes = strokes.collect::<Result<_>>()?;
        Ok(Illustrated { report: self, root: self.root(), pictures, strokes })
    }

    /// The folder that holds every page. It is left out of their names, as it says more of the sender than of them.
    fn root(&self) -> PathBuf {
        let sources = self
            .sections
            .iter()
            .flat_map(|section| section.cards().map(|card| &card.source).chain(&section.others));
        let folders = sources.filter_map(|source| source.path.parent());
        let shared = folders.reduce(|root, folder| {
            root.ancestors().find(|above| folder.starts_with(above)).unwrap_or(Path::new(""))
        });
        shared.map(Path::to_owned).unwrap_or_default()
    }
}

/// A report with its pictures.
#[derive(Template)]
#[template(path = "report.html")]
pub struct Illustrated<'a> {
    report: &'a Report,
    root: PathBuf,
    pictures: HashMap<(&'a Source, Size), Result<Pictures>>,
    /// For each section.
    strokes: Vec<Vec<Strokes>>,
}

impl Illustrated<'_> {
    /// Writes the HTML.
    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        Template::write_into(self, file)
    }

    fn name(&self, source: &Source) -> String {
        let path = source.path.strip_prefix(&self.root).unwrap_or(&source.path).to_owned();
        printable(&Source { path, ..source.clone() }.to_string())
    }

    /// A card's pictures, or why it has none.
    fn pictures<'s>(&'s self, card: &'s Card, section: &Section) -> Result<&'s Pictures, String> {
        match self.pictures.get(&(&card.source, section.size)) {
            Some(Ok(pictures)) => Ok(pictures),
            Some(Err(error)) => Err(format!("Picture missing: {}", cause(error))),
            None => Err(format!("No picture: a report has room for {MOST_PICTURED}")),
        }
    }
}

/// What went wrong, without the path.
fn cause(error: &Error) -> String {
    match error {
        Error::File { cause, .. } => cause.clone(),
        other => other.to_string(),
    }
}

/// The last part of a path.
fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
