//! The accuracy of a method on a labelled set, by the code that `index`, `search` and `identify` run.

mod degraded;
mod encoder;
mod protocol;
mod report;
mod selection;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use report::{QueryRank, Report};

use self::encoder::{Encoder, Subject};
use self::protocol::{Group, Set};
use self::selection::Trial;
use crate::compute::Device;
use crate::filter::Filter;
use crate::input::{self, Entry};
use crate::method::{Method, Model, Outcome, Run};
use crate::page::degrade::Degradation;
use crate::{AtPath, Error, Result};

/// What to change about an evaluation.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A model to use in place of fitting one. It brings its own method.
    pub model: Option<PathBuf>,
    /// Keeps the rows that have, in each column named, one of the values given for it.
    pub filters: Vec<Filter>,
    /// Cuts each writer's pages into this many folds, and identifies each fold with the others enrolled.
    pub folds: Option<usize>,
    /// What is done to the queries. Stored pages stay clean.
    pub degradation: Degradation,
}

/// Scores each of `methods` on a labels table. A feature that several of them share is extracted once.
///
/// With a `split` column the train pages are fitted on and enrolled, and each test page is identified.
/// Without one, each page is searched for among all the others.
pub fn evaluate(
    table: &Path,
    methods: &[Method],
    options: &Options,
    run: &Run,
) -> Result<Vec<Report>> {
    let rows = selection::filtered(input::read_table(table)?, &options.filters).at(table)?;
    let (pages, entries) = (rows.len(), selection::distinct(rows).at(table)?);
    if entries.iter().all(|entry| entry.writer.is_none()) {
        return Err(Error::file(
            table,
            "no row has a writer, so there is nothing to score: add a `writer` column",
        ));
    }
    let trials = selection::trials(&entries, options.folds).at(table)?;
    let model = options.model.as_deref().map(Model::load).transpose()?.map(Arc::new);
    let methods = if model.is_some() { &[] } else { methods };
    for trial in trials.iter().filter(|trial| trial.tested.is_some()) {
        let enrolled = trial.stored.iter().filter(|&&row| entries[row].writer.is_some()).count();
        let mut methods = methods.iter().chain(model.as_deref().map(Model::method));
        methods.try_for_each(|method| method.check_enrolment(enrolled)).at(table)?;
    }

    let start = Instant::now();
    let encoder = Encoder::new(&entries, methods, trials.len(), options, run)?;
    let evaluation = Evaluation {
        table,
        pages,
        entries: &entries,
        trials,
        encoder,
        extraction: start.elapsed(),
        device: run.device,
    };
    model
        .iter()
        .map(Subject::Model)
        .chain(methods.iter().map(Subject::Method))
        .map(|subject| evaluation.report(subject))
        .collect()
}

struct Evaluation<'a> {
    table: &'a Path,
    /// The rows of the table, repeats included.
    pages: usize,
    entries: &'a [Entry],
    trials: Vec<Trial>,
    encoder: Encoder<'a>,
    /// The time that the shared features took, which counts for each method that uses them.
    extraction: Duration,
    device: &'a Device,
}

impl Evaluation<'_> {
    fn report(&self, subject: Subject) -> Result<Report> {
        let start = Instant::now();
        let (mut ranks, mut lost) = (BTreeMap::new(), BTreeMap::new());
        for trial in &self.trials {
            let (model, outcomes) = self.encoder.store(subject, &trial.stored)?;
            let stored = Group { rows: &trial.stored, outcomes: &outcomes };
            let rows = trial.tested.as_ref().unwrap_or(&trial.stored);
            let apart = (trial.tested.is_some() || self.encoder.degrades())
                .then(|| self.encoder.ask(&model, rows))
                .transpose()?;
            let asked = Group { rows, outcomes: apart.as_ref().unwrap_or(&outcomes) };

            let set =
                Set { model: &model, device: self.device, entries: self.entries, stored, asked };
            ranks.extend(if trial.tested.is_some() {
                set.identify()?
            } else {
                set.leave_one_out()?
            });
            let without_record = stored
                .iter()
                .chain(asked.iter())
                .filter(|(_, outcome)| !matches!(outcome, Outcome::Encoded(_)));
            lost.extend(without_record.map(|(row, outcome)| (row, outcome.clone())));
        }
        if ranks.is_empty() {
            return Err(Error::file(
                self.table,
                "there is no query: no page has another by its writer to find",
            ));
        }
        let method = match subject {
            Subject::Method(method) => method,
            Subject::Model(model) => model.method(),
        };
        let shared =
            if self.encoder.has_extracted(method) { self.extraction } else { Duration::ZERO };
        Ok(Report::new(report::Outline {
            method: method.name(),
            device: self.device.name(),
            pages: self.pages,
            ranks_pages: self.trials[0].tested.is_none(),
            lost: lost.into_values().collect(),
            queries: ranks.into_values().collect(),
            time: shared + start.elapsed(),
        }))
    }
}
