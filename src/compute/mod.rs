//! The kernels, on a GPU or on the CPU.
