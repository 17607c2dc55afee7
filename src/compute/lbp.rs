//! Local binary patterns.

use super::Kernel;

pub(super) const KERNELS: &[Kernel] = &[];
