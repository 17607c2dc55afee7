//! PNG, a row at a time unless it is interlaced or has 16 bits.

use std::io::{BufRead, Seek};

use anyhow::{Context, Result};
use image::GrayImage;
use image::metadata::Orientation;
use png::{ColorType, Decoder, Info, Transformations};

use super::pixels::{Colour, Converter, PixelFormat, luma, over_white};
use super::{CUT_SHORT, Claim, upright};
use crate::input::budget::checked_pixels;

pub fn decode(file: impl BufRead + Seek, claim: &mut Claim) -> Result<GrayImage> {
    let mut decoder = Decoder::new(file);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info()?;
    let (width, height) = header.size();
    checked_pixels(width, height)?;
    // Palettes and single bits are quicker through our tables. The library does colour keys.
    let is_packed = header.color_type == ColorType::Indexed || header.bits_per_pixel() == 1;
    decoder.set_transformations(if is_packed {
        Transformations::IDENTITY
    } else {
        Transformations::EXPAND
    });
    let mut reader = decoder.read_info()?;

    let (kind, depth) = reader.output_color_type();
    let has_alpha = matches!(kind, ColorType::GrayscaleAlpha | ColorType::Rgba);
    let pixels = PixelFormat::new(colour(reader.info(), kind), has_alpha, depth as u8);
    let page = if reader.info().interlaced || pixels.bits == 16 {
        let bytes = pixels.row_bytes(width) * height as usize;
        claim.reserve(width, height, bytes as u64)?;
        let mut stored = vec![0; bytes];
        reader.next_frame(&mut stored)?;
        pixels.image(stored, width, height).context(CUT_SHORT)?
    } else {
        claim.reserve(width, height, 0)?;
        let mut converter = Converter::new(&pixels);
        let mut page = GrayImage::new(width, height);
        for greys in page.chunks_mut(width as usize) {
            converter.convert(reader.next_row()?.context(CUT_SHORT)?.data(), greys);
        }
        page
    };
    // The last checksums, and perhaps the EXIF data, follow the pixels.
    reader.finish()?;
    Ok(upright(page, reader.info().exif_metadata.as_deref().and_then(Orientation::from_exif_chunk)))
}

fn colour(info: &Info, output: ColorType) -> Colour {
    let transparency = info.trns.as_deref().unwrap_or_default();
    match output {
        ColorType::Rgb | ColorType::Rgba => Colour::Rgb,
        ColorType::Indexed => {
            let colours = info.palette.as_deref().unwrap_or_default().as_chunks().0;
            let opacities = transparency.iter().chain(std::iter::repeat(&u8::MAX));
            let greys: Vec<u8> = colours
                .iter()
                .zip(opacities)
                .map(|(&rgb, &opacity)| over_white(luma(rgb), opacity))
                .collect();
            Colour::palette(&greys, info.bit_depth as u8)
        }
        // One bit a pixel, and black is transparent.
        ColorType::Grayscale if transparency.last() == Some(&0) => Colour::mapped(|_| u8::MAX),
        ColorType::Grayscale | ColorType::GrayscaleAlpha => Colour::Grey,
    }
}
