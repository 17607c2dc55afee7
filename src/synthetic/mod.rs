//! Synthetic handwriting.
