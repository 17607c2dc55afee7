//! The kernels on a GPU.

pub(super) mod dct;
pub(super) mod distances;
pub(super) mod kernel_matrix;
pub(super) mod lbp;
pub(super) mod obif;
