//! The handle through which every kernel is called: it routes each call and recovers from faults.

use std::sync::{Arc, Mutex, OnceLock};

use ndarray::ArrayView2;

use super::cpu::Cpu;
use super::gpu::{Fault, Gpu, Residence};
use super::{AdapterInfo, DeviceChoice, Timings, Traffic, lock};
use crate::{Error, Result};

/// Opening a card and compiling its shaders takes about a second. One thread's kernels take that
/// long over about this many pages, or this many multiply-adds.
const PAGES_TO_OPEN: usize = 200;
const MULTIPLY_ADDS_TO_OPEN: f64 = 4e11;
/// One thread does about this many multiply-adds during a round trip to a card, and this many more
/// while a byte crosses the bus.
const MULTIPLY_ADDS_A_TRIP: f64 = 2e8;
const MULTIPLY_ADDS_A_BYTE: f64 = 64.0;

/// Where kernels run. Clones share one device.
#[derive(Debug, Clone)]
pub struct Device {
    pub(super) cpu: Cpu,
    shared: Arc<Shared>,
    /// Whether the CPU takes over from a GPU that fails.
    recovers: bool,
}

#[derive(Debug, Default)]
struct Shared {
    /// Whether the GPU is opened and used only for work that repays it.
    auto: bool,
    gpu: OnceLock<Option<Gpu>>,
    /// Why the GPU was given up.
    fault: OnceLock<Fault>,
    residence: Arc<Residence>,
    notes: Mutex<Vec<String>>,
}

/// The size of a call, from which `auto` decides where it runs.
#[derive(Debug, Clone, Copy)]
pub(super) enum Work {
    /// Pages go to an open GPU however few they are, so that no result depends on its batch.
    Pages,
    /// Every row of one matrix meets every row of another.
    Pairs { rows: usize, others: usize, length: usize },
}

impl Work {
    /// Pairs the rows of two matrices, given their shapes.
    pub fn pairs(a: &[usize], b: &[usize]) -> Self {
        Self::Pairs { rows: a[0], others: b[0], length: a[1] }
    }

    /// The multiply-adds that each of `threads` would be spared, less what the transfer costs.
    fn gain(self, threads: usize) -> f64 {
        let Self::Pairs { rows, others, length } = self else { return 0.0 };
        let [rows, others, length] = [rows, others, length].map(|count| count as f64);
        let transfer = MULTIPLY_ADDS_A_TRIP + MULTIPLY_ADDS_A_BYTE * (rows + others) * length;
        rows * others * length / threads as f64 - transfer
    }
}

/// While this lives, a matrix that has gone to the GPU stays there.
#[derive(Debug)]
#[must_use = "the rows stay only while this is held"]
pub struct Resident<'a> {
    residence: Arc<Residence>,
    values: &'a [i8],
}

impl Drop for Resident<'_> {
    fn drop(&mut self) {
        self.residence.dismiss(self.values);
    }
}

impl Device {
    fn new(auto: bool) -> Self {
        let cpu = Cpu { level: crate::simd::level(), timings: Arc::default() };
        Self { cpu, shared: Arc::new(Shared { auto, ..Shared::default() }), recovers: true }
    }

    /// The CPU, with the widest vector instructions that it has and the current rayon pool.
    pub fn cpu() -> Self {
        Self::new(false)
    }

    /// Opens the device that `choice` names. `Auto` starts on the CPU, and looks for a GPU only
    /// once a call is large enough or [`expect_pages`](Self::expect_pages) announces enough pages.
    pub fn open(choice: &DeviceChoice) -> Result<Self> {
        let device = Self::new(*choice == DeviceChoice::Auto);
        if matches!(choice, DeviceChoice::Gpu | DeviceChoice::Adapter(_)) {
            let gpu = device.open_gpu(choice)?;
            device.shared.gpu.get_or_init(|| Some(gpu));
        }
        Ok(device)
    }

    /// Opens `choice` for a check or a measurement: `Auto` takes a hardware GPU at once if there is
    /// one, and a GPU that fails is an error.
    pub fn open_strictly(choice: &DeviceChoice) -> Result<Self> {
        let device = match choice {
            DeviceChoice::Auto => Self::open(&DeviceChoice::Gpu).unwrap_or_else(|_| Self::cpu()),
            _ => Self::open(choice)?,
        };
        Ok(device.without_recovery())
    }

    fn open_gpu(&self, choice: &DeviceChoice) -> Result<Gpu> {
        let (residence, timings) = (self.shared.residence.clone(), self.cpu.timings.clone());
        self.timings().time("open gpu", || Gpu::open(choice, residence, timings))
    }

