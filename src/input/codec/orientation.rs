//! Turns pages upright. The `image` crate's own turns take longer than decoding a JPEG.

use image::GrayImage;
use image::metadata::Orientation::{self, *};
use ndarray::ArrayView2;

use crate::simd;

/// Undoes the way in which a page was stored, which is as it stands if none is given.
pub fn upright(mut page: GrayImage, orientation: Option<Orientation>) -> GrayImage {
    let orientation = orientation.unwrap_or(NoTransforms);
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        page = transposed(&page);
    }
    // Reversing all pixels flips both ways, so a flip from top to bottom takes both steps.
    if matches!(orientation, Rotate180 | FlipVertical | Rotate270 | Rotate270FlipH) {
        page.reverse();
    }
    if matches!(orientation, FlipHorizontal | FlipVertical | Rotate90 | Rotate270) {
        let width = page.width() as usize;
        page.chunks_mut(width).for_each(<[u8]>::reverse);
    }
    page
}

fn transposed(page: &GrayImage) -> GrayImage {
    let (width, height) = page.dimensions();
    let rows = ArrayView2::from_shape((height as usize, width as usize), page.as_raw());
    let (columns, _) = simd::transposed(rows.expect("one byte a pixel")).into_raw_vec_and_offset();
    GrayImage::from_raw(height, width, columns).expect("one byte a pixel")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_eight_orientations_agree_with_the_image_crate() {
        let page = GrayImage::from_fn(70, 33, |x, y| [(x * 7 + y * 31) as u8].into());
        for orientation in (1..=8).map(Orientation::from_exif) {
            let mut expected = image::DynamicImage::from(page.clone());
            expected.apply_orientation(orientation.unwrap());
            assert_eq!(
                upright(page.clone(), orientation),
                expected.into_luma8(),
                "{orientation:?}"
            );
        }
    }
}
