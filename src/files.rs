//! Writing a file so that it appears whole or not at all.

use std::fs::File;
use std::path::Path;

use crate::{AtPath, Result};

/// Has `write` fill a new file beside `path`, and moves it there once it is on the disk.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Unlike tempfile's own, a file made by `File::create_new` has the usual permissions.
    let mut draft = tempfile::Builder::new()
        .prefix(".draft-")
        .make_in(folder, |draft| File::create_new(draft))
        .at(path)?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_all().at(path)?;
    draft.persist(path).at(path).map(drop)
}
