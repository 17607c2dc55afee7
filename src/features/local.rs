//! What features of local descriptors share: the points of a page, and a sample of descriptors to learn from.

use std::sync::Arc;

use image::GrayImage;
use ndarray::Array2;

use crate::Result;
use crate::compute::{Descriptor, Device, Patches};
use crate::page::spread;

/// An image and the points at which it is described.
#[derive(Debug, Clone)]
pub(crate) struct View {
    pub image: Arc<GrayImage>,
    /// `[x, y]`, in reading order.
    pub points: Vec<[u16; 2]>,
}

impl View {
    pub fn new(image: Arc<GrayImage>, points: Vec<[u16; 2]>) -> Self {
        Self { image, points }
    }

    pub fn patches(&self) -> Patches<'_> {
        Patches { image: &self.image, points: &self.points }
    }
}

/// At most `most` of `items`, evenly spread.
pub(crate) fn thinned<T: Copy>(items: &[T], most: usize) -> impl Iterator<Item = T> {
    spread(items.len(), most).map(|place| items[place])
}

/// At most `most` descriptors, an equal number from each view that has so many.
pub(crate) fn sample_descriptors(
    device: &Device,
    views: &[&View],
    descriptor: Descriptor,
    most: usize,
) -> Result<Array2<u8>> {
    let each = most / views.len().max(1);
    let views: Vec<View> = views
        .iter()
        .map(|view| View::new(view.image.clone(), thinned(&view.points, each).collect()))
        .collect();
    device.describe(&views.iter().map(View::patches).collect::<Vec<_>>(), descriptor)
}
