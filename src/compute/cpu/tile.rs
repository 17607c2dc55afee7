//! What LBP and oBIF share on the CPU.
