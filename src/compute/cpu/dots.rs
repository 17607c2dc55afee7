//! Dot products on the CPU.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i32x16};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, Axis, aview1};
use rayon::prelude::*;

use super::product::{BLOCK_ROWS, Block, GROUP, LANES, Lone, PANELS, Weights, tile};
use super::{Cpu, flat};

/// The columns of a block that fit the first-level cache.
const DEPTH: usize = 512;
/// The rows of `a` whose sums fit the second-level cache.
const BAND: usize = 512;

type Sums = [[i32; LANES]; PANELS];

pub fn dots(cpu: &Cpu, a: ArrayView2<i8>, b: ArrayView2<i8>) -> Array2<i32> {
    let length = a.ncols();
    let mut result = Array2::zeros((a.nrows(), b.nrows()));
    let bands = result.axis_chunks_iter_mut(Axis(0), BAND).into_par_iter();
    bands.zip(a.axis_chunks_iter(Axis(0), BAND)).for_each(|(mut result, a)| {
        let weights = (a.nrows() >= GROUP).then(|| Weights::new(a));
        let lone = || flat(a).chunks(length).map(Lone::new).collect();
        let lone: Vec<_> = if weights.is_none() { lone() } else { Vec::new() };
        let blocks = result.axis_chunks_iter_mut(Axis(1), BLOCK_ROWS).into_par_iter();
        blocks.zip(flat(b).par_chunks(BLOCK_ROWS * length)).for_each(|(mut result, rows)| {
            let sums = dispatch!(cpu.level, simd => match &weights {
                Some(weights) => by_weights(simd, weights, rows, length),
                None => by_lone_rows(simd, &lone, rows, length),
            });
            for (mut result, sums) in result.outer_iter_mut().zip(&sums) {
                result.assign(&aview1(&sums.as_flattened()[..rows.len() / length]));
            }
        });
    });
    result
}

#[simd]
fn by_weights<S: Simd>(simd: S, weights: &Weights, rows: &[i8], length: usize) -> Vec<Sums> {
    let offsets = weights.offsets.as_flattened().iter();
    let mut sums: Vec<Sums> = offsets.map(|&offset| [[offset; LANES]; PANELS]).collect();
    let mut block = Block::default();
    for left in (0..length).step_by(DEPTH) {
        block.pack(simd, rows, length, left..length.min(left + DEPTH));
        for (group, sums) in weights.groups(simd, left).zip(sums.as_chunks_mut::<GROUP>().0) {
            let products = tile(simd, &block, group, [0; GROUP]);
            for (sum, &product) in sums.as_flattened_mut().iter_mut().zip(products.as_flattened()) {
                (i32x16::load_array_ref(simd, sum) + product).store_array(sum);
            }
        }
    }
    sums
}

#[simd]
fn by_lone_rows<S: Simd>(simd: S, lone: &[Lone], rows: &[i8], length: usize) -> Vec<Sums> {
    let mut sums = vec![[[0; LANES]; PANELS]; lone.len()];
    for (index, row) in rows.chunks(length).enumerate() {
        for (lone, sums) in lone.iter().zip(&mut sums) {
            sums.as_flattened_mut()[index] = lone.dot(simd, row);
        }
    }
    sums
}
