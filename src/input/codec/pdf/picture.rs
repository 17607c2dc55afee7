//! One image of a PDF, to grey.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hayro_syntax::Filter;
use hayro_syntax::object::stream::ImageDecodeParams;
use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use hayro_syntax::page::Resources;
use image::GrayImage;
use zune_jpeg::zune_core::bytestream::ZCursor;

use super::{check_deflated, plain_bytes};
use crate::input::budget::checked_pixels;
use crate::input::codec::jpeg::Jpeg;
use crate::input::codec::jpeg2000::Jpeg2000;
use crate::input::codec::pixels::{Colour, PixelFormat};

const TOO_LITTLE_DATA: &str = "an image of the page is cut short";

/// An image whose dictionary has been read.
pub struct Picture<'a> {
    pub size: (u32, u32),
    /// Whether it has no colours, but marks in black where the fill colour goes.
    pub is_stencil: bool,
    /// Where it shows: a stencil, or else a grey image of its opacity.
    pub mask: Option<Box<Self>>,
    /// Whether one of its colours is transparent.
    pub has_colour_key: bool,
    data: Data<'a>,
}

enum Data<'a> {
    Stored { stream: Stream<'a>, pixels: PixelFormat, is_inverted: bool },
    Decoded(GrayImage),
}

impl<'a> Picture<'a> {
    pub fn new(stream: Stream<'a>, resources: &Resources<'a>) -> Result<Self> {
        let entries = stream.dict();
        let mask = entries.get::<Stream>("SMask").or_else(|| entries.get("Mask"));
        let mask = mask.map(|mask| Self::unmasked(mask, resources)).transpose()?.map(Box::new);
        let has_colour_key = entries.get::<Array>("Mask").is_some();
        let is_masked = ["SMask", "Mask"].iter().any(|key| entries.get_ref(key).is_some());
        ensure!(!is_masked || mask.is_some() || has_colour_key, "an image's mask is missing");
        Ok(Self { mask, has_colour_key, ..Self::unmasked(stream, resources)? })
    }

    /// An image within the content, which is decoded before the content goes, if it has at most
    /// `max_pixels`.
    pub fn inline(stream: &Stream, resources: &Resources, max_pixels: u64) -> Result<Self> {
        let picture = Picture::unmasked(stream.clone(), resources)?;
        ensure!(picture.pixels() <= max_pixels, "the page's inline images are too large");
        let data = Data::Decoded(picture.decode()?);
        Ok(Self {
            size: picture.size,
            is_stencil: picture.is_stencil,
            mask: None,
            has_colour_key: false,
            data,
        })
    }

    fn unmasked(stream: Stream<'a>, resources: &Resources) -> Result<Self> {
        let entries = stream.dict();
        let size = entry(entries, ["Width", "W"]).zip(entry(entries, ["Height", "H"]));
        let size = size.context("an image of the page has no size")?;
        checked_pixels(size.0, size.1)?;
        let is_stencil = entry(entries, ["ImageMask", "IM"]).unwrap_or(false);
        let bits =
            if is_stencil { 1 } else { entry(entries, ["BitsPerComponent", "BPC"]).unwrap_or(8) };
        ensure!((1..=16).contains(&bits), "samples of {bits} bits are not supported");
        let pixels = match entry::<Object>(entries, ["ColorSpace", "CS"]).filter(|_| !is_stencil) {
            Some(Object::Name(name)) => {
                pixel_format(&resources.get_color_space(&name).unwrap_or(Object::Name(name)), bits)?
            }
            Some(space) => pixel_format(&space, bits)?,
            None => PixelFormat::new(Colour::Grey, false, bits),
        };
        let range: Vec<f32> = entry(entries, ["Decode", "D"]).unwrap_or_default();
        let is_inverted = matches!(range[..], [low, high, ..] if low > high);
        let data = Data::Stored { stream, pixels, is_inverted };
        Ok(Self { size, is_stencil, mask: None, has_colour_key: false, data })
    }

    pub fn pixels(&self) -> u64 {
        u64::from(self.size.0) * u64::from(self.size.1)
    }

    /// The memory that decoding takes, without the mask's.
    pub fn scratch_bytes(&self) -> u64 {
        let Data::Stored { stream, pixels, .. } = &self.data else { return self.pixels() };
        let data = stream.raw_data();
        let codec_bytes = match stream.filters()[..] {
            [Filter::DctDecode] => {
                Jpeg::open(ZCursor::new(&*data)).map_or(0, |jpeg| jpeg.scratch_bytes())
            }
            [Filter::JpxDecode] => Jpeg2000::open(&data).map_or(0, |stream| stream.scratch_bytes()),
            // The library's output grows by doubling, and a predictor copies it.
            _ => 3 * pixels.row_bytes(self.size.0) as u64 * u64::from(self.size.1),
        };
        codec_bytes + data.len() as u64 + self.pixels()
    }

