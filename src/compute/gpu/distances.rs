//! Distances between two sets of vectors on a GPU.
