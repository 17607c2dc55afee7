//! What a command that computes needs around it: threads, a device, progress and signals.

use super::console::{Console, say};
use super::options::Compute;
use crate::compute::{Device, DeviceChoice};
use crate::method::Run;
use crate::{Error, Result};

/// An open device and a console. When dropped, it prints the timings if they were asked for.
pub struct Session {
    pub device: Device,
    pub console: Console,
    seed: u64,
    timings: bool,
}

impl Session {
    /// Sizes the thread pool, opens the device and says which it is.
    pub fn start(options: &Compute) -> Result<Self> {
        Self::start_with(options, Device::open)
    }

    /// As [`Self::start`], for measuring a device: the CPU never takes over from it.
    pub fn start_strictly(options: &Compute) -> Result<Self> {
        Self::start_with(options, Device::open_strictly)
    }

    fn start_with(options: &Compute, open: fn(&DeviceChoice) -> Result<Device>) -> Result<Self> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(options.threads.map_or(0, usize::from))
            .build_global()
            .map_err(|error| Error::Invalid(format!("cannot start the threads: {error}")))?;
        let device = open(&options.device)?;
        say(&format!("device: {}", device.name()));
        let console = Console::new(Some(device.clone()));
        Ok(Self { device, console, seed: options.seed, timings: options.timings })
    }

    pub fn run(&self) -> Run<'_> {
        Run { device: &self.device, progress: &self.console, seed: self.seed }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.timings {
            self.device.timings().to_string().lines().for_each(say);
        }
    }
}
