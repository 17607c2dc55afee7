//! Gradient patches on the CPU, in one pass down the page that keeps only a few rows.
//!
//! Each row of gradients is made once. Each block size has a [`Grid`] that sums those rows into
//! blocks, smooths them sideways and describes the points whose last row of blocks has arrived.

use std::f32::consts::SQRT_2;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16, u8x64, u16x16, u16x32, u32x8, u32x16};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::describe::Sink;
use super::product::{BLOCK_ROWS, riffle};
use crate::compute::Patches;
use crate::compute::describe::{Corners, GRADIENT_LENGTH, sort_by_key};

/// The pixels of a row that one vector holds.
const SPAN: usize = 32;
/// The rows of gradients kept: the largest block.
const GRADIENT_ROWS: usize = 8;
/// The rows of blocks under a patch.
const PATCH_ROWS: usize = 10;
/// The rows of gradients whose sum fits 16 bits.
const NARROW_ROWS: usize = 5;

/// Describes the points of `page` with each of `blocks`: a descriptor's index and its block size.
#[simd]
pub fn stream<S: Simd>(simd: S, page: &Patches, blocks: &[(usize, usize)], sink: &mut Sink) {
    let mut gradients = Gradients::new(page.image);
    let mut grids: Vec<_> = blocks.iter().map(|&(id, block)| Grid::new(page, id, block)).collect();
    let mut y = 0;
    while grids.iter().any(|grid| grid.next < grid.queue.len()) {
        if grids.iter().any(|grid| grid.needs(y / grid.block)) {
            gradients.make_row(simd, y);
        }
        y += 1;
        for grid in grids.iter_mut().filter(|grid| y % grid.block == 0) {
            let row = y / grid.block - 1;
            if grid.needs(row) {
                grid.add_row(simd, &gradients, row);
                grid.describe_ready(simd, row, sink);
            }
        }
    }
}

/// The last few rows of gradients.
struct Gradients<'a> {
    image: &'a GrayImage,
    spans: usize,
    /// A row smoothed and differentiated downwards, with two replicated pixels at each end.
    smooth: Vec<i16>,
    slope: Vec<i16>,
    /// (row, span, x or y).
    ring: Vec<[[i16; SPAN]; 2]>,
}

impl<'a> Gradients<'a> {
    fn new(image: &'a GrayImage) -> Self {
        let spans = (image.width() as usize).div_ceil(SPAN);
        let row = vec![0; spans * SPAN + 4];
        let ring = vec![[[0; SPAN]; 2]; GRADIENT_ROWS * spans];
        Self { image, spans, smooth: row.clone(), slope: row, ring }
    }

    #[inline(always)]
    fn row(&self, y: usize) -> &[[[i16; SPAN]; 2]] {
        &self.ring[y % GRADIENT_ROWS * self.spans..][..self.spans]
    }

    #[simd]
    fn make_row<S: Simd>(&mut self, simd: S, y: usize) {
        let (width, height) = (self.image.width() as usize, self.image.height() as usize);
        let row = &mut self.ring[y % GRADIENT_ROWS * self.spans..][..self.spans];
        if y >= height {
            return row.fill([[0; SPAN]; 2]);
        }
        let pixels: &[u8] = self.image;
        let line = |tap: usize| &pixels[((y + tap).clamp(2, height + 1) - 2) * width..][..width];
        let (a, b, c, d, e) = (line(0), line(1), line(2), line(3), line(4));
        let (smooth, slope) = (&mut self.smooth[2..][..width], &mut self.slope[2..][..width]);
        for x in 0..width {
            let [a, b, c, d, e] = [a[x], b[x], c[x], d[x], e[x]].map(i16::from);
            smooth[x] = a + e + 4 * (b + d) + 6 * c;
            slope[x] = e - a + 2 * (d - b);
        }
        for padded in [&mut self.smooth, &mut self.slope] {
            let (first, last) = (padded[2], padded[width + 1]);
            padded[..2].fill(first);
            padded[width + 2..][..2].fill(last);
        }
        for (span, [gx, gy]) in row.iter_mut().enumerate() {
            let [a, b, _, d, e] = taps(simd, &self.smooth[span * SPAN..]);
            (e - a + ((d - b) << 1)).store_array(gx);
            let [a, b, c, d, e] = taps(simd, &self.slope[span * SPAN..]);
            (a + e + ((b + d) << 2) + c * 6).store_array(gy);
        }
        for component in &mut row[self.spans - 1] {
            component[width - (self.spans - 1) * SPAN..].fill(0);
        }
    }
}

/// A span of `values` and the four that start one pixel further on each.
#[inline(always)]
fn taps<S: Simd>(simd: S, values: &[i16]) -> [i16x32<S>; 5] {
    let values = &values[..SPAN + 4];
    let mut taps = [i16x32::splat(simd, 0); 5];
    for (shift, tap) in taps.iter_mut().enumerate() {
        *tap = i16x32::from_slice(simd, &values[shift..shift + SPAN]);
    }
    taps
}

