//! Oriented basic image features.

use super::Kernel;

pub(super) const KERNELS: &[Kernel] = &[];
