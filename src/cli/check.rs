//! `scribal check`

use clap::Args;

use super::list::Format;
use super::options::Compute;
use super::session::Session;
use super::{Done, Result};
use crate::{Error, compute};

/// Hold every kernel to its formula on one device
#[derive(Args)]
#[command(after_help = "Example:\n  scribal check --device gpu")]
pub struct Check {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    compute: Compute,
}

impl Check {
    pub fn run(self) -> Result {
        let session = Session::start_strictly(&self.compute)?;
        let checks = compute::check(&session.device)?;
        let mut list = self.format.list("kernel,device,error,passed")?;
        let printed = checks.iter().try_for_each(|check| {
            let verdict = if check.passed { "passed" } else { "FAILED" };
            list.row(check, || format!("{verdict}  {:<24} error {:.2e}", check.kernel, check.error))
        });
        let printed = printed.and_then(|()| list.output.flush());
        match checks.iter().filter(|check| !check.passed).count() {
            0 => printed.map(|()| Done::default()),
            failed => {
                Err(Error::Device(format!("{failed} kernels failed on {}", session.device.name()))
                    .into())
            }
        }
    }
}