/// Splits gradients among the eight directions. Diagonals still lack their factor of √2.
#[inline(always)]
fn directions<S: Simd>(gx: i16x32<S>, gy: i16x32<S>) -> [i16x32<S>; 8] {
    let (right, down) = (gx.max(0), gy.max(0));
    let (left, up) = (right - gx, down - gy);
    let (across, along) = (right + left, down + up);
    [
        excess(right, along),
        right.min(down),
        excess(down, across),
        left.min(down),
        excess(left, along),
        left.min(up),
        excess(up, across),
        right.min(up),
    ]
}

/// `max(a - b, 0)`, for values that are not negative.
#[inline(always)]
fn excess<S: Simd>(a: i16x32<S>, b: i16x32<S>) -> i16x32<S> {
    a.cast_unsigned().saturating_sub(b.cast_unsigned()).cast_signed()
}

/// A point waiting for its rows, snapped to a corner.
#[derive(Clone, Copy)]
struct Corner {
    point: u32,
    x: u16,
    y: u16,
}

/// The blocks of one size, and the points described from them.
struct Grid {
    descriptor: usize,
    block: usize,
    /// The points from top to bottom, and the first not yet described.
    queue: Vec<Corner>,
    next: usize,
    /// The directions in each column of pixels, summed down a row of blocks.
    columns: Vec<[u16; 8]>,
    /// Whether each span of `columns` holds anything but zeros.
    inked: Vec<bool>,
    /// (row, parity, corner / 2): blocks smoothed sideways, starting three corners left of the page.
    /// Splitting by parity puts the four cells of a patch's row side by side.
    ring: Vec<[u32; 8]>,
    half_row: usize,
    /// Descriptors that wait for a full block, and their points.
    described: Vec<[u8; GRADIENT_LENGTH]>,
    points: Vec<u32>,
}

impl Grid {
    fn new(page: &Patches, descriptor: usize, block: usize) -> Self {
        let half_row = (page.image.width() as usize / block + 10).div_ceil(2);
        Self {
            descriptor,
            block,
            queue: corners_by_row(page, block),
            next: 0,
            columns: vec![[0; 8]; (2 * half_row * block).next_multiple_of(SPAN)],
            inked: vec![false; (page.image.width() as usize).div_ceil(SPAN)],
            ring: vec![[0; 8]; PATCH_ROWS * 2 * half_row],
            half_row,
            described: vec![[0; GRADIENT_LENGTH]; BLOCK_ROWS],
            points: Vec::with_capacity(BLOCK_ROWS),
        }
    }

    /// Whether a patch still to come covers this row of blocks.
    fn needs(&self, row: usize) -> bool {
        self.queue.get(self.next).is_some_and(|corner| usize::from(corner.y) <= row + 5)
    }

    #[inline(always)]
    fn add_row<S: Simd>(&mut self, simd: S, gradients: &Gradients, row: usize) {
        let (top, bottom) = (row * self.block, (row + 1) * self.block);
        for first in (top..bottom).step_by(NARROW_ROWS) {
            self.sum_columns(simd, gradients, first..bottom.min(first + NARROW_ROWS));
            match self.block {
                1 => self.smooth_blocks::<S, 1>(simd, row, false),
                2 => self.smooth_blocks::<S, 2>(simd, row, false),
                3 => self.smooth_blocks::<S, 3>(simd, row, false),
                4 => self.smooth_blocks::<S, 4>(simd, row, false),
                5 => self.smooth_blocks::<S, 5>(simd, row, false),
                6 => self.smooth_blocks::<S, 6>(simd, row, first > top),
                7 => self.smooth_blocks::<S, 7>(simd, row, first > top),
                _ => self.smooth_blocks::<S, 8>(simd, row, first > top),
            }
        }
    }

    #[simd]
    fn sum_columns<S: Simd>(
        &mut self,
        simd: S,
        gradients: &Gradients,
        rows: std::ops::Range<usize>,
    ) {
        let spans = self.columns.as_chunks_mut::<SPAN>().0.iter_mut().zip(&mut self.inked);
        let mut lines = [gradients.row(0); NARROW_ROWS];
        lines.iter_mut().zip(rows.clone()).for_each(|(line, y)| *line = gradients.row(y));
        let lines = &lines[..rows.len()];
        for (span, (columns, inked)) in spans.enumerate() {
            let mut any = i16x32::splat(simd, 0);
            for line in lines {
                let [gx, gy] = &line[span];
                any |= i16x32::load_array_ref(simd, gx) | i16x32::load_array_ref(simd, gy);
            }
            // Most of a page is flat paper.
            if any.simd_eq(0).all_true() {
                if std::mem::take(inked) {
                    *columns = [[0; 8]; SPAN];
                }
                continue;
            }
            *inked = true;
            let mut sums = [u16x32::splat(simd, 0); 8];
            for line in lines {
                let [gx, gy] = &line[span];
                let (gx, gy) = (i16x32::load_array_ref(simd, gx), i16x32::load_array_ref(simd, gy));
                let parts = directions(gx, gy);
                for direction in 0..8 {
                    sums[direction] += parts[direction].cast_unsigned();
                }
            }
            let interleaved = riffle(riffle(riffle(sums)));
            let vectors = columns.as_flattened_mut().as_chunks_mut().0;
            for (vector, sums) in vectors.iter_mut().zip(&interleaved) {
                sums.store_array(vector);
            }
        }
    }

