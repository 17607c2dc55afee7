//! Pages as a poor scanner would have given them.

use image::GrayImage;

use crate::Result;
use crate::method::Pages;
use crate::page::degrade::Degradation;

/// Degrades each page as it is read. A page's noise depends on the seed and its lot, not on its place.
pub(super) struct Degraded<'a> {
    pub pages: &'a dyn Pages,
    pub degradation: Degradation,
    pub seed: u64,
}

impl Pages for Degraded<'_> {
    fn count(&self) -> usize {
        self.pages.count()
    }

    fn lot(&self, index: usize, seed: u64) -> u64 {
        self.pages.lot(index, seed)
    }

    fn read(&self, index: usize, then: &mut dyn FnMut(GrayImage)) -> Result<()> {
        let seed = self.lot(index, self.seed);
        self.pages.read(index, &mut |page| then(self.degradation.apply(page, seed)))
    }
}
