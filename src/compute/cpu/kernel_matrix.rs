//! The kernel matrix of two sets of vectors on the CPU.
