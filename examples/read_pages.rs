//! Decodes pages as the engine does, and prints one JSON line for each with the time it took.
//!
//!     cargo run --release --example read_pages -- scans --out grey

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use scribal::input::{self, ListOptions, Reader};
use serde_json::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// Folders, files and labels tables.
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// A new folder in which to save each grey page, as NUMBER.pgm.
    #[arg(long)]
    out: Option<PathBuf>,
    /// How often to decode each page. The shortest time is printed.
    #[arg(long, default_value_t = 1)]
    repeat: u32,
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    arguments.out.iter().try_for_each(fs::create_dir)?;
    let reader = Reader::default();
    let listing = input::list(&arguments.inputs, &ListOptions::default())?;
    for (number, entry) in listing.entries.iter().enumerate() {
        let source = &entry.source;
        let mut line = json!({
            "number": number,
            "path": source.path.to_string_lossy(),
            "page": source.page,
            "region": source.area.to_string(),
            "writer": entry.writer,
        });
        let time = |_| {
            let start = Instant::now();
            reader.with_page(source, |_| start.elapsed())
        };
        match (0..arguments.repeat).map(time).collect::<Result<Vec<_>, _>>() {
            Ok(times) => {
                line["seconds"] = json!(times.iter().min().map(|time| time.as_secs_f64()));
                if let Some(folder) = &arguments.out {
                    reader.with_page(source, |page| {
                        save(&page, folder.join(format!("{number}.pgm")))
                    })??;
                }
            }
            Err(error) => line["error"] = json!(error.to_string()),
        }
        println!("{line}");
    }
    Ok(())
}

fn save(page: &image::GrayImage, path: PathBuf) -> std::io::Result<()> {
    let header = format!("P5 {} {} 255\n", page.width(), page.height());
    fs::write(path, [header.as_bytes(), page.as_raw()].concat())
}
