//! One decoder a format, each a thin layer over a library. All go to grey through [`pixels`].

mod cache;
mod fax;
mod jpeg;
mod jpeg2000;
mod orientation;
mod pdf;
mod pixels;
mod plain;
mod png;
mod tiff;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::GrayImage;
use memmap2::Mmap;

use self::cache::Cache;
use self::orientation::upright;
use super::budget::Claim;
use super::format::{self, Format};

pub const CUT_SHORT: &str = "the file is cut short";
const READ_BUFFER_BYTES: usize = 1 << 16;

/// The number of pages in `file`.
pub fn count_pages(format: Format, file: File) -> Result<u32> {
    match format {
        Format::Tiff => Ok(tiff::Contents::read(BufReader::new(file))?.len()),
        Format::Pdf => Ok(pdf::Document::open(&file)?.len()),
        _ => Ok(1),
    }
}

/// Decodes files of any format, and remembers where the pages of the latest long ones are.
#[derive(Default)]
pub struct Decoder {
    tiffs: Cache<tiff::Contents>,
    pdfs: Cache<pdf::Document>,
}

impl Decoder {
    /// Decodes `page` of the file at `path`, counted from 1, and turns it upright.
    pub fn decode(&self, path: &Path, page: u32, claim: &mut Claim) -> Result<GrayImage> {
        let file = format::open(path)?;
        let format = Format::of(&mut &file)?.context("not an image or a PDF")?;
        ensure!(
            page == 1 || matches!(format, Format::Tiff | Format::Pdf),
            "the file has only one page"
        );
        let mut stream = BufReader::with_capacity(READ_BUFFER_BYTES, &file);
        match format {
            Format::Jpeg => jpeg::decode(stream, claim),
            Format::Jpeg2000 => jpeg2000::decode(&map(&file)?, claim),
            Format::Png => png::decode(stream, claim),
            Format::Plain(format) => plain::decode(stream, format, claim),
            Format::Tiff => self
                .tiffs
                .get(path, &file, || tiff::Contents::read(&mut stream))?
                .decode(stream, page, claim),
            Format::Pdf => {
                self.pdfs.get(path, &file, || pdf::Document::open(&file))?.decode(page, claim)
            }
            Format::Inspection => bail!("no scan, but a picture that `scribal inspect` drew"),
            Format::Unsupported(name) => {
                bail!("{name} files are not supported: save it as TIFF or PNG")
            }
        }
    }
}

/// The bytes of `file`, for the libraries that want a slice however little of it they read.
#[allow(unsafe_code)]
fn map(file: &File) -> Result<Mmap> {
    // SAFETY: The map is read-only, and we never write to scans. No portable lock keeps another
    // program from doing so, which docs/inputs.md says.
    Ok(unsafe { Mmap::map(file) }?)
}
