//! What is learned from pages, each written once above the kernels.

pub(crate) mod algebra;
mod crowds;
pub mod kmeans;
pub mod pca;
pub mod residuals;
pub mod srkda;
pub mod svm;
pub mod whitening;
