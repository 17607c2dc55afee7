//! The kernels, on a GPU or on the CPU.
//!
//! A kernel has one name and three forms. Its file here holds the [`Device`] method that callers
//! use, and the plain formula against which [`check`] holds the other two forms: the SIMD code in
//! `cpu/` and the shader that `gpu/` drives.

mod aggregate;
mod check;
mod choice;
mod cpu;
pub mod dct;
mod describe;
mod device;
pub mod distances;
mod dots;
mod gpu;
pub mod kernel_matrix;
pub mod lbp;
mod nearest;
pub mod obif;
mod peaks;
mod project;
mod samples;
mod scan;
mod timings;
mod workload;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use aggregate::{MAX_POINTS, Pooled, Pooling, Vocabulary};
pub use check::{Check, check};
pub use choice::DeviceChoice;
pub use describe::{Descriptor, Patches};
pub use device::{Device, Resident};
pub use gpu::{AdapterInfo, AdapterKind, Traffic, adapters};
pub use peaks::Peaks;
pub use project::Projection;
pub use scan::{Neighbour, VALUES_A_BYTE, code};
pub use timings::{Stage, Timings};
pub use workload::{Size, Workload};

use self::device::Work;
use crate::{Error, Result};

/// What `check` and `bench` know of a kernel.
#[derive(Debug)]
pub struct Kernel {
    /// Its name in reports.
    pub name: &'static str,
    /// The largest error that passes.
    pub tolerance: f64,
    /// Runs it at awkward sizes and returns the largest error against its formula.
    pub check: fn(&Device) -> Result<f64>,
    /// Makes a job to time.
    pub workload: fn(Size) -> Workload,
}

/// Every kernel.
pub fn kernels() -> impl Iterator<Item = &'static Kernel> {
    [
        describe::KERNELS,
        project::KERNELS,
        nearest::KERNELS,
        aggregate::KERNELS,
        dots::KERNELS,
        scan::KERNELS,
        lbp::KERNELS,
        obif::KERNELS,
        dct::KERNELS,
        kernel_matrix::KERNELS,
        distances::KERNELS,
    ]
    .into_iter()
    .flatten()
}

/// Locks `mutex`. What this module's locks guard is whole even after a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Refuses a call whose arguments break `condition`.
fn require(condition: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Invalid(complaint())) }
}

/// Refuses two matrices whose rows differ in length, are empty or are longer than `longest`.
fn require_same_length(kernel: &str, a: &[usize], b: &[usize], longest: usize) -> Result<()> {
    require(a[1] == b[1] && (1..=longest).contains(&a[1]), || {
        format!("{kernel} needs rows of one length from 1 to {longest}, but got {a:?} and {b:?}")
    })
}
