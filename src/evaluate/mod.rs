//! The accuracy of a method on a labelled set, by the code that `index`, `search` and `identify` run.

mod protocol;
mod report;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub use report::{QueryRank, Report};

use crate::input::{self, Entry, Source, Split};
use crate::method::{Fitted, Method, Model, Outcome, Run};
use crate::{Error, Result};

/// What to change about an evaluation.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A model to use in place of fitting one. It brings its own method.
    pub model: Option<PathBuf>,
}

/// Scores each of `methods` on a labels table.
///
/// With a `split` column the train pages are fitted on and enrolled, and each test page is identified.
/// Without one, each page is searched for among all the others.
pub fn evaluate(
    table: &Path,
    methods: &[Method],
    options: &Options,
    run: &Run,
) -> Result<Vec<Report>> {
    let entries = input::read_table(table)?;
    if entries.iter().all(|entry| entry.writer.is_none()) {
        return Err(Error::file(
            table,
            "no row has a writer, so there is nothing to score: add a `writer` column",
        ));
    }
    match &options.model {
        Some(path) => Ok(vec![score(table, &entries, run, |_| {
            Ok(Fitted { model: Model::load(path)?, outcomes: Vec::new() })
        })?]),
        None => methods
            .iter()
            .map(|method| {
                score(table, &entries, run, |sources| Ok(Model::fit(method, sources, run)?))
            })
            .collect(),
    }
}

fn score(
    table: &Path,
    entries: &[Entry],
    run: &Run,
    fit: impl FnOnce(&[Source]) -> Result<Fitted>,
) -> Result<Report> {
    let start = Instant::now();
    let sources =
        |rows: &[usize]| rows.iter().map(|&row| entries[row].source.clone()).collect::<Vec<_>>();
    let train: Vec<usize> =
        (0..entries.len()).filter(|&row| entries[row].split != Some(Split::Test)).collect();
    let Fitted { model, outcomes: read } = fit(&sources(&train))?;

    let mut outcomes: Vec<Option<Outcome>> = vec![None; entries.len()];
    read.into_iter().for_each(|(index, outcome)| outcomes[train[index]] = Some(outcome));
    let unread: Vec<usize> = (0..entries.len()).filter(|&row| outcomes[row].is_none()).collect();
    model.encode(&sources(&unread), run, |index, outcome| {
        outcomes[unread[index]] = Some(outcome);
        Ok(())
    })?;
    let outcomes: Vec<Outcome> = outcomes.into_iter().flatten().collect();

    let set = protocol::Set { model: &model, device: run.device, entries, outcomes: &outcomes };
    let queries =
        if train.len() < entries.len() { set.identify_test_pages()? } else { set.leave_one_out()? };
    if queries.is_empty() {
        return Err(Error::file(
            table,
            "there is no query: no page has another by its writer to find",
        ));
    }
    Ok(Report::new(model.method().name(), run.device.name(), &outcomes, queries, start.elapsed()))
}
