//! The kernel matrix of two sets of vectors.

use super::Kernel;

pub(super) const KERNELS: &[Kernel] = &[];
