//! Telling whether a scan has changed, gone or moved, without decoding it.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use xxhash_rust::xxh3::Xxh3;

use super::Page;
use crate::input::Source;

/// What the file system says of a file. While this stays the same, so do the bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    /// Nanoseconds since 1970.
    pub changed: i64,
    pub size: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a file"));
        }
        let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let modified = i64::try_from(modified.as_nanos()).unwrap_or(i64::MAX);
        Ok(Self { changed: modified.max(status_changed(&metadata)), size: metadata.len() })
    }
}

/// Copying tools set the modification time back, but cannot set this one.
#[cfg(unix)]
fn status_changed(metadata: &Metadata) -> i64 {
    use std::os::unix::fs::MetadataExt;
    metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn status_changed(_: &Metadata) -> i64 {
    0
}

/// The hash of a file's bytes, provided that it still has `stamp` once they are read.
pub(super) fn digest(path: &Path, stamp: Stamp) -> io::Result<u64> {
    let mut hash = Xxh3::new();
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    io::copy(&mut file, &mut hash)?;
    if Stamp::of(path)? != stamp {
        return Err(io::Error::other("it is being written to"));
    }
    Ok(hash.digest())
}

/// Hashes layout files, once for a run of regions from the same one.
#[derive(Debug, Default)]
pub(super) struct Layouts {
    last: Option<(PathBuf, Option<u64>)>,
}

impl Layouts {
    /// The hash of the source's layout file, if it has one that can be read.
    pub fn digest(&mut self, source: &Source) -> Option<u64> {
        let path = source.layout_file()?;
        if self.last.as_ref().is_none_or(|(last, _)| *last != path) {
            let hash = Stamp::of(&path).and_then(|stamp| digest(&path, stamp)).ok();
            self.last = Some((path, hash));
        }
        self.last.as_ref()?.1
    }
}

/// Whether the file at `path` has the bytes from which `page` was read.
pub(super) fn holds(path: &Path, page: &Page) -> bool {
    let (Ok(now), Some(then)) = (Stamp::of(path), page.stamp) else { return false };
    (now == then && path == page.source.path)
        || (now.size == then.size && digest(path, now).is_ok_and(|now| Some(now) == page.digest))
}

/// Whether a file has left its canonical `path`, perhaps leaving a link. In doubt, it has not.
pub(super) fn is_gone(path: &Path) -> bool {
    match path.canonicalize() {
        Ok(real) => real != path,
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}

/// A gallery's move from one folder to another, which its scans may have shared.
#[derive(Debug, Clone, Copy)]
pub(super) struct Move<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

impl Move<'_> {
    /// The path that lies to the new folder as `path` lay to the old one, if that is another path.
    pub fn apply(self, path: &Path) -> Option<PathBuf> {
        let mut levels = self.from.ancestors().zip(self.to.ancestors());
        let moved = levels.find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)))?;
        (moved != path).then_some(moved)
    }

    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }

    /// Where the page's scan is now, if it was moved or copied along with the gallery.
    pub fn follow(self, page: &Page) -> Option<PathBuf> {
        let moved = self.apply(&page.source.path)?.canonicalize().ok()?;
        let came_along = is_gone(&page.source.path) || holds(&moved, page);
        (came_along && moved != page.source.path).then_some(moved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_keeps_the_way_from_the_gallery_to_a_scan() {
        let moved = Move { from: Path::new("/old/lab/gallery"), to: Path::new("/new/a/b/renamed") };
        let apply = |path: &str| moved.apply(Path::new(path));
        assert_eq!(apply("/old/lab/scans/1.jpg"), Some("/new/a/b/scans/1.jpg".into()));
        assert_eq!(apply("/old/scans/1.jpg"), Some("/new/a/scans/1.jpg".into()));

        let renamed = Move { from: Path::new("/lab/gallery"), to: Path::new("/lab/renamed") };
        assert_eq!(renamed.apply(Path::new("/lab/scans/1.jpg")), None);
    }
}
