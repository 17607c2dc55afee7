//! The kernels on a GPU. Only this module names wgpu.
//!
//! A kernel cuts its work into pieces whose buffers each fit [`Gpu::budget`], and records each
//! piece as a [`Job`](job::Job). [`Gpu::stream`] keeps two jobs in flight.

mod adapters;
pub(super) mod aggregate;
mod allotment;
pub(super) mod dct;
pub(super) mod describe;
pub(super) mod distances;
pub(super) mod dots;
mod gradient_patches;
mod job;
pub(super) mod kernel_matrix;
pub(super) mod lbp;
pub(super) mod nearest;
pub(super) mod obif;
pub(super) mod peaks;
mod pieces;
mod product;
pub(super) mod project;
mod residence;
mod rows;
pub(super) mod scan;
mod shader;
#[cfg(test)]
pub(super) mod tests;
mod tile;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

pub use adapters::{AdapterInfo, AdapterKind, adapters};
pub use job::Traffic;
pub use residence::Residence;
use wgpu::ErrorFilter;

use self::product::Product;
use super::{DeviceChoice, Timings, lock};
use crate::{Error, Result};

/// The most bytes in one buffer at first: half of wgpu's default limit on a binding.
const FULL_BUDGET: usize = 64 << 20;
/// A device that cannot spare buffers of this size is not worth using.
const LEAST_BUDGET: usize = 2 << 20;
/// The most multiply-adds in one job: a tenth of a second on an integrated GPU, where Windows
/// resets the driver after two seconds.
const JOB_MULTIPLY_ADDS: u64 = 1 << 36;

/// Why work on a GPU gave no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it ran out of memory")]
    OutOfMemory,
    #[error("{0}")]
    Lost(String),
}

/// An open adapter.
#[derive(Debug)]
pub struct Gpu {
    pub info: AdapterInfo,
    pub product: Product,
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipelines: shader::Pipelines,
    budget: AtomicUsize,
    /// Marks the buffers that outlive a call. It changes when a fault may have left them invalid.
    epoch: AtomicUsize,
    /// The most workgroups in one dimension of a dispatch.
    dispatch_width: AtomicUsize,
    /// Why the device was lost, once it is.
    lost: Arc<OnceLock<String>>,
    traffic: Mutex<Traffic>,
    residence: Arc<Residence>,
    timings: Arc<Timings>,
    #[cfg(test)]
    sabotage: Mutex<tests::Sabotage>,
}

/// A number that no device has had yet.
fn new_epoch() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl Gpu {
    /// Opens the adapter that `choice` names.
    pub fn open(
        choice: &DeviceChoice,
        residence: Arc<Residence>,
        timings: Arc<Timings>,
    ) -> Result<Self> {
        let (adapter, info) = adapters::choose(choice)?;
        let product = Product::choose(&adapter);
        let clock = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: product.features() | clock,
            required_limits: product.limits(),
            experimental_features: product.experiments(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|cause| Error::Device(format!("cannot open {}: {cause}", info.name)))?;
        let lost = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (Arc::clone(&lost), Arc::clone(&lost));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.get_or_init(|| format!("the device was lost ({reason:?}) {message}"));
        });
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| error.to_string());
        }));
        Ok(Self {
            info,
            product,
            dispatch_width: (device.limits().max_compute_workgroups_per_dimension as usize).into(),
            device,
            queue,
            pipelines: shader::Pipelines::default(),
            budget: FULL_BUDGET.into(),
            epoch: new_epoch().into(),
            lost,
            traffic: Mutex::default(),
            residence,
            timings,
            #[cfg(test)]
            sabotage: Mutex::default(),
        })
    }

    /// The most bytes that a kernel should put in one buffer. It shrinks when memory runs out, so
    /// read it once a call.
    pub fn budget(&self) -> usize {
        self.budget.load(Relaxed)
    }

    /// How many items go in one job, if each takes `bytes` of its largest buffer and
    /// `multiply_adds` of its time. At least one.
    fn items_a_job(&self, bytes: usize, multiply_adds: usize) -> usize {
        let in_time = JOB_MULTIPLY_ADDS / multiply_adds.max(1) as u64;
        ((self.budget() / bytes.max(1)) as u64).min(in_time).max(1) as usize
    }

    /// Halves the budget and frees what is resident. False if the budget is already the least.
    pub fn shrink(&self) -> bool {
        self.residence.evict();
        self.epoch.store(new_epoch(), Relaxed);
        let halve = |budget| (budget > LEAST_BUDGET).then_some(budget / 2);
        self.budget.fetch_update(Relaxed, Relaxed, halve).is_ok()
    }

    /// Does `work` under limits so low that small inputs are cut up and dispatched as huge ones are.
    pub fn cramped<T>(&self, work: impl FnOnce() -> T) -> T {
        let budget = self.budget.swap(16 << 10, Relaxed);
        let width = self.dispatch_width.swap(3, Relaxed);
        let result = work();
        self.budget.store(budget, Relaxed);
        self.dispatch_width.store(width, Relaxed);
        result
    }

    /// What has passed between the host and the device so far.
    pub fn traffic(&self) -> Traffic {
        *lock(&self.traffic)
    }

    /// Does `work`, and gives its result only if the device reported nothing amiss meanwhile.
    pub fn attempt<T>(&self, work: impl FnOnce(&Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let [internal, validation, memory] =
            [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory]
                .map(|filter| self.device.push_error_scope(filter));
        // wgpu answers some driver failures with a panic.
        let result = catch_unwind(AssertUnwindSafe(|| work(self)));
        let [memory, validation, internal] =
            [memory, validation, internal].map(|scope| pollster::block_on(scope.pop()));
        if let Some(cause) = self.lost.get() {
            return Err(Fault::Lost(cause.clone()));
        }
        // A buffer that could not be allocated makes every later use of it invalid too.
        if memory.is_some() {
            return Err(Fault::OutOfMemory);
        }
        if let Some(error) = validation.or(internal) {
            return Err(Fault::Lost(error.to_string()));
        }
        result.unwrap_or_else(|_| Err(Fault::Lost("its driver failed".into())))
    }
}
