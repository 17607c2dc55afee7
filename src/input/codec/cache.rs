//! Keeps what was parsed of the files read last, so that a volume is not parsed once a page.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use anyhow::{Result, anyhow};

use crate::input::reader::{cause, guarded};

const CAPACITY: usize = 64;

/// A file as it is now: its path, its length and when it was last changed.
type Key = (PathBuf, u64, Option<SystemTime>);
type Slot<T> = Arc<OnceLock<Result<Arc<T>, String>>>;

pub struct Cache<T> {
    /// The most recently used first.
    slots: Mutex<VecDeque<(Key, Slot<T>)>>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { slots: Mutex::default() }
    }
}

impl<T> Cache<T> {
    /// What `parse` gave for this file. Of several threads that ask at once, one parses.
    pub fn get(
        &self,
        path: &Path,
        file: &File,
        parse: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let metadata = file.metadata()?;
        let slot = self.slot((path.to_owned(), metadata.len(), metadata.modified().ok()));
        let parsed =
            slot.get_or_init(|| guarded(parse).map(Arc::new).map_err(|error| cause(&error)));
        parsed.clone().map_err(|cause| anyhow!(cause))
    }

    fn slot(&self, key: Key) -> Slot<T> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            slots.iter().position(|(other, _)| *other == key).and_then(|at| slots.remove(at));
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        slots.truncate(CAPACITY - 1);
        slots.push_front((key, slot.clone()));
        slot
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_is_parsed_again_only_when_it_has_changed() {
        let (cache, path, mut file) =
            (Cache::default(), Path::new("a"), tempfile::tempfile().unwrap());
        assert_eq!(*cache.get(path, &file, || Ok(1)).unwrap(), 1);
        assert_eq!(*cache.get(path, &file, || Ok(2)).unwrap(), 1);
        file.write_all(b"more").unwrap();
        assert_eq!(*cache.get(path, &file, || Ok(3)).unwrap(), 3);
    }
}
