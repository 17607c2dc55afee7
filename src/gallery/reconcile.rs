//! Setting a run's inputs against the catalogue, to find the pages that must be read.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::io;
use std::path::Path;

use rayon::prelude::*;

use super::catalogue::{Catalogue, Edit};
use super::generation::Generation;
use super::page::Task;
use super::scan::{Layouts, Stamp, digest, is_gone};
use super::sweep::Inputs;
use super::{Changes, IndexOptions, Labels, Page};
use crate::input::Entry;
use crate::progress::Progress;
use crate::{Error, Result};

/// Files that are looked at together, and whose edits are committed together.
const FILES_A_STEP: usize = 1024;

/// The pages that must be read.
#[derive(Debug, Default)]
pub(super) struct Backlog {
    pub tasks: Vec<Task>,
    /// How many of them may add to the indexed pages: not those that failed as they still are.
    pub newcomers: usize,
}

/// Commits all that can be settled without decoding: new labels, moves and touched files.
pub(super) fn reconcile(
    generation: &mut Generation,
    inputs: &Inputs,
    options: &IndexOptions,
    progress: &dyn Progress,
    changes: &mut Changes,
) -> Result<Backlog> {
    let mut files = inputs.files();
    files.retain(|(path, _)| options.shard.is_none_or(|shard| shard.owns(path)));
    let mut reconciler = Reconciler {
        backlog: Backlog::default(),
        edits: Vec::new(),
        gone: HashMap::new(),
        layouts: Layouts::default(),
        prune: options.prune,
        progress,
        changes,
    };
    progress.begin("checking", files.iter().map(|(_, entries)| entries.len()).sum());
    for step in files.chunks(FILES_A_STEP) {
        for file in reconciler.look_at(step, &generation.catalogue)? {
            reconciler.settle(file);
        }
        generation.commit(reconciler.edits.drain(..).collect())?;
    }
    progress.finish();
    Ok(reconciler.backlog)
}

/// A file of this run.
struct Sighting<'a> {
    path: &'a Path,
    entries: &'a [Entry],
    known: Vec<Page>,
    stamp: io::Result<Stamp>,
    /// Taken only where the stamp leaves a doubt.
    digest: Option<u64>,
    in_doubt: bool,
}

impl Sighting<'_> {
    fn is_same_as(&self, page: &Page) -> bool {
        let same_stamp = page.stamp.is_some() && page.stamp == self.stamp.as_ref().ok().copied();
        same_stamp || (self.digest.is_some() && self.digest == page.digest)
    }
}

/// The pages of files that have left their paths, by digest and then file by file.
type Gone = HashMap<Option<u64>, Vec<Vec<Page>>>;

struct Reconciler<'a> {
    backlog: Backlog,
    edits: Vec<Edit>,
    /// By size, and looked for only once a new file has that size.
    gone: HashMap<u64, Gone>,
    layouts: Layouts,
    prune: bool,
    progress: &'a dyn Progress,
    changes: &'a mut Changes,
}

