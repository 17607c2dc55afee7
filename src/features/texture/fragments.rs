//! Straight fragments of the ink's edge (Bulacu, Schomaker and Vuurpijl 2003).
//!
//! A pixel is on the edge if its 3 x 3 neighbourhood holds both ink and paper. A fragment of L pixels runs from an edge
//! pixel to one of the 8 (L - 1) pixels on the square round it, and is on the edge all the way.

use crate::page::Bitmap;

/// Words of the page that are searched together.
const STRETCH: usize = 32;

/// A bit for each pixel of a stretch of the page: does a fragment start here?
pub(super) type Starts = [u64; STRETCH];

/// The number of directions that a fragment of this many pixels can take.
pub(super) fn direction_count(pixels: u32) -> usize {
    8 * (pixels as usize - 1)
}

/// Calls `visit` for each stretch of the page, with the starts of the first `directions` directions.
/// These go anticlockwise from the right.
#[inline(always)]
pub(super) fn for_each_stretch(
    ink: &Bitmap,
    width: u32,
    pixels: u32,
    directions: usize,
    mut visit: impl FnMut(&[Starts]),
) {
    let (reach, row_bits) = (pixels as isize - 1, ink.stride() as isize * 64);
    let margin = (reach as usize + 1) * ink.stride() + STRETCH + 1;
    let edge = [vec![0; margin], edge(ink, width), vec![0; margin]].concat();
    let paths: Vec<Vec<isize>> =
        (0..directions as isize).map(|direction| path(direction, reach, row_bits)).collect();
    let mut starts = vec![[0; STRETCH]; directions];

    for first in (margin..edge.len() - margin).step_by(STRETCH) {
        let here = &edge[first..first + STRETCH];
        if here.iter().all(|&word| word == 0) {
            continue;
        }
        for (starts, path) in starts.iter_mut().zip(&paths) {
            starts.copy_from_slice(here);
            for offset in path {
                let there = &edge[first.wrapping_add_signed(offset.div_euclid(64))..][..=STRETCH];
                let shift = offset.rem_euclid(64);
                for word in 0..STRETCH {
                    starts[word] &= there[word] >> shift | there[word + 1] << 1 << (63 - shift);
                }
            }
        }
        visit(&starts);
    }
}

/// The edge pixels. The clear end of each row keeps a fragment from wrapping into the next.
fn edge(ink: &Bitmap, width: u32) -> Vec<u64> {
    let stride = ink.stride();
    let in_page =
        |index: usize| if index % stride + 1 < stride { u64::MAX } else { (1 << (width % 64)) - 1 };
    let (any_ink, all_ink) = (ink.grown(), ink.shrunk());
    let pairs = any_ink.words().iter().zip(all_ink.words()).enumerate();
    pairs.map(|(index, (any, all))| any & !all & in_page(index)).collect()
}

/// Bit offsets of the pixels of a fragment after its first.
fn path(direction: isize, reach: isize, row_bits: isize) -> Vec<isize> {
    let from_corner = (direction + reach) % (8 * reach);
    let along = from_corner % (2 * reach) - reach;
    let [right, up] = [[reach, along], [-along, reach], [-reach, -along], [along, -reach]]
        [(from_corner / (2 * reach)) as usize];
    let part = |whole: isize, step: isize| ((whole * step) as f64 / reach as f64).round() as isize;
    (1..=reach).map(|step| part(right, step) - part(up, step) * row_bits).collect()
}
