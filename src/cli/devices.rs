//! `scribal devices`

use clap::Args;

use super::output::Output;
use super::{Done, Result};
use crate::compute::{Device, adapters};

/// List the devices that --device can name
#[derive(Args)]
#[command(after_help = "Example:\n  scribal devices")]
pub struct Devices {
    /// Print JSON, one object an adapter
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn run(self) -> Result {
        let mut output = Output::new();
        if self.json {
            adapters().iter().try_for_each(|adapter| output.json(adapter))?;
        } else {
            output.line(Device::cpu().name())?;
            adapters().iter().try_for_each(|adapter| output.line(&adapter.to_string()))?;
        }
        output.flush()?;
        Ok(Done::default())
    }
}