impl Reconciler<'_> {
    fn look_at<'a>(
        &mut self,
        files: &[(&'a Path, &'a [Entry])],
        catalogue: &Catalogue,
    ) -> Result<Vec<Sighting<'a>>> {
        let stamps: Vec<_> = files.par_iter().map(|(path, _)| Stamp::of(path)).collect();
        let transaction = catalogue.transaction()?;
        let mut sightings = Vec::with_capacity(files.len());
        for (&(path, entries), stamp) in files.iter().zip(stamps) {
            let mut known = catalogue.pages_of(path)?;
            known.retain(|page| page.source.page > 0);
            known.sort_by(|a, b| a.source.cmp(&b.source));
            let in_doubt = match &stamp {
                Ok(stamp) if known.is_empty() => !self.gone_of(stamp.size, catalogue)?.is_empty(),
                Ok(stamp) => known.iter().any(|page| page.stamp != Some(*stamp)),
                Err(_) => false,
            };
            sightings.push(Sighting { path, entries, known, stamp, digest: None, in_doubt });
        }
        drop(transaction);

        let progress = self.progress;
        sightings.par_iter_mut().try_for_each(|file| {
            if progress.should_stop() {
                return Err(Error::Interrupted);
            }
            if let (true, Ok(stamp)) = (file.in_doubt, &file.stamp) {
                match digest(file.path, *stamp) {
                    Ok(digest) => file.digest = Some(digest),
                    Err(error) => file.stamp = Err(error),
                }
            }
            progress.advance(file.entries.len());
            Ok(())
        })?;
        Ok(sightings)
    }

    fn gone_of(&mut self, size: u64, catalogue: &Catalogue) -> Result<&Gone> {
        let slot = match self.gone.entry(size) {
            Occupied(slot) => return Ok(slot.into_mut()),
            Vacant(slot) => slot,
        };
        let mut pages = catalogue.pages_of_size(size)?;
        pages.par_sort_by(|a, b| a.source.cmp(&b.source));
        let files = pages.par_chunk_by(|a, b| a.source.path == b.source.path);
        let mut gone = Gone::new();
        for file in files.filter(|file| is_gone(&file[0].source.path)).collect::<Vec<_>>() {
            gone.entry(file[0].digest).or_default().push(file.to_vec());
        }
        Ok(slot.insert(gone))
    }

    /// If a new file has the bytes of one that is gone, it takes over that one's pages.
    fn adopt(&mut self, file: &mut Sighting) -> Option<()> {
        let size = file.stamp.as_ref().ok()?.size;
        let twins = self.gone.get_mut(&size)?.get_mut(&Some(file.digest?))?;
        let namesake =
            |pages: &Vec<Page>| pages[0].source.path.file_name() == file.path.file_name();
        let twin = twins.iter().position(namesake).or(twins.len().checked_sub(1))?;
        for mut page in twins.swap_remove(twin) {
            let from = page.source.clone();
            page.source.path = file.path.to_owned();
            page.stamp = file.stamp.as_ref().ok().copied();
            self.edits.push(Edit::Move { from, to: page.clone() });
            self.changes.moved += 1;
            file.known.push(page);
        }
        Some(())
    }

    fn settle(&mut self, mut file: Sighting) {
        let moved = file.known.is_empty() && self.adopt(&mut file).is_some();
        let stamp = file.stamp.as_ref().ok().copied();
        for entry in file.entries {
            if file.known.binary_search_by(|page| page.source.cmp(&entry.source)).is_err() {
                let labels = Labels::default().updated(entry);
                let (source, layout) = (entry.source.clone(), self.layouts.digest(&entry.source));
                self.backlog.tasks.push(Task { source, labels, stamp, layout });
                self.backlog.newcomers += usize::from(stamp.is_some());
            }
        }
        for page in std::mem::take(&mut file.known) {
            let listed = file.entries.binary_search_by(|entry| entry.source.cmp(&page.source));
            let entry = listed.ok().map(|entry| &file.entries[entry]);
            if entry.is_none() && self.prune && !file.entries.is_empty() {
                self.edits.push(Edit::Remove(page.source));
                self.changes.removed += 1;
            } else {
                self.settle_known(&file, page, entry, moved);
            }
        }
    }

    fn settle_known(&mut self, file: &Sighting, page: Page, entry: Option<&Entry>, moved: bool) {
        let stamp = file.stamp.as_ref().ok().copied();
        let labels = entry.map_or(page.labels.clone(), |entry| page.labels.clone().updated(entry));
        let layout = self.layouts.digest(&page.source);
        let redrawn = layout.is_some() && layout != page.layout;
        let changed = stamp.is_some() && (redrawn || !file.is_same_as(&page));
        if changed || (entry.is_some() && page.cause().is_some()) {
            self.backlog.newcomers += usize::from(changed && page.row().is_none());
            self.backlog.tasks.push(Task { source: page.source, labels, stamp, layout });
            return;
        }
        let relabelled = labels != page.labels;
        self.changes.relabelled += usize::from(relabelled);
        match (&file.stamp, entry) {
            (Err(error), Some(_)) => {
                self.progress.note(&format!("{}: {error}; the gallery keeps it", page.source));
                self.changes.failed += 1;
            }
            (Ok(_), Some(_)) => self.changes.unchanged += usize::from(!relabelled && !moved),
            (_, None) => {}
        }
        let stamp = stamp.or(page.stamp);
        if relabelled || stamp != page.stamp {
            self.edits.push(Edit::Put(Page { labels, stamp, ..page }));
        }
    }
}