    /// Announces a run over this many pages, so that `auto` can tell whether a GPU would repay opening.
    pub fn expect_pages(&self, pages: usize) {
        if pages >= PAGES_TO_OPEN * rayon::current_num_threads() {
            self.look_for_gpu();
        }
    }

    fn look_for_gpu(&self) {
        if self.shared.auto {
            self.shared.gpu.get_or_init(|| {
                let gpu = self.open_gpu(&DeviceChoice::Auto).ok()?;
                self.note(format!("using {} from here on", gpu.info.name));
                Some(gpu)
            });
        }
    }

    pub(super) fn without_recovery(&self) -> Self {
        Self { recovers: false, ..self.clone() }
    }

    /// The GPU, if one is open and sound.
    pub(super) fn gpu(&self) -> Option<&Gpu> {
        self.shared.gpu.get()?.as_ref().filter(|_| self.shared.fault.get().is_none())
    }

    /// The adapter in use, or none on the CPU.
    pub fn adapter(&self) -> Option<&AdapterInfo> {
        self.gpu().map(|gpu| &gpu.info)
    }

    /// The name of the device now in use: `cpu`, or the adapter's.
    pub fn name(&self) -> &str {
        self.adapter().map_or("cpu", |adapter| &adapter.name)
    }

    /// How many pixels are worth gathering before a call. The CPU gains nothing from a batch.
    pub fn batch_bytes(&self) -> usize {
        self.gpu().map_or(0, |gpu| gpu.budget() / 2)
    }

    /// Lets `rows` stay on the GPU between calls, as a gallery or a model's matrix should.
    pub fn keep_resident<'a>(&self, rows: ArrayView2<'a, i8>) -> Resident<'a> {
        let values = rows.to_slice().unwrap_or_default();
        self.shared.residence.admit(values);
        Resident { residence: self.shared.residence.clone(), values }
    }

    /// What befell the device since the last call, for the user to read.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.shared.notes))
    }

    fn note(&self, note: String) {
        lock(&self.shared.notes).push(note);
    }

    /// Where the time went. The kernels record here, and so may any other stage.
    pub fn timings(&self) -> &Timings {
        &self.cpu.timings
    }

    /// What has passed between the host and the GPU so far.
    pub fn traffic(&self) -> Traffic {
        self.gpu().map(Gpu::traffic).unwrap_or_default()
    }

    /// Runs a kernel's GPU twin or its CPU twin. A GPU that runs out of memory is asked again with
    /// a smaller budget, and one that fails is given up. Nothing of a failed attempt is kept.
    pub(super) fn run<T>(
        &self,
        work: Work,
        on_gpu: impl Fn(&Gpu) -> Result<T, Fault>,
        on_cpu: impl FnOnce(&Cpu) -> T,
    ) -> Result<T> {
        let gain = work.gain(rayon::current_num_threads());
        if gain >= MULTIPLY_ADDS_TO_OPEN {
            self.look_for_gpu();
        }
        while let Some(gpu) = self.gpu().filter(|_| !self.shared.auto || gain >= 0.0) {
            let (name, budget) = (&gpu.info.name, gpu.budget());
            match gpu.attempt(&on_gpu) {
                Ok(result) => return Ok(result),
                // Another thread ran out of memory meanwhile, and has made room.
                Err(_) if gpu.budget() < budget => {}
                Err(Fault::OutOfMemory) if gpu.shrink() => self.note(format!(
                    "{name} ran out of memory; going on in batches of {} MiB",
                    gpu.budget() >> 20
                )),
                Err(fault) if !self.recovers => {
                    return Err(Error::Device(format!("{name} failed: {fault}")));
                }
                Err(fault) => {
                    if self.shared.fault.set(fault.clone()).is_ok() {
                        self.note(format!("{name} failed: {fault}; going on with the CPU"));
                    }
                }
            }
        }
        Ok(on_cpu(&self.cpu))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::samples;

    #[test]
    fn auto_looks_for_a_gpu_only_when_the_job_is_large() {
        let device = Device::open(&DeviceChoice::Auto).unwrap();
        device.expect_pages(20);
        device
            .dots(samples::matrix(1, 50, 512).view(), samples::matrix(2, 900, 512).view())
            .unwrap();
        assert!(device.shared.gpu.get().is_none());
        device.expect_pages(1_000_000);
        assert!(device.shared.gpu.get().is_some());
        assert!(
            device.adapter().is_none_or(|info| info.kind != crate::compute::AdapterKind::Software)
        );
    }

    #[test]
    fn one_query_never_repays_sending_a_gallery() {
        assert!(Work::pairs(&[1, 512], &[1_000_000, 512]).gain(1) < 0.0);
        assert!(Work::pairs(&[1000, 512], &[1_000_000, 512]).gain(8) > 0.0);
    }
}
