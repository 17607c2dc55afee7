//! Oriented basic image features on a GPU.
