//! The kernels on the CPU: SIMD chosen at run time, and the current rayon pool.

pub(super) mod aggregate;
pub(super) mod dct;
pub(super) mod describe;
pub(super) mod distances;
pub(super) mod dots;
mod gradient_patches;
pub(super) mod kernel_matrix;
pub(super) mod lbp;
pub(super) mod nearest;
pub(super) mod obif;
pub(super) mod peaks;
mod product;
pub(super) mod project;
pub(super) mod scan;
mod tile;

use std::sync::Arc;

use fearless_simd::Level;
use ndarray::ArrayView2;

use super::Timings;

/// What a CPU kernel needs to run.
#[derive(Debug, Clone)]
pub(super) struct Cpu {
    /// The vector instructions to dispatch to.
    pub level: Level,
    pub timings: Arc<Timings>,
}

/// The values of a matrix in standard layout.
fn flat<T>(matrix: ArrayView2<'_, T>) -> &[T] {
    matrix.to_slice().expect("callers pass matrices in standard layout")
}
