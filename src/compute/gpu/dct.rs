//! Block DCT descriptors on a GPU.
