//! Accuracy on a labelled set.
