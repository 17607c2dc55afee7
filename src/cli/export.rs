//! `scribal export`

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use ndarray_npy::WritableElement;
use ndarray_npy::npy::header::{Header, Layout};
use serde::Serialize;

use super::console::say;
use super::list::Columns;
use super::output::{Labelled, OutputFile};
use super::{Done, Result};
use crate::gallery::{Gallery, Page};
use crate::text::cell;
use crate::{AtPath, matching};

const KEYS: &str = "row,path,page,region,writer";
const NPY_MARK: &[u8] = b"\x93NUMPY";
const PAGES_AT_ONCE: usize = 256;

/// Write a gallery's vectors and pages for NumPy, FAISS and the like
///
/// vectors.npy has a row of 32-bit floats for each indexed page, and pages.csv a line for each, in the same order.
#[derive(Args)]
#[command(after_help = "Example:\n  scribal export gallery exported/")]
pub struct Export {
    /// The gallery's folder
    gallery: PathBuf,
    /// The folder to write to, which is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

#[derive(Serialize)]
struct Row<'a> {
    row: usize,
    #[serde(flatten)]
    page: Labelled<'a>,
}

impl Export {
    pub fn run(self) -> Result {
        let gallery = Gallery::open(&self.gallery)?;
        gallery.model()?;
        let pages = gallery.indexed_pages().collect::<crate::Result<Vec<_>>>()?;
        fs::create_dir_all(&self.folder).at(&self.folder)?;
        let [vectors, table] = ["vectors.npy", "pages.csv"].map(|name| self.folder.join(name));
        let vectors = OutputFile::claim(&vectors, NPY_MARK)?;
        let table = OutputFile::claim(&table, KEYS.as_bytes())?;
        vectors.write(|file| write_vectors(&gallery, &pages, file))?;
        table.write(|file| write_table(&pages, file))?;
        say(&format!("exported {} pages to {}", pages.len(), self.folder.display()));
        Ok(Done::default())
    }
}

fn write_vectors(gallery: &Gallery, pages: &[Page], file: &mut dyn Write) -> anyhow::Result<()> {
    let (model, records) = (gallery.model()?, gallery.records()?);
    let shape =
        vec![pages.len(), model.method().channels.iter().map(|it| it.feature.length()).sum()];
    Header { type_descriptor: f32::type_descriptor(), layout: Layout::Standard, shape }
        .write(&mut *file)?;
    for pages in pages.chunks(PAGES_AT_ONCE) {
        let vectors = pages.iter().filter_map(Page::row).map(|row| records.vector(row));
        let values = matching::values(model, &vectors.collect::<crate::Result<Vec<_>>>()?);
        f32::write_slice(values.as_slice().expect("standard layout"), &mut *file)?;
    }
    Ok(())
}

fn write_table(pages: &[Page], file: &mut dyn Write) -> anyhow::Result<()> {
    let metadata = pages.iter().flat_map(|page| page.labels.metadata.keys().cloned());
    let columns = Columns::new(KEYS, metadata.collect());
    let guard = |text: &str| cell(text).into_owned();
    writeln!(file, "{}", columns.header(guard))?;
    for (row, page) in pages.iter().enumerate() {
        writeln!(file, "{}", columns.line(&Row { row, page: page.into() }, guard)?)?;
    }
    Ok(())
}
