//! Oriented basic image features on the CPU.
