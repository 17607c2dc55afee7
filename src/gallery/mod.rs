//! Catalogue, vectors and model on disk.
