//! JPEG. Its luma is the grey that we want, so the chroma is never transformed.

use std::io::{BufRead, Seek, SeekFrom};

use anyhow::{Context, Result, anyhow, ensure};
use image::GrayImage;
use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::{ZByteReaderTrait, ZCursor};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::pixels::{Colour, PixelFormat};
use super::{CUT_SHORT, Claim, upright};

pub fn decode(mut file: impl BufRead + Seek, claim: &mut Claim) -> Result<GrayImage> {
    let header = Jpeg::open(&mut file)?;
    let ((width, height), scratch_bytes) = (header.size, header.scratch_bytes());
    let file_bytes = file.seek(SeekFrom::End(0))?;
    claim.reserve(width, height, scratch_bytes + file_bytes)?;
    let mut bytes = Vec::with_capacity(usize::try_from(file_bytes)?);
    file.rewind()?;
    file.read_to_end(&mut bytes)?;

    let mut jpeg = Jpeg::open(ZCursor::new(&bytes))?;
    let orientation = jpeg.decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    let (colour, mut stored) = jpeg.colour_and_samples()?;
    if colour == Colour::Cmyk {
        // A JPEG file holds the amounts of ink inverted, as Adobe's programs first wrote them.
        stored.iter_mut().for_each(|sample| *sample = !*sample);
    }
    let page = PixelFormat::new(colour, false, 8).image(stored, width, height);
    Ok(upright(page.context(CUT_SHORT)?, orientation))
}

/// A JPEG stream whose headers have been read.
pub struct Jpeg<T> {
    decoder: JpegDecoder<T>,
    stored_as: ColorSpace,
    pub size: (u32, u32),
}

impl<T: ZByteReaderTrait> Jpeg<T> {
    pub fn open(stream: T) -> Result<Self> {
        let side = usize::from(u16::MAX);
        let options = DecoderOptions::default().set_max_width(side).set_max_height(side);
        // Stray bytes between headers harm nothing, so only the pixels are decoded strictly.
        let mut decoder = JpegDecoder::new_with_options(stream, options.set_strict_mode(false));
        decoder.decode_headers().map_err(explain)?;
        let (info, stored_as) =
            decoder.info().zip(decoder.input_colorspace()).context(CUT_SHORT)?;
        Ok(Self { decoder, stored_as, size: (info.width.into(), info.height.into()) })
    }

    /// The memory that [`Self::colour_and_samples`] takes, beside the stream and a grey page.
    pub fn scratch_bytes(&self) -> u64 {
        let components = self.stored_as.num_components() as u64;
        let has_luma = matches!(self.stored_as, ColorSpace::Luma | ColorSpace::YCbCr);
        let keeps_coefficients = self.decoder.buffers_all_coefficients().unwrap_or(true);
        let bytes_a_pixel = components * (u64::from(!has_luma) + 2 * u64::from(keeps_coefficients));
        u64::from(self.size.0) * u64::from(self.size.1) * bytes_a_pixel
    }

    /// Decodes no more than grey needs: the luma where there is one.
    pub fn colour_and_samples(&mut self) -> Result<(Colour, Vec<u8>)> {
        let (colour, output) = match self.stored_as {
            ColorSpace::Luma | ColorSpace::YCbCr => (Colour::Grey, ColorSpace::Luma),
            ColorSpace::CMYK | ColorSpace::YCCK => (Colour::Cmyk, ColorSpace::CMYK),
            _ => (Colour::Rgb, ColorSpace::RGB),
        };
        Ok((colour, self.decode(output)?))
    }

    /// Decodes every component as stored, for a container that says what they mean.
    pub fn stored_samples(&mut self) -> Result<Vec<u8>> {
        self.decode(self.stored_as)
    }

    fn decode(&mut self, output: ColorSpace) -> Result<Vec<u8>> {
        let options = self.decoder.options().set_strict_mode(true).jpeg_set_out_colorspace(output);
        self.decoder.set_options(options);
        let samples = self.decoder.decode().map_err(explain)?;
        let expected = self.size.0 as usize * self.size.1 as usize * output.num_components();
        ensure!(samples.len() == expected, "JPEG samples of more than 8 bits are not supported");
        Ok(samples)
    }
}

fn explain(error: DecodeErrors) -> anyhow::Error {
    if error.is_recoverable_eof() { anyhow!(CUT_SHORT) } else { anyhow!("bad JPEG data: {error}") }
}
