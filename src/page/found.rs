//! Looking for ink at a size that suits its strokes, and again without the blur if there is one.

use std::cell::OnceCell;

use super::ink::Ink;
use super::scan::Scan;
use super::{Writing, deblur};

/// A scan with wider strokes is halved. Their middles may have been taken for paper, which makes them seem
/// half as wide as they are. A blurred scan may have twice this, since restoring it needs every pixel.
const WIDEST_STROKE: f32 = 14.0;

/// The ink of a scan, which may or may not be writing.
#[derive(Debug)]
pub(super) struct Found {
    pub ink: Ink,
    /// The scan halved or rid of noise, if it needed either.
    tidied: Option<Scan>,
    /// The ink once a blur is undone. Only a cleaned page, or one that would be blank otherwise, pays for it.
    restored: OnceCell<Option<Ink>>,
}

impl Found {
    /// `None` if there are only specks.
    pub fn on(scan: &Scan) -> Option<Self> {
        let mut tidied = scan.tidied();
        loop {
            let scan = tidied.as_ref().unwrap_or(scan);
            let ink = Ink::find(scan.flat())?;
            if ink.stroke_width <= WIDEST_STROKE * if ink.is_soft() { 2.0 } else { 1.0 } {
                return Some(Self { ink, tidied, restored: OnceCell::new() });
            }
            tidied = Some(scan.halved());
        }
    }

    /// The writing of `scan`, on which this was found.
    pub fn writing(&self, scan: &Scan) -> Option<Writing<'_>> {
        let scan = self.tidied.as_ref().unwrap_or(scan);
        let restore = || {
            let blurred = self.ink.is_soft().then_some(&scan.grey)?;
            let sharp = Scan::new(deblur::restored(blurred, self.ink.stroke_width)?)?;
            Ink::find(sharp.flat()).filter(Ink::is_writing)
        };
        let ink = self.restored.get_or_init(restore).as_ref().unwrap_or(&self.ink);
        ink.is_writing().then(|| Writing::new(ink, scan.reduction))
    }
}
