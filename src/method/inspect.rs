//! A picture of what a method sees on a page.

use image::buffer::ConvertBuffer;
use image::{GrayImage, Rgb, RgbImage};

use super::Method;
use super::stream::stage_channels;
use crate::page::{Page, Prepare};

const POINT: Rgb<u8> = Rgb([230, 60, 30]);

/// What a method's first channel makes of a page.
#[derive(Debug, Clone)]
pub struct Inspection {
    /// The prepared page, with the points that are described in red. For a blank page, the scan.
    pub picture: RgbImage,
    /// Whether the page has no writing.
    pub blank: bool,
    /// The size of the writing in the picture over its size in the scan.
    pub scale: f32,
    /// The number of points; 0 for a feature that counts every pixel.
    pub points: usize,
}

/// Prepares `grey` as `method` would. No model is needed.
pub fn inspect(method: &Method, grey: GrayImage) -> Inspection {
    let Some(page) = Page::new(grey.clone()) else {
        return Inspection { picture: grey.convert(), blank: true, scale: 1.0, points: 0 };
    };
    let prepare = method.channels[0].prepare;
    let (mut picture, points): (RgbImage, _) =
        match stage_channels(method, &page).swap_remove(0).views.into_iter().next() {
            Some(view) => (view.image.convert(), view.points),
            None => (page.prepared(prepare).convert(), Vec::new()),
        };
    for &[x, y] in &points {
        if let Some(pixel) = picture.get_pixel_mut_checked(x.into(), y.into()) {
            *pixel = POINT;
        }
    }
    let scale = if prepare == Prepare::Clean { page.writing().scale() } else { 1.0 };
    Inspection { picture, blank: false, scale, points: points.len() }
}
