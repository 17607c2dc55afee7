//! What a page's tags say about its pixels and where they are.

use ::tiff::decoder::IfdDecoder;
use ::tiff::tags::Tag;
use anyhow::{Context, Result, bail, ensure};
use hayro_ccitt::EncodingMode;
use image::metadata::Orientation;

use crate::input::budget::checked_pixels;
use crate::input::codec::pixels::{Alpha, Colour, PixelFormat, luma};

pub const UNREADABLE_OLD_JPEG: &str =
    "its old-style JPEG data is no whole JPEG stream: convert it with tiffcp";
const T4_OPTIONS: Tag = Tag::Unknown(292);
const INK_SET: Tag = Tag::Unknown(332);
const OLD_JPEG_OFFSET: Tag = Tag::Unknown(513);
const OLD_JPEG: u32 = 6;
const YCBCR: u32 = 6;
const MAX_PADDING_PIXELS: u64 = 1 << 26;
const MAX_SAMPLES: u32 = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Compression {
    None,
    Lzw,
    Deflate,
    PackBits,
    Fax { encoding: EncodingMode, rows_are_byte_aligned: bool },
    Jpeg { tables: Vec<u8> },
}

/// A page as a grid of chunks, which are strips or tiles.
#[derive(Debug)]
pub struct Layout {
    pub width: u32,
    pub height: u32,
    pub orientation: Option<Orientation>,
    pub chunk_width: u32,
    pub chunk_height: u32,
    /// Each chunk's offset and length in the file, row by row and then plane by plane.
    pub chunks: Vec<(u64, u64)>,
    /// How many chunks hold the samples of one pixel.
    pub planes: usize,
    pub compression: Compression,
    pub is_old_jpeg: bool,
    pub has_reversed_bits: bool,
    /// Whether each sample is stored as the difference from the one to its left.
    pub is_differenced: bool,
    /// For interleaved YCbCr, the block of pixels that shares one colour. Only luma is kept of it.
    pub luma_block: Option<[usize; 2]>,
    pub pixels: PixelFormat,
}

impl Layout {
    pub fn read(tags: &mut IfdDecoder, little_endian: bool) -> Result<Self> {
        let width: u32 = tags.get_tag_unsigned(Tag::ImageWidth)?;
        let height: u32 = tags.get_tag_unsigned(Tag::ImageLength)?;
        checked_pixels(width, height)?;
        let compression = compression(tags)?;
        let photometric = tags.get_tag_unsigned(Tag::PhotometricInterpretation)?;
        let mut pixels = PixelFormat { little_endian, ..pixel_format(tags, photometric)? };
        let is_planar = first(tags, Tag::PlanarConfiguration)? == Some(2);
        let mut luma_block = None;
        if photometric == YCBCR && pixels.samples > 1 {
            ensure!((pixels.samples, pixels.bits) == (3, 8), "YCbCr must have three 8-bit samples");
            luma_block = if is_planar { None } else { Some(subsampling(tags)?) };
            pixels.samples = 1;
        }
        let is_differenced = match (first(tags, Tag::Predictor)?, &compression) {
            (Some(2), Compression::Lzw | Compression::Deflate) => true,
            (Some(other @ 3..), _) => bail!("predictor {other} is not supported"),
            _ => false,
        };
        let mut layout = Self {
            width,
            height,
            orientation: first(tags, Tag::Orientation)?
                .and_then(|code| Orientation::from_exif(code.try_into().ok()?)),
            chunk_width: first(tags, Tag::TileWidth)?.unwrap_or(width),
            chunk_height: match first(tags, Tag::TileLength)? {
                Some(length) => length,
                None => first(tags, Tag::RowsPerStrip)?.map_or(height, |rows| rows.min(height)),
            },
            chunks: chunks(tags)?,
            planes: if is_planar { pixels.samples } else { 1 },
            compression,
            is_old_jpeg: first(tags, Tag::Compression)? == Some(OLD_JPEG),
            has_reversed_bits: first(tags, Tag::FillOrder)? == Some(2),
            is_differenced,
            luma_block,
            pixels,
        };
        if layout.is_old_jpeg {
            // One whole JPEG stream runs from its own offset to the end of the last strip.
            let start = tags.get_tag_u64(OLD_JPEG_OFFSET)?;
            let ends = layout.chunks.iter().map(|(offset, length)| offset.saturating_add(*length));
            layout.chunks = vec![(start, ends.max().unwrap_or(0).saturating_sub(start))];
            layout.chunk_height = height;
        }
        layout.validate()?;
        Ok(layout)
    }

