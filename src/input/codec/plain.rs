//! PNM, BMP and WebP, through the `image` crate.

use std::io::{BufRead, Seek};

use anyhow::{Context, Result};
use image::{GrayImage, ImageDecoder, ImageFormat, ImageReader};

use super::pixels::{Colour, PixelFormat};
use super::{CUT_SHORT, Claim, upright};

pub fn decode(
    file: impl BufRead + Seek,
    format: ImageFormat,
    claim: &mut Claim,
) -> Result<GrayImage> {
    let mut reader = ImageReader::with_format(file, format);
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    // The WebP decoder keeps a frame of its own beside the one that it fills.
    let copies = if format == ImageFormat::WebP { 3 } else { 1 };
    claim.reserve(width, height, decoder.total_bytes().saturating_mul(copies))?;

    let kind = decoder.color_type();
    let colour = if kind.has_color() { Colour::Rgb } else { Colour::Grey };
    let bits = 8 * kind.bytes_per_pixel() / kind.channel_count();
    let little_endian = cfg!(target_endian = "little");
    let pixels = PixelFormat { little_endian, ..PixelFormat::new(colour, kind.has_alpha(), bits) };
    let orientation = decoder.orientation().ok();
    let mut stored = vec![0; usize::try_from(decoder.total_bytes())?];
    decoder.read_image(&mut stored)?;
    Ok(upright(pixels.image(stored, width, height).context(CUT_SHORT)?, orientation))
}
