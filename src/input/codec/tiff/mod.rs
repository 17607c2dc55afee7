//! TIFF and BigTIFF.
//!
//! The `tiff` crate reads the directories. Its own image decoder refuses palettes, Group 3 faxes,
//! reversed bits and subsampled colour, so strips and tiles go to each codec's library from here,
//! and straight to grey: a master is never in memory in colour.

mod chunk;
mod layout;
mod streams;

use std::collections::HashSet;
use std::io::{BufRead, Read, Seek};

use ::tiff::decoder::{Decoder, IfdDecoder};
use ::tiff::tags::{ByteOrder, IfdPointer, Tag};
use anyhow::{Context, Result, anyhow, ensure};
use image::GrayImage;

use self::layout::Layout;
use super::{Claim, upright};
use crate::input::reader::cause;

/// The most directories that a file may have.
const MAX_DIRECTORIES: usize = 100_000;

/// Where the pages of a file are.
#[derive(Debug, Default)]
pub struct Contents {
    pages: Vec<IfdPointer>,
    /// Why the chain of directories broke off. It counts as a last page, which fails.
    damage: Option<String>,
}

impl Contents {
    /// Walks the chain of directories, passing over thumbnails, pyramid levels and masks.
    pub fn read(file: impl Read + Seek) -> Result<Self> {
        let mut images = Vec::new();
        let walk = walk(&mut open(file)?, &mut images);
        let mut contents =
            Self { pages: Vec::new(), damage: walk.err().map(|error| cause(&error)) };
        for (index, image) in images.iter().enumerate() {
            let is_level = index > 0 && image.is_level_below(&images[index - 1]);
            if !image.is_marked_as_lesser && !is_level {
                contents.pages.push(image.pointer);
            }
        }
        ensure!(contents.len() > 0, "the file holds only a thumbnail, as camera raw files do");
        Ok(contents)
    }

    pub fn len(&self) -> u32 {
        self.pages.len() as u32 + u32::from(self.damage.is_some())
    }

    /// Decodes `page`, counted from 1.
    pub fn decode(
        &self,
        mut file: impl BufRead + Seek,
        page: u32,
        claim: &mut Claim,
    ) -> Result<GrayImage> {
        let pointer =
            self.pages.get((page as usize).wrapping_sub(1)).ok_or_else(|| match &self.damage {
                Some(damage) => anyhow!("{damage}"),
                None => anyhow!("the file ends with page {}", self.len()),
            })?;
        let mut decoder = open(&mut file)?;
        let little_endian = decoder.byte_order() == ByteOrder::LittleEndian;
        let directory = decoder.read_directory(*pointer)?;
        let mut layout = Layout::read(&mut decoder.read_directory_tags(&directory), little_endian)?;
        claim.reserve(layout.width, layout.height, layout.scratch_bytes())?;

        let mut image = chunk::decode_all(&mut file, &layout)?;
        if let Some(corrected) = layout.pixels.corrected_for(&image) {
            layout.pixels = corrected;
            drop(image);
            image = chunk::decode_all(&mut file, &layout)?;
        }
        Ok(upright(image, layout.orientation))
    }
}

fn open<R: Read + Seek>(mut file: R) -> Result<Decoder<R>> {
    file.rewind()?;
    Decoder::new(file).context("the TIFF's first directory is not valid")
}

/// What tells a page from a smaller copy of one.
struct Summary {
    pointer: IfdPointer,
    size: [u32; 2],
    is_marked_as_lesser: bool,
    is_marked_as_page: bool,
    page_number: Option<u32>,
    is_tiled: bool,
}

impl Summary {
    fn read(pointer: IfdPointer, tags: &mut IfdDecoder) -> Result<Self> {
        const REDUCED_OR_MASK: u32 = 0b101;
        const PAGE: u32 = 0b010;
        const PAGE_NUMBER: Tag = Tag::Unknown(297);
        let kind: u32 = tags.find_tag_unsigned(Tag::NewSubfileType)?.unwrap_or(0);
        let numbers = tags.find_tag_unsigned_vec(PAGE_NUMBER).unwrap_or(None);
        let is_reduced_in_old_style = tags.find_tag_unsigned(Tag::SubfileType)? == Some(2_u32);
        Ok(Self {
            pointer,
            size: [
                tags.get_tag_unsigned(Tag::ImageWidth)?,
                tags.get_tag_unsigned(Tag::ImageLength)?,
            ],
            is_marked_as_lesser: kind & REDUCED_OR_MASK != 0 || is_reduced_in_old_style,
            is_tiled: tags.find_entry(Tag::TileWidth).is_some(),
            is_marked_as_page: kind & PAGE != 0,
            page_number: numbers.and_then(|numbers| numbers.first().copied()),
        })
    }

    /// Some pyramids do not mark their levels. Such a level is the image before it, halved or
    /// quartered, and either repeats its page number or follows a tiled image with no mark at all.
    fn is_level_below(&self, above: &Self) -> bool {
        let shrinks_by = |factor: u32| {
            (0..2).all(|axis| {
                (above.size[axis] / factor..=above.size[axis].div_ceil(factor))
                    .contains(&self.size[axis])
            })
        };
        let is_same_page = match self.page_number {
            Some(number) => above.page_number == Some(number),
            None => above.is_tiled && !self.is_marked_as_page,
        };
        is_same_page && (shrinks_by(2) || shrinks_by(4))
    }
}

fn walk<R: Read + Seek>(decoder: &mut Decoder<R>, images: &mut Vec<Summary>) -> Result<()> {
    let mut seen = HashSet::new();
    let mut next = decoder.ifd_pointer();
    while let Some(pointer) = next {
        ensure!(seen.insert(pointer.0), "the file's pages form a loop");
        ensure!(seen.len() <= MAX_DIRECTORIES, "the limit is {MAX_DIRECTORIES} images in a file");
        let directory = decoder.read_directory(pointer)?;
        let summary = Summary::read(pointer, &mut decoder.read_directory_tags(&directory));
        images.push(summary.context("a page's directory is damaged")?);
        next = directory.next();
    }
    Ok(())
}
