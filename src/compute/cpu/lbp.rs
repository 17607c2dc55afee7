//! Local binary patterns on the CPU.
