//! Rows of stored pixels to grey: the one place that weighs colours.

use crate::simd;
use anyhow::{Context, Result};
use fearless_simd::dispatch;
use image::GrayImage;

/// What a pixel's leading samples mean.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Colour {
    /// One sample, from black to white.
    Grey,
    /// One sample, whose grey is in this table once the sample is scaled to 8 bits.
    Mapped(Box<[u8; 256]>),
    Rgb,
    /// Amounts of ink: zero is white.
    Cmyk,
    /// CIELAB, with this sample for an a* or b* of zero.
    Lab {
        neutral: u8,
    },
}

impl Colour {
    pub fn mapped(grey_of: impl Fn(u8) -> u8) -> Self {
        Self::Mapped(Box::new(std::array::from_fn(|sample| grey_of(sample as u8))))
    }

    /// A palette for indices of `bits` bits, at most 8. An index past its end is black.
    pub fn palette(greys: &[u8], bits: u8) -> Self {
        Self::mapped(|scaled| greys.get(usize::from(scaled >> (8 - bits))).copied().unwrap_or(0))
    }

    /// The usual meaning of so many samples.
    pub fn with_samples(samples: usize) -> Result<Self> {
        [Self::Grey, Self::Rgb, Self::Cmyk]
            .into_iter()
            .find(|colour| colour.samples() == samples)
            .with_context(|| format!("{samples} colour channels are not supported"))
    }

    pub fn samples(&self) -> usize {
        match self {
            Self::Grey | Self::Mapped(_) => 1,
            Self::Rgb | Self::Lab { .. } => 3,
            Self::Cmyk => 4,
        }
    }

    /// The grey of a pixel of 8-bit samples.
    #[inline]
    pub fn grey(&self, pixel: &[u8]) -> u8 {
        match self {
            Self::Grey => pixel[0],
            Self::Mapped(greys) => greys[usize::from(pixel[0])],
            Self::Rgb => luma([pixel[0], pixel[1], pixel[2]]),
            Self::Lab { neutral } => {
                let [a, b] =
                    [pixel[1], pixel[2]].map(|sample| sample.wrapping_sub(*neutral).cast_signed());
                luma(rgb_of_lab(pixel[0], a, b))
            }
            Self::Cmyk => times(luma([!pixel[0], !pixel[1], !pixel[2]]), !pixel[3]),
        }
    }
}

/// What the sample after the colour's means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Alpha {
    None,
    Straight,
    Premultiplied,
}

/// How a row of pixels is stored. Rows start on a byte, and samples fill bytes from the top bit.
#[derive(Debug, Clone)]
pub struct PixelFormat {
    pub colour: Colour,
    pub alpha: Alpha,
    /// Samples a pixel, with any that mean nothing to us.
    pub samples: usize,
    /// Bits a sample, from 1 to 16.
    pub bits: u8,
    /// The byte order of 16-bit samples.
    pub little_endian: bool,
    /// How many top bits of a 16-bit sample are always zero.
    pub unused_bits: u32,
}

impl PixelFormat {
    /// Big-endian pixels that hold nothing but their colour and, if any, straight alpha.
    pub fn new(colour: Colour, has_alpha: bool, bits: u8) -> Self {
        let alpha = if has_alpha { Alpha::Straight } else { Alpha::None };
        let samples = colour.samples() + usize::from(has_alpha);
        Self { colour, alpha, samples, bits, little_endian: false, unused_bits: 0 }
    }

    pub fn row_bytes(&self, width: u32) -> usize {
        (width as usize * self.samples * usize::from(self.bits)).div_ceil(8)
    }

    /// The grey image of `stored`, which must hold all of its rows.
    pub fn image(&self, mut stored: Vec<u8>, width: u32, height: u32) -> Option<GrayImage> {
        let stride = self.row_bytes(width);
        if stored.len() < stride * height as usize {
            return None;
        }
        if self.colour == Colour::Grey && self.samples == 1 && self.bits == 8 {
            stored.truncate(stride * height as usize);
            return GrayImage::from_raw(width, height, stored);
        }
        let mut converter = Converter::new(self);
        let mut image = GrayImage::new(width, height);
        for (row, grey) in stored.chunks(stride).zip(image.chunks_mut(width as usize)) {
            converter.convert(row, grey);
        }
        match self.corrected_for(&image) {
            Some(corrected) => corrected.image(stored, width, height),
            None => Some(image),
        }
    }

    /// The format to read `page` again with, if it came out all but black: scanners put 10, 12 or
    /// 14 bits in 16 without scaling them.
    pub fn corrected_for(&self, page: &GrayImage) -> Option<Self> {
        if (self.bits, self.unused_bits) != (16, 0) {
            return None;
        }
        let unused_bits = page.iter().copied().max()?.leading_zeros();
        (unused_bits >= 2).then(|| Self { unused_bits, ..self.clone() })
    }

    /// Scales the samples of `row` to one byte each.
    pub fn unpack(&self, row: &[u8], bytes: &mut [u8]) {
        match self.bits {
            8 => bytes.copy_from_slice(&row[..bytes.len()]),
            16 => dispatch!(simd::level(), _ => {
                let swap = if self.little_endian { 0 } else { 8 };
                for (byte, &pair) in bytes.iter_mut().zip(row.as_chunks().0) {
                    let sample = u16::from_le_bytes(pair).rotate_left(swap);
                    *byte = (sample >> (8 - self.unused_bits)).min(255) as u8;
                }
            }),
            _ => {
                let (bits, largest) = (usize::from(self.bits), (1_u32 << self.bits) - 1);
                let (mut window, mut held, mut row) = (0_u32, 0, row.iter());
                for byte in bytes {
                    while held < bits {
                        window = window << 8 | u32::from(row.next().copied().unwrap_or(0));
                        held += 8;
                    }
                    held -= bits;
                    *byte = (((window >> held & largest) * 255 + largest / 2) / largest) as u8;
                }
            }
        }
    }

