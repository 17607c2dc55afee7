//! Blur and noise, as a poor scan has them.
