//! `scribal devices`

use clap::Args;

use super::list::Format;
use super::{Done, Result};
use crate::compute::{Device, adapters};

/// List the devices that --device can name
#[derive(Args)]
#[command(after_help = "Example:\n  scribal devices")]
pub struct Devices {
    #[command(flatten)]
    format: Format,
}

impl Devices {
    pub fn run(self) -> Result {
        let mut list = self.format.list("number,name,kind,backend,driver,vendor,pci_id")?;
        list.heading(Device::cpu().name())?;
        adapters().iter().try_for_each(|adapter| list.row(adapter, || adapter.to_string()))?;
        list.output.flush()?;
        Ok(Done::default())
    }
}
