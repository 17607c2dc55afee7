//! Walks folders, following links and entering each folder once.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::paths::canonical;
use crate::{AtPath, Result};

/// A file, or a link that leads nowhere.
#[derive(Debug, Clone)]
pub struct Found {
    /// The way by which it was reached, whose names may tell the writer.
    pub reached: PathBuf,
    /// Where it is.
    pub canonical: PathBuf,
}

impl Found {
    pub fn new(path: &Path) -> Self {
        let reached = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Self { reached, canonical: canonical(path) }
    }
}

/// Remembers the folders entered, so that no loop or lattice of links makes a walk longer.
#[derive(Debug)]
pub struct Walker {
    entered: HashSet<PathBuf>,
}

impl Walker {
    /// A walker that stays out of the `excluded` folders.
    pub fn new(excluded: &[PathBuf]) -> Self {
        Self { entered: excluded.iter().map(|folder| canonical(folder)).collect() }
    }

    /// The files under `root` in the order of their paths, and the folders that cannot be read.
    pub fn files(&mut self, root: &Path) -> Vec<Result<Found>> {
        let mut files = Vec::new();
        let mut pending = vec![(Found::new(root), true)];
        while let Some((found, is_folder)) = pending.pop() {
            if !is_folder {
                files.push(Ok(found));
            } else if self.entered.insert(found.canonical.clone()) {
                match children(&found).at(&found.canonical) {
                    Ok(children) => pending.extend(children.into_iter().rev()),
                    Err(error) => files.push(Err(error)),
                }
            }
        }
        files
    }
}

/// What `folder` holds, sorted by name, and whether each is a folder itself.
fn children(folder: &Found) -> io::Result<Vec<(Found, bool)>> {
    let mut items = fs::read_dir(&folder.canonical)?.collect::<io::Result<Vec<_>>>()?;
    // macOS keeps a file's attributes beside it, under its name and this prefix.
    items.retain(|item| !item.file_name().as_encoded_bytes().starts_with(b"._"));
    items.sort_by_cached_key(DirEntry::file_name);
    let child = |item: DirEntry| {
        let (path, is_folder) = match item.file_type() {
            Ok(kind) if !kind.is_symlink() => (item.path(), kind.is_dir()),
            _ => (canonical(&item.path()), item.path().is_dir()),
        };
        (Found { reached: folder.reached.join(item.file_name()), canonical: path }, is_folder)
    };
    Ok(items.into_iter().map(child).collect())
}
