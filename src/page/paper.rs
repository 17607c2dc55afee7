//! The ground that the writing stands on: which way round it is, and how bright from place to place.

use image::GrayImage;

use super::{Tones, filters, resize, rows, rows_mut};

/// The side of the blocks in which paper is measured.
const BLOCK: usize = 4;
/// The radius, in blocks, of the square that must find paper beside any stroke.
const REACH: usize = 5;
/// Ground darker than this share of the page's usual paper is a surround or a picture.
const DARKEST_PAPER: f32 = 0.45;

/// Dense writing has little skew either way, and is far more often dark than light.
const NEGATIVE_SKEW: f64 = 0.33;

/// A page at a quarter of its size.
#[derive(Debug)]
pub(super) struct Coarse(GrayImage);

impl Coarse {
    /// `None` for an image without pixels.
    pub fn of(grey: &GrayImage) -> Option<Self> {
        (!grey.is_empty()).then(|| Self(resize::reduced::<BLOCK>(grey)))
    }

    pub fn invert(&mut self) {
        image::imageops::invert(&mut self.0);
    }

    /// Whether the writing is lighter than its ground.
    ///
    /// Strokes are few and far from the local mean, so they decide the sign of its third moment.
    /// The edge of a dark surround is symmetric and adds nothing.
    pub fn is_negative(&self) -> bool {
        let tones = Tones::of(&self.0, 2);
        let [darkest, ground, lightest] =
            [0.0, 0.5, 1.0].map(|share| f32::from(tones.quantile(share)));
        if ground > darkest + 0.75 * (lightest - darkest) {
            return false;
        }
        let around = filters::mean(&self.0, REACH);
        let (mut squares, mut cubes) = (0, 0);
        for (&here, &around) in self.0.iter().zip(around.iter()) {
            // The mean is rounded down, by half a level on average.
            let twice = 2 * (i64::from(here) - i64::from(around)) - 1;
            (squares, cubes) = (squares + twice * twice, cubes + twice * twice * twice);
        }
        let pixels = self.0.len() as f64;
        cubes as f64 / pixels > NEGATIVE_SKEW * (squares as f64 / pixels).powf(1.5)
    }

    /// Divides the paper's brightness out of `grey`, the page that this was made of, and whitens dark surrounds.
    pub fn flatten(&self, grey: &GrayImage) -> GrayImage {
        let paper = filters::mean(&filters::close(&self.0, REACH), 2);
        let darkest = DARKEST_PAPER * f32::from(Tones::of(&self.0, 2).quantile(0.75));
        // Ink is `(paper - pixel) * gain / 256`, and no ink is seen where the gain is 0.
        let gain_of: [u16; 256] = std::array::from_fn(|paper| {
            if paper as f32 <= darkest { 0 } else { (255 * 256 / paper) as u16 }
        });

        let mut flat = GrayImage::new(grey.width(), grey.height());
        let blocks = paper.width() as usize;
        let (mut papers, mut gains) = (vec![[0u8; BLOCK]; blocks], vec![[0u16; BLOCK]; blocks]);
        let mut lines = rows_mut(&mut flat).zip(rows(grey));
        for paper in rows(&paper) {
            for ((papers, gains), &paper) in papers.iter_mut().zip(&mut gains).zip(paper) {
                (*papers, *gains) = ([paper; BLOCK], [gain_of[usize::from(paper)]; BLOCK]);
            }
            for (out, row) in lines.by_ref().take(BLOCK) {
                let ground = papers.as_flattened().iter().zip(gains.as_flattened());
                for ((out, &pixel), (&paper, &gain)) in out.iter_mut().zip(row).zip(ground) {
                    *out =
                        !((u16::from(paper.saturating_sub(pixel)).wrapping_mul(gain) >> 8) as u8);
                }
            }
        }
        flat
    }
}
