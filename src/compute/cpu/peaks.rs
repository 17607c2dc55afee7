//! The CPU's peaks, with every thread of the pool at work.

use std::convert::Infallible;
use std::hint::black_box;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::Array2;
use rayon::prelude::*;

use super::Cpu;
use super::product::{BLOCK_ROWS, Block, GROUP, Weights, tile};
use crate::compute::Peaks;
use crate::compute::peaks::{MEMORY_BYTES, best_rate};

const DEPTH: usize = 256;
const TILES: usize = 50_000;
/// One stream of reads cannot keep enough cache lines in flight.
const STREAMS: usize = 5;

pub fn measure(cpu: &Cpu) -> Peaks {
    let Ok(multiply_adds) = best_rate::<Infallible>(|| {
        let threads = rayon::broadcast(|_| dispatch!(cpu.level, simd => multiply(simd))).len();
        Ok(threads as f64 * (TILES * DEPTH) as f64 * (GROUP * BLOCK_ROWS) as f64)
    });
    let lines = vec![[1_u64; 8]; MEMORY_BYTES / 64];
    let Ok(bytes) = best_rate::<Infallible>(|| {
        let shares = lines.par_chunks(lines.len().div_ceil(rayon::current_num_threads()));
        shares.for_each(|lines| _ = black_box(read(lines)));
        Ok(MEMORY_BYTES as f64)
    });
    Peaks { multiply_adds, bytes }
}

/// Multiplies one tile that stays in the first-level cache, again and again.
#[simd]
fn multiply<S: Simd>(simd: S) {
    let weights = Weights::new(Array2::ones((GROUP, DEPTH)).view());
    let mut block = Block::default();
    block.resize(DEPTH);
    for group in std::iter::repeat_n(&weights, TILES).flat_map(|weights| weights.groups(simd, 0)) {
        black_box(&tile(simd, black_box(&block), group, [0; GROUP]));
    }
}

/// Fetches every cache line.
fn read(lines: &[[u64; 8]]) -> u64 {
    let length = lines.len() / STREAMS;
    let across =
        |line: usize| (0..STREAMS).map(|stream| lines[stream * length + line][0]).sum::<u64>();
    (0..length).map(across).sum()
}
