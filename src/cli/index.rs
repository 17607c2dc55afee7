//! `scribal index`

use std::path::PathBuf;

use clap::Args;

use super::options::{Compute, Folders, ModelSource};
use super::session::Session;
use super::{Result, status};
use crate::gallery::{Editor, IndexOptions, Shard};

/// Add scans to a gallery, or bring it up to date with them
///
/// Unchanged files are skipped, changed ones read again, moved ones followed and failed ones
/// retried. If the run is stopped or killed, the same command carries on.
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal index gallery scans/\n  \
    scribal index gallery labels.csv --method clbp\n  \
    scribal index shards/3 scans/ --model archive.model --shard 3/8")]
pub struct Index {
    /// The gallery's folder; a new or empty one begins a gallery
    gallery: PathBuf,
    /// Folders, files or labels tables
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelSource,
    /// Take only share I of N, counted from 0, for `scribal merge` to join
    #[arg(long, value_name = "I/N", requires = "model")]
    shard: Option<Shard>,
    /// Remove the pages that the inputs no longer hold; an empty or missing folder removes none
    #[arg(long)]
    prune: bool,
    /// Print the gallery's counts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    compute: Compute,
}

impl Index {
    pub fn run(self) -> Result {
        let options = IndexOptions {
            recipe: self.model.recipe()?,
            shard: self.shard,
            prune: self.prune,
            listing: self.folders.options(),
        };
        let session = Session::start(&self.compute)?;
        session.console.catch_signals()?;
        let mut editor = Editor::create(&self.gallery)?;
        let changes = editor.index(&self.inputs, &options, &session.run());
        status::conclude(&editor, changes, &session.console, self.json)
    }
}
