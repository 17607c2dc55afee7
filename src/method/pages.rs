//! Where a model's pages come from: scans on disk, or images in memory.

use std::path::Path;

use image::GrayImage;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::Result;
use crate::input::{Reader, Source};

/// Numbered pages that any thread can read.
pub trait Pages: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// A random number for a page that does not depend on the order of the pages. The lowest are fitted on.
    fn lot(&self, index: usize, seed: u64) -> u64;

    /// Decodes a page and calls `then` with it, once.
    fn read(&self, index: usize, then: &mut dyn FnMut(GrayImage)) -> Result<()>;
}

/// Pages in files.
pub struct Scans<'a> {
    sources: &'a [Source],
    /// The folder that holds them all. Lots are drawn on the paths below it, so an archive can move.
    root: &'a Path,
    reader: Reader,
}

impl<'a> Scans<'a> {
    /// The pages of `sources`, in that order.
    pub fn new(sources: &'a [Source]) -> Self {
        let holds_all =
            |folder: &&Path| sources.iter().all(|source| source.path.starts_with(folder));
        let root = sources
            .first()
            .and_then(|first| first.path.ancestors().find(holds_all))
            .unwrap_or(Path::new(""));
        Self { sources, root, reader: Reader::default() }
    }
}

impl Pages for Scans<'_> {
    fn count(&self) -> usize {
        self.sources.len()
    }

    fn lot(&self, index: usize, seed: u64) -> u64 {
        let Source { path, page, area } = &self.sources[index];
        let mut hash = Xxh3::with_seed(seed);
        for name in path.strip_prefix(self.root).unwrap_or(path) {
            hash.update(name.as_encoded_bytes());
            hash.update(b"/");
        }
        hash.update(format!("{page}/{area}").as_bytes());
        hash.digest()
    }

    fn read(&self, index: usize, then: &mut dyn FnMut(GrayImage)) -> Result<()> {
        self.reader.with_page(&self.sources[index], then)
    }
}

impl Pages for Vec<GrayImage> {
    fn count(&self) -> usize {
        self.len()
    }

    fn lot(&self, index: usize, seed: u64) -> u64 {
        xxh3_64_with_seed(&self[index], seed)
    }

    fn read(&self, index: usize, then: &mut dyn FnMut(GrayImage)) -> Result<()> {
        then(self[index].clone());
        Ok(())
    }
}
