//! `scribal bench`

use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::options::Compute;
use super::output::Output;
use super::session::Session;
use super::{Done, Result};
use crate::bench::{self, Machine, Row, Style, Table};
use crate::compute::Size;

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
    /// Print JSON, one object a job
    #[arg(long)]
    json: bool,
    /// Print a Markdown table
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    compute: Compute,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    row: &'a Row,
    #[serde(flatten)]
    machine: &'a Machine,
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
        let mut output = Output::new();
        if !self.json {
            output.lines(&format!("{machine}\n\n{}", table.header()))?;
        }
        for case in &cases {
            for &size in &sizes {
                let row = bench::measure(&session.device, machine.peaks, case, size, duration)?;
                if self.json {
                    output.json(&Line { row: &row, machine: &machine })?;
                } else {
                    output.line(&table.line(&row))?;
                }
                output.flush()?;
            }
        }
        Ok(Done::default())
    }
}
