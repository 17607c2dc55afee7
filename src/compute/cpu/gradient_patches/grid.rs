//! The last few rows of blocks of one size, and the points that wait for them.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{i16x32, u8x64, u16x32};
use fearless_simd_macros::simd;

use super::gradients::{Gradients, directions};
use super::patch::{Patch, cells};
use super::{PATCH_ROWS, SPAN};
use crate::compute::Patches;
use crate::compute::cpu::describe::Sink;
use crate::compute::cpu::product::BLOCK_ROWS;
use crate::compute::describe::{Corners, GRADIENT_LENGTH, sort_by_key};
use crate::simd::riffle;

/// Patches are normalised this many at a time, so that none waits for its own sum.
const AT_ONCE: usize = 16;
/// The largest block whose sums fit 16 bits.
const NARROW_BLOCK: usize = 2;
/// The empty blocks that a [`Grid`] keeps left of the page: a vector of each parity.
const MARGIN: usize = 8;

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
    pub(super) block: usize,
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

    pub(super) fn is_done(&self) -> bool {
        self.next == self.queue.len()
    }

    /// Whether a patch still to come covers this row of blocks.
    pub(super) fn needs(&self, row: usize) -> bool {
        self.queue.get(self.next).is_some_and(|corner| usize::from(corner.y) <= row + 5)
    }

    #[simd]
    pub(super) fn add_row<S: Simd, const BLOCK: usize>(
        &mut self,
        simd: S,
        gradients: &Gradients<S>,
        row: usize,
    ) {
        let BlockRow { planes, inked } = &mut self.ring[row % PATCH_ROWS];
        let lines: [_; BLOCK] =
            std::array::from_fn(|line| gradients.row(row * BLOCK + line).as_chunks::<BLOCK>().0);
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
    pub(super) fn describe_ready<S: Simd>(&mut self, simd: S, row: usize, sink: &mut Sink) {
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
            if self.points.len() == BLOCK_ROWS || self.is_done() {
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
