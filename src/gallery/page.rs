//! What a gallery knows about one page.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::Xxh3;

use super::scan::Stamp;
use crate::input::{Entry, Source};

/// An input of a gallery, and what became of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// Where the page is. Page 0 stands for an input whose pages could not even be counted.
    pub source: Source,
    /// What the user has said about it.
    pub labels: Labels,
    /// What became of it.
    pub state: State,
    /// How its file looked just before it was read.
    pub(super) stamp: Option<Stamp>,
    /// The hash of that file's bytes.
    pub(super) digest: Option<u64>,
    /// The hash of the layout file that marked the page's area, if one did.
    pub(super) layout: Option<u64>,
}

/// What the user has said about a page.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labels {
    /// Who wrote it.
    pub writer: Option<String>,
    /// The other columns of its labels table.
    pub metadata: BTreeMap<String, String>,
}

/// What became of an input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// It can be found.
    Indexed {
        /// Its place among the gallery's records.
        row: usize,
    },
    /// It has no writing.
    Blank,
    /// It could not be read, for this cause.
    Failed(String),
}

/// A page that has yet to be read.
#[derive(Debug, Clone)]
pub(super) struct Task {
    pub source: Source,
    pub labels: Labels,
    pub stamp: Option<Stamp>,
    pub layout: Option<u64>,
}

impl Page {
    /// The page's place among the gallery's records, if it is indexed.
    pub fn row(&self) -> Option<usize> {
        match self.state {
            State::Indexed { row } => Some(row),
            _ => None,
        }
    }

    /// Why the page could not be read, if so.
    pub fn cause(&self) -> Option<&str> {
        match &self.state {
            State::Failed(cause) => Some(cause),
            _ => None,
        }
    }
}

impl State {
    /// `indexed`, `blank` or `failed`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Indexed { .. } => "indexed",
            Self::Blank => "blank",
            Self::Failed(_) => "failed",
        }
    }
}

impl Labels {
    /// These labels after `entry` has had its say: an empty cell withdraws a value, and what the
    /// entry does not mention stays.
    pub(super) fn updated(mut self, entry: &Entry) -> Self {
        if entry.names_writer || entry.writer.is_some() {
            self.writer.clone_from(&entry.writer);
        }
        if let Some(split) = entry.split {
            self.metadata.insert("split".into(), split.to_string());
        }
        self.metadata.extend(entry.metadata.clone());
        self.metadata.retain(|_, value| !value.is_empty());
        self
    }
}

impl Task {
    pub fn into_page(self, state: State, digest: Option<u64>) -> Page {
        let Self { source, labels, stamp, layout } = self;
        Page { source, labels, state, stamp, digest, layout }
    }
}

/// A number for a page that does not depend on when it was added or where its folder is.
pub(super) fn key(source: &Source) -> u64 {
    let mut hash = Xxh3::new();
    hash.update(source.path.file_name().unwrap_or_default().as_encoded_bytes());
    hash.update(&source.page.to_le_bytes());
    hash.update(source.area.to_string().as_bytes());
    hash.digest()
}
