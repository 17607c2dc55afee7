//! What `search` and `identify` share: opening a gallery, listing queries, answering in order.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::options::{Compute, Folders, ModelSource, Part};
use super::output::{Output, Place};
use super::session::Session;
use super::{Done, Result};
use crate::Error;
use crate::gallery::{Answer, Gallery, IndexOptions};
use crate::input::{ListOptions, Source};
use crate::method::{Outcome, Run};
use crate::progress::Progress;

/// Bounds on what is answered at once, so that memory does not grow with the number of queries.
const MOST_QUERIES: usize = 4096;
const MOST_RESULTS: usize = 1 << 20;

/// A gallery and the pages to ask it about.
#[derive(Args)]
pub struct Queries {
    /// A gallery; or a plain folder or labels table, for a quick look that leaves nothing behind
    gallery: PathBuf,
    /// Files, folders or labels tables; each page is a query
    #[arg(required = true, value_name = "QUERY")]
    queries: Vec<PathBuf>,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    model: ModelSource,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    compute: Compute,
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

impl Queries {
    /// Has `ask` answer the queries with up to `top` results each, and `print` show each answer.
    /// A query that cannot be read gets a message instead.
    pub fn answer<T>(
        &self,
        top: usize,
        ask: impl Fn(&Gallery, &[Source], &Run) -> crate::Result<Vec<Answer<T>>>,
        mut print: impl FnMut(&Answer<T>, &mut Output) -> Result<()>,
    ) -> Result {
        let session = Session::start(&self.compute)?;
        let mut done = Done::default();
        let sources = self.sources(&session, &mut done)?;
        let gallery = self.gallery(&session, &mut done)?;
        let results = top.min(gallery.records()?.rows());

        let mut output = Output::new();
        for sources in sources.chunks((MOST_RESULTS / results).clamp(1, MOST_QUERIES)) {
            if session.console.should_stop() {
                return Err(Error::Interrupted.into());
            }
            for answer in ask(&gallery, sources, &session.run())? {
                match &answer.query.outcome {
                    Outcome::Encoded(_) => {}
                    Outcome::Blank => {
                        session.console.note(&format!("{}: blank", answer.query.source))
                    }
                    Outcome::Failed(error) => {
                        session.console.note(&error.to_string());
                        done.failures += 1;
                        continue;
                    }
                }
                print(&answer, &mut output)?;
            }
            output.flush()?;
        }
        Ok(done)
    }

    /// Each argument is listed alone, so that one given twice is answered twice.
    fn sources(&self, session: &Session, done: &mut Done) -> Result<Vec<Source>> {
        let excluded = Gallery::exists(&self.gallery).then(|| self.gallery.clone());
        let options =
            ListOptions { excluded: excluded.into_iter().collect(), ..self.folders.options() };
        let mut sources = Vec::new();
        for query in &self.queries {
            let mut listing = self.part.list(query, &options)?;
            if listing.entries.is_empty() && listing.failures.is_empty() {
                listing.failures.push(Error::file(query, "holds no scans"));
            }
            listing.failures.iter().for_each(|failure| session.console.note(&failure.to_string()));
            done.failures += listing.failures.len();
            sources.extend(listing.entries.into_iter().map(|entry| entry.source));
        }
        Ok(sources)
    }

    fn gallery(&self, session: &Session, done: &mut Done) -> Result<Gallery> {
        let recipe = self.model.recipe()?;
        if !Gallery::exists(&self.gallery) {
            // A signal must leave time to delete the temporary gallery.
            session.console.catch_signals()?;
            let options =
                IndexOptions { recipe, listing: self.folders.options(), ..Default::default() };
            let (gallery, changes) = Gallery::temporary(&self.gallery, &options, &session.run())?;
            done.failures += changes.failed;
            return Ok(gallery);
        }
        let gallery = Gallery::open(&self.gallery)?;
        let model = gallery.model()?;
        recipe.as_ref().map_or(Ok(()), |recipe| recipe.must_match(model, &self.gallery))?;
        if !gallery.is_finished() {
            session.console.note("the gallery's last run has not finished, so it may lack pages");
        }
        Ok(gallery)
    }
}
