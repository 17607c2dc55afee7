//! Local binary patterns on a GPU.
