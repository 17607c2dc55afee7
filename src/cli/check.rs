//! `scribal check`

use clap::Args;

use super::options::Compute;
use super::output::Output;
use super::session::Session;
use super::{Done, Result};
use crate::{Error, compute};

/// Hold every kernel to its formula on one device
#[derive(Args)]
#[command(after_help = "Example:\n  scribal check --device gpu")]
pub struct Check {
    /// Print JSON, one object a kernel
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compute: Compute,
}

impl Check {
    pub fn run(self) -> Result {
        let session = Session::start_strictly(&self.compute)?;
        let checks = compute::check(&session.device)?;
        let mut output = Output::new();
        let printed = checks.iter().try_for_each(|check| {
            if self.json {
                return output.json(check);
            }
            let verdict = if check.passed { "passed" } else { "FAILED" };
            output.line(&format!("{verdict}  {:<24} error {:.2e}", check.kernel, check.error))
        });
        let printed = printed.and_then(|()| output.flush());
        match checks.iter().filter(|check| !check.passed).count() {
            0 => printed.map(|()| Done::default()),
            failed => {
                Err(Error::Device(format!("{failed} kernels failed on {}", session.device.name()))
                    .into())
            }
        }
    }
}
