//! A scan and the ground that its writing stands on: which way round it is, and how bright from place to place.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64, u16x32};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::canvas::Canvas;
use super::{LANES, LONGEST_SIDE, MOST_PIXELS, Tones, filters, resize, rows, specks};
use crate::simd::{self, load};

/// The side of the blocks in which paper is measured.
const BLOCK: usize = 4;
/// The side, in blocks, of the square that must find paper beside any stroke.
const SQUARE: usize = 11;
/// Ground darker than this share of the page's usual paper is a surround or a picture.
const DARKEST_PAPER: f32 = 0.45;

/// Dense writing has little skew either way, and is far more often dark than light.
const NEGATIVE_SKEW: f64 = 0.33;

/// A grey image that has pixels.
#[derive(Debug)]
pub(super) struct Scan {
    pub grey: GrayImage,
    /// Its size over that of the file's image.
    pub reduction: f32,
    /// A pixel for each block, and the tones of those.
    coarse: GrayImage,
    tones: Tones,
}

impl Scan {
    /// `None` for an image without pixels.
    pub fn new(grey: GrayImage) -> Option<Self> {
        (!grey.is_empty()).then(|| Self::measured(grey, 1.0))
    }

    fn measured(grey: GrayImage, reduction: f32) -> Self {
        let coarse = resize::reduced::<BLOCK>(&grey);
        Self { grey, reduction, tones: Tones::of(&coarse, 2), coarse }
    }

    /// Inverted, if it is a negative.
    pub fn positive(mut self) -> Self {
        if !self.is_negative() {
            return self;
        }
        image::imageops::invert(&mut self.grey);
        Self::measured(self.grey, self.reduction)
    }

    pub fn halved(&self) -> Self {
        Self::measured(resize::reduced::<2>(&self.grey), self.reduction / 2.0)
    }

    /// Without salt-and-pepper noise and of a size that can be worked on, or `None` if it is so already.
    pub fn tidied(&self) -> Option<Self> {
        let mut tidied =
            specks::removed(&self.grey).map(|grey| Self::measured(grey, self.reduction));
        while let Some(large) = Some(tidied.as_ref().unwrap_or(self)).filter(|it| it.is_large()) {
            tidied = Some(large.halved());
        }
        tidied
    }

    fn is_large(&self) -> bool {
        self.grey.len() > MOST_PIXELS || self.grey.width().max(self.grey.height()) > LONGEST_SIDE
    }

    /// Whether the writing is lighter than its ground.
    ///
    /// Strokes are few and far from the local mean, so they decide the sign of its third moment.
    /// The edge of a dark surround is symmetric and adds nothing.
    fn is_negative(&self) -> bool {
        let [darkest, ground, lightest] =
            [0.0, 0.5, 1.0].map(|share| f32::from(self.tones.quantile(share)));
        if ground > darkest + 0.75 * (lightest - darkest) {
            return false;
        }
        let around = filters::mean::<SQUARE>(&self.coarse);
        let [squares, cubes] =
            dispatch!(simd::level(), simd => moments(simd, &self.coarse, &around));
        cubes > NEGATIVE_SKEW * squares.powf(1.5)
    }

    /// With the paper's brightness divided out, and dark surrounds made white.
    pub fn flat(&self) -> GrayImage {
        let paper = filters::mean::<5>(&filters::close::<SQUARE>(&self.coarse));
        let darkest = DARKEST_PAPER * f32::from(self.tones.quantile(0.75));
        dispatch!(simd::level(), simd => divide(simd, &self.grey, &paper, darkest))
    }
}

/// The mean square and the mean cube of twice the difference between `image` and its local mean.
#[simd]
fn moments<S: Simd>(_: S, image: &[u8], around: &[u8]) -> [f64; 2] {
    let (mut squares, mut cubes) = (0, 0);
    for (&here, &around) in image.iter().zip(around) {
        // The mean is rounded down, by half a level on average.
        let twice = 2 * (i32::from(here) - i32::from(around)) - 1;
        squares += i64::from(twice * twice);
        cubes += i64::from(twice * twice * twice);
    }
    [squares, cubes].map(|sum| sum as f64 / image.len() as f64)
}

/// `grey` over `paper`, which has a pixel for each block. No ink is seen on paper that is `darkest` or darker.
#[simd]
fn divide<S: Simd>(simd: S, grey: &GrayImage, paper: &GrayImage, darkest: f32) -> GrayImage {
    let gain_of: [u16; 256] =
        std::array::from_fn(
            |paper| {
                if paper as f32 <= darkest { 0 } else { (255 * 256 / paper) as u16 }
            },
        );
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    let blocks = width.next_multiple_of(LANES) / BLOCK;
    let (mut papers, mut gains) = (vec![[0; BLOCK]; blocks], vec![[0; BLOCK / 2]; blocks]);
    let mut flat = Canvas::new(width, height);
    for (top, paper) in (0..).step_by(BLOCK).zip(rows(paper)) {
        for ((papers, gains), &paper) in papers.iter_mut().zip(&mut gains).zip(paper) {
            (*papers, *gains) = ([paper; BLOCK], [gain_of[usize::from(paper)]; BLOCK / 2]);
        }
        let (papers, gains) =
            (papers.as_flattened().as_chunks().0, gains.as_flattened().as_chunks().0);
        for y in top..height.min(top + BLOCK) {
            for (at, (papers, gains)) in (y * width..).step_by(LANES).zip(papers.iter().zip(gains))
            {
                let depths =
                    u8x64::load_array_ref(simd, papers).saturating_sub(load(simd, grey, at));
                flat.push(filters::inked(depths, u16x32::load_array_ref(simd, gains)));
            }
            flat.end_row();
        }
    }
    flat.finish()
}