    pub fn decode(&self) -> Result<GrayImage> {
        let (stream, mut pixels, is_inverted) = match &self.data {
            Data::Stored { stream, pixels, is_inverted } => (stream, pixels.clone(), *is_inverted),
            Data::Decoded(image) => return Ok(image.clone()),
        };
        let fits = |size| size == self.size;
        let mut size = self.size;
        let mut stored = match stream.filters()[..] {
            [Filter::DctDecode] => {
                let data = stream.raw_data();
                let mut jpeg = Jpeg::open(ZCursor::new(&*data))?;
                ensure!(fits(jpeg.size), "a JPEG has another size than the page says");
                let (colour, stored) = jpeg.colour_and_samples()?;
                let is_mapped = (pixels.samples, colour.samples()) == (1, 1);
                pixels = PixelFormat::new(if is_mapped { pixels.colour } else { colour }, false, 8);
                stored
            }
            [Filter::JpxDecode] => {
                let data = stream.raw_data();
                let image = Jpeg2000::open(&data)?;
                ensure!(fits(image.size), "a JPEG 2000 image has another size than the page says");
                let is_mapped = matches!(pixels.colour, Colour::Mapped(_));
                pixels = PixelFormat::new(
                    if is_mapped { pixels.colour } else { Colour::Grey },
                    false,
                    8,
                );
                image.decode()?.into_raw()
            }
            [.., Filter::JpxDecode] => bail!("a JPEG 2000 image has been compressed again"),
            _ => unfiltered(stream, &mut pixels, &mut size)?.into_owned(),
        };
        if is_inverted {
            stored.iter_mut().for_each(|byte| *byte = !*byte);
        }
        pixels.image(stored, size.0, size.1).context(TOO_LITTLE_DATA)
    }
}

/// The samples as the library's filters give them. A codec may correct `pixels` and `size`.
fn unfiltered<'a>(
    stream: &Stream<'a>,
    pixels: &mut PixelFormat,
    size: &mut (u32, u32),
) -> Result<Cow<'a, [u8]>> {
    let (width, height) = *size;
    check_deflated(stream, (pixels.row_bytes(width) as u64 + 1) * u64::from(height) + (1 << 20))?;
    let settings = match entry::<Object>(stream.dict(), ["DecodeParms", "DP"]) {
        Some(Object::Array(each)) => each.filter_iter::<Dict>().collect(),
        other => Vec::from_iter(other.and_then(Object::into_dict)),
    };
    for columns in settings.iter().filter_map(|settings| settings.get::<usize>("Columns")) {
        ensure!(
            columns <= 8 * pixels.row_bytes(width) + 4096,
            "an image has more columns than the page says"
        );
    }
    // Asked for indices, the fax and JBIG2 filters leave their bits packed.
    let wanted =
        ImageDecodeParams { is_indexed: true, width, height, ..ImageDecodeParams::default() };
    let decoded =
        stream.decoded_image(&wanted).map_err(|_| anyhow!("an image of the page is damaged"))?;
    if let Some(found) = decoded.image_data {
        *size = (found.width, found.height);
        ensure!(checked_pixels(size.0, size.1).is_ok() && size.1 >= height, TOO_LITTLE_DATA);
        pixels.bits = found.bits_per_component;
        ensure!(
            decoded.data.len() <= pixels.row_bytes(size.0) * size.1 as usize,
            "an image has other colours than the page says"
        );
    }
    Ok(decoded.data)
}

/// An entry under its full name, or the short one of inline images.
fn entry<'a, T: TryFrom<Object<'a>>>(entries: &Dict<'a>, names: [&str; 2]) -> Option<T> {
    names.iter().find_map(|name| entries.get::<Object>(name)?.try_into().ok())
}

fn pixel_format(space: &Object, bits: u8) -> Result<PixelFormat> {
    let (family, parameters) = family_of(space)?;
    if !matches!(&*family, b"Indexed" | b"I") {
        return direct_format(space, bits);
    }
    let (base, table) = match &parameters[..] {
        [base, _, Object::String(table)] if bits <= 8 => (base, table.to_vec()),
        [base, _, Object::Stream(table)] if bits <= 8 => {
            (base, plain_bytes(table, 1 << 16)?.into_owned())
        }
        _ => bail!("an image's palette is damaged"),
    };
    let base = direct_format(base, 8)?;
    let greys: Vec<u8> =
        table.chunks_exact(base.samples).map(|colour| base.colour.grey(colour)).collect();
    Ok(PixelFormat::new(Colour::palette(&greys, bits), false, bits))
}

fn direct_format(space: &Object, bits: u8) -> Result<PixelFormat> {
    let (family, parameters) = family_of(space)?;
    let colour = match (&*family, parameters.first()) {
        (b"DeviceGray" | b"CalGray" | b"G", _) => Colour::Grey,
        (b"DeviceRGB" | b"CalRGB" | b"RGB", _) => Colour::Rgb,
        (b"DeviceCMYK" | b"CMYK", _) => Colour::Cmyk,
        (b"ICCBased", Some(Object::Stream(profile))) => {
            Colour::with_samples(profile.dict().get("N").unwrap_or(0))?
        }
        (b"Separation", _) => Colour::mapped(|ink| !ink),
        (b"Lab", _) => Colour::Lab { neutral: 128 },
        _ => bail!("the colour space {:?} is not supported", family.as_str()),
    };
    Ok(PixelFormat::new(colour, false, bits))
}

/// A colour space's name and parameters.
fn family_of<'a>(space: &Object<'a>) -> Result<(Name<'a>, Vec<Object<'a>>)> {
    let mut parts = match space {
        Object::Array(parts) => parts.iter().take(4).collect(),
        other => vec![other.clone()],
    }
    .into_iter();
    let family =
        parts.next().and_then(Object::into_name).context("an image's colour space is damaged")?;
    Ok((family, parts.collect()))
}