    fn validate(&self) -> Result<()> {
        let PixelFormat { bits, samples, .. } = self.pixels;
        let pixels = checked_pixels(self.width, self.height)?;
        let chunk_pixels = checked_pixels(self.chunk_width, self.chunk_height)
            .context("a strip or tile is malformed")?;
        ensure!(
            self.chunks.len() / self.planes >= self.chunks_a_plane(),
            "strips or tiles are missing"
        );
        let tiled = self.chunks_a_plane() as u64 * chunk_pixels;
        ensure!(
            tiled <= 8 * pixels + MAX_PADDING_PIXELS,
            "the tiles are far larger than the image"
        );
        ensure!(!self.is_differenced || matches!(bits, 8 | 16), "a predictor needs 8 or 16 bits");
        match self.compression {
            Compression::Fax { .. } => {
                ensure!((bits, samples) == (1, 1), "a fax must have one bit a pixel")
            }
            Compression::Jpeg { .. } => ensure!(bits == 8, "{bits}-bit JPEG is not supported"),
            _ => {}
        }
        Ok(())
    }

    pub fn chunks_across(&self) -> usize {
        self.width.div_ceil(self.chunk_width) as usize
    }

    pub fn chunks_a_plane(&self) -> usize {
        self.chunks_across() * self.height.div_ceil(self.chunk_height) as usize
    }

    /// The format of the samples within one chunk.
    pub fn plane_format(&self) -> PixelFormat {
        PixelFormat { samples: self.pixels.samples / self.planes, ..self.pixels.clone() }
    }

    /// The memory that the chunks at one place take: none if they are decoded row by row.
    pub fn scratch_bytes(&self) -> u64 {
        let decoded = self.pixels.row_bytes(self.chunk_width) as u64 * u64::from(self.chunk_height);
        let compressed = self.chunks.iter().map(|&(_, length)| length).max().unwrap_or(0);
        match self.compression {
            Compression::Fax { .. } | Compression::Jpeg { .. } => {
                compressed.saturating_add(decoded)
            }
            _ if self.planes > 1 || self.luma_block.is_some() => decoded,
            _ => 0,
        }
    }
}

fn all(tags: &mut IfdDecoder, tag: Tag) -> Result<Vec<u32>> {
    Ok(tags.find_tag_unsigned_vec(tag).with_context(|| format!("tag {tag:?}"))?.unwrap_or_default())
}

fn first(tags: &mut IfdDecoder, tag: Tag) -> Result<Option<u32>> {
    Ok(all(tags, tag)?.first().copied())
}

fn chunks(tags: &mut IfdDecoder) -> Result<Vec<(u64, u64)>> {
    let [offsets, lengths] = match tags.find_entry(Tag::TileOffsets) {
        Some(_) => [Tag::TileOffsets, Tag::TileByteCounts],
        None => [Tag::StripOffsets, Tag::StripByteCounts],
    };
    Ok(tags.get_tag_u64_vec(offsets)?.into_iter().zip(tags.get_tag_u64_vec(lengths)?).collect())
}

