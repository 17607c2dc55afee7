//! Every kind of input, through the binary.
