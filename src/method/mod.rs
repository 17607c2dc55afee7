//! Methods, and the models fitted with them.
//!
//! A [`Method`] is a file of settings. [`Model::fit`] learns from a bounded sample of pages whatever the
//! method leaves open, and [`Model::encode`] then turns any page into a [`Record`].

mod extractions;
mod file;
mod fit;
mod head;
mod inspect;
mod model;
mod normalise;
mod pages;
mod record;
mod storage;
mod stream;
mod tensors;
mod whitened;

pub(crate) use extractions::Extractions;
pub use file::{Channel, Method};
pub use fit::{FitError, Fitted};
pub(crate) use head::Enrolled;
pub use head::{Head, SrKdaHead, SvmHead};
pub use inspect::{Inspection, inspect};
pub use model::{Model, Outcome};
pub use normalise::Normalise;
pub use pages::{Pages, Scans};
pub use record::Record;
pub(crate) use record::{Layout, fine_codes};

use crate::compute::Device;
use crate::progress::Progress;

/// Where and how long work runs. It uses the threads of the current rayon pool.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// Runs the kernels.
    pub device: &'a Device,
    /// Hears how far the work is, and may stop it.
    pub progress: &'a dyn Progress,
    /// Decides the fitting sample and everything else that is random.
    pub seed: u64,
}

#[cfg(test)]
mod tests;
