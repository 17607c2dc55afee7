//! Distances between two sets of vectors on the CPU.
