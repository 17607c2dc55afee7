//! The kernel matrix of two sets of vectors on a GPU.
