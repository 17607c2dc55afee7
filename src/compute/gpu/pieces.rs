//! Cuts a batch of pages and points into pieces that each fit one job.

use std::ops::Range;

use image::GrayImage;

use super::job::{Buffer, Job};
use crate::compute::Patches;

/// No descriptor reads further than this from its point, in pixels.
const REACH: usize = 48;

/// The most that a piece may hold. A single point always fits.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub pixels: usize,
    pub points: usize,
    pub bands: usize,
}

/// A point, with its place in the batch.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    pub at: [u16; 2],
    /// Its index among all pages' points.
    pub index: u32,
}

/// Some points of one page, in order, and the rows of pixels that they need.
pub struct Band<'a> {
    /// The page's place in the batch.
    pub page: usize,
    pub image: &'a GrayImage,
    pub rows: Range<usize>,
    pub points: Vec<Point>,
}

impl<'a> Band<'a> {
    fn new(page: usize, image: &'a GrayImage, points: Vec<Point>) -> Self {
        let ys = points.iter().map(|point| usize::from(point.at[1]));
        let (top, bottom) =
            ys.fold((usize::MAX, 0), |(top, bottom), y| (top.min(y), bottom.max(y)));
        let rows = top.saturating_sub(REACH)..(bottom + REACH + 1).min(image.height() as usize);
        Self { page, image, rows, points }
    }

    pub fn pixels(&self) -> &'a [u8] {
        let width = self.image.width() as usize;
        &self.image.as_raw()[self.rows.start * width..self.rows.end * width]
    }

    /// Halves the band until its halves fit.
    fn cut(mut self, limits: Limits, bands: &mut Vec<Self>) {
        let count = self.points.len();
        if count > limits.points.max(1) {
            let second = self.points.split_off(count / 2);
            Self::new(self.page, self.image, self.points).cut(limits, bands);
            Self::new(self.page, self.image, second).cut(limits, bands);
        } else if self.pixels().len() > limits.pixels && self.rows.len() > 4 * REACH {
            let middle = self.rows.start.midpoint(self.rows.end);
            let above = |point: &Point| usize::from(point.at[1]) < middle;
            let (upper, lower) = self.points.into_iter().partition(above);
            Self::new(self.page, self.image, upper).cut(limits, bands);
            Self::new(self.page, self.image, lower).cut(limits, bands);
        } else {
            bands.push(self);
        }
    }
}

/// The bands of one job. On the device their points and pixels lie end to end.
#[derive(Default)]
pub struct Piece<'a> {
    pub bands: Vec<Band<'a>>,
    pub pixels: usize,
    pub points: usize,
}

impl Piece<'_> {
    pub fn upload_pixels(&self, job: &Job) -> Buffer {
        job.upload_all(&self.bands.iter().map(Band::pixels).collect::<Vec<_>>())
    }
}

pub fn cut<'a>(pages: &[Patches<'a>], limits: Limits) -> Vec<Piece<'a>> {
    let mut bands = Vec::new();
    let mut indices = 0..;
    for (place, page) in pages.iter().enumerate() {
        let numbered = page.points.iter().zip(&mut indices);
        let points: Vec<_> = numbered.map(|(&at, index)| Point { at, index }).collect();
        if !points.is_empty() {
            Band::new(place, page.image, points).cut(limits, &mut bands);
        }
    }
    let mut pieces: Vec<Piece> = Vec::new();
    for band in bands {
        let (pixels, points) = (band.pixels().len(), band.points.len());
        let has_room = |piece: &Piece| {
            piece.pixels + pixels <= limits.pixels
                && piece.points + points <= limits.points
                && piece.bands.len() < limits.bands
        };
        if !pieces.last().is_some_and(has_room) {
            pieces.push(Piece::default());
        }
        let piece = pieces.last_mut().expect("there is one by now");
        piece.pixels += pixels;
        piece.points += points;
        piece.bands.push(band);
    }
    pieces
}
