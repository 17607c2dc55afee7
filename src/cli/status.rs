//! `scribal status`

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::console::Console;
use super::list::{Format, List};
use super::output::Labelled;
use super::{Done, Result, Stop};
use crate::Error;
use crate::gallery::{self, Changes, Editor, Gallery, Page};
use crate::progress::Progress;
use crate::text::short;

const COUNT_KEYS: &str = "indexed,blank,failed,retired,finished,method,model,shard";
const PAGE_KEYS: &str = "path,page,region,status,cause,writer";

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
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct PageLine<'a> {
    #[serde(flatten)]
    page: Labelled<'a>,
    status: &'static str,
    cause: Option<&'a str>,
}

impl Status {
    pub fn run(self) -> Result {
        let gallery = Gallery::open(&self.gallery)?;
        if self.verify {
            gallery.verify()?;
        }
        if self.pages {
            let mut list = self.format.list_with(PAGE_KEYS, || gallery.metadata_columns())?;
            gallery.pages().try_for_each(|page| print_page(&page?, &mut list))?;
            list.output.flush()?;
        } else {
            print_counts(&gallery.status()?, self.format)?;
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
    match print_counts(&editor.status()?, Format { json, csv: false }) {
        Ok(()) | Err(Stop::OutputClosed) => Ok(Done { failures: changes.failed }),
        Err(error) => Err(error),
    }
}

fn print_counts(status: &gallery::Status, format: Format) -> Result<()> {
    let mut list = format.list(COUNT_KEYS)?;
    list.row(status, || {
        let gallery::Status { indexed, blank, failed, .. } = status;
        let remarks = [
            status.method.as_ref().map(|method| format!("; method {method}")),
            status.shard.as_ref().map(|shard| format!("; shard {shard}")),
            (!status.finished).then(|| "; the last run has not finished".into()),
        ];
        let remarks: String = remarks.into_iter().flatten().collect();
        format!("{indexed} indexed, {blank} blank, {failed} failed{remarks}")
    })?;
    list.output.flush()
}

fn print_page(page: &Page, list: &mut List) -> Result<()> {
    let (status, cause) = (page.state.name(), page.cause());
    list.row(&PageLine { page: page.into(), status, cause }, || {
        let writer = page.labels.writer.as_ref().map(|writer| format!("  {writer}"));
        let remark = cause.map(|cause| format!(": {cause}")).or(writer);
        format!("{status:<7}  {}{}", short(&page.source), remark.unwrap_or_default())
    })
}
