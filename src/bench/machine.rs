//! What a measurement was made on.

use std::fmt;

use serde::Serialize;

use crate::Result;
use crate::compute::{Device, Peaks};

/// The software and hardware behind a set of rates.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Machine {
    /// Scribal's version.
    pub version: &'static str,
    /// `cpu`, or the adapter's name.
    pub device: String,
    /// The adapter's driver.
    pub driver: Option<String>,
    /// How the shaders multiply matrices.
    pub shader_path: Option<String>,
    /// Whether the adapter is a program on the CPU, whose rates say nothing of a GPU.
    pub software_adapter: bool,
    /// The processor's name.
    pub cpu: String,
    /// The vector instructions in use on it.
    pub instructions: String,
    /// The threads in use on it.
    pub threads: usize,
    /// The time that finding and opening the adapter took.
    pub open_seconds: Option<f64>,
    /// The device's measured limits.
    pub peaks: Peaks,
}

impl Machine {
    /// Describes `device`, and measures its peaks.
    pub fn measure(device: &Device) -> Result<Self> {
        let adapter = device.adapter();
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            device: device.name().to_owned(),
            driver: adapter.map(|adapter| format!("{}, {}", adapter.driver, adapter.backend)),
            shader_path: device.shader_path(),
            software_adapter: adapter
                .is_some_and(|a| a.kind == crate::compute::AdapterKind::Software),
            cpu: processor_name().unwrap_or_else(|| std::env::consts::ARCH.into()),
            instructions: device.instruction_set(),
            threads: rayon::current_num_threads(),
            open_seconds: adapter.and(device.timings().seconds("open gpu")),
            peaks: device.peaks()?,
        })
    }
}

fn processor_name() -> Option<String> {
    let information = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = information.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

/// A list, in plain text and in Markdown alike.
impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "- Scribal {} on {}", self.version, self.device)?;
        if let (Some(driver), Some(seconds)) = (&self.driver, self.open_seconds) {
            write!(f, " ({driver}), opened in {:.0} ms", seconds * 1e3)?;
        }
        if let Some(path) = &self.shader_path {
            write!(f, "\n- Shaders use {path}")?;
        }
        if self.software_adapter {
            write!(f, "\n- This adapter is software: its rates say nothing of a GPU")?;
        }
        let plural = if self.threads == 1 { "" } else { "s" };
        writeln!(
            f,
            "\n- CPU: {}, {}, {} thread{plural}",
            self.cpu, self.instructions, self.threads
        )?;
        let Peaks { multiply_adds, bytes } = self.peaks;
        write!(
            f,
            "- Peaks: {:.1} G 8-bit multiply-adds/s, {:.1} GB/s",
            multiply_adds / 1e9,
            bytes / 1e9
        )
    }
}
