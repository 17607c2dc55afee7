//! Salt-and-pepper noise, which must go before any threshold is chosen.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::{LANES, filters};
use crate::simd::{self, load};

/// A page with a larger share of lone pixels than this is filtered.
const TOLERATED: f64 = 0.002;
/// Above this share one pass of the median leaves clumps.
const HEAVY: f64 = 0.03;
/// A lone pixel is this much darker, or lighter, than all eight of its neighbours.
const STANDS_OUT: u8 = 64;

/// The page without its specks, or `None` if it has too few to be worth the detail that filtering costs.
pub(super) fn removed(grey: &GrayImage) -> Option<GrayImage> {
    let share = dispatch!(simd::level(), simd => lone_share(simd, grey));
    let once = (share > TOLERATED).then(|| filters::median(grey))?;
    Some(if share > HEAVY { filters::median(&once) } else { once })
}

#[simd]
fn lone_share<S: Simd>(simd: S, grey: &GrayImage) -> f64 {
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    let (mut lone, mut seen) = (0, 0);
    for top in (0..height.saturating_sub(2)).step_by(height.div_ceil(32)) {
        for left in (0..width.saturating_sub(2)).step_by(LANES) {
            let corner = top * width + left;
            let (mut darkest, mut lightest) = (u8x64::splat(simd, 255), u8x64::splat(simd, 0));
            for place in [0, 1, 2, 3, 5, 6, 7, 8] {
                let around = load(simd, grey, corner + place / 3 * width + place % 3);
                (darkest, lightest) = (darkest.min(around), lightest.max(around));
            }
            let here = load(simd, grey, corner + width + 1);
            let apart = darkest.saturating_sub(here).max(here.saturating_sub(lightest));
            let beyond = LANES.saturating_sub(width - 2 - left);
            lone += (apart.simd_gt(STANDS_OUT).to_bitmask() << beyond).count_ones();
        }
        seen += width;
    }
    f64::from(lone) / seen.max(1) as f64
}
