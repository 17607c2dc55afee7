//! The 8-bit matrix product under projection, nearest centroid, dots and scan.
//!
//! One operand is a [`Block`] of 64 rows, transposed so that each row has a lane of its own. The
//! other is [`Weights`], broadcast four bytes at a time. What follows a product, such as a norm, an
//! arg-min or a threshold, then works lane by lane and never across a vector.
//!
//! The hardware multiplies unsigned by signed bytes, so a block holds signed values plus 128, and
//! [`Weights::offsets`] takes that out again.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x16, mask8x64, u8x64, u16x32, u32x16};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;

use crate::simd::riffle;

/// The lanes of a vector.
pub const LANES: usize = 16;
/// The vectors across a block.
pub const PANELS: usize = 4;
/// The rows of a block.
pub const BLOCK_ROWS: usize = LANES * PANELS;
/// The rows of weights that one tile takes.
pub const GROUP: usize = 4;
/// Turns four signed bytes into their values plus 128, and back.
pub const SIGN_BITS: u32 = 0x8080_8080;

/// The products of a group of weights with a block: `[weight][panel]`.
pub type Tile<S> = [[i32x16<S>; PANELS]; GROUP];

/// Four consecutive bytes from each row of a block.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub struct Step(pub [[u32; LANES]; PANELS]);

/// Up to 64 rows of unsigned bytes, transposed.
#[derive(Debug, Default)]
pub struct Block {
    pub steps: Vec<Step>,
}

/// A byte that a block can hold.
pub trait Byte: bytemuck::Pod {
    /// The bits to flip in four of them to make them unsigned.
    const FLIP: u32;
}

impl Byte for u8 {
    const FLIP: u32 = 0;
}

impl Byte for i8 {
    const FLIP: u32 = SIGN_BITS;
}

impl Block {
    /// Makes room for rows of `length` bytes.
    pub fn resize(&mut self, length: usize) {
        self.steps.resize(length.div_ceil(4), Step([[0; LANES]; PANELS]));
    }

    /// Takes the `columns` of up to 64 rows of `length` bytes. What is missing becomes 128.
    #[simd]
    pub fn pack<S: Simd, T: Byte>(
        &mut self,
        simd: S,
        rows: &[T],
        length: usize,
        columns: Range<usize>,
    ) {
        self.resize(columns.len());
        let rows: &[u8] = bytemuck::cast_slice(rows);
        let padding = (SIGN_BITS ^ T::FLIP) as u8;
        for panel in 0..PANELS {
            for (steps, left) in self.steps.chunks_mut(LANES).zip(columns.clone().step_by(64)) {
                let width = (columns.end - left).min(64);
                let mut square = [u32x16::splat(simd, 0); LANES];
                let first = panel * LANES * length + left;
                if first + (LANES - 1) * length + 64 <= rows.len() {
                    let wanted = mask8x64::from_bitmask(simd, u64::MAX >> (64 - width));
                    for (lane, row) in square.iter_mut().enumerate() {
                        let bytes = u8x64::from_slice(simd, &rows[first + lane * length..][..64]);
                        *row = wanted.select(bytes, u8x64::splat(simd, padding)).bitcast();
                    }
                } else {
                    let mut padded = [[padding; 64]; LANES];
                    let present = rows.get(first..).unwrap_or_default().chunks(length);
                    for (padded, row) in padded.iter_mut().zip(present) {
                        padded[..width].copy_from_slice(&row[..width]);
                    }
                    for (row, padded) in square.iter_mut().zip(&padded) {
                        *row = u8x64::load_array_ref(simd, padded).bitcast();
                    }
                }
                let square = transpose(square);
                for (index, column) in square.iter().enumerate() {
                    if let Some(step) = steps.get_mut(index) {
                        (*column ^ T::FLIP).store_array(&mut step.0[panel]);
                    }
                }
            }
        }
    }

