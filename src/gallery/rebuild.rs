//! Writing the next generation beside the one in use, and switching to it.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::catalogue::Edit;
use super::generation::Generation;
use super::page::{Task, key};
use super::record::record;
use super::scan::{Layouts, Stamp};
use super::schema::Head;
use super::{Changes, Editor, Page, State};
use crate::method::{FitError, Method, Model, Outcome, Run};
use crate::{Error, Result};

/// Where a gallery's model comes from.
#[derive(Debug)]
pub enum Recipe {
    /// Fitted on the gallery's own pages, and again as the gallery grows.
    Fit(Method),
    /// Fitted elsewhere, and never refitted.
    Given(Model),
}

impl Recipe {
    /// Refuses the `model` of the gallery at `path` if this recipe cannot have given it.
    pub fn must_match(&self, model: &Model, path: &Path) -> Result<()> {
        let (what, flag) = match self {
            Self::Fit(method) if method != model.method() => {
                (format!("another method ({})", model.method().name()), "--method")
            }
            Self::Given(given) if given.id() != model.id() => ("another model".into(), "--model"),
            _ => return Ok(()),
        };
        Err(Error::file(
            path,
            format!("was built with {what}; `scribal rebuild {flag}` changes it"),
        ))
    }
}

/// The pages that the next generation reads.
pub(super) enum Redo {
    /// All of the gallery's.
    Everything,
    /// These, and those of the gallery's that have not failed.
    With(Vec<Task>),
}

/// What the next generation is to hold.
struct Contents {
    /// In the order of their sources.
    tasks: Vec<Task>,
    /// Pages without a record that are carried over unread.
    kept: Vec<Page>,
}

/// The next generation, before the tasks are done.
struct Draft {
    generation: Generation,
    /// The model, if it was fitted and not given.
    fitted: Option<Model>,
    /// The outcomes of the tasks that the fit has read.
    ready: Vec<(usize, Outcome)>,
}

impl Editor {
    /// Reads every scan again into a new generation, and switches to it atomically.
    ///
    /// Without a `recipe`, the method stays: a fitted model is fitted anew and a given one is
    /// kept. The gallery can be searched throughout. After an interruption the same call carries
    /// on. If an indexed page's scan is out of reach, this fails and the gallery stays as it was.
    pub fn rebuild(&mut self, recipe: Option<Recipe>, run: &Run) -> Result<Changes> {
        let recipe = match recipe {
            Some(recipe) => recipe,
            None => self.own_recipe(run)?,
        };
        let mut changes = Changes::default();
        self.regenerate(&recipe, Redo::Everything, run, &mut changes)??;
        Ok(changes)
    }

    fn own_recipe(&self, run: &Run) -> Result<Recipe> {
        let given = self.current.head().fit.is_none();
        match self.current.model() {
            Ok(Some(model)) if given => {
                run.progress.note("keeping the model that was given; --method fits a new one");
                Ok(Recipe::Given(model))
            }
            Ok(Some(model)) => Ok(Recipe::Fit(model.method().clone())),
            Ok(None) => self.remembered_method().map(Recipe::Fit),
            Err(damage) => match self.remembered_method() {
                Ok(method) if !given => Ok(Recipe::Fit(method)),
                _ => Err(Error::Invalid(format!("{damage}, when given --model or --method"))),
            },
        }
    }

    /// The method that the catalogue has kept, for want of a model to tell it.
    pub(super) fn remembered_method(&self) -> Result<Method> {
        let remembered = self.current.head().method.as_ref();
        remembered.map_or_else(|| Method::named("vlad"), |(_, settings)| settings.parse())
    }

    /// Makes and switches to the next generation. The inner error says that scans are out of
    /// reach, so that the current one stays.
    pub(super) fn regenerate(
        &mut self,
        recipe: &Recipe,
        redo: Redo,
        run: &Run,
        changes: &mut Changes,
    ) -> Result<Result<()>> {
        let Contents { mut tasks, kept } = self.contents(redo)?;
        let unreachable = tasks.iter().filter(|task| task.stamp.is_none());
        let unreachable = unreachable.map(|task| Ok(task.clone().into_page(State::Blank, None)));
        if let Some(lost) = self.would_lose(unreachable)? {
            return Ok(Err(lost));
        }

        let Draft { generation: mut draft, fitted, ready } = self.draft(recipe, &tasks, run)?;
        let model = match recipe {
            Recipe::Fit(_) => fitted.as_ref(),
            Recipe::Given(model) => Some(model),
        };
        let done = catch_up(&mut draft, &mut tasks, kept)?;
        let mut made = Changes { unchanged: done, ..*changes };
        if self.number == 0 {
            // With nothing to lose, the pages may as well be searched as they come.
            self.switch_to(draft)?;
            record(&mut self.current, model, tasks, ready, run, &mut made)?;
        } else {
            record(&mut draft, model, tasks, ready, run, &mut made)?;
            let pages = draft.catalogue.pages();
            let failed =
                pages.filter(|page| page.as_ref().map_or(true, |page| page.cause().is_some()));
            if let Some(lost) = self.would_lose(failed)? {
                return Ok(Err(lost));
            }
            let now = self.current.head();
            draft.amend(|head| {
                *head = Head {
                    home: now.home.clone(),
                    shard: now.shard,
                    unfinished: now.unfinished,
                    ..head.clone()
                };
            })?;
            self.switch_to(draft)?;
        }
        *changes = made;
        Ok(Ok(()))
    }

