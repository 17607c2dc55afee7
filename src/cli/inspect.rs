//! `scribal inspect`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use image::{Rgb, RgbImage, imageops};
use serde::Serialize;

use super::options::{Folders, Part};
use super::output::{Output, OutputFile, Place};
use super::{Done, Result};
use crate::Error;
use crate::input::{INSPECTION_MARK, Reader};
use crate::method::{Method, inspect};
use crate::text::short;

/// What parts the pictures of a page's regions.
const GAP: u32 = 16;
const GAP_COLOUR: Rgb<u8> = Rgb([70, 130, 200]);

/// Draw the ink, scale and points that the engine sees on a page
///
/// A page that is read as several regions gives their pictures one below the other.
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal inspect letter.jpg --out seen.png\n  \
    scribal inspect volume.pdf --page 12 --region 200,150,900,400 --out seen.png")]
pub struct Inspect {
    /// A scan
    #[arg(value_name = "PAGE")]
    file: PathBuf,
    /// The picture to write
    #[arg(long, value_name = "PNG")]
    out: PathBuf,
    #[command(flatten)]
    part: Part,
    /// A built-in method or a method file
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "vlad")]
    method: String,
    /// Print JSON, one object a region
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    folders: Folders,
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    place: Place,
    blank: bool,
    scale: f32,
    points: usize,
}

impl Inspect {
    pub fn run(self) -> Result {
        let method = Method::named(&self.method)?;
        let out = OutputFile::claim(&self.out, INSPECTION_MARK.as_bytes())?;
        let listing = self.part.list(&self.file, &self.folders.options())?;
        if let Some(failure) = listing.failures.into_iter().next() {
            return Err(failure.into());
        }
        let mut pages = listing
            .entries
            .chunk_by(|a, b| (&a.source.path, a.source.page) == (&b.source.path, b.source.page));
        let regions = pages.next().ok_or_else(|| Error::file(&self.file, "holds no scans"))?;

        let reader = Reader::default();
        let seen = regions
            .iter()
            .map(|entry| reader.with_page(&entry.source, |page| inspect(&method, page)));
        let seen = seen.collect::<crate::Result<Vec<_>>>()?;
        out.write(|file| write_png(&stack(seen.iter().map(|seen| &seen.picture)), file))?;

        let mut output = Output::new();
        for (entry, seen) in regions.iter().zip(&seen) {
            let (source, blank, scale, points) =
                (&entry.source, seen.blank, seen.scale, seen.points);
            if self.json {
                output.json(&Line { place: source.into(), blank, scale, points })?;
            } else if blank {
                output.line(&format!("{}: blank", short(source)))?;
            } else {
                output
                    .line(&format!("{}: scaled by {scale:.2}, {points} points", short(source)))?;
            }
        }
        output.flush()?;
        Ok(Done::default())
    }
}

fn stack<'a>(pictures: impl Iterator<Item = &'a RgbImage> + Clone) -> RgbImage {
    let width = pictures.clone().map(RgbImage::width).max().unwrap_or_default();
    let height = pictures.clone().map(|picture| picture.height() + GAP).sum::<u32>() - GAP;
    let mut sheet = RgbImage::from_pixel(width, height, GAP_COLOUR);
    let mut top = 0;
    for picture in pictures {
        imageops::replace(&mut sheet, picture, 0, top);
        top += i64::from(picture.height() + GAP);
    }
    sheet
}

fn write_png(
    picture: &RgbImage,
    file: &mut dyn Write,
) -> std::result::Result<(), png::EncodingError> {
    let mut encoder = png::Encoder::new(file, picture.width(), picture.height());
    encoder.set_color(png::ColorType::Rgb);
    encoder.add_text_chunk("Software".into(), INSPECTION_MARK.into())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture)?;
    writer.finish()
}
