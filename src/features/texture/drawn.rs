//! Tiny pages for the tests, drawn with `#` for ink.

use image::GrayImage;

use crate::compute::Device;
use crate::features::{Extract, Feature};
use crate::page::Bitmap;

fn page(picture: &[&str]) -> GrayImage {
    let pixels = picture.concat().bytes().map(|mark| if mark == b'#' { 0 } else { 255 }).collect();
    GrayImage::from_raw(picture[0].len() as u32, picture.len() as u32, pixels).unwrap()
}

pub fn ink(picture: &[&str]) -> Bitmap {
    Bitmap::at_most(&page(picture), 0)
}

pub fn traced(feature: &dyn Extract, picture: &[&str]) -> Vec<f32> {
    values(feature, page(picture))
}

/// The values of the feature that `settings` give in TOML.
pub fn described(settings: &str, picture: &[&str]) -> Vec<f32> {
    traced(&*toml::from_str::<Feature>(settings).unwrap(), picture)
}

pub fn values(feature: &dyn Extract, page: GrayImage) -> Vec<f32> {
    feature
        .extract(&Device::cpu(), &Default::default(), &[&feature.stage(page.into())])
        .unwrap()
        .remove(0)
}

/// The values that are not zero, with their places.
pub fn spikes(values: &[f32]) -> Vec<(usize, f32)> {
    values.iter().copied().enumerate().filter(|&(_, value)| value != 0.0).collect()
}
