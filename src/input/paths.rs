//! Finds the files that users' tables name.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Component, Path, PathBuf};

/// `path` made absolute, with its links resolved as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    let absolute = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = absolute.ancestors().find_map(|known| {
        let mut resolved = fs::canonicalize(known).ok()?;
        resolved.extend(absolute.strip_prefix(known).ok()?);
        Some(resolved)
    });
    resolved.unwrap_or(absolute)
}

/// The way from `folder` to `path`, both of which are canonical.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let way = folder.ancestors().enumerate().find_map(|(steps_up, common)| {
        Some(PathBuf::from_iter(vec![".."; steps_up]).join(path.strip_prefix(common).ok()?))
    });
    way.unwrap_or_else(|| path.to_owned())
}

/// Resolves paths that may have been written on Windows: with backslashes, and in any letter case.
#[derive(Debug, Default)]
pub struct Resolver {
    /// Each folder's names by their lower case; none where two names share it.
    folders: HashMap<PathBuf, HashMap<String, Option<OsString>>>,
}

impl Resolver {
    /// The file that `written` means in `folder`. An exact match always wins.
    pub fn resolve(&mut self, folder: &Path, written: &str) -> PathBuf {
        let exact = folder.join(written);
        if exact.exists() {
            return exact;
        }
        let forward = PathBuf::from(written.replace('\\', "/"));
        self.ignoring_case(folder, &forward).unwrap_or_else(|| folder.join(forward))
    }

    fn ignoring_case(&mut self, folder: &Path, written: &Path) -> Option<PathBuf> {
        let mut found = folder.to_owned();
        for part in written.components() {
            match part {
                Component::Normal(name) if !found.join(name).exists() => {
                    let names =
                        self.folders.entry(found.clone()).or_insert_with_key(|f| names_in(f));
                    found.push(names.get(&name.to_str()?.to_lowercase())?.as_ref()?);
                }
                _ => found.push(part),
            }
        }
        Some(found)
    }
}

fn names_in(folder: &Path) -> HashMap<String, Option<OsString>> {
    let mut names = HashMap::new();
    for name in fs::read_dir(folder).into_iter().flatten().flatten().map(|item| item.file_name()) {
        let key = name.to_string_lossy().to_lowercase();
        names.entry(key).and_modify(|only| *only = None).or_insert(Some(name));
    }
    names
}
