//! Accuracy on real pages.
