//! Opening a gallery and reading what it holds.

use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::TempDir;

use super::catalogue::Catalogue;
use super::folder::Folder;
use super::generation::load_model;
use super::scan::{Layouts, Move, holds};
use super::schema::Head;
use super::vectors::Vectors;
use super::{Changes, Editor, IndexOptions, Page};
use crate::input::Source;
use crate::matching::Records;
use crate::method::{Model, Record, Run};
use crate::{AtPath, Error, Result};

/// Up to this size, checking a catalogue's structure costs a search only milliseconds.
const MOST_ROWS_CHECKED: usize = 4096;

/// A gallery open for reading. It searches the pages that were committed when it was opened.
pub struct Gallery {
    pub(super) catalogue: Catalogue,
    pub(super) head: Head,
    /// Absent until some page has writing.
    pub(super) fitted: Option<(Model, Vectors)>,
    folder: Folder,
    /// What messages call the gallery.
    name: PathBuf,
    /// Last, so that the files are closed before they are deleted.
    temporary: Option<TempDir>,
}

/// What became of a gallery's inputs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Pages that can be found.
    pub indexed: usize,
    /// Pages with no writing.
    pub blank: usize,
    /// Inputs that could not be read.
    pub failed: usize,
    /// Records of replaced and removed pages, whose room a rebuild takes back.
    pub retired: usize,
    /// Whether the last run that added pages came to its end.
    pub finished: bool,
    /// The method's name.
    pub method: Option<String>,
    /// The model's id, in hexadecimal.
    pub model: Option<String>,
    /// The share of the inputs that the gallery holds, as `I/N`.
    pub shard: Option<String>,
}

impl Status {
    pub(super) fn of(catalogue: &Catalogue) -> Result<Self> {
        let (head, [indexed, blank, failed]) = catalogue.counts()?;
        Ok(Self {
            indexed,
            blank,
            failed,
            retired: head.retired,
            finished: !head.unfinished,
            method: head.method.map(|(name, _)| name),
            model: head.model.map(|id| format!("{id:016x}")),
            shard: head.shard.map(|shard| shard.to_string()),
        })
    }
}

impl Gallery {
    /// Whether `path` is a gallery's folder, sound or not.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        Folder::is_gallery(path.as_ref())
    }

    /// Opens a gallery, reading its model but none of its records.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        loop {
            let folder = Folder::open(path)?;
            let number = folder.current()?;
            let opened = Self::open_generation(folder, number, path);
            // A rebuild may have deleted that generation while it was being opened.
            if opened.is_ok() || Folder::open(path)?.current()? == number {
                return opened;
            }
        }
    }

    fn open_generation(folder: Folder, number: u32, name: &Path) -> Result<Self> {
        let generation = folder.generation(number);
        let catalogue = match number {
            0 => Catalogue::unsaved(folder.path())?,
            _ => Catalogue::open(&generation)?,
        };
        let (head, retired) = catalogue.snapshot()?;
        if head.rows <= MOST_ROWS_CHECKED {
            catalogue.check_structure()?;
        }
        let fitted = load_model(&generation, &head)?.map(|model| {
            Vectors::open(&generation, &model, &head, retired).map(|vectors| (model, vectors))
        });
        let fitted = fitted.transpose()?;
        Ok(Self { catalogue, head, fitted, folder, name: name.to_owned(), temporary: None })
    }

    /// Indexes a folder or a labels table into a gallery that is deleted when it is dropped.
    pub fn temporary(input: &Path, options: &IndexOptions, run: &Run) -> Result<(Self, Changes)> {
        let name = input.to_owned();
        name.metadata().at(input)?;
        let folder = TempDir::with_prefix("scribal-").at(std::env::temp_dir())?;
        let changes = Editor::create(&folder)?.index(std::slice::from_ref(&name), options, run)?;
        let mut gallery = Self::open(&folder)?;
        (gallery.name, gallery.temporary) = (name, Some(folder));
        Ok((gallery, changes))
    }

    /// The path that the gallery was opened by.
    pub fn path(&self) -> &Path {
        &self.name
    }

    /// Counts the gallery's inputs.
    pub fn status(&self) -> Result<Status> {
        Status::of(&self.catalogue)
    }

    /// Whether the last run that added pages had come to its end when the gallery was opened.
    pub fn is_finished(&self) -> bool {
        !self.head.unfinished
    }

    /// Every input, whatever became of it, in the order of their paths.
    pub fn pages(&self) -> impl Iterator<Item = Result<Page>> {
        self.catalogue.pages().map(|page| Ok(self.follow(page?)))
    }

    /// The pages that a search can find, in the order of their paths.
    pub fn indexed_pages(&self) -> impl Iterator<Item = Result<Page>> {
        self.pages().filter(|page| page.as_ref().map_or(true, |page| self.row_of(page).is_some()))
    }

    /// The page that has this row of the [records](Self::records).
    pub fn page(&self, row: usize) -> Result<Page> {
        Ok(self.follow(self.catalogue.page_at(row)?))
    }

    /// The model that made the records. A gallery with no indexed pages gives an error.
    pub fn model(&self) -> Result<&Model> {
        Ok(&self.searchable()?.0)
    }

    /// The records, as [`crate::matching`] takes them.
    pub fn records(&self) -> Result<&dyn Records> {
        Ok(&self.searchable()?.1)
    }

    /// A copy of one row of the [records](Self::records).
    pub fn record(&self, row: usize) -> Result<Record> {
        if row >= self.head.rows {
            return Err(Error::file(&self.name, format!("has no record {row}")));
        }
        self.searchable()?.1.record(row)
    }

    /// Reads the whole gallery and checks every part of it against its checksum.
    pub fn verify(&self) -> Result<()> {
        self.catalogue.verify()?;
        self.fitted.as_ref().map_or(Ok(()), |(_, vectors)| vectors.verify())
    }

    fn searchable(&self) -> Result<&(Model, Vectors)> {
        let has_pages = self.head.rows > self.head.retired;
        let fitted = self.fitted.as_ref().filter(|_| has_pages);
        fitted.ok_or_else(|| Error::file(&self.name, "has no indexed pages to search"))
    }

    /// The page's row, unless it was added after the gallery was opened.
    pub(super) fn row_of(&self, page: &Page) -> Option<usize> {
        page.row().filter(|&row| row < self.head.rows)
    }

    /// The row of the page read from `source`, provided that the file is still as it was.
    pub(super) fn row_from(&self, source: &Source) -> Result<Option<usize>> {
        let former = self.moved().reversed().apply(&source.path);
        for path in [Some(source.path.clone()), former].into_iter().flatten() {
            if let Some(page) = self.catalogue.find(&Source { path, ..source.clone() })?
                && holds(&source.path, &page)
                && Layouts::default().digest(source) == page.layout
                && self.follow(page.clone()).source == *source
            {
                return Ok(self.row_of(&page));
            }
        }
        Ok(None)
    }

    fn moved(&self) -> Move<'_> {
        Move { from: &self.head.home, to: self.folder.path() }
    }

    fn follow(&self, mut page: Page) -> Page {
        if let Some(path) = self.moved().follow(&page) {
            page.source.path = path;
        }
        page
    }
}
