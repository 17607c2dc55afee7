//! The texture methods, through the binary.
