//! The handle through which every kernel is called.

use std::sync::Arc;

use super::cpu::Cpu;
use super::{DeviceChoice, Timings};
use crate::{Error, Result};

/// Where kernels run. Clones share one device.
#[derive(Debug, Clone)]
pub struct Device {
    pub(super) cpu: Cpu,
}

impl Device {
    /// The CPU, with the widest vector instructions that it has and the current rayon pool.
    pub fn cpu() -> Self {
        Self { cpu: Cpu { level: fearless_simd::Level::new(), timings: Arc::default() } }
    }

    /// Opens the device that `choice` names.
    pub fn open(choice: &DeviceChoice) -> Result<Self> {
        match choice {
            DeviceChoice::Auto | DeviceChoice::Cpu => Ok(Self::cpu()),
            _ => Err(Error::Device("no such device".into())),
        }
    }

    /// The name to show to users.
    pub fn name(&self) -> &str {
        "cpu"
    }

    /// How many pixels are worth gathering before a call.
    pub fn batch_bytes(&self) -> usize {
        0
    }

    /// What befell the device since the last call, for the user to read.
    pub fn take_notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Where the time went. The kernels record here, and so may any other stage.
    pub fn timings(&self) -> &Timings {
        &self.cpu.timings
    }
}