    /// Writes the 64 rows as signed bytes, and returns how far apart they lie in `rows`.
    #[simd]
    pub fn unpack<S: Simd>(&self, simd: S, rows: &mut Vec<i8>) -> usize {
        let stride = self.steps.len().next_multiple_of(LANES) * 4;
        rows.resize(BLOCK_ROWS * stride, 0);
        let rows: &mut [u8] = bytemuck::cast_slice_mut(rows);
        for panel in 0..PANELS {
            for (steps, left) in self.steps.chunks(LANES).zip((0..).step_by(64)) {
                let mut square = [u32x16::splat(simd, 0); LANES];
                for (index, column) in square.iter_mut().enumerate() {
                    if let Some(step) = steps.get(index) {
                        *column = u32x16::load_array_ref(simd, &step.0[panel]) ^ SIGN_BITS;
                    }
                }
                for (lane, row) in transpose(square).iter().enumerate() {
                    let start = (panel * LANES + lane) * stride + left;
                    row.bitcast::<u8x64<S>>().store_slice(&mut rows[start..][..64]);
                }
            }
        }
        stride
    }
}

#[inline(always)]
fn transpose<S: Simd>(square: [u32x16<S>; LANES]) -> [u32x16<S>; LANES] {
    riffle(riffle(riffle(riffle(square))))
}

/// Rows of signed bytes in groups of four, padded with zeros.
#[derive(Debug)]
pub struct Weights {
    /// (group, step, row of the group), four bytes each.
    quads: Vec<[u32; GROUP]>,
    /// The same as [`halves`], made when first needed.
    halves: OnceLock<Vec<[[u32; 2]; GROUP]>>,
    steps: usize,
    /// What turns each row's product with a block into its product with the signed values.
    pub offsets: Vec<[i32; GROUP]>,
}

impl Weights {
    pub fn new(rows: ArrayView2<i8>) -> Self {
        let (groups, steps) = (rows.nrows().div_ceil(GROUP), rows.ncols().div_ceil(4));
        let mut quads = vec![[0; GROUP]; groups * steps];
        let mut offsets = vec![[0; GROUP]; groups];
        let rows = rows.as_standard_layout();
        for (index, row) in super::flat(rows.view()).chunks(rows.ncols()).enumerate() {
            let (group, member) = (index / GROUP, index % GROUP);
            offsets[group][member] = -128 * row.iter().map(|&value| i32::from(value)).sum::<i32>();
            let (whole, rest) = bytemuck::cast_slice::<i8, u8>(row).as_chunks();
            let mut last = [0; 4];
            last[..rest.len()].copy_from_slice(rest);
            let quads = &mut quads[group * steps..][..steps];
            quads[steps - 1][member] = u32::from_le_bytes(last);
            for (quad, &bytes) in quads.iter_mut().zip(whole) {
                quad[member] = u32::from_le_bytes(bytes);
            }
        }
        Self { quads, halves: OnceLock::new(), steps, offsets }
    }

    /// Each group of rows, from the column `left` on, which is a multiple of 4.
    #[inline(always)]
    pub fn groups<S: Simd>(&self, simd: S, left: usize) -> impl Iterator<Item = Group<'_>> {
        let split = || self.quads.iter().map(|quads| quads.map(halves)).collect();
        let halves = if has_byte_products(simd) { &[][..] } else { self.halves.get_or_init(split) };
        (0..self.quads.len()).step_by(self.steps).map(move |first| {
            let steps = first + left / 4..first + self.steps;
            Group {
                quads: &self.quads[steps.clone()],
                halves: halves.get(steps).unwrap_or_default(),
            }
        })
    }
}

/// The steps of four rows of [`Weights`], in the form that the processor multiplies.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    quads: &'a [[u32; GROUP]],
    halves: &'a [[[u32; 2]; GROUP]],
}

/// The even and the odd of four signed bytes, each widened to 16 bits.
fn halves(quad: u32) -> [u32; 2] {
    let [low, high]: [i16; 2] = bytemuck::cast(quad);
    bytemuck::cast([(low << 8) >> 8, (high << 8) >> 8, low >> 8, high >> 8])
}

/// Whether the processor has VNNI. Without it, the only exact products are those of 16-bit values.
#[inline(always)]
fn has_byte_products<S: Simd>(_: S) -> bool {
    S::i32s::LEN == LANES
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn multiply_add_vnni(avx512: Avx512, sums: [i32; 16], a: [u32; 16], b: [u32; 16]) -> [i32; 16] {
        let (a, b) = (u32x16::load_array(avx512, a).into(), u32x16::load_array(avx512, b).into());
        let sums = i32x16::load_array(avx512, sums).into();
        i32x16::simd_from(avx512, std::arch::x86_64::_mm512_dpbusd_epi32(sums, a, b)).to_array()
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch_line(sse2: Sse2, line: *const i8) {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line);
    }
);