    /// The greys of pixels whose samples are one byte each.
    pub fn weigh(&self, bytes: &[u8], greys: &mut [u8]) {
        let (colour, opacity) = (&self.colour, self.colour.samples());
        match (colour, self.alpha, self.samples) {
            (Colour::Grey, _, 1) => greys.copy_from_slice(&bytes[..greys.len()]),
            (Colour::Rgb, _, 3) => each(bytes, greys, luma),
            (Colour::Rgb, Alpha::Straight, 4) => {
                each(bytes, greys, |[r, g, b, alpha]| over_white(luma([r, g, b]), alpha));
            }
            (_, alpha, samples) => {
                for (grey, pixel) in greys.iter_mut().zip(bytes.chunks_exact(samples)) {
                    *grey = match alpha {
                        Alpha::None => colour.grey(pixel),
                        Alpha::Straight => over_white(colour.grey(pixel), pixel[opacity]),
                        Alpha::Premultiplied => colour.grey(pixel).saturating_add(!pixel[opacity]),
                    };
                }
            }
        }
    }
}

/// Converts the rows of one image.
pub struct Converter<'a> {
    format: &'a PixelFormat,
    /// For one bit a pixel: the greys of the eight pixels in each byte.
    octets: Vec<[u8; 8]>,
    unpacked: Vec<u8>,
}

impl<'a> Converter<'a> {
    pub fn new(format: &'a PixelFormat) -> Self {
        let mut octets = Vec::new();
        if (format.bits, format.samples) == (1, 1) {
            let tones = [0, 255].map(|sample| format.colour.grey(&[sample]));
            octets.extend(
                (0..256).map(|byte| std::array::from_fn(|bit| tones[byte >> (7 - bit) & 1])),
            );
        }
        Self { format, octets, unpacked: Vec::new() }
    }

    /// Fills `greys` from the first pixels of `row`.
    pub fn convert(&mut self, row: &[u8], greys: &mut [u8]) {
        if self.format.bits == 8 {
            self.format.weigh(row, greys);
        } else if let Ok(octets) = <&[_; 256]>::try_from(self.octets.as_slice()) {
            let (whole, rest) = greys.as_chunks_mut();
            for (octet, &byte) in whole.iter_mut().zip(row) {
                *octet = octets[usize::from(byte)];
            }
            if !rest.is_empty() {
                rest.copy_from_slice(&octets[usize::from(row[whole.len()])][..rest.len()]);
            }
        } else {
            self.unpacked.resize(greys.len() * self.format.samples, 0);
            self.format.unpack(row, &mut self.unpacked);
            self.format.weigh(&self.unpacked, greys);
        }
    }
}

/// Applies `grey_of` to pixels of `N` bytes, in a loop that is vectorised for this processor.
#[inline]
fn each<const N: usize>(bytes: &[u8], greys: &mut [u8], grey_of: impl Fn([u8; N]) -> u8) {
    dispatch!(simd::level(), _ => {
        for (grey, &pixel) in greys.iter_mut().zip(bytes.as_chunks().0) {
            *grey = grey_of(pixel);
        }
    });
}

/// Rec. 601 luma, which is what a JPEG stores: 0.299 R + 0.587 G + 0.114 B.
#[inline]
pub fn luma([red, green, blue]: [u8; 3]) -> u8 {
    let sum = 9798 * u32::from(red) + 19235 * u32::from(green) + 3735 * u32::from(blue);
    ((sum + (1 << 14)) >> 15) as u8
}

/// `a * b / 255`, rounded.
#[inline]
pub fn times(a: u8, b: u8) -> u8 {
    ((u16::from(a) * u16::from(b) + 127) / 255) as u8
}

#[inline]
pub fn over_white(grey: u8, opacity: u8) -> u8 {
    !times(!grey, opacity)
}

/// The sRGB levels of a CIELAB colour under D50, with 255 for L* = 100.
fn rgb_of_lab(lightness: u8, a: i8, b: i8) -> [u8; 3] {
    const FROM_XYZ: [[f32; 3]; 3] =
        [[3.1339, -1.6169, -0.4906], [-0.9788, 1.9161, 0.0335], [0.0719, -0.2290, 1.4052]];
    let cube = |t: f32| if t > 6.0 / 29.0 { t.powi(3) } else { 0.128_418_5 * (t - 4.0 / 29.0) };
    let y = (f32::from(lightness) / 2.55 + 16.0) / 116.0;
    let xyz =
        [0.9642 * cube(y + f32::from(a) / 500.0), cube(y), 0.8252 * cube(y - f32::from(b) / 200.0)];
    FROM_XYZ.map(|weights| {
        let linear: f32 = weights.iter().zip(xyz).map(|(weight, value)| weight * value).sum();
        let encoded = if linear > 0.003_130_8 {
            1.055 * linear.powf(1.0 / 2.4) - 0.055
        } else {
            12.92 * linear
        };
        (255.0 * encoded).round() as u8
    })
}