    /// Sums the columns into blocks and applies `[1 3 3 1]`, as three sums of neighbours.
    #[simd]
    fn smooth_blocks<S: Simd, const BLOCK: usize>(&mut self, simd: S, row: usize, add: bool) {
        let cells = &mut self.ring[row % PATCH_ROWS * 2 * self.half_row..][..2 * self.half_row];
        let (even, odd) = cells.split_at_mut(self.half_row);
        let zero = u32x8::splat(simd, 0);
        let mut before = [zero; 3];
        let pairs = self.columns.as_flattened().as_chunks::<16>().0.as_chunks::<BLOCK>().0;
        for ((pair, even), odd) in pairs.iter().zip(&mut even[1..]).zip(&mut odd[1..]) {
            let mut blocks = [zero; 2];
            for (index, columns) in pair.iter().enumerate() {
                let (first, second) = u16x16::load_array_ref(simd, columns).widen();
                blocks[2 * index / BLOCK] += first;
                blocks[(2 * index + 1) / BLOCK] += second;
            }
            for (mut sum, cell) in blocks.into_iter().zip([even, odd]) {
                for before in &mut before {
                    (sum, *before) = (sum + *before, sum);
                }
                if add {
                    sum += u32x8::load_array_ref(simd, cell);
                }
                sum.store_array(cell);
            }
        }
    }

    /// Describes the points whose patches end with this row of blocks.
    #[simd]
    fn describe_ready<S: Simd>(&mut self, simd: S, row: usize, sink: &mut Sink) {
        // Rows above the page fall on slots not yet written, which are 0.
        let starts: [usize; PATCH_ROWS] =
            std::array::from_fn(|index| (row + 1 + index) % PATCH_ROWS * 2 * self.half_row);
        while let Some(&corner) = self.queue.get(self.next).filter(|c| usize::from(c.y) + 4 == row)
        {
            let x = usize::from(corner.x);
            let cells = &self.ring[x % 2 * self.half_row + x / 2..];
            patch(simd, cells, &starts, &mut self.described[self.points.len()]);
            self.points.push(corner.point);
            self.next += 1;
            if self.points.len() == BLOCK_ROWS || self.next == self.queue.len() {
                let described = self.described[..self.points.len()].as_flattened();
                sink(self.descriptor, &self.points, described);
                self.points.clear();
            }
        }
    }
}

fn corners_by_row(page: &Patches, block: usize) -> Vec<Corner> {
    let corners = Corners::new(page.image, block);
    let snapped = (0..).zip(page.points).map(|(point, &at)| {
        let [x, y] = corners.nearest(at);
        Corner { point, x, y }
    });
    sort_by_key(&snapped.collect::<Vec<_>>(), |corner| corner.y.into())
}

/// Smooths ten rows of four cells downwards, and normalises the result.
#[inline(always)]
fn patch<S: Simd>(
    simd: S,
    cells: &[[u32; 8]],
    starts: &[usize; PATCH_ROWS],
    bytes: &mut [u8; GRADIENT_LENGTH],
) {
    let mut rows = [[u32x16::splat(simd, 0); 2]; PATCH_ROWS];
    for (row, &start) in rows.iter_mut().zip(starts) {
        let (left, right) = cells[start..start + 4].as_flattened().split_at(16);
        *row = [u32x16::from_slice(simd, left), u32x16::from_slice(simd, right)];
    }
    let diagonals = f32x16::from_slice(simd, [[1.0, SQRT_2]; 8].as_flattened());
    let mut values = [f32x16::splat(simd, 0.0); 8];
    for (index, value) in values.iter_mut().enumerate() {
        let (top, side) = (index / 2 * 2, index % 2);
        let inner = rows[top + 1][side] + rows[top + 2][side];
        let cell = rows[top][side] + rows[top + 3][side] + inner + (inner << 1);
        *value = cell.cast_signed().to_float::<f32x16<S>>() * diagonals;
    }
    let [a, b, c, d, e, f, g, h] = values;
    let sum = ((a + b) + (c + d) + ((e + f) + (g + h))).reduce_sum();
    let factor = 400.0 * 400.0 / sum.max(1.0);
    for (values, bytes) in values.as_chunks::<4>().0.iter().zip(bytes.as_chunks_mut().0) {
        let mut roots = [u32x16::splat(simd, 0); 4];
        for (root, &value) in roots.iter_mut().zip(values) {
            *root = ((value * factor).sqrt() + 0.5).to_int::<i32x16<S>>().cast_unsigned();
        }
        let (low, high) = (roots[0].relaxed_narrow(roots[1]), roots[2].relaxed_narrow(roots[3]));
        let narrow: u8x64<S> = low.saturating_narrow(high);
        narrow.store_array(bytes);
    }
}
