//! What the commands that put questions to a gallery share: opening it, listing queries, answering in order.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use super::list::{Format, List, ReportFile, ReportOption};
use super::options::{Compute, Folders, ModelSource, Part};
use super::output::Place;
use super::session::Session;
use super::{Done, Result, Stop};
use crate::Error;
use crate::gallery::{Gallery, IndexOptions, Probe};
use crate::input::{Entry, ListOptions, Source};
use crate::matching::Withheld;
use crate::method::Outcome;
use crate::progress::Progress;
use crate::report::Report;

/// Bounds on what is answered at once, so that memory does not grow with the number of queries.
const MOST_QUERIES: usize = 4096;
const MOST_RESULTS: usize = 1 << 20;

/// What every such command takes first.
#[derive(Args)]
pub struct Subject {
    /// A gallery; or a plain folder or labels table, for a quick look that leaves nothing behind
    gallery: PathBuf,
}

/// The options of every such command.
#[derive(Args)]
pub struct Asking {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    report: ReportOption,
    #[command(flatten)]
    model: ModelSource,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    compute: Compute,
}

/// The pages to ask about.
#[derive(Args)]
pub struct Queries {
    /// Files, folders or labels tables; each page is a query
    #[arg(required = true, value_name = "QUERY")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub part: Part,
}

/// The JSON keys that say which query a line answers.
#[derive(Serialize)]
pub struct Asked {
    query: String,
    query_page: u32,
    query_region: Option<String>,
}

impl From<&Source> for Asked {
    fn from(source: &Source) -> Self {
        let Place { path, page, region } = source.into();
        Self { query: path, query_page: page, query_region: region }
    }
}

/// An open gallery, and where its answers go.
pub struct Inquiry<'a> {
    pub session: Session,
    pub gallery: Gallery,
    options: &'a Asking,
    listing: ListOptions,
}

/// The answers so far.
pub struct Answers<'a> {
    pub report: Option<Report>,
    file: Option<ReportFile<'a>>,
    done: Done,
    /// Whether whoever read stdout has had enough, while the report is still to be finished.
    closed: bool,
    /// The reasons for no verdict that have been given.
    explained: Vec<Withheld>,
}

impl Asking {
    /// Opens the gallery, and begins a report with this title if one was asked for.
    pub fn open(
        &self,
        subject: &Subject,
        title: &'static str,
    ) -> Result<(Inquiry<'_>, Answers<'_>)> {
        let (file, path) = (self.report.claim()?, &subject.gallery);
        let session = Session::start(&self.compute)?;
        let mut done = Done::default();
        let gallery = self.gallery(path, &session, &mut done)?;
        let report = file.as_ref().map(|_| Report::about(title, &gallery)).transpose()?;
        let excluded = Gallery::exists(path).then(|| path.clone()).into_iter().collect();
        let listing = ListOptions { excluded, ..self.folders.options() };
        let answers = Answers { report, file, done, closed: false, explained: Vec::new() };
        Ok((Inquiry { session, gallery, options: self, listing }, answers))
    }

    fn gallery(&self, path: &Path, session: &Session, done: &mut Done) -> Result<Gallery> {
        let recipe = self.model.recipe()?;
        if !Gallery::exists(path) {
            // A signal must leave time to delete the temporary gallery.
            session.console.catch_signals()?;
            let options =
                IndexOptions { recipe, listing: self.folders.options(), ..Default::default() };
            let (gallery, changes) = Gallery::temporary(path, &options, &session.run())?;
            done.failures += changes.failed;
            return Ok(gallery);
        }
        let gallery = Gallery::open(path)?;
        let model = gallery.model()?;
        recipe.as_ref().map_or(Ok(()), |recipe| recipe.must_match(model, path))?;
        if !gallery.is_finished() {
            session.console.note("the gallery's last run has not finished, so it may lack pages");
        }
        Ok(gallery)
    }
}

impl Inquiry<'_> {
    /// Begins a list that has no metadata.
    pub fn list(&self, keys: &'static str) -> Result<List> {
        self.options.format.list(keys)
    }

    /// Begins a list of the gallery's pages.
    pub fn list_of_pages(&self, keys: &'static str) -> Result<List> {
        self.options.format.list_with(keys, || self.gallery.metadata_columns())
    }

    /// The pages of some inputs. Each is listed alone, so that one given twice is answered twice.
    pub fn entries(
        &self,
        inputs: &[PathBuf],
        part: &Part,
        answers: &mut Answers,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for input in inputs {
            let mut listing = part.list(input, &self.listing)?;
            if listing.entries.is_empty() && listing.failures.is_empty() {
                listing.failures.push(Error::file(input, "holds no scans"));
            }
            listing
                .failures
                .iter()
                .for_each(|failure| self.session.console.note(&failure.to_string()));
            answers.done.failures += listing.failures.len();
            entries.extend(listing.entries);
        }
        Ok(entries)
    }

    /// `queries` in batches that may be answered at once with `top` results each, until a signal comes.
    pub fn batches<'q>(
        &self,
        queries: &'q [Entry],
        top: usize,
    ) -> Result<impl Iterator<Item = Result<&'q [Entry]>>> {
        let results = top.min(self.gallery.records()?.rows());
        let batches = queries.chunks((MOST_RESULTS / results).clamp(1, MOST_QUERIES));
        Ok(batches.map(|batch| match self.session.console.should_stop() {
            true => Err(Error::Interrupted.into()),
            false => Ok(batch),
        }))
    }

    /// Whether a query gets an answer. One that cannot be read gets a message instead.
    pub fn admits(&self, query: &Probe, answers: &mut Answers) -> bool {
        match &query.outcome {
            Outcome::Encoded(_) => {}
            Outcome::Blank => self.session.console.note(&format!("{}: blank", query.source)),
            Outcome::Failed(error) => {
                self.session.console.note(&error.to_string());
                answers.done.failures += 1;
                return false;
            }
        }
        true
    }

    /// Says, once for each reason, why a verdict is missing.
    pub fn explain(&self, withheld: Option<Withheld>, answers: &mut Answers) {
        if let Some(why) = withheld.filter(|why| !answers.explained.contains(why)) {
            self.session.console.note(&format!("no verdict: {why}"));
            answers.explained.push(why);
        }
    }

    /// Ends the list, and writes the report.
    pub fn finish(&self, mut list: List, mut answers: Answers) -> Result {
        answers.print(|| list.output.flush())?;
        if let Some((file, report)) = answers.file.zip(answers.report) {
            file.write(&report, &self.session.run())?;
        }
        Ok(answers.done)
    }
}

impl Answers<'_> {
    /// Runs `print`. A reader that closes the pipe ends the command, but not before its report.
    pub fn print(&mut self, print: impl FnOnce() -> Result<()>) -> Result<()> {
        match if self.closed { Ok(()) } else { print() } {
            Err(Stop::OutputClosed) if self.report.is_some() => self.closed = true,
            other => other?,
        }
        Ok(())
    }
}
