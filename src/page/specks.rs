//! Salt-and-pepper noise, which must go before any threshold is chosen.

use image::GrayImage;

use super::filters;

/// A page with a larger share of lone pixels than this is filtered.
const TOLERATED: f64 = 0.002;
/// Above this share one pass of the median leaves clumps.
const HEAVY: f64 = 0.03;
/// A lone pixel is this much darker, or lighter, than all eight of its neighbours.
const STANDS_OUT: u8 = 64;

/// The page without its specks, or `None` if it has too few to be worth the detail that filtering costs.
pub(super) fn removed(grey: &GrayImage) -> Option<GrayImage> {
    let share = lone_share(grey);
    let once = (share > TOLERATED).then(|| filters::median(grey))?;
    Some(if share > HEAVY { filters::median(&once) } else { once })
}

fn lone_share(grey: &GrayImage) -> f64 {
    let (width, height) = (grey.width() as usize, grey.height() as usize);
    let (mut lone, mut seen) = (0, 0);
    for top in (0..height.saturating_sub(2)).step_by(height.div_ceil(32)) {
        let [above, here, below] =
            [0, 1, 2].map(|step| grey.as_raw()[(top + step) * width..][..width].windows(3));
        for ((a, b), c) in above.zip(here).zip(below) {
            let around = [a[0], a[1], a[2], b[0], b[2], c[0], c[1], c[2]];
            let (darkest, lightest) = around
                .iter()
                .fold((255, 0), |(low, high), &pixel| (pixel.min(low), pixel.max(high)));
            lone += u32::from(
                darkest.saturating_sub(b[1]).max(b[1].saturating_sub(lightest)) > STANDS_OUT,
            );
        }
        seen += width;
    }
    f64::from(lone) / seen.max(1) as f64
}
