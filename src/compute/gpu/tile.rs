//! What LBP and oBIF share on a GPU.
