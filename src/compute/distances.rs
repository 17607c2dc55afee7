//! Distances between two sets of vectors.

use super::Kernel;

pub(super) const KERNELS: &[Kernel] = &[];
