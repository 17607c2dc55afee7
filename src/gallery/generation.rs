//! A generation open for writing: a catalogue, a model and the records made with it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::State;
use super::catalogue::{CATALOGUE, Catalogue, Edit};
use super::folder::sync_folder;
use super::page::{Task, key};
use super::schema::Head;
use super::vectors::{Appender, CODES, VECTORS, damaged};
use crate::method::{Model, Record};
use crate::{AtPath, Error, Result};

const MODEL: &str = "model.safetensors";

/// Changes that are committed together.
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub edits: Vec<Edit>,
    /// Pages that have been read, each with its file's digest and its record.
    pub encoded: Vec<(Task, Option<u64>, Record)>,
}

impl Batch {
    /// Bounds the memory that waiting records take.
    pub const MOST_PAGES: usize = 1024;

    pub fn is_full(&self) -> bool {
        self.edits.len() + self.encoded.len() >= Self::MOST_PAGES
    }
}

impl FromIterator<Edit> for Batch {
    fn from_iter<I: IntoIterator<Item = Edit>>(edits: I) -> Self {
        Self { edits: edits.into_iter().collect(), encoded: Vec::new() }
    }
}

#[derive(Debug)]
pub(super) struct Generation {
    pub catalogue: Catalogue,
    /// As last committed.
    head: Head,
    path: PathBuf,
    appender: Option<Appender>,
}

impl Generation {
    /// Begins a generation with no pages, in place of any at `path`.
    pub fn create(path: PathBuf, model: Option<&Model>, head: Head) -> Result<Self> {
        Self::delete(&path)?;
        fs::create_dir_all(&path).at(&path)?;
        if let Some(model) = model {
            model.save(&path.join(MODEL))?;
            for file in [CODES, VECTORS].map(|name| path.join(name)) {
                File::create(&file).at(&file)?;
            }
        }
        // The catalogue comes last: a generation that has one is whole.
        let head = Head { model: model.map(Model::id), ..head };
        let catalogue = Catalogue::create(&path, &head)?;
        sync_folder(&path)?;
        let appender = model.map(|model| Appender::open(&path, model, &head)).transpose()?;
        Ok(Self { catalogue, head, path, appender })
    }

    /// Opens the catalogue alone, which is all that a rebuild needs to be sound.
    pub fn open(path: PathBuf) -> Result<Self> {
        Self::around(Catalogue::open(&path)?, path)
    }

    /// What stands in for a generation in a gallery that has none yet.
    pub fn unsaved(home: &Path) -> Result<Self> {
        Self::around(Catalogue::unsaved(home)?, home.to_owned())
    }

    fn around(catalogue: Catalogue, path: PathBuf) -> Result<Self> {
        let (head, _) = catalogue.snapshot()?;
        Ok(Self { catalogue, head, path, appender: None })
    }

    /// Deletes a generation's own files and its folder, and nothing that someone else put there.
    pub fn delete(path: &Path) -> Result<()> {
        let files = match fs::read_dir(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            files => files.at(path)?,
        };
        // The catalogue goes first, so that what a crash leaves is never taken for whole.
        let _ = fs::remove_file(path.join(CATALOGUE));
        for file in files.flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if [CATALOGUE, MODEL, CODES, VECTORS, ".draft-"]
                .iter()
                .any(|ours| name.starts_with(ours))
            {
                let _ = fs::remove_file(file.path());
            }
        }
        let _ = fs::remove_dir(path);
        Ok(())
    }

    pub fn head(&self) -> &Head {
        &self.head
    }

    pub fn model(&self) -> Result<Option<Model>> {
        load_model(&self.path, &self.head)
    }

    /// Gets ready to add records, and returns the model that must make them.
    pub fn load(&mut self) -> Result<Option<Model>> {
        let model = self.model()?;
        if let Some(model) = &model {
            self.appender = Some(Appender::open(&self.path, model, &self.head)?);
        }
        Ok(model)
    }

    pub fn commit(&mut self, batch: Batch) -> Result<()> {
        self.commit_with(batch, |_| {})
    }

    /// Commits a change to the head alone.
    pub fn amend(&mut self, change: impl FnOnce(&mut Head)) -> Result<()> {
        self.commit_with(Batch::default(), change)
    }

    /// Records reach the disk before the catalogue counts them, so a crash at any point leaves
    /// either the whole batch or none of it.
    pub fn commit_with(&mut self, batch: Batch, change: impl FnOnce(&mut Head)) -> Result<()> {
        let Batch { mut edits, encoded } = batch;
        let mut head = self.head.clone();
        change(&mut head);
        let mut records = Vec::with_capacity(encoded.len());
        for (row, (task, digest, record)) in (head.rows..).zip(encoded) {
            records.push((key(&task.source), record));
            edits.push(Edit::Put(task.into_page(State::Indexed { row }, digest)));
        }
        if !records.is_empty() {
            let appender = self.appender.as_mut().expect("records come from a loaded model");
            appender.append(&records, &mut head)?;
        }
        if !edits.is_empty() || head != self.head {
            self.catalogue.commit(&edits, &mut head)?;
            self.head = head;
        }
        Ok(())
    }
}

/// The model that a generation's head names, if it names one.
pub(super) fn load_model(generation: &Path, head: &Head) -> Result<Option<Model>> {
    let Some(id) = head.model else { return Ok(None) };
    let path = generation.join(MODEL);
    if let Err(error) = File::open(&path)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(Error::file(&path, error));
    }
    match Model::load(&path) {
        Ok(model) if model.id() == id => Ok(Some(model)),
        Ok(_) => Err(damaged(&path, "it is not the model that made this gallery's vectors")),
        Err(error) => Err(Error::Invalid(format!("{error}; `scribal rebuild` makes a new one"))),
    }
}
