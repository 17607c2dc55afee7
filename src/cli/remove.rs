//! `scribal remove`

use std::path::PathBuf;

use clap::Args;

use super::console::Console;
use super::{Result, status};
use crate::gallery::Editor;

/// Take pages out of a gallery, leaving their scans alone
#[derive(Args)]
#[command(after_help = "Example:\n  scribal remove gallery scans/box-12/ scans/stray.jpg")]
pub struct Remove {
    /// The gallery's folder
    gallery: PathBuf,
    /// Files or folders, which need not exist any more
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print the gallery's counts as JSON
    #[arg(long)]
    json: bool,
}

impl Remove {
    pub fn run(self) -> Result {
        let mut editor = Editor::open(&self.gallery)?;
        let changes = editor.remove(&self.paths);
        status::conclude(&editor, changes, &Console::new(None), self.json)
    }
}
