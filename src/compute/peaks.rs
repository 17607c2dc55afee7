//! The most that a device can multiply and read, measured with loops that do nothing else.

use std::time::Instant;

use serde::Serialize;

use super::{Device, Work, cpu, gpu};
use crate::Result;

/// More than the caches of a CPU or a card hold.
pub(super) const MEMORY_BYTES: usize = 256 << 20;

/// The limits against which a kernel's rate is judged.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Peaks {
    /// 8-bit multiply-adds a second.
    pub multiply_adds: f64,
    /// Bytes read from memory a second.
    pub bytes: f64,
}

impl Device {
    /// Measures the peaks of the device in use. It takes about a second.
    pub fn peaks(&self) -> Result<Peaks> {
        self.run(Work::Pages, gpu::peaks::measure, cpu::peaks::measure)
    }

    /// How the shaders multiply matrices, or none on the CPU.
    pub fn shader_path(&self) -> Option<String> {
        self.gpu().map(|gpu| gpu.product.to_string())
    }

    /// The widest vector instructions that the CPU kernels use here.
    pub fn instruction_set(&self) -> String {
        let level = format!("{:?}", self.cpu.level);
        level.chars().take_while(|&c| c != '(').flat_map(char::to_uppercase).collect()
    }
}

/// The best of a few runs of `work`, which returns how much it did, as a rate.
pub(super) fn best_rate<E>(mut work: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    (0..4).try_fold(0.0_f64, |best, _| {
        let start = Instant::now();
        Ok(best.max(work()? / start.elapsed().as_secs_f64()))
    })
}
