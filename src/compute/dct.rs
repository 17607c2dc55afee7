//! Block DCT descriptors.

use super::Kernel;

pub(super) const KERNELS: &[Kernel] = &[];