    fn contents(&self, redo: Redo) -> Result<Contents> {
        let retry_failed = matches!(redo, Redo::Everything);
        let mut tasks = if let Redo::With(tasks) = redo { tasks } else { Vec::new() };
        tasks.sort_by(|a, b| a.source.cmp(&b.source));
        let mut known = self.current.catalogue.pages().collect::<Result<Vec<_>>>()?;
        known.retain(|page| tasks.binary_search_by(|task| task.source.cmp(&page.source)).is_err());

        let stamps: Vec<_> =
            known.par_iter().map(|page| Stamp::of(&page.source.path).ok()).collect();
        let (mut kept, mut layouts) = (Vec::new(), Layouts::default());
        for (page, stamp) in known.into_iter().zip(stamps) {
            let worth_reading = page.source.page > 0 && (retry_failed || page.cause().is_none());
            if page.row().is_some() || (stamp.is_some() && worth_reading) {
                let layout = layouts.digest(&page.source);
                tasks.push(Task { source: page.source, labels: page.labels, stamp, layout });
            } else {
                kept.push(page);
            }
        }
        tasks.sort_by(|a, b| a.source.cmp(&b.source));
        Ok(Contents { tasks, kept })
    }

    /// An error if any of these pages, which cannot be read now, is indexed from files that are
    /// not known to have changed.
    fn would_lose(&self, unread: impl Iterator<Item = Result<Page>>) -> Result<Option<Error>> {
        let differs = |now: Option<u64>, then| now.is_some() && now != then;
        let (mut first, mut count) = (None, 0);
        for page in unread {
            let page = page?;
            if let Some(known) = self.current.catalogue.find(&page.source)?
                && known.row().is_some()
                && !differs(page.digest, known.digest)
                && !differs(page.layout, known.layout)
            {
                first.get_or_insert(page.source);
                count += 1;
            }
        }
        Ok(first.map(|first| {
            let cause = format!(
                "keeps its model, because indexed pages are out of reach: {count}, the first being \
                 {first}; bring them back, index their new folder, or `scribal remove` them"
            );
            Error::file(self.folder.path(), cause)
        }))
    }

    /// The draft that an interrupted run of the same recipe left, or else a new one.
    fn draft(&self, recipe: &Recipe, tasks: &[Task], run: &Run) -> Result<Draft> {
        let path = self.folder.generation(self.number + 1);
        let keys = tasks.iter().map(|task| key(&task.source)).fold(0, u64::wrapping_add);
        let fit = xxh3_64(bytemuck::bytes_of(&[run.seed, keys]));
        let (method, fit) = match recipe {
            Recipe::Fit(method) => (method, Some(fit)),
            Recipe::Given(model) => (model.method(), None),
        };

        // One that cannot be opened was cut off before it held any page.
        if let Ok(mut generation) = Generation::open(path.clone())
            && generation.head().fit == fit
            && let Ok(Some(model)) = generation.load()
            && model.method() == method
            && !matches!(recipe, Recipe::Given(given) if given.id() != model.id())
        {
            run.progress.note("carrying on from where the last run stopped");
            return Ok(Draft { generation, fitted: fit.and(Some(model)), ready: Vec::new() });
        }

        let now = self.current.head();
        let head = Head {
            home: now.home.clone(),
            fit,
            shard: now.shard,
            unfinished: true,
            ..Head::default()
        }
        .with_method(method);
        if let Recipe::Given(model) = recipe {
            let generation = Generation::create(path, Some(model), head)?;
            return Ok(Draft { generation, fitted: None, ready: Vec::new() });
        }
        let sources: Vec<_> = tasks.iter().map(|task| task.source.clone()).collect();
        let (fitted, ready) = match Model::fit(method, &sources, run) {
            Ok(fitted) => (Some(fitted.model), fitted.outcomes),
            Err(FitError::NoWriting(outcomes)) => (None, outcomes),
            Err(FitError::Other(error)) => return Err(error),
        };
        Ok(Draft { generation: Generation::create(path, fitted.as_ref(), head)?, fitted, ready })
    }
}

/// Drops the tasks that the draft has done already, and returns their number. Makes the rest of
/// the draft agree with the gallery, which may have changed since it was begun.
fn catch_up(draft: &mut Generation, tasks: &mut Vec<Task>, kept: Vec<Page>) -> Result<usize> {
    let pages = draft.catalogue.pages().map(|page| page.map(|page| (page.source.clone(), page)));
    let mut drafted = pages.collect::<Result<HashMap<_, _>>>()?;
    let mut edits = Vec::new();
    let before = tasks.len();
    tasks.retain(|task| match drafted.remove(&task.source) {
        Some(page)
            if page.cause().is_none() && (page.stamp, page.layout) == (task.stamp, task.layout) =>
        {
            if page.labels != task.labels {
                edits.push(Edit::Put(Page { labels: task.labels.clone(), ..page }));
            }
            false
        }
        _ => true,
    });
    edits.extend(drafted.into_keys().map(Edit::Remove));
    edits.extend(kept.into_iter().map(Edit::Put));
    draft.commit(edits.into_iter().collect())?;
    Ok(before - tasks.len())
}
