//! Bagged histograms of visual words.
