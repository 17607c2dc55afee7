//! The nearest centroid on the CPU, as the largest `2 x·c - |c|²`.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i32x16};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::product::{BLOCK_ROWS, Block, GROUP, LANES, PANELS, Weights, tile};
use super::{Cpu, flat};

/// A codebook laid out for the product.
///
/// Words compete by a key: their score times four, plus two bits that prefer the earlier word of a
/// group. The best of a group is then a plain maximum.
#[derive(Debug)]
pub struct PackedCodebook {
    weights: Weights,
    /// A word's key less eight times its product with a block.
    key_offsets: Vec<[i32; GROUP]>,
}

/// The nearest word of each row of a block.
pub struct Assigned {
    pub words: [[i32; LANES]; PANELS],
    /// `|x|²` less the squared distance to that word.
    pub scores: [[i32; LANES]; PANELS],
}

impl PackedCodebook {
    pub fn new(centroids: ArrayView2<i8>) -> Self {
        let weights = Weights::new(centroids);
        let mut key_offsets = vec![[i32::MIN; GROUP]; weights.offsets.len()];
        for (word, centroid) in centroids.outer_iter().enumerate() {
            let (group, member) = (word / GROUP, word % GROUP);
            let square = centroid.fold(0, |sum, &value| sum + i32::from(value).pow(2));
            let score = 2 * weights.offsets[group][member] - square;
            key_offsets[group][member] = 4 * score + 3 - member as i32;
        }
        Self { weights, key_offsets }
    }

    #[simd]
    pub fn assign<S: Simd>(&self, simd: S, block: &Block) -> Assigned {
        let lowest = i32x16::splat(simd, i32::MIN);
        let (mut keys, mut groups) = ([lowest; PANELS], [lowest; PANELS]);
        for (index, (group, offsets)) in
            self.weights.groups(simd, 0).zip(&self.key_offsets).enumerate()
        {
            let products = tile(simd, block, group, [0; GROUP]);
            for panel in 0..PANELS {
                let mut key = lowest;
                for member in 0..GROUP {
                    key = key.max((products[member][panel] << 3) + offsets[member]);
                }
                let nearer = key.simd_gt(keys[panel] | 3);
                keys[panel] = nearer.select(key, keys[panel]);
                groups[panel] = nearer.select(i32x16::splat(simd, index as i32), groups[panel]);
            }
        }
        let mut assigned = Assigned { words: [[0; LANES]; PANELS], scores: [[0; LANES]; PANELS] };
        for panel in 0..PANELS {
            ((groups[panel] << 2) | (!keys[panel] & 3)).store_array(&mut assigned.words[panel]);
            (keys[panel] >> 2).store_array(&mut assigned.scores[panel]);
        }
        assigned
    }
}

pub fn nearest(cpu: &Cpu, rows: ArrayView2<i8>, centroids: ArrayView2<i8>) -> Vec<u32> {
    let length = rows.ncols();
    let codebook = PackedCodebook::new(centroids);
    let mut words = vec![0; rows.nrows()];
    let blocks = flat(rows).par_chunks(BLOCK_ROWS * length).zip(words.par_chunks_mut(BLOCK_ROWS));
    blocks.with_min_len(16).for_each_init(Block::default, |block, (rows, words)| {
        let assigned = dispatch!(cpu.level, simd => {
            block.pack(simd, rows, length, 0..length);
            codebook.assign(simd, block)
        });
        words.copy_from_slice(&bytemuck::cast_slice(&assigned.words)[..words.len()]);
    });
    words
}
