//! JPEG 2000, as a JP2 file or a bare codestream.

use anyhow::{Context, Result, anyhow};
use hayro_jpeg2000::{DecodeError, DecodeSettings, DecoderContext, Image};
use image::GrayImage;

use super::pixels::{Colour, PixelFormat};
use super::{CUT_SHORT, Claim};
use crate::input::budget::checked_pixels;

/// The library holds whole planes of floats. A master that would take more than this is decoded
/// without its finest wavelet level, and then enlarged to the size that it states.
const MAX_PLANE_BYTES: u64 = 2600 << 20;
use crate::page::resize::resized;

pub fn decode(data: &[u8], claim: &mut Claim) -> Result<GrayImage> {
    let stream = Jpeg2000::open(data)?;
    claim.reserve(stream.size.0, stream.size.1, stream.scratch_bytes() + data.len() as u64)?;
    stream.decode()
}

/// A stream whose headers have been read.
pub struct Jpeg2000<'a> {
    image: Image<'a>,
    pixels: PixelFormat,
    pub size: (u32, u32),
}

impl<'a> Jpeg2000<'a> {
    pub fn open(data: &'a [u8]) -> Result<Self> {
        let open = |target_resolution| {
            // Only a strict decoder refuses a stream that is cut short.
            let settings =
                DecodeSettings { strict: true, target_resolution, ..DecodeSettings::default() };
            Image::new(data, &settings).map_err(explain)
        };
        // A strict reading takes RGB with an undeclared alpha channel for CMYK.
        let header = Image::new(data, &DecodeSettings::default()).map_err(explain)?;
        let colour = Colour::with_samples(header.color_space().num_channels().into())?;
        let pixels = PixelFormat::new(colour, header.has_alpha(), 8);
        let (width, height) = (header.width(), header.height());
        checked_pixels(width, height)?;
        let mut stream = Self { image: open(None)?, pixels, size: (width, height) };
        for factor in [2, 4] {
            if stream.scratch_bytes() > MAX_PLANE_BYTES {
                stream.image = open(Some((width / factor, height / factor)))?;
            }
        }
        Ok(stream)
    }

    /// A plane of floats for each channel, two for the wavelet transform, and the bytes.
    pub fn scratch_bytes(&self) -> u64 {
        let channels = self.pixels.samples as u64;
        u64::from(self.image.width()) * u64::from(self.image.height()) * (5 * channels + 8)
    }

    pub fn decode(&self) -> Result<GrayImage> {
        let stored =
            self.image.decode(&mut DecoderContext::default()).map_err(explain)?.data_u8()?;
        let page = self
            .pixels
            .image(stored, self.image.width(), self.image.height())
            .context(CUT_SHORT)?;
        if page.dimensions() == self.size {
            return Ok(page);
        }
        Ok(resized(&page, self.size.0, self.size.1))
    }
}

fn explain(error: DecodeError) -> anyhow::Error {
    anyhow!("JPEG 2000 data is damaged or cut short: {error}")
}
