//! A page's two pictures: a thumbnail, and a crop of its writing at the scale of every other page's.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{GenericImageView, GrayImage};
use ndarray::{Array2, s};

use crate::page::{Bitmap, Page, Prepare, Tones, resize};

/// The size of writing in a crop, over its size on the cleaned page.
const ZOOM: f32 = 0.6;
/// Strokes are counted in squares of this side, on the cleaned page.
const CELL: u32 = 16;
const JPEG_QUALITY: u8 = 70;

/// How much room a page gets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Size {
    /// One of many on a contact sheet.
    Small,
    /// A row of a list.
    #[default]
    Medium,
    /// One of two.
    Large,
}

impl Size {
    /// The most pixels across and down, of a thumbnail and of a crop.
    fn pixels(self) -> [[u32; 2]; 2] {
        match self {
            Self::Small => [[80, 130], [280, 130]],
            Self::Medium => [[130, 180], [480, 180]],
            Self::Large => [[130, 200], [480, 400]],
        }
    }

    /// Its class in the style sheet.
    pub fn class(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Medium => "medium",
            Self::Large => "large",
        }
    }
}

/// An image that an HTML page can hold.
#[derive(Debug)]
pub struct Picture {
    pub url: String,
    pub width: u32,
    pub height: u32,
}

impl Picture {
    fn of(image: &GrayImage) -> Self {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
            .encode_image(image)
            .expect("a small image, written to memory");
        let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg));
        Self { url, width: image.width(), height: image.height() }
    }
}

/// What shows a page.
#[derive(Debug)]
pub struct Pictures {
    pub thumbnail: Picture,
    /// None for a blank page.
    pub crop: Option<Crop>,
}

/// A part of a scan.
#[derive(Debug)]
pub struct Crop {
    pub picture: Picture,
    /// Its left, top, width and height, in per cent of the scan's.
    pub place: [f32; 4],
}

impl Pictures {
    pub fn of(grey: GrayImage, size: Size) -> Self {
        let [[width, height], crop] = size.pixels();
        let fits = (width as f32 / grey.width() as f32).min(height as f32 / grey.height() as f32);
        let thumbnail = Picture::of(&resize::scaled(&grey, fits.min(1.0)));
        let crop = Facsimile::of(grey).map(|page| page.crop(page.densest(crop), crop, ZOOM));
        Self { thumbnail, crop }
    }
}

/// A scan, and where its cleaned writing lies on it.
pub struct Facsimile {
    pub cleaned: GrayImage,
    /// The edge of the cleaned ink.
    pub edge: Bitmap,
    grey: GrayImage,
    origin: [u32; 2],
    scale: f32,
}

impl Facsimile {
    /// None for a blank page.
    pub fn of(grey: GrayImage) -> Option<Self> {
        let page = Page::new(grey)?;
        let writing = page.writing()?;
        let ([left, top, ..], scale) = (writing.bounds(), writing.scale());
        let (cleaned, grey) = (writing.cleaned(), page.prepared(Prepare::Grey)?);
        let edge = Bitmap::at_most(&cleaned, 127).edge();
        Some(Self { cleaned, edge, grey, origin: [left, top], scale })
    }

    /// The scan round a point of the cleaned page, at `zoom` times the cleaned size and in at most so many `pixels`.
    pub fn crop(&self, centre: [u32; 2], pixels: [u32; 2], zoom: f32) -> Crop {
        let sides = [self.grey.width(), self.grey.height()];
        let [(left, width), (top, height)] = [0, 1].map(|axis| {
            let length = ((pixels[axis] as f32 / zoom / self.scale) as u32).clamp(1, sides[axis]);
            let middle = self.origin[axis] + (centre[axis] as f32 / self.scale) as u32;
            (middle.saturating_sub(length / 2).min(sides[axis] - length), length)
        });
        let part = self.grey.view(left, top, width, height).to_image();
        let share = |pixels: u32, axis: usize| 100.0 * pixels as f32 / sides[axis] as f32;
        Crop {
            picture: Picture::of(&lightened(resize::scaled(&part, zoom * self.scale))),
            place: [share(left, 0), share(top, 1), share(width, 0), share(height, 1)],
        }
    }

    /// The middle of the crop that is most evenly covered with strokes.
    fn densest(&self, pixels: [u32; 2]) -> [u32; 2] {
        let cells = |length: u32| length.div_ceil(CELL) as usize;
        let (rows, columns) = (cells(self.cleaned.height()), cells(self.cleaned.width()));
        let mut inked = Array2::<u32>::zeros((rows, columns));
        for point in self.edge.points(usize::MAX) {
            let [x, y] = point.map(u32::from);
            // Past one stroke a cell, more ink is as likely to be ornament.
            let cell = &mut inked[[(y / CELL) as usize, (x / CELL) as usize]];
            *cell = (*cell + 1).min(2 * CELL);
        }
        let [across, down] = pixels.map(|pixels| cells((pixels as f32 / ZOOM) as u32));
        let (across, down) = (across.min(columns), down.min(rows));
        let corners = ndarray::indices((rows - down + 1, columns - across + 1)).into_iter();
        let ink = |&(y, x): &(usize, usize)| inked.slice(s![y..y + down, x..x + across]).sum();
        let (y, x) = corners.max_by_key(ink).unwrap_or_default();
        [2 * x + across, 2 * y + down].map(|halves| halves as u32 * CELL / 2)
    }
}

/// Brings dark paper up to one tone, which keeps the ink's shades and makes it easier to read.
fn lightened(mut image: GrayImage) -> GrayImage {
    const PAPER: f32 = 230.0;
    let gain = (PAPER / f32::from(Tones::of(&image, 1).quantile(0.85).max(1))).max(1.0);
    image.iter_mut().for_each(|pixel| *pixel = (gain * f32::from(*pixel)) as u8);
    image
}

#[cfg(test)]
mod tests {
    use image::imageops;

    use super::*;
    use crate::synthetic::Hand;

    #[test]
    fn a_crop_finds_the_writing_and_shows_the_same_part_at_any_resolution() {
        let writing = Hand::new(1).write(1, 700, 300);
        let mut page = GrayImage::from_pixel(1500, 1000, writing[(2, 2)]);
        imageops::replace(&mut page, &writing, 750, 650);
        let [near, far] = [resize::scaled(&page, 2.0), page]
            .map(|page| Pictures::of(page, Size::Small).crop.unwrap().place);
        assert!(far[0] > 45.0 && far[1] > 60.0, "{far:?}");
        assert!((near[2] / far[2] - 1.0).abs() < 0.2, "{near:?} {far:?}");
    }

    #[test]
    fn a_blank_page_has_only_a_thumbnail() {
        let pictures = Pictures::of(GrayImage::from_pixel(1, 9000, [230].into()), Size::Medium);
        assert!(pictures.crop.is_none() && pictures.thumbnail.height == 180);
    }
}
