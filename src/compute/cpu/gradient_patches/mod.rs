//! Gradient patches on the CPU, in one pass down the page that keeps only a few rows.
//!
//! Each row of gradients is made once. Each block size has a [`Grid`] that sums those rows into blocks, and describes the
//! points whose last row of blocks has arrived. A page has far more blocks than points, so cells are made only under points.

mod gradients;
mod grid;
mod patch;

use fearless_simd::Simd;
use fearless_simd_macros::simd;
pub use grid::Grid;
use image::GrayImage;

use self::gradients::Gradients;
use super::describe::Sink;

/// The pixels of a row that one vector holds.
const SPAN: usize = 32;
/// The rows of blocks under a patch.
const PATCH_ROWS: usize = 10;

/// Describes the points of each of `grids`, which lie on `image`.
#[simd]
pub fn stream<S: Simd>(simd: S, image: &GrayImage, grids: &mut [Grid], sink: &mut Sink) {
    let mut gradients = Gradients::new(simd, image);
    let mut y = 0;
    while !grids.iter().all(Grid::is_done) {
        if grids.iter().any(|grid| grid.needs(y / grid.block)) {
            gradients.make_row(simd, y);
        }
        y += 1;
        for grid in grids.iter_mut().filter(|grid| y % grid.block == 0) {
            let row = y / grid.block - 1;
            if grid.needs(row) {
                match grid.block {
                    1 => grid.add_row::<S, 1>(simd, &gradients, row),
                    2 => grid.add_row::<S, 2>(simd, &gradients, row),
                    3 => grid.add_row::<S, 3>(simd, &gradients, row),
                    4 => grid.add_row::<S, 4>(simd, &gradients, row),
                    5 => grid.add_row::<S, 5>(simd, &gradients, row),
                    6 => grid.add_row::<S, 6>(simd, &gradients, row),
                    7 => grid.add_row::<S, 7>(simd, &gradients, row),
                    _ => grid.add_row::<S, 8>(simd, &gradients, row),
                }
                grid.describe_ready(simd, row, sink);
            }
        }
    }
}
