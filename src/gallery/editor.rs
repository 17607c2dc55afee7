//! The one process that may change a gallery.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Status;
use super::catalogue::Edit;
use super::folder::{Folder, Lock};
use super::generation::Generation;
use super::scan::Move;
use crate::input::canonical;
use crate::{Error, Result};

/// A gallery open for changes. It has one editor at a time, and can be searched meanwhile.
#[derive(Debug)]
pub struct Editor {
    pub(super) folder: Folder,
    /// The number of `current`, which is 0 until a generation has been saved.
    pub(super) number: u32,
    pub(super) current: Generation,
    _lock: Lock,
}

/// What one run did, in pages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// Read from their scans or copied from a shard, blank ones included.
    pub stored: usize,
    /// Left as they were.
    pub unchanged: usize,
    /// Given new labels.
    pub relabelled: usize,
    /// Found at a new path.
    pub moved: usize,
    /// Taken out of the gallery.
    pub removed: usize,
    /// Inputs of this run that could not be read.
    pub failed: usize,
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.unchanged, "unchanged"),
            (self.relabelled, "relabelled"),
            (self.moved, "moved"),
            (self.removed, "removed"),
            (self.failed, "failed"),
        ];
        write!(f, "{} stored", self.stored)?;
        counts.iter().filter(|(n, _)| *n > 0).try_for_each(|(n, what)| write!(f, ", {n} {what}"))
    }
}

impl Editor {
    /// Opens the gallery at `path`, or begins one if nothing is there but an empty folder.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::take(Folder::create(path.as_ref())?)
    }

    /// Opens a gallery that exists. If it has an editor already, the error says who.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::take(Folder::open(path.as_ref())?)
    }

    fn take(folder: Folder) -> Result<Self> {
        let lock = folder.lock()?;
        let number = folder.current()?;
        let current = match number {
            0 => folder.switch_to(0).and_then(|()| Generation::unsaved(folder.path()))?,
            _ => Generation::open(folder.generation(number))?,
        };
        current.catalogue.check_structure()?;
        let mut editor = Self { folder, number, current, _lock: lock };
        editor.delete_old_generations()?;
        editor.settle_in()?;
        Ok(editor)
    }

    /// Counts the gallery's inputs.
    pub fn status(&self) -> Result<Status> {
        Status::of(&self.current.catalogue)
    }

    /// Takes out the pages of the given files, and of all files in the given folders. These need
    /// not exist any more, but each must match some page. The scans themselves are not touched.
    pub fn remove(&mut self, paths: &[PathBuf]) -> Result<Changes> {
        let mut sources = Vec::new();
        for path in paths {
            let before = sources.len();
            // A link may have been left where the scans were.
            for form in [canonical(path), std::path::absolute(path).unwrap_or_default()] {
                if sources.len() == before && form.is_absolute() {
                    for page in self.current.catalogue.pages_under(&form) {
                        sources.push(page?.source);
                    }
                }
            }
            if sources.len() == before {
                return Err(Error::file(
                    path,
                    "the gallery has no page there; nothing was removed",
                ));
            }
        }
        sources.sort();
        sources.dedup();
        let changes = Changes { removed: sources.len(), ..Changes::default() };
        self.current.commit(sources.into_iter().map(Edit::Remove).collect())?;
        Ok(changes)
    }

    /// Makes `draft`, which has the next number, the generation in use.
    pub(super) fn switch_to(&mut self, draft: Generation) -> Result<()> {
        self.folder.switch_to(self.number + 1)?;
        self.number += 1;
        self.current = draft;
        self.delete_old_generations()
    }

    fn delete_old_generations(&self) -> Result<()> {
        for number in self.folder.generations()?.into_iter().filter(|&n| n < self.number) {
            // Where a reader's open files cannot be deleted, the next editor tries again.
            let _ = Generation::delete(&self.folder.generation(number));
        }
        Ok(())
    }

    /// After the gallery has moved, files its scans where they are now.
    fn settle_in(&mut self) -> Result<()> {
        let moved = Move { from: &self.current.head().home, to: self.folder.path() };
        if moved.from == moved.to {
            return Ok(());
        }
        let mut edits = Vec::new();
        for page in self.current.catalogue.pages() {
            let mut page = page?;
            if let Some(path) = moved.follow(&page) {
                let from = page.source.clone();
                page.source.path = path;
                if self.current.catalogue.find(&page.source)?.is_none() {
                    edits.push(Edit::Move { from, to: page });
                }
            }
        }
        let home = moved.to.to_owned();
        self.current.commit_with(edits.into_iter().collect(), |head| head.home = home)
    }
}
