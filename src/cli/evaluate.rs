//! `scribal evaluate`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::options::Compute;
use super::output::{Output, OutputFile, Place};
use super::session::Session;
use super::text::cell;
use super::{Done, Result};
use crate::evaluate::{Options, Report, evaluate};
use crate::method::Method;
use crate::progress::Progress;

const RANKS_HEADER: [&str; 7] =
    ["method", "path", "page", "region", "writer", "rank", "average_precision"];

/// Measure a method's accuracy on a labelled set
///
/// With a `split` column, the train pages are enrolled and each test page is identified. Without
/// one, each page is searched for among all the others.
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal evaluate labels.csv\n  \
    scribal evaluate labels.csv --method vlad --method clbp --ranks ranks.csv")]
pub struct Evaluate {
    /// A CSV table with `path` and `writer` columns
    labels: PathBuf,
    /// A built-in method or a method file; give it several times to compare them
    #[arg(long = "method", value_name = "NAME|FILE.toml", default_value = "vlad")]
    methods: Vec<String>,
    /// Use this model from `scribal fit` in place of fitting one
    #[arg(long, value_name = "FILE", conflicts_with = "methods")]
    model: Option<PathBuf>,
    /// Write each query's rank to this file
    #[arg(long, value_name = "FILE.csv")]
    ranks: Option<PathBuf>,
    /// Print JSON, one object a method
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compute: Compute,
}

impl Evaluate {
    pub fn run(self) -> Result {
        let methods = self.methods.iter().map(|name| Method::named(name));
        let methods = methods.collect::<crate::Result<Vec<_>>>()?;
        let mark = RANKS_HEADER.join(",");
        let ranks = self
            .ranks
            .as_deref()
            .map(|path| OutputFile::claim(path, mark.as_bytes()))
            .transpose()?;
        let options = Options { model: self.model };
        let session = Session::start(&self.compute)?;
        let reports = evaluate(&self.labels, &methods, &options, &session.run())?;

        let mut failures: Vec<_> =
            reports.iter().flat_map(|report| &report.failures).map(ToString::to_string).collect();
        failures.sort();
        failures.dedup();
        failures.iter().for_each(|failure| session.console.note(failure));
        if let Some(ranks) = ranks {
            ranks.write(|file| write_ranks(&reports, file))?;
        }
        let mut output = Output::new();
        for report in &reports {
            if self.json { output.json(report) } else { output.lines(&report.to_string()) }?;
        }
        output.flush()?;
        Ok(Done { failures: failures.len() })
    }
}

fn write_ranks(reports: &[Report], file: &mut dyn Write) -> csv::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(RANKS_HEADER)?;
    for report in reports {
        for query in &report.queries {
            let Place { path, page, region } = (&query.source).into();
            let (method, writer) = (cell(&report.method), cell(&query.writer));
            let region = region.as_deref().map(cell);
            table.serialize((
                method,
                cell(&path),
                page,
                region,
                writer,
                query.rank,
                query.average_precision,
            ))?;
        }
    }
    Ok(table.flush()?)
}