/// Asks for `values` from memory, so that they arrive while other work goes on.
#[inline(always)]
pub fn prefetch<S: Simd, T>(simd: S, values: &[T]) {
    for line in values.chunks(64 / size_of::<T>()) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse2) = simd.level().as_sse2() {
            prefetch_line(sse2, line.as_ptr().cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (simd, line);
    }
}

/// Adds to each lane the dot product of its four unsigned and four signed bytes, wrapping round.
#[inline(always)]
pub fn multiply_add<S: Simd>(sums: i32x16<S>, unsigned: u32x16<S>, signed: u32x16<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = sums.simd.level().as_avx512() {
        let (a, b) = (unsigned.to_array(), signed.to_array());
        return i32x16::load_array(sums.simd, multiply_add_vnni(avx512, sums.to_array(), a, b));
    }
    let signed: i16x32<S> = signed.bitcast();
    multiply_add_halves(sums, unsigned, [(signed << 8) >> 8, signed >> 8])
}

#[inline(always)]
fn multiply_add_halves<S: Simd>(
    sums: i32x16<S>,
    unsigned: u32x16<S>,
    [even, odd]: [i16x32<S>; 2],
) -> i32x16<S> {
    let unsigned: u16x32<S> = unsigned.bitcast();
    sums + (unsigned & 0xff).cast_signed().pairwise_dot_product(even)
        + (unsigned >> 8).cast_signed().pairwise_dot_product(odd)
}

/// Multiplies a block by a group of weights, starting each weight's sums at its `start`.
#[inline(always)]
pub fn tile<S: Simd>(simd: S, block: &Block, group: Group, start: [i32; GROUP]) -> Tile<S> {
    let mut tile = [[i32x16::splat(simd, 0); PANELS]; GROUP];
    for member in 0..GROUP {
        tile[member] = [i32x16::splat(simd, start[member]); PANELS];
    }
    if has_byte_products(simd) {
        for (step, quads) in block.steps.iter().zip(group.quads) {
            for (sums, &quad) in tile.iter_mut().zip(quads) {
                for (sum, bytes) in sums.iter_mut().zip(&step.0) {
                    let bytes = u32x16::load_array_ref(simd, bytes);
                    *sum = multiply_add(*sum, bytes, u32x16::splat(simd, quad));
                }
            }
        }
        return tile;
    }
    // Narrower vectors have registers for the sums of only one panel at a time.
    for panel in 0..PANELS {
        let mut sums = [tile[0][0]; GROUP];
        for member in 0..GROUP {
            sums[member] = tile[member][panel];
        }
        for (step, halves) in block.steps.iter().zip(group.halves) {
            let bytes = u32x16::load_array_ref(simd, &step.0[panel]);
            for (sum, &[even, odd]) in sums.iter_mut().zip(halves) {
                let signed =
                    [u32x16::splat(simd, even).bitcast(), u32x16::splat(simd, odd).bitcast()];
                *sum = multiply_add_halves(*sum, bytes, signed);
            }
        }
        for member in 0..GROUP {
            tile[member][panel] = sums[member];
        }
    }
    tile
}

/// One row of signed bytes, for when there are too few to repay packing the other operand.
pub struct Lone<'a> {
    whole: &'a [[u8; 64]],
    rest: &'a [i8],
    offset: i32,
}

impl<'a> Lone<'a> {
    pub fn new(row: &'a [i8]) -> Self {
        let (whole, rest) = row.split_at(row.len() / 64 * 64);
        let offset = -128 * whole.iter().map(|&value| i32::from(value)).sum::<i32>();
        Self { whole: bytemuck::cast_slice(whole), rest, offset }
    }

    #[inline(always)]
    pub fn dot<S: Simd>(&self, simd: S, other: &[i8]) -> i32 {
        let (whole, rest) = other.split_at(self.whole.len() * 64);
        let mut sums = i32x16::splat(simd, 0);
        for (a, b) in bytemuck::cast_slice::<i8, [u8; 64]>(whole).iter().zip(self.whole) {
            let a: u32x16<S> = u8x64::load_array_ref(simd, a).bitcast();
            sums = multiply_add(sums, a ^ SIGN_BITS, u8x64::load_array_ref(simd, b).bitcast());
        }
        let rest = rest.iter().zip(self.rest).map(|(&a, &b)| i32::from(a) * i32::from(b));
        sums.reduce_sum() + self.offset + rest.sum::<i32>()
    }
}
