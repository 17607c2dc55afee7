//! The bagged DCT method, through the binary.
