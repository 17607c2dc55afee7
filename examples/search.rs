//! Indexes some scans, and finds the pages most like another:
//!
//!     cargo run --release --example search -- fixtures/pages fixtures/pages/hand2_1.jpg

use std::path::PathBuf;

use anyhow::{Context, Result};
use scribal::compute::Device;
use scribal::gallery::{Gallery, IndexOptions};
use scribal::input::{Source, canonical};
use scribal::method::Run;
use scribal::progress::Silent;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (scans, query) = arguments.next().zip(arguments.next()).context("give SCANS and QUERY")?;
    let run = Run { device: &Device::cpu(), progress: &Silent, seed: 0 };

    // `Editor::create(folder)?.index(..)` makes a gallery that lasts, and `Gallery::open` reads it.
    let (gallery, _) = Gallery::temporary(&scans, &IndexOptions::default(), &run)?;
    for answer in gallery.search(&[Source::new(canonical(&query))], 5, &run)? {
        for hit in answer.found {
            println!("{:.3}  {}", hit.score, hit.page.source);
        }
    }
    Ok(())
}
