//! One decoder a format, each a thin layer over a library. All go to grey through [`pixels`].

mod fax;
mod jpeg;
mod pixels;
mod plain;
mod png;
mod tiff;

use std::io::{BufRead, Seek};

use anyhow::{Context, Result, bail, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage};

use super::budget::Claim;
use super::format::Format;

pub const CUT_SHORT: &str = "the file is cut short";

/// The number of pages in `file`.
pub fn count_pages(format: Format, file: impl BufRead + Seek) -> Result<u32> {
    match format {
        Format::Tiff => Ok(tiff::Contents::read(file)?.len()),
        _ => Ok(1),
    }
}

/// Decodes `page` of `file`, counted from 1, and turns it upright.
pub fn decode(mut file: impl BufRead + Seek, page: u32, claim: &mut Claim) -> Result<GrayImage> {
    let format = Format::of(&mut file)?.context("not an image or a PDF")?;
    ensure!(page == 1 || format == Format::Tiff, "the file has only one page");
    match format {
        Format::Jpeg => jpeg::decode(file, claim),
        Format::Png => png::decode(file, claim),
        Format::Tiff => tiff::Contents::read(&mut file)?.decode(file, page, claim),
        Format::Plain(format) => plain::decode(file, format, claim),
        Format::Unsupported(name) => {
            bail!("{name} files are not supported: save it as TIFF or PNG")
        }
    }
}

/// Undoes the way in which a page was stored, which is as it stands if none is given.
fn upright(page: GrayImage, orientation: Option<Orientation>) -> GrayImage {
    let mut page = DynamicImage::from(page);
    page.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    page.into_luma8()
}
