//! Gradient patches on the CPU, in one pass down the page that keeps only a few rows.
//!
//! Each row of gradients is made once. Each block size has a [`Grid`] that sums those rows into blocks, and describes the
//! points whose last row of blocks has arrived. A page has far more blocks than points, so cells are made only under points.

use std::f32::consts::SQRT_2;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i16x32, i32x16, u8x64, u16x32, u32x16};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::describe::Sink;
use super::product::BLOCK_ROWS;
use crate::compute::Patches;
use crate::compute::describe::{Corners, GRADIENT_LENGTH, sort_by_key};
use crate::simd::riffle;

/// The pixels of a row that one vector holds.
const SPAN: usize = 32;
/// The rows of gradients kept: the largest block.
const GRADIENT_ROWS: usize = 8;
/// The rows of blocks under a patch.
const PATCH_ROWS: usize = 10;
/// Patches are normalised this many at a time, so that none waits for its own sum.
const AT_ONCE: usize = 16;
/// The largest block whose sums fit 16 bits.
const NARROW_BLOCK: usize = 2;
/// The empty blocks that a [`Grid`] keeps left of the page: a vector of each parity.
const MARGIN: usize = 8;

/// Describes the points of each of `grids`, which lie on `image`.
#[simd]
pub fn stream<S: Simd>(simd: S, image: &GrayImage, grids: &mut [Grid], sink: &mut Sink) {
    let mut gradients = Gradients::new(simd, image);
    let mut y = 0;
    while grids.iter().any(|grid| grid.next < grid.queue.len()) {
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

/// The last few rows of gradients.
struct Gradients<'a, S: Simd> {
    image: &'a GrayImage,
    spans: usize,
    /// A row smoothed and differentiated downwards, with two replicated pixels at each end.
    smooth: Vec<i16>,
    slope: Vec<i16>,
    /// (row, span, x or y). Zeros follow each row, to make up the last spans of any block size.
    ring: [Vec<[i16x32<S>; 2]>; GRADIENT_ROWS],
}

impl<'a, S: Simd> Gradients<'a, S> {
    #[inline(always)]
    fn new(simd: S, image: &'a GrayImage) -> Self {
        let spans = (image.width() as usize).div_ceil(SPAN);
        let (row, zeros) = (vec![0; spans * SPAN + 4], [i16x32::splat(simd, 0); 2]);
        let ring = std::array::from_fn(|_| vec![zeros; spans + GRADIENT_ROWS]);
        Self { image, spans, smooth: row.clone(), slope: row, ring }
    }

    #[simd]
    fn make_row(&mut self, simd: S, y: usize) {
        let (width, height) = (self.image.width() as usize, self.image.height() as usize);
        let row = &mut self.ring[y % GRADIENT_ROWS][..self.spans];
        if y >= height {
            return row.fill([i16x32::splat(simd, 0); 2]);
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
            *gx = e - a + ((d - b) << 1);
            let [a, b, c, d, e] = taps(simd, &self.slope[span * SPAN..]);
            *gy = a + e + ((b + d) << 2) + c * 6;
        }
        for component in &mut row[self.spans - 1] {
            component.as_mut_slice()[width - (self.spans - 1) * SPAN..].fill(0);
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

/// The eight directions of four blocks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Quad([u16; SPAN]);

/// A row of blocks: the even ones and then the odd ones, so that the four cells of a patch's row lie side by side.
struct BlockRow {
    /// The low 16 bits of the sums, and for larger blocks the high ones.
    planes: [Vec<Quad>; 2],
    /// Whether each span of blocks holds anything but zeros.
    inked: Vec<bool>,
}

/// The blocks of one size, and the points described from them.
pub struct Grid {
    descriptor: usize,
    block: usize,
    /// The points from top to bottom, and the first not yet described.
    queue: Vec<Corner>,
    next: usize,
    ring: [BlockRow; PATCH_ROWS],
    /// The quads of one parity in a row.
    half_row: usize,
    patches: [Patch; AT_ONCE],
    /// Descriptors that wait for a full block, and their points.
    described: Vec<[u8; GRADIENT_LENGTH]>,
    points: Vec<u32>,
}

impl Grid {
    pub fn new(page: &Patches, descriptor: usize, block: usize) -> Self {
        let spans = (page.image.width() as usize).div_ceil(block * SPAN);
        let half_row = (spans * SPAN + 2 * MARGIN) / 8;
        let lengths = [2 * half_row, if block > NARROW_BLOCK { 2 * half_row } else { 0 }];
        let row =
            |_| BlockRow { planes: lengths.map(bytemuck::zeroed_vec), inked: vec![false; spans] };
        Self {
            descriptor,
            block,
            queue: corners_by_row(page, block),
            next: 0,
            ring: std::array::from_fn(row),
            half_row,
            patches: Zeroable::zeroed(),
            described: vec![[0; GRADIENT_LENGTH]; BLOCK_ROWS],
            points: Vec::with_capacity(BLOCK_ROWS),
        }
    }

    /// Whether a patch still to come covers this row of blocks.
    fn needs(&self, row: usize) -> bool {
        self.queue.get(self.next).is_some_and(|corner| usize::from(corner.y) <= row + 5)
    }

    #[simd]
    fn add_row<S: Simd, const BLOCK: usize>(
        &mut self,
        simd: S,
        gradients: &Gradients<S>,
        row: usize,
    ) {
        let BlockRow { planes, inked } = &mut self.ring[row % PATCH_ROWS];
        let lines: [_; BLOCK] = std::array::from_fn(|line| {
            gradients.ring[(row * BLOCK + line) % GRADIENT_ROWS].as_chunks::<BLOCK>().0
        });
        for (span, inked) in inked.iter_mut().enumerate() {
            let mut any = i16x32::splat(simd, 0);
            for line in lines {
                for &[gx, gy] in &line[span] {
                    any |= gx | gy;
                }
            }
            // Most of a page is flat paper.
            let was_inked = std::mem::replace(inked, any.simd_ne(0).any_true());
            if !(was_inked | *inked) {
                continue;
            }
            let mut sums = [[u16x32::splat(simd, 0); 8]; 2];
            for line in lines {
                add_line(simd, &line[span], &mut sums);
            }
            for plane in 0..if BLOCK > NARROW_BLOCK { 2 } else { 1 } {
                let blocks = riffle(riffle(riffle(sums[plane])));
                for (parity, blocks) in blocks.chunks_exact(4).enumerate() {
                    let first = parity * self.half_row + (MARGIN + span * SPAN) / 8;
                    for (quad, blocks) in planes[plane][first..first + 4].iter_mut().zip(blocks) {
                        blocks.store_array(&mut quad.0);
                    }
                }
            }
        }
    }

    /// Describes the points whose patches end with this row of blocks.
    #[simd]
    fn describe_ready<S: Simd>(&mut self, simd: S, row: usize, sink: &mut Sink) {
        // Rows above the page fall on slots not yet written, which are 0.
        let [low, high]: [[&[u16]; PATCH_ROWS]; 2] = [0, 1].map(|plane| {
            std::array::from_fn(|index| {
                bytemuck::cast_slice(&self.ring[(row + 1 + index) % PATCH_ROWS].planes[plane])
            })
        });
        loop {
            let room = AT_ONCE.min(BLOCK_ROWS - self.points.len());
            let waiting = self.queue[self.next..].iter().take(room);
            let ready = waiting.take_while(|corner| usize::from(corner.y) + 4 == row).count();
            if ready == 0 {
                return;
            }
            let corners = &self.queue[self.next..][..ready];
            for (corner, patch) in corners.iter().zip(&mut self.patches) {
                let left = usize::from(corner.x) + MARGIN - PATCH_ROWS / 2;
                let starts =
                    [left, left + 1].map(|block| block % 2 * self.half_row * SPAN + block / 2 * 8);
                let mut sums = cells(simd, &low, starts);
                if self.block > NARROW_BLOCK {
                    for (sum, high) in sums.iter_mut().zip(cells(simd, &high, starts)) {
                        *sum += high << 16;
                    }
                }
                patch.set(sums);
            }
            for (patch, bytes) in
                self.patches[..ready].iter().zip(&mut self.described[self.points.len()..])
            {
                patch.write(simd, bytes);
            }
            self.points.extend(corners.iter().map(|corner| corner.point));
            self.next += ready;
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

/// Adds the directions of one row of pixels to the low and high `sums` of a span of blocks, even blocks first.
#[inline(always)]
fn add_line<S: Simd, const BLOCK: usize>(
    simd: S,
    gradients: &[[i16x32<S>; 2]; BLOCK],
    [low, high]: &mut [[u16x32<S>; 8]; 2],
) {
    for sources in &const { sources::<BLOCK>() } {
        let sources = u16x32::load_array_ref(simd, sources);
        let bytes: u8x64<S> = ((sources & 31) * 0x0202 + 0x0100).bitcast();
        let [mut gx, mut gy] = gradients[0];
        for (span, &[across, down]) in (0..).zip(gradients) {
            let is_here = sources.simd_ge(span * SPAN as u16);
            gx = is_here.select(across.swizzle_dyn(bytes), gx);
            gy = is_here.select(down.swizzle_dyn(bytes), gy);
        }
        let parts = directions(gx, gy);
        for direction in 0..8 {
            let part = parts[direction].cast_unsigned();
            low[direction] += part;
            if BLOCK > NARROW_BLOCK {
                high[direction] =
                    low[direction].simd_lt(part).select(high[direction] + 1, high[direction]);
            }
        }
    }
}

/// For each column of a block, its pixel in each block of a span, even blocks first.
const fn sources<const BLOCK: usize>() -> [[u16; SPAN]; BLOCK] {
    let (mut sources, mut x) = ([[0; SPAN]; BLOCK], 0);
    while x < BLOCK * SPAN {
        sources[x % BLOCK][x / BLOCK % 2 * (SPAN / 2) + x / BLOCK / 2] = x as u16;
        x += 1;
    }
    sources
}

/// `[1 3 3 1]`.
#[inline(always)]
fn smoothed<S: Simd>([a, b, c, d]: [u32x16<S>; 4]) -> u32x16<S> {
    let inner = b + c;
    a + d + inner + (inner << 1)
}

/// The cells of the patch whose first two blocks lie at `starts`: for each row, the axes and then the diagonals.
///
/// A 32-bit lane holds an axis and a diagonal. It is summed whole, and the diagonal's own sum is taken out at the end.
#[inline(always)]
fn cells<S: Simd>(simd: S, rows: &[&[u16]; PATCH_ROWS], starts: [usize; 2]) -> [u32x16<S>; 8] {
    let zero = u32x16::splat(simd, 0);
    let (mut both, mut diagonals) = ([zero; PATCH_ROWS], [zero; PATCH_ROWS]);
    for (index, row) in rows.iter().enumerate() {
        // Rows of one length share their bounds checks.
        let row = &row[..rows[0].len()];
        let [first, second] =
            [&row[starts[0]..starts[0] + SPAN + 8], &row[starts[1]..starts[1] + SPAN + 8]];
        let a: u32x16<S> = u16x32::from_slice(simd, &first[..SPAN]).bitcast();
        let b: u32x16<S> = u16x32::from_slice(simd, &second[..SPAN]).bitcast();
        let c: u32x16<S> = u16x32::from_slice(simd, &first[8..]).bitcast();
        let d: u32x16<S> = u16x32::from_slice(simd, &second[8..]).bitcast();
        both[index] = smoothed([a, b, c, d]);
        diagonals[index] = smoothed([a >> 16, b >> 16, c >> 16, d >> 16]);
    }
    let mut cells = [zero; 8];
    for top in [0, 2, 4, 6] {
        cells[top + 1] = smoothed(*diagonals[top..].first_chunk().expect("four rows"));
        cells[top] =
            smoothed(*both[top..].first_chunk().expect("four rows")) - (cells[top + 1] << 16);
    }
    cells
}

/// A patch before it is normalised, in the order of its [`cells`].
#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Patch {
    roots: [[f32; 16]; 8],
    sums: [f32; 16],
}

impl Patch {
    #[inline(always)]
    fn set<S: Simd>(&mut self, cells: [u32x16<S>; 8]) {
        let mut sums = f32x16::splat(cells[0].simd, 0.0);
        for (index, roots) in self.roots.iter_mut().enumerate() {
            let values =
                cells[index].cast_signed().to_float::<f32x16<S>>() * [1.0, SQRT_2][index % 2];
            values.sqrt().store_array(roots);
            sums += values;
        }
        sums.store_array(&mut self.sums);
    }

    #[inline(always)]
    fn write<S: Simd>(&self, simd: S, bytes: &mut [u8; GRADIENT_LENGTH]) {
        let factor = 400.0 / f32x16::load_array_ref(simd, &self.sums).reduce_sum().max(1.0).sqrt();
        for (roots, bytes) in self.roots.as_chunks::<4>().0.iter().zip(bytes.as_chunks_mut().0) {
            let mut rounded = [u32x16::splat(simd, 0); 4];
            for (rounded, roots) in rounded.iter_mut().zip(roots) {
                let scaled = f32x16::load_array_ref(simd, roots).mul_add(factor, 0.5);
                *rounded = scaled.to_int::<i32x16<S>>().cast_unsigned();
            }
            let upper: u16x32<S> = (rounded[0] | rounded[1] << 16).bitcast();
            let narrow: u8x64<S> =
                upper.saturating_narrow((rounded[2] | rounded[3] << 16).bitcast());
            narrow.store_array(bytes);
        }
    }
}
