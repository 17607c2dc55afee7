//! Makes a gallery of any size out of a small one, to time searches at that size:
//!
//!     cargo run --release --example inflate -- small-gallery large-gallery --pages 1000000
//!
//! The small gallery's pages are copied. The rest are generated: records spliced together from
//! pieces of real ones, under paths that do not exist. They say nothing about accuracy.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use scribal::gallery::{Editor, Gallery};
use scribal::input::Source;
use scribal::progress::Silent;

/// Pieces of about a 32nd of a record leave it unlike any one of its parents.
const PIECES: usize = 32;
const MOST_PARENTS: usize = 1000;

#[derive(Parser)]
struct Arguments {
    /// The gallery to draw on.
    small: PathBuf,
    /// The gallery to write.
    large: PathBuf,
    /// The number of pages to generate.
    #[arg(long)]
    pages: usize,
}

fn main() -> Result<()> {
    let Arguments { small, large, pages } = Arguments::parse();
    let gallery = Gallery::open(&small)?;
    let rows = 0..gallery.records()?.rows().min(MOST_PARENTS);
    let parents = rows.map(|row| gallery.record(row)).collect::<Result<Vec<_>, _>>()?;

    let mut random = Pcg64::seed_from_u64(1);
    let model = gallery.model()?;
    let mut splice = || {
        let mut bytes = parents[0].vector.clone();
        let length = (bytes.len() / PIECES).max(1).next_multiple_of(size_of::<f32>());
        for (piece, start) in bytes.chunks_mut(length).zip((0..).step_by(length)) {
            let parent = &parents[random.random_range(0..parents.len())].vector;
            piece.copy_from_slice(&parent[start..][..piece.len()]);
        }
        bytes
    };
    let root = std::path::absolute("/generated")?;
    let generated = (0..pages).map(|page| {
        let source = Source::new(root.join(format!("box-{:04}/page-{page:07}.tif", page / 1000)));
        (source.into(), model.record(splice()))
    });

    let mut editor = Editor::create(large)?;
    editor.import(model, generated)?;
    editor.merge(&[small], false, &Silent)?;
    Ok(())
}
