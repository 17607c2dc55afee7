//! Throughput of the kernels.
