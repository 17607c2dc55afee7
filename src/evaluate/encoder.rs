//! A table's pages as models and records, reading each page as few times as it can.

use std::sync::Arc;

use super::Options;
use super::degraded::Degraded;
use crate::Result;
use crate::input::{Entry, Source};
use crate::method::{Extractions, Fitted, Method, Model, Outcome, Pages, Run, Scans};
use crate::page::degrade::Degradation;

/// What is evaluated.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Method(&'a Method),
    Model(&'a Arc<Model>),
}

pub(super) struct Encoder<'a> {
    entries: &'a [Entry],
    run: &'a Run<'a>,
    degradation: Degradation,
    /// Every row's features, where several fits can share them.
    clean: Option<Extractions>,
    /// The same of the degraded pages, if there are any.
    degraded: Option<Extractions>,
}

impl<'a> Encoder<'a> {
    /// Extracts beforehand what the `trials` of `methods` can share.
    pub fn new(
        entries: &'a [Entry],
        methods: &[Method],
        trials: usize,
        options: &Options,
        run: &'a Run<'a>,
    ) -> Result<Self> {
        let mut encoder =
            Self { entries, run, degradation: options.degradation, clean: None, degraded: None };
        let sharing: Vec<&Method> =
            methods.iter().filter(|method| Extractions::can_serve(method)).collect();
        if sharing.len() * trials > 1 {
            let sources = encoder.sources(&(0..entries.len()).collect::<Vec<_>>());
            let scans = Scans::new(&sources);
            encoder.clean = Some(Extractions::new(&sharing, &scans, run)?);
            if encoder.degrades() {
                encoder.degraded = Some(Extractions::new(&sharing, &encoder.degrade(&scans), run)?);
            }
        }
        Ok(encoder)
    }

    /// Whether a query differs from the same page as it is stored.
    pub fn degrades(&self) -> bool {
        self.degradation != Degradation::default()
    }

    /// Whether the subject's features were extracted beforehand.
    pub fn has_extracted(&self, method: &Method) -> bool {
        self.clean.is_some() && Extractions::can_serve(method)
    }

    /// The subject's model for `rows`, and what it makes of each of them.
    pub fn store(&self, subject: Subject, rows: &[usize]) -> Result<(Arc<Model>, Vec<Outcome>)> {
        let sources = self.sources(rows);
        let (model, read) = match (subject, &self.clean) {
            (Subject::Model(model), _) => (model.clone(), Vec::new()),
            (Subject::Method(method), Some(clean)) if self.has_extracted(method) => {
                let model = clean.fit(method, rows, &Scans::new(&sources), self.run)?;
                let outcomes = clean.encode(&model, rows, self.run)?;
                return Ok((model.into(), outcomes));
            }
            (Subject::Method(method), _) => {
                let Fitted { model, outcomes } = Model::fit(method, &sources, self.run)?;
                (model.into(), outcomes)
            }
        };
        let mut outcomes = vec![None; rows.len()];
        read.into_iter().for_each(|(index, outcome)| outcomes[index] = Some(outcome));
        let unread: Vec<usize> = rows
            .iter()
            .zip(&outcomes)
            .filter(|(_, read)| read.is_none())
            .map(|(&row, _)| row)
            .collect();
        let mut rest = self.encode(&model, &Scans::new(&self.sources(&unread)))?.into_iter();
        Ok((model, outcomes.into_iter().filter_map(|read| read.or_else(|| rest.next())).collect()))
    }

    /// What `model` makes of `rows` as queries.
    pub fn ask(&self, model: &Model, rows: &[usize]) -> Result<Vec<Outcome>> {
        match self
            .degraded
            .as_ref()
            .or(self.clean.as_ref())
            .filter(|_| self.has_extracted(model.method()))
        {
            Some(extractions) => extractions.encode(model, rows, self.run),
            None => self.encode(model, &self.degrade(&Scans::new(&self.sources(rows)))),
        }
    }

    fn encode(&self, model: &Model, pages: &dyn Pages) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::Blank; pages.count()];
        model.encode_pages(pages, self.run, |index, outcome| {
            outcomes[index] = outcome;
            Ok(())
        })?;
        Ok(outcomes)
    }

    fn degrade<'p>(&self, pages: &'p dyn Pages) -> Degraded<'p> {
        Degraded { pages, degradation: self.degradation, seed: self.run.seed }
    }

    fn sources(&self, rows: &[usize]) -> Vec<Source> {
        rows.iter().map(|&row| self.entries[row].source.clone()).collect()
    }
}
