//! Which device the user asks for.

use std::convert::Infallible;
use std::str::FromStr;

/// The value of `--device`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// The best hardware GPU for jobs that repay opening it, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The best hardware GPU, or an error.
    Gpu,
    /// An adapter by its number, its PCI id or part of its name.
    Adapter(String),
}

impl FromStr for DeviceChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.to_lowercase().as_str() {
            "auto" => Self::Auto,
            "cpu" => Self::Cpu,
            "gpu" => Self::Gpu,
            _ => Self::Adapter(text.to_owned()),
        })
    }
}
