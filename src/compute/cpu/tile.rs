//! What the LBP and oBIF kernels share: tiles of a page with a halo, the test for even paper, and counting.
//!
//! A tile is walked in strips one vector wide, top to bottom, so the rows under a filter stay in the first-level cache.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use image::GrayImage;
use rayon::prelude::*;

use super::Cpu;

/// Lanes in the widest vector.
const LANES: usize = 16;
const COLUMNS: usize = 128;
const MOST_ROWS: usize = 512;
/// A tile's rows can be taken this many at a time.
pub const ROW_GROUP: usize = 4;

/// Part of a page as floats, with `halo` pixels round it. Beyond the page its edge is repeated.
pub struct Tile {
    pixels: Vec<f32>,
    halo: usize,
    /// Columns that count.
    pub columns: usize,
    /// Rows that count.
    pub rows: usize,
}

/// Sums what `count` finds in the tiles that cover a page, less a `border`.
pub fn sum_over_tiles(
    cpu: &Cpu,
    page: &GrayImage,
    border: usize,
    halo: usize,
    bins: usize,
    count: impl Fn(&Tile, &mut [u64]) + Sync,
) -> Vec<u64> {
    let [columns, rows] =
        [page.width(), page.height()].map(|side| (side as usize).saturating_sub(2 * border));
    let band_rows = rows.div_ceil(rows.div_ceil(MOST_ROWS).max(1)).max(1);
    let band = |top: usize| {
        let mut sums = vec![0; bins];
        let mut tile =
            Tile { pixels: Vec::new(), halo, columns: 0, rows: band_rows.min(rows - top) };
        for left in (0..columns).step_by(COLUMNS) {
            tile.columns = COLUMNS.min(columns - left);
            dispatch!(cpu.level, simd => load(simd, &mut tile, page, border + left, border + top));
            count(&tile, &mut sums);
        }
        sums
    };
    let add = |mut sums: Vec<u64>, more: Vec<u64>| {
        sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        sums
    };
    (0..rows)
        .into_par_iter()
        .step_by(band_rows)
        .map(band)
        .reduce_with(add)
        .unwrap_or_else(|| vec![0; bins])
}

#[simd]
fn load<S: Simd>(_: S, tile: &mut Tile, page: &GrayImage, left: usize, top: usize) {
    let (stride, side, halo) = (tile.stride(), tile.side(), tile.halo);
    let (width, height) = (page.width() as usize, page.height() as usize);
    tile.pixels.resize(stride * (tile.grouped_rows() + 2 * halo), 0.0);
    let inside = left.saturating_sub(side)..width.min(left + COLUMNS + side);
    for (y, row) in (top..).zip(tile.pixels.chunks_exact_mut(stride)) {
        let source =
            &page.as_raw()[y.saturating_sub(halo).min(height - 1) * width..][inside.clone()];
        let (before, row) = row.split_at_mut(side.saturating_sub(left));
        let (row, after) = row.split_at_mut(source.len());
        before.fill(source[0].into());
        for (values, pixels) in row.chunks_mut(LANES).zip(source.chunks(LANES)) {
            match (values.as_mut_array::<LANES>(), pixels.as_array::<LANES>()) {
                (Some(values), Some(pixels)) => *values = pixels.map(f32::from),
                _ => {
                    values.iter_mut().zip(pixels).for_each(|(value, &pixel)| *value = pixel.into())
                }
            }
        }
        after.fill(source[source.len() - 1].into());
    }
}

impl Tile {
    /// The halo at the sides, in whole vectors.
    fn side(&self) -> usize {
        self.halo.next_multiple_of(LANES)
    }

    /// Floats from one row to the next.
    pub fn stride(&self) -> usize {
        COLUMNS + 2 * self.side()
    }

    /// The rows that count, rounded up to whole groups.
    pub fn grouped_rows(&self) -> usize {
        self.rows.next_multiple_of(ROW_GROUP)
    }

    /// The pixels from `reach` above and to the left of (`x`, `y`) onwards.
    #[inline(always)]
    pub fn window(&self, x: usize, y: usize, reach: usize) -> &[f32] {
        &self.pixels[(y + self.halo - reach) * self.stride() + x + self.side() - reach..]
    }

    /// The lanes of the strip at `x` that lie in the columns that count.
    #[inline(always)]
    pub fn lanes<S: Simd>(&self, simd: S, x: usize) -> S::mask32s {
        S::mask32s::from_bitmask(simd, (1 << (self.columns - x).min(S::f32s::LEN)) - 1)
    }

    /// For each row of the strip at `x`, widened by `reach` all round: how many rows up to it are of one tone throughout.
    #[inline(always)]
    pub fn count_even_rows<S: Simd>(
        &self,
        simd: S,
        x: usize,
        reach: usize,
        even_rows: &mut Vec<usize>,
    ) {
        let (lanes, mut tone, mut run) = (S::f32s::LEN, 0.0, 0);
        even_rows.resize(self.grouped_rows() + 2 * reach, 0);
        for (even_rows, row) in
            even_rows.iter_mut().zip(self.window(x, 0, reach).chunks(self.stride()))
        {
            let row = &row[..lanes + 2 * reach];
            let mut same = S::f32s::from_slice(simd, &row[2 * reach..]).simd_eq(row[0]);
            for part in row.chunks_exact(lanes) {
                same &= S::f32s::from_slice(simd, part).simd_eq(row[0]);
            }
            run = usize::from(same.all_true()) * (usize::from(row[0] == tone) * run + 1);
            (tone, *even_rows) = (row[0], run);
        }
    }
}

/// The chosen lanes of a strip's vectors, packed together so that counting them needs no branch.
pub struct Picked {
    values: Vec<u32>,
    length: usize,
}

impl Picked {
    pub fn new() -> Self {
        Self { values: vec![0; (MOST_ROWS + ROW_GROUP + 1) * LANES], length: 0 }
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, values: S::u32s, chosen: S::mask32s) {
        values.compress(chosen).store_slice(&mut self.values[self.length..][..S::u32s::LEN]);
        self.length += chosen.to_bitmask().count_ones() as usize;
    }

    /// Everything pushed since the last call.
    pub fn take(&mut self) -> &[u32] {
        &self.values[..std::mem::take(&mut self.length)]
    }

    /// Takes the values as bins, and adds one to each.
    pub fn count_into(&mut self, counts: &mut [u64]) {
        // Neighbours often share a bin, and an increment would wait for the one before: walk four places at once.
        let bins = self.take();
        let quarter = bins.len() / 4;
        for index in 0..quarter {
            (0..4).for_each(|part| counts[bins[part * quarter + index] as usize] += 1);
        }
        bins[4 * quarter..].iter().for_each(|&bin| counts[bin as usize] += 1);
    }
}
