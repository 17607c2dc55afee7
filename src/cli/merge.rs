//! `scribal merge`

use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use super::{Result, status};
use crate::gallery::Editor;

/// Join galleries that were indexed with one model
///
/// No scan is read. Nothing is merged if a shard is missing, unfinished or of another model.
#[derive(Args)]
#[command(after_help = "Example:\n  scribal merge gallery shards/*")]
pub struct Merge {
    /// The gallery to merge into; a new or empty folder begins one
    gallery: PathBuf,
    /// The galleries to take pages from
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,
    /// Remove the pages that are in none of the shards
    #[arg(long)]
    prune: bool,
    /// Print the gallery's counts as JSON
    #[arg(long)]
    json: bool,
}

impl Merge {
    pub fn run(self) -> Result {
        let console = Console::new(None);
        console.catch_signals()?;
        let mut editor = Editor::create(&self.gallery)?;
        let changes = editor.merge(&self.shards, self.prune, &console);
        status::conclude(&editor, changes, &console, self.json)
    }
}
