//! Adding inputs to a gallery, and deciding when its model is due for a refit.

use std::path::PathBuf;

use super::page::Task;
use super::rebuild::Redo;
use super::reconcile::reconcile;
use super::record::record;
use super::sweep::Inputs;
use super::{Changes, Editor, Recipe, Shard};
use crate::input::{self, ListOptions};
use crate::method::{Method, Model, Run};
use crate::{Error, Result};

/// Fewer new pages do not repay reading the old scans again, unless they add a quarter to the gallery.
const FEW_PAGES: usize = 8;

/// How [`Editor::index`] treats its inputs.
#[derive(Debug, Default)]
pub struct IndexOptions {
    /// Where a new gallery's model comes from; by default, a fit of the default method. A gallery
    /// that has a model refuses another method or model.
    pub recipe: Option<Recipe>,
    /// Take only this share of the inputs. Shards need a given model, to be merged later.
    pub shard: Option<Shard>,
    /// Remove the pages that the inputs no longer hold, except where a share may be unmounted.
    pub prune: bool,
    /// How folders are listed.
    pub listing: ListOptions,
}

impl Editor {
    /// Brings the gallery up to date with folders, files and labels tables.
    ///
    /// Unchanged files are skipped, changed ones read again, moved ones followed and failed ones
    /// retried. Each failure is noted to `run.progress` and counted in the result. After an
    /// interruption or a crash the same call carries on, to the result of an unbroken run.
    pub fn index(
        &mut self,
        inputs: &[PathBuf],
        options: &IndexOptions,
        run: &Run,
    ) -> Result<Changes> {
        let model = self.current.load()?;
        let listed =
            self.check_options(model.as_ref(), options).and_then(|()| self.list(inputs, options));
        let inputs = listed.inspect_err(|_| self.folder.abandon())?;

        let mut changes = Changes::default();
        let backlog = reconcile(&mut self.current, &inputs, options, run.progress, &mut changes)?;
        inputs.sweep(&mut self.current, options, run.progress, &mut changes)?;
        self.current.amend(|head| {
            head.shard = options.shard;
            head.unfinished |= !backlog.tasks.is_empty();
            if let Some(Recipe::Given(_)) = options.recipe {
                head.fit = None;
            }
        })?;

        match model {
            Some(model) => {
                let due = self.refit_is_due(&model, backlog.newcomers);
                if !(due && self.refit(model.method(), &backlog.tasks, run, &mut changes)?) {
                    record(
                        &mut self.current,
                        Some(&model),
                        backlog.tasks,
                        Vec::new(),
                        run,
                        &mut changes,
                    )?;
                }
            }
            None => {
                let remembered;
                let recipe = match &options.recipe {
                    Some(recipe) => recipe,
                    None => {
                        remembered = Recipe::Fit(self.remembered_method()?);
                        &remembered
                    }
                };
                self.regenerate(recipe, Redo::With(backlog.tasks), run, &mut changes)??;
            }
        }
        self.current.amend(|head| head.unfinished = false)?;
        Ok(changes)
    }

    fn list(&self, inputs: &[PathBuf], options: &IndexOptions) -> Result<Inputs> {
        let mut listing = options.listing.clone();
        listing.excluded.push(self.folder.path().to_owned());
        let listed = input::list(inputs, &listing)?;
        if self.number == 0 && listed.entries.is_empty() && listed.failures.is_empty() {
            let names: Vec<_> = inputs.iter().map(|input| input.display().to_string()).collect();
            return Err(Error::Invalid(format!("found no scans in {}", names.join(", "))));
        }
        Ok(Inputs::new(inputs, listed))
    }

    fn check_options(&self, model: Option<&Model>, options: &IndexOptions) -> Result<()> {
        let refuse = |cause: String| Err(Error::file(self.folder.path(), cause));
        if let Some((model, recipe)) = model.zip(options.recipe.as_ref()) {
            recipe.must_match(model, self.folder.path())?;
        }
        match (self.current.head().shard, options.shard) {
            (_, Some(_)) if !matches!(options.recipe, Some(Recipe::Given(_))) => {
                refuse("a shard needs a model from `scribal fit`".into())
            }
            (Some(is), Some(asked)) if is != asked => {
                refuse(format!("holds shard {is}, not {asked}; give each shard its own folder"))
            }
            _ => Ok(()),
        }
    }

    /// A model whose sample is not full is refitted whenever the gallery has grown by a sixteenth.
    /// Waiting longer costs a point or two of mAP, and the sample's size bounds the work.
    fn refit_is_due(&self, model: &Model, newcomers: usize) -> bool {
        let head = self.current.head();
        let pages = head.rows - head.retired + newcomers;
        let fitted = model.sample_pages();
        let growth = fitted.div_ceil(16).max(FEW_PAGES.min(fitted.div_ceil(4)));
        head.fit.is_some() && !model.sample_is_full() && pages >= fitted + growth
    }

    /// Returns whether the gallery has a new model, and the tasks are done.
    fn refit(
        &mut self,
        method: &Method,
        tasks: &[Task],
        run: &Run,
        changes: &mut Changes,
    ) -> Result<bool> {
        run.progress.note("the gallery has outgrown its model: refitting");
        let recipe = Recipe::Fit(method.clone());
        let refitted = self.regenerate(&recipe, Redo::With(tasks.to_vec()), run, changes)?;
        if let Err(out_of_reach) = &refitted {
            run.progress.note(&out_of_reach.to_string());
        }
        Ok(refitted.is_ok())
    }
}
