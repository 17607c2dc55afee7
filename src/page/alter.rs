//! Copies of a cleaned page as another scan or pen might have left it. A model learns to ignore how they differ.

use image::GrayImage;

use super::{around, degrade, filters, resize};

/// The most pixels in a piece, and its greatest width.
const PIXELS: u32 = 600_000;
const WIDTH: u32 = 1500;

/// As much of `page`, round `middle`, as it takes to learn from.
pub fn piece(page: &GrayImage, middle: [u32; 2]) -> GrayImage {
    let width = page.width().min(WIDTH);
    around(page, middle, [width, page.height().min(PIXELS / width)])
}

/// `piece` itself, and then smoothed, binarised, thinned, roughened, skewed and resized.
///
/// `other_way` reverses the skew and the change of size.
pub fn copies(piece: GrayImage, other_way: bool) -> [GrayImage; 7] {
    let way = if other_way { -1 } else { 1 };
    let smoothed = resize::scaled(&toned(degrade::blurred(&piece, 2.2), 170.0, 1.6), 0.85);
    let binarised = toned(piece.clone(), 127.0, 9.0);
    let thinned = toned(piece.clone(), 80.0, 1.4);
    let mut speckled = piece.clone();
    degrade::sprinkle(&mut speckled, 0.3, 0);
    let roughened = filters::median(&filters::median(&speckled));
    let skewed = resize::turned(&piece, 4.0 * way as f32);
    let resized = resize::scaled(&piece, 1.15f32.powi(way));
    [piece, smoothed, binarised, thinned, roughened, skewed, resized]
}

/// Moves `level` to the middle grey, and multiplies differences from it by `gain`.
fn toned(mut image: GrayImage, level: f32, gain: f32) -> GrayImage {
    let tone: [u8; 256] =
        std::array::from_fn(|pixel| (128.0 + (pixel as f32 - level) * gain) as u8);
    image.iter_mut().for_each(|pixel| *pixel = tone[usize::from(*pixel)]);
    image
}
