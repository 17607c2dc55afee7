//! Projection on the CPU.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, u32x16};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::product::{BLOCK_ROWS, Block, GROUP, LANES, PANELS, Weights, tile};
use super::{Cpu, flat};
use crate::compute::Projection;

/// A [`Projection`] laid out for the product.
#[derive(Debug)]
pub struct PackedProjection {
    weights: Weights,
    /// The scale and bias of each output.
    affine: Vec<[f32; 2]>,
    length: f32,
}

/// A projected block, with the room that making it takes.
#[derive(Default)]
pub struct Projected {
    pub block: Block,
    unscaled: Vec<[[f32; LANES]; PANELS]>,
}

impl PackedProjection {
    pub fn new(projection: &Projection) -> Self {
        let affine = projection.scales.iter().zip(&projection.biases).map(|(&a, &b)| [a, b]);
        let weights = Weights::new(projection.weights.view());
        Self { weights, affine: affine.collect(), length: projection.length }
    }

    #[simd]
    pub fn apply<S: Simd>(&self, simd: S, input: &Block, output: &mut Projected) {
        output.unscaled.resize(self.affine.len(), [[0.0; LANES]; PANELS]);
        let unscaled = output.unscaled.as_chunks_mut::<GROUP>().0;
        let mut squares = [f32x16::splat(simd, 0.0); PANELS];
        let groups = self.weights.groups(simd, 0).zip(self.affine.as_chunks::<GROUP>().0);
        for ((group, affine), unscaled) in groups.zip(&mut *unscaled) {
            let products = tile(simd, input, group, [0; GROUP]);
            for member in 0..GROUP {
                let [scale, bias] = affine[member];
                for panel in 0..PANELS {
                    let y = products[member][panel].to_float::<f32x16<S>>() * scale + bias;
                    squares[panel] += y * y;
                    y.store_array(&mut unscaled[member][panel]);
                }
            }
        }
        output.block.resize(self.affine.len());
        for (panel, square) in squares.into_iter().enumerate() {
            let factor = f32x16::splat(simd, self.length) / square.max(1e-30).sqrt();
            for (step, unscaled) in output.block.steps.iter_mut().zip(&*unscaled) {
                let mut quad = i32x16::splat(simd, 0);
                for (byte, values) in unscaled.iter().enumerate() {
                    let y = f32x16::load_array_ref(simd, &values[panel]) * factor;
                    let rounded: i32x16<S> = y.max(-127.0).min(127.0).round_ties_even().to_int();
                    quad |= (rounded + 128) << (8 * byte as u32);
                }
                quad.bitcast::<u32x16<S>>().store_array(&mut step.0[panel]);
            }
        }
    }
}

pub fn project(cpu: &Cpu, rows: ArrayView2<u8>, projection: &Projection) -> Array2<i8> {
    let (outputs, length) = projection.weights.dim();
    let packed = PackedProjection::new(projection);
    let mut result = vec![0; rows.nrows() * outputs];
    let blocks = flat(rows).par_chunks(BLOCK_ROWS * length);
    blocks.zip(result.par_chunks_mut(BLOCK_ROWS * outputs)).with_min_len(16).for_each_init(
        <(Block, Projected, Vec<i8>)>::default,
        |(block, projected, unpacked), (rows, result)| {
            let stride = dispatch!(cpu.level, simd => {
                block.pack(simd, rows, length, 0..length);
                packed.apply(simd, block, projected);
                projected.block.unpack(simd, unpacked)
            });
            for (result, row) in result.chunks_mut(outputs).zip(unpacked.chunks(stride)) {
                result.copy_from_slice(&row[..outputs]);
            }
        },
    );
    Array2::from_shape_vec((rows.nrows(), outputs), result).expect("one result a row")
}
