//! `scribal status`

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::console::Console;
use super::output::{Output, Place};
use super::text::short;
use super::{Done, Result, Stop};
use crate::Error;
use crate::gallery::{self, Changes, Editor, Gallery, Page};
use crate::progress::Progress;

/// Say what became of a gallery's inputs
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal status gallery\n  \
    scribal status gallery --pages | grep ^failed")]
pub struct Status {
    /// The gallery's folder
    gallery: PathBuf,
    /// List every input, with the cause if it failed
    #[arg(long)]
    pages: bool,
    /// First read the whole gallery and check it for damage
    #[arg(long)]
    verify: bool,
    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct PageLine<'a> {
    #[serde(flatten)]
    place: Place,
    status: &'static str,
    cause: Option<&'a str>,
    writer: Option<&'a str>,
    metadata: &'a BTreeMap<String, String>,
}

impl Status {
    pub fn run(self) -> Result {
        let gallery = Gallery::open(&self.gallery)?;
        if self.verify {
            gallery.verify()?;
        }
        if self.pages {
            let mut output = Output::new();
            gallery.pages().try_for_each(|page| print_page(&page?, self.json, &mut output))?;
            output.flush()?;
        } else {
            print_counts(&gallery.status()?, self.json)?;
        }
        Ok(Done::default())
    }
}

/// Ends a command that changed a gallery: what it did on stderr, what the gallery holds on stdout.
pub fn conclude(
    editor: &Editor,
    changes: crate::Result<Changes>,
    console: &Console,
    json: bool,
) -> Result {
    console.finish();
    let changes = changes.map_err(|error| match error {
        Error::Interrupted => Error::Invalid("interrupted; the same command carries on".into()),
        other => other,
    })?;
    console.note(&format!("this run: {changes}"));
    match print_counts(&editor.status()?, json) {
        Ok(()) | Err(Stop::OutputClosed) => Ok(Done { failures: changes.failed }),
        Err(error) => Err(error),
    }
}

fn print_counts(status: &gallery::Status, json: bool) -> Result<()> {
    let mut output = Output::new();
    if json {
        output.json(status)?;
    } else {
        let gallery::Status { indexed, blank, failed, .. } = status;
        let remarks = [
            status.method.as_ref().map(|method| format!("; method {method}")),
            status.shard.as_ref().map(|shard| format!("; shard {shard}")),
            (!status.finished).then(|| "; the last run has not finished".into()),
        ];
        let remarks: String = remarks.into_iter().flatten().collect();
        output.line(&format!("{indexed} indexed, {blank} blank, {failed} failed{remarks}"))?;
    }
    output.flush()
}

fn print_page(page: &Page, json: bool, output: &mut Output) -> Result<()> {
    let (status, cause, writer) = (page.state.name(), page.cause(), page.labels.writer.as_deref());
    if json {
        let (place, metadata) = (Place::from(&page.source), &page.labels.metadata);
        return output.json(&PageLine { place, status, cause, writer, metadata });
    }
    let remark =
        cause.map(|cause| format!(": {cause}")).or(writer.map(|writer| format!("  {writer}")));
    output.line(&format!("{status:<7}  {}{}", short(&page.source), remark.unwrap_or_default()))
}
