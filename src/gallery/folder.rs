//! A gallery's folder: the manifest that names its current generation, and the editor's lock.

use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{AtPath, Error, Result};

/// The version of the format on disk that this build reads and writes.
pub const FORMAT: u32 = 1;

const MANIFEST: &str = "gallery.toml";
const NEXT_MANIFEST: &str = "gallery.toml.next";
const LOCK: &str = "gallery.lock";
const GENERATION_PREFIX: &str = "generation-";

/// A folder that is a gallery.
#[derive(Debug)]
pub(super) struct Folder {
    path: PathBuf,
}

/// The sole right to change a gallery. The system takes it back however the process ends.
#[derive(Debug)]
pub(super) struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // A backup may take the lock next, and has no name to write.
        let _ = self.0.set_len(0);
    }
}

impl Folder {
    pub fn is_gallery(path: &Path) -> bool {
        path.join(LOCK).exists() || path.join(MANIFEST).exists()
    }

    pub fn open(path: &Path) -> Result<Self> {
        let folder = Self { path: path.canonicalize().at(path)? };
        if !Self::is_gallery(path) {
            return Err(Error::file(path, "not a gallery; `scribal index` makes one"));
        }
        // Refuses a newer format before anything is touched.
        folder.current()?;
        Ok(folder)
    }

    /// Opens the gallery at `path`, or begins one if nothing is there but an empty folder.
    pub fn create(path: &Path) -> Result<Self> {
        let occupied =
            path.is_file() || fs::read_dir(path).is_ok_and(|mut in_it| in_it.next().is_some());
        if !Self::is_gallery(path) {
            if occupied {
                let cause = "holds other things and is not a gallery; name a new or empty folder";
                return Err(Error::file(path, cause));
            }
            fs::create_dir_all(path).at(path)?;
            File::options().append(true).create(true).open(path.join(LOCK)).at(path)?;
        }
        Self::open(path)
    }

    /// The folder's canonical path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn generation(&self, number: u32) -> PathBuf {
        self.path.join(format!("{GENERATION_PREFIX}{number}"))
    }

    /// The number of the generation in use, or 0 before the first.
    pub fn current(&self) -> Result<u32> {
        #[derive(Deserialize)]
        struct Manifest {
            format: u32,
            generation: Option<toml::Value>,
        }

        let path = self.path.join(MANIFEST);
        let damaged = |why: &str| {
            let remedy =
                format!("restore it, or write `format = {FORMAT}` and `generation = N` in it");
            Error::file(&path, format!("the gallery's manifest is {why}; {remedy}"))
        };
        // The manifest is written before any generation, so these are looked for first.
        let newest = self.generations()?.into_iter().max();
        let text = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return if newest.is_some() { Err(damaged("missing")) } else { Ok(0) };
            }
            text => text.at(&path)?,
        };
        let manifest: Manifest = toml::from_slice(&text).map_err(|_| damaged("damaged"))?;
        if manifest.format > FORMAT {
            let cause = format!(
                "the gallery has format {}, and this Scribal reads format {FORMAT}; use a newer Scribal",
                manifest.format
            );
            return Err(Error::file(&path, cause));
        }
        let number = manifest.generation.and_then(|number| number.try_into().ok());
        let is_sound =
            |&number: &u32| manifest.format == FORMAT && (number > 0 || newest <= Some(1));
        number.filter(is_sound).ok_or_else(|| damaged("damaged"))
    }

    /// Makes `number` the generation in use, in one step that survives a power cut.
    pub fn switch_to(&self, number: u32) -> Result<()> {
        let next = self.path.join(NEXT_MANIFEST);
        let mut file = File::create(&next).at(&next)?;
        write!(file, "format = {FORMAT}\ngeneration = {number}\n").at(&next)?;
        file.sync_all().at(&next)?;
        fs::rename(&next, self.path.join(MANIFEST)).at(&next)?;
        sync_folder(&self.path)
    }

    /// The numbers of the generations on disk.
    pub fn generations(&self) -> Result<Vec<u32>> {
        let number = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.strip_prefix(GENERATION_PREFIX)?.parse().ok()
        };
        Ok(fs::read_dir(&self.path).at(&self.path)?.flatten().filter_map(number).collect())
    }

    /// Takes the lock, or says who holds it.
    pub fn lock(&self) -> Result<Lock> {
        let path = self.path.join(LOCK);
        let mut file =
            File::options().write(true).create(true).truncate(false).open(&path).at(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(Error::file(&path, error)),
            Err(TryLockError::WouldBlock) => {
                let holder = fs::read_to_string(&path).ok().filter(|holder| !holder.is_empty());
                let holder = holder.as_deref().unwrap_or("another process");
                let cause = format!("the gallery is locked by {holder}; try again when that ends");
                return Err(Error::file(&self.path, cause));
            }
        }
        // The name is a courtesy, and a full disk is no reason to go without the lock.
        let _ = file.set_len(0).and_then(|()| file.write_all(this_process().as_bytes()));
        Ok(Lock(file))
    }

    /// Undoes [`Folder::create`] for a gallery that never came to hold anything.
    pub fn abandon(&self) {
        if self.current() == Ok(0) && self.generations().is_ok_and(|numbers| numbers.is_empty()) {
            let _ = fs::remove_file(self.path.join(MANIFEST));
            let _ = fs::remove_file(self.path.join(LOCK));
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Makes the names in a folder durable. Windows does so by itself.
pub(super) fn sync_folder(path: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(path).and_then(|folder| folder.sync_all()).at(path)?;
    }
    Ok(())
}

fn this_process() -> String {
    let host = hostname::get().unwrap_or_default();
    let job = std::env::var("SLURM_JOB_ID").map(|job| format!(", Slurm job {job}"));
    format!("process {} on {}{}", std::process::id(), host.display(), job.unwrap_or_default())
}
