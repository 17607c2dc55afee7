//! A picture of what a method sees on a page.

use std::sync::Arc;

use image::buffer::ConvertBuffer;
use image::{GrayImage, Rgb, RgbImage};

use super::{Channel, Method};
use crate::features::View;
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
    let blank = || Inspection { picture: grey.convert(), blank: true, scale: 1.0, points: 0 };
    Page::new(grey.clone()).and_then(|page| seen(&method.channels[0], &page)).unwrap_or_else(blank)
}

fn seen(channel: &Channel, page: &Page) -> Option<Inspection> {
    let prepared = Arc::new(page.prepared(channel.prepare)?);
    let view = channel.feature.stage(prepared.clone()).views.into_iter().next();
    let View { image, points } = view.unwrap_or(View::new(prepared, Vec::new()));
    let mut picture: RgbImage = image.convert();
    for &[x, y] in &points {
        picture[(x.into(), y.into())] = POINT;
    }
    let scale = if channel.prepare == Prepare::Clean { page.writing()?.scale() } else { 1.0 };
    Some(Inspection { picture, blank: false, scale, points: points.len() })
}
