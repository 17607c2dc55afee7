//! The vector idioms that codecs, pages, kernels and fitting share: loads, masks, rounding and transposing.

use std::sync::LazyLock;

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

/// Adding this leaves the nearest integer in the low bits of a float.
pub const ROUNDER: f32 = (3 << 22) as f32;
const TILE: usize = 16;
/// Tiles go in squares of this side, whose rows stay in the cache until they are full.
const SQUARE: usize = 64;

/// The widest vector instructions that the processor has, or the narrower ones that `SCRIBAL_SIMD` names.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> =
        LazyLock::new(|| match std::env::var("SCRIBAL_SIMD").as_deref() {
            #[cfg(target_arch = "x86_64")]
            Ok("avx2") => Level::new().as_avx2().map_or(Level::new(), Level::Avx2),
            Ok("baseline") => Level::baseline(),
            _ => Level::new(),
        });
    *LEVEL
}

/// The nearest integer to a value below 2^22 in size, in the low 22 bits. It vectorises, where a cast does not.
#[inline(always)]
pub fn rounded_bits(value: f32) -> u32 {
    (value + ROUNDER).to_bits()
}

/// The 64 bytes from `at` on, with 255 for those past the end.
#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8], at: usize) -> u8x64<S> {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; 64] {
        let mut padded = [u8::MAX; 64];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }
    match bytes.get(at..at + 64) {
        Some(whole) => u8x64::from_slice(simd, whole),
        None => u8x64::load_array(simd, padded(bytes.get(at..).unwrap_or_default())),
    }
}

/// The places of a word's set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = u32> {
    (0..word.count_ones()).map(move |_| {
        let bit = word.trailing_zeros();
        word &= word - 1;
        bit
    })
}

/// Interleaves the first half of `vectors` with the second. Done log2(N) times, it transposes them.
#[inline(always)]
pub fn riffle<S: Simd, V: SimdBase<S>, const N: usize>(vectors: [V; N]) -> [V; N] {
    let mut riffled = vectors;
    for pair in 0..N / 2 {
        (riffled[2 * pair], riffled[2 * pair + 1]) =
            vectors[pair].interleave(vectors[pair + N / 2]);
    }
    riffled
}

/// The transpose of a matrix of signed or unsigned bytes, in standard layout.
pub fn transposed<T: Pod>(matrix: ArrayView2<T>) -> Array2<T> {
    const { assert!(size_of::<T>() == 1) };
    let (height, width) = matrix.dim();
    let Some(from) = matrix.as_slice().filter(|_| height.min(width) >= TILE) else {
        return matrix.t().as_standard_layout().into_owned();
    };
    let to = dispatch!(level(), simd => by_tiles(simd, bytemuck::cast_slice(from), width));
    Array2::from_shape_vec((width, height), bytemuck::cast_vec(to)).expect("as many bytes")
}

/// The last tile of a row or column overlaps the one before it.
#[simd]
fn by_tiles<S: Simd>(simd: S, from: &[u8], width: usize) -> Vec<u8> {
    let (height, mut to) = (from.len() / width, vec![0; from.len()]);
    let starts = |first: usize, side: usize| {
        (first..side.min(first + SQUARE)).step_by(TILE).map(move |start| start.min(side - TILE))
    };
    for square_left in (0..width).step_by(SQUARE) {
        for square_top in (0..height).step_by(SQUARE) {
            for left in starts(square_left, width) {
                for top in starts(square_top, height) {
                    let mut rows = [u8x16::splat(simd, 0); TILE];
                    for (y, row) in rows.iter_mut().enumerate() {
                        *row = u8x16::from_slice(simd, &from[(top + y) * width + left..][..TILE]);
                    }
                    for (x, column) in riffle(riffle(riffle(riffle(rows)))).iter().enumerate() {
                        column.store_slice(&mut to[(left + x) * height + top..][..TILE]);
                    }
                }
            }
        }
    }
    to
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_axes_are_swapped_at_any_size() {
        for shape in [(1, 1), (15, 40), (16, 16), (17, 130), (200, 65)] {
            let matrix = Array2::from_shape_fn(shape, |(y, x)| (7 * x + 31 * y) as u8);
            assert_eq!(transposed(matrix.view()), matrix.t());
        }
    }
}
