//! `scribal bench`

use std::time::Duration;

use clap::Args;

use super::list::{Format, Joined};
use super::options::Compute;
use super::session::Session;
use super::{Done, Result};
use crate::bench::{self, Machine, Style, Table};
use crate::compute::Size;

const KEYS: &str = "name,size,shape,rate,unit,seconds,spread,runs,device_seconds,share_of_peak,peak,\
    error,device,driver,software_adapter,cpu,instructions,threads,version";

/// Time every kernel and method on one device, with synthetic data
#[derive(Args)]
#[command(after_help = "Example:\n  scribal bench nearest vlad --device cpu")]
pub struct Bench {
    /// Only these kernels or methods
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only this size of job
    #[arg(long, value_parser = ["small", "large"])]
    size: Option<String>,
    /// Repeat each job for this long, and three times at least
    #[arg(long, value_name = "N", default_value_t = 500)]
    milliseconds: u32,
    #[command(flatten)]
    format: Format,
    /// Print a Markdown table
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    markdown: bool,
    #[command(flatten)]
    compute: Compute,
}

impl Bench {
    pub fn run(self) -> Result {
        let cases = bench::select(&self.names)?;
        let mut sizes = vec![Size::Small, Size::Large];
        sizes.retain(|size| {
            self.size.as_ref().is_none_or(|only| only == size.pick("small", "large"))
        });
        let duration = Duration::from_millis(self.milliseconds.into());
        let session = Session::start_strictly(&self.compute)?;
        let machine = Machine::measure(&session.device)?;
        let table = Table(if self.markdown { Style::Markdown } else { Style::Text });
        let mut list = self.format.list(KEYS)?;
        list.heading(&format!("{machine}\n\n{}", table.header()))?;
        for case in &cases {
            for &size in &sizes {
                let row = bench::measure(&session.device, machine.peaks, case, size, duration)?;
                list.row(&Joined { first: &row, second: &machine }, || table.line(&row))?;
                list.output.flush()?;
            }
        }
        Ok(Done::default())
    }
}
