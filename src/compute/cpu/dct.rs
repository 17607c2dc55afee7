//! Block DCT descriptors on the CPU.
