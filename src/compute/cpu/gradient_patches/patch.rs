//! From the blocks under one point to its bytes.

use std::f32::consts::SQRT_2;

use bytemuck::Zeroable;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u8x64, u16x32, u32x16};

use super::{PATCH_ROWS, SPAN};
use crate::compute::describe::GRADIENT_LENGTH;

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
pub fn cells<S: Simd>(simd: S, rows: &[&[u16]; PATCH_ROWS], starts: [usize; 2]) -> [u32x16<S>; 8] {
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
pub struct Patch {
    roots: [[f32; 16]; 8],
    sums: [f32; 16],
}

impl Patch {
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, cells: [u32x16<S>; 8]) {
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
    pub fn write<S: Simd>(&self, simd: S, bytes: &mut [u8; GRADIENT_LENGTH]) {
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
