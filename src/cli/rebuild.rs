//! `scribal rebuild`

use std::path::PathBuf;

use clap::Args;

use super::options::{Compute, ModelSource};
use super::session::Session;
use super::{Result, status};
use crate::gallery::Editor;

/// Refit a gallery's model and read all of its scans again
///
/// The gallery can be searched throughout, and switches to the result in one step. If scans are
/// out of reach it stays as it was. If the run is stopped or killed, the same command carries on.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  scribal rebuild gallery\n  scribal rebuild gallery --method clbp"
)]
pub struct Rebuild {
    /// The gallery's folder
    gallery: PathBuf,
    #[command(flatten)]
    model: ModelSource,
    /// Print the gallery's counts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compute: Compute,
}

impl Rebuild {
    pub fn run(self) -> Result {
        let recipe = self.model.recipe()?;
        let session = Session::start(&self.compute)?;
        session.console.catch_signals()?;
        let mut editor = Editor::open(&self.gallery)?;
        let changes = editor.rebuild(recipe, &session.run());
        status::conclude(&editor, changes, &session.console, self.json)
    }
}
