//! Writes synthetic pages and their labels table into a new folder. This made the fixtures:
//!
//!     cargo run --release --example synthesise -- fixtures --hands 4 --pages 3 --width 720 --height 400 --quality 45

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;
use image::codecs::jpeg::JpegEncoder;
use rayon::prelude::*;
use scribal::synthetic::Hand;

#[derive(Parser)]
struct Arguments {
    /// Where to put `pages/` and `labels.csv`. Neither may exist yet.
    folder: PathBuf,
    /// The number of writers.
    #[arg(long, default_value_t = 10)]
    hands: u64,
    /// The number of pages by each.
    #[arg(long, default_value_t = 3)]
    pages: u64,
    /// A page's width in pixels.
    #[arg(long, default_value_t = 1200)]
    width: u32,
    /// A page's height in pixels.
    #[arg(long, default_value_t = 800)]
    height: u32,
    /// The JPEG quality, from 1 to 100.
    #[arg(long, default_value_t = 80)]
    quality: u8,
    /// The seed of the first hand. The others follow it.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> Result<()> {
    let Arguments { folder, hands, pages, width, height, quality, seed } = Arguments::parse();
    fs::create_dir_all(&folder)?;
    let (pages_folder, labels) = (folder.join("pages"), folder.join("labels.csv"));
    fs::create_dir(&pages_folder).with_context(|| pages_folder.display().to_string())?;
    let mut table =
        BufWriter::new(File::create_new(&labels).with_context(|| labels.display().to_string())?);

    let write_page = |index: u64| -> Result<String> {
        let (hand, page) = (seed + index / pages, 1 + index % pages);
        let path = format!("pages/hand{hand}_{page}.jpg");
        let mut file = BufWriter::new(File::create_new(folder.join(&path))?);
        JpegEncoder::new_with_quality(&mut file, quality)
            .encode_image(&Hand::new(hand).write(page, width, height))?;
        file.flush()?;
        Ok(format!("{path},hand{hand}\n"))
    };
    let rows: String = (0..hands * pages).into_par_iter().map(write_page).collect::<Result<_>>()?;
    write!(table, "path,writer\n{rows}")?;
    Ok(table.flush()?)
}