fn compression(tags: &mut IfdDecoder) -> Result<Compression> {
    let fax =
        |encoding, rows_are_byte_aligned| Compression::Fax { encoding, rows_are_byte_aligned };
    Ok(match first(tags, Tag::Compression)?.unwrap_or(1) {
        1 => Compression::None,
        2 => fax(EncodingMode::Group3_1D, true),
        3 if first(tags, T4_OPTIONS)?.unwrap_or(0) & 1 == 0 => fax(EncodingMode::Group3_1D, false),
        3 => fax(EncodingMode::Group3_2D, false),
        4 => fax(EncodingMode::Group4, false),
        5 => Compression::Lzw,
        OLD_JPEG if tags.find_entry(OLD_JPEG_OFFSET).is_some() => {
            Compression::Jpeg { tables: Vec::new() }
        }
        OLD_JPEG => {
            bail!(UNREADABLE_OLD_JPEG)
        }
        7 => {
            let tables = tags.find_tag(Tag::JPEGTables)?.map(|tables| tables.into_u8_vec());
            Compression::Jpeg { tables: tables.transpose()?.unwrap_or_default() }
        }
        8 | 32946 => Compression::Deflate,
        32773 => Compression::PackBits,
        other => bail!("TIFF compression {other} is not supported"),
    })
}

fn subsampling(tags: &mut IfdDecoder) -> Result<[usize; 2]> {
    match all(tags, Tag::ChromaSubsampling)?[..] {
        [] => Ok([2, 2]),
        [across @ (1 | 2 | 4), down @ (1 | 2 | 4)] => Ok([across as usize, down as usize]),
        ref other => bail!("colour subsampling {other:?} is not valid"),
    }
}

fn pixel_format(tags: &mut IfdDecoder, photometric: u32) -> Result<PixelFormat> {
    let samples = first(tags, Tag::SamplesPerPixel)?.unwrap_or(1);
    let depths = all(tags, Tag::BitsPerSample)?;
    let bits = depths.first().copied().unwrap_or(1);
    ensure!(
        matches!(first(tags, Tag::SampleFormat)?, None | Some(1 | 4)),
        "signed and floating-point samples are not supported"
    );
    ensure!(
        (1..=16).contains(&bits) && depths.iter().all(|&depth| depth == bits),
        "samples of {depths:?} bits are not supported"
    );
    let bits = bits as u8;
    let colour = match photometric {
        0 => Colour::mapped(|sample| !sample),
        1 | YCBCR => Colour::Grey,
        2 => Colour::Rgb,
        3 => palette(tags, bits)?,
        5 if first(tags, INK_SET)?.unwrap_or(1) == 1 => Colour::Cmyk,
        8 => Colour::Lab { neutral: 0 },
        9 => Colour::Lab { neutral: 128 },
        other => bail!("photometric interpretation {other} is not supported"),
    };
    let extras = all(tags, Tag::ExtraSamples)?;
    let colour_samples = colour.samples();
    ensure!(
        (colour_samples as u32..=MAX_SAMPLES).contains(&samples),
        "{samples} samples a pixel do not fit the image's colours"
    );
    let samples = samples as usize;
    let alpha = match extras.first() {
        Some(1) if colour_samples + extras.len() == samples => Alpha::Premultiplied,
        Some(2) if colour_samples + extras.len() == samples => Alpha::Straight,
        _ => Alpha::None,
    };
    // Premultiplied ink already fades to white.
    let is_ink = matches!(photometric, 0 | 5);
    let alpha = if is_ink && alpha == Alpha::Premultiplied { Alpha::None } else { alpha };
    Ok(PixelFormat { alpha, samples, ..PixelFormat::new(colour, false, bits) })
}

fn palette(tags: &mut IfdDecoder, bits: u8) -> Result<Colour> {
    ensure!(bits <= 8, "a palette of {bits} bits is not supported");
    let (map, colours) = (all(tags, Tag::ColorMap)?, 1 << bits);
    ensure!(map.len() == 3 * colours, "the palette is missing or has the wrong length");
    // The levels should have 16 bits, but old programs wrote 8. libtiff tells them apart like this.
    let shift = if map.iter().any(|&level| level > 255) { 8 } else { 0 };
    let grey = |index: usize| {
        luma([0, 1, 2].map(|channel| (map[channel * colours + index] >> shift) as u8))
    };
    Ok(Colour::palette(&(0..colours).map(grey).collect::<Vec<_>>(), bits))
}
