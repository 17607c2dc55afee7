//! `scribal evaluate`

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::list::{Format, ReportOption};
use super::options::Compute;
use super::output::{OutputFile, Place};
use super::session::Session;
use super::{Done, Result};
use crate::compute::distances::{Fusion, Metric};
use crate::evaluate::{Options, Report, evaluate};
use crate::filter::Filter;
use crate::input::canonical;
use crate::method::Method;
use crate::page::degrade::Degradation;
use crate::progress::Progress;
use crate::text::cell;
use crate::{Error, report};

const KEYS: &str = "method,device,pages,top1,top2,top5,top10,hard2,hard3,hard4,map,seconds,blank";
const RANKS_HEADER: [&str; 9] =
    ["method", "path", "page", "region", "writer", "rank", "average_precision", "streak", "answer"];

/// Measure a method's accuracy on a labelled set
///
/// With a `split` column, the train pages are enrolled and each test page is identified. Without
/// one, each page is searched for among all the others.
#[derive(Args)]
#[command(after_help = "Examples:\n  scribal evaluate labels.csv\n  \
    scribal evaluate labels.csv --method vlad --method clbp --ranks ranks.csv\n  \
    scribal evaluate labels.csv --method clbp --metric cosine,spearman --where script=Greek")]
pub struct Evaluate {
    /// A CSV table with `path` and `writer` columns
    labels: PathBuf,
    /// A built-in method or a method file; give it several times to compare them
    #[arg(long = "method", value_name = "NAME|FILE.toml", default_value = "vlad")]
    methods: Vec<String>,
    /// Try each method with each of these metrics in all of its channels
    ///
    /// The metrics are euclidean, city-block, cosine, correlation, spearman and moment.
    #[arg(long = "metric", value_name = "NAME,...", value_delimiter = ',', value_parser = setting::<Metric>)]
    metrics: Vec<Metric>,
    /// Try each method with each of these fusions: product, sum, mean, minimum
    #[arg(long = "fusion", value_name = "NAME,...", value_delimiter = ',', value_parser = setting::<Fusion>)]
    fusions: Vec<Fusion>,
    /// Use this model from `scribal fit` in place of fitting one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["methods", "metrics", "fusions"])]
    model: Option<PathBuf>,
    /// Keep only the rows with this value, or with != those without it; several wanted values of one column are alternatives
    #[arg(long = "where", value_name = "COLUMN=VALUE")]
    filters: Vec<Filter>,
    /// Deal each writer's pages into K folds, and identify each fold with the others enrolled
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(2..))]
    folds: Option<u32>,
    /// Blur the queries with a Gaussian of this width, in pixels
    #[arg(long, value_name = "SIGMA", default_value_t = 0.0, value_parser = blur)]
    blur: f32,
    /// Turn this share of the queries' pixels black or white, from 0 to 1
    #[arg(long, value_name = "DENSITY", default_value_t = 0.0, value_parser = noise)]
    noise: f32,
    /// Write each query's rank to this file
    #[arg(long, value_name = "FILE.csv")]
    ranks: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    report: ReportOption,
    #[command(flatten)]
    compute: Compute,
}

impl Evaluate {
    pub fn run(self) -> Result {
        let methods = self.methods.iter().map(|name| Method::named(name));
        let methods = methods.collect::<crate::Result<Vec<_>>>()?;
        let methods = varied(methods, &self.metrics, Method::with_metric)?;
        let methods = varied(methods, &self.fusions, Method::with_fusion)?;
        let mark = RANKS_HEADER.join(",");
        let ranks = self
            .ranks
            .as_deref()
            .map(|path| OutputFile::claim(path, mark.as_bytes()))
            .transpose()?;
        if let Some((ranks, report)) = self.ranks.as_ref().zip(self.report.report.as_ref())
            && canonical(ranks) == canonical(report)
        {
            return Err(Error::file(report, "cannot be both --ranks and --report").into());
        }
        let report_file = self.report.claim()?;
        let options = Options {
            model: self.model,
            filters: self.filters,
            folds: self.folds.map(|folds| folds as usize),
            degradation: Degradation::new(self.blur, self.noise)?,
        };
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
        if let Some(file) = report_file {
            file.write(&report::Report::evaluation(&self.labels, &reports), &session.run())?;
        }
        let mut list = self.format.list(KEYS)?;
        reports.iter().try_for_each(|report| list.row(report, || report.to_string()))?;
        list.output.flush()?;
        Ok(Done { failures: failures.len() })
    }
}

/// Reads a name as a method file would give it.
fn setting<T: DeserializeOwned>(name: &str) -> std::result::Result<T, value::Error> {
    T::deserialize(name.into_deserializer())
}

fn blur(text: &str) -> anyhow::Result<f32> {
    let sigma = text.parse()?;
    Ok(Degradation::new(sigma, 0.0).map(|_| sigma)?)
}

fn noise(text: &str) -> anyhow::Result<f32> {
    let density = text.parse()?;
    Ok(Degradation::new(0.0, density).map(|_| density)?)
}

/// Each of `methods` with each of `settings`, or as it is if there are none.
fn varied<T: Copy>(
    methods: Vec<Method>,
    settings: &[T],
    vary: fn(&Method, T) -> crate::Result<Method>,
) -> crate::Result<Vec<Method>> {
    if settings.is_empty() {
        return Ok(methods);
    }
    methods
        .iter()
        .flat_map(|method| settings.iter().map(move |&setting| vary(method, setting)))
        .collect()
}

fn write_ranks(reports: &[Report], file: &mut dyn Write) -> csv::Result<()> {
    let mut table = csv::Writer::from_writer(file);
    table.write_record(RANKS_HEADER)?;
    for report in reports {
        for query in &report.queries {
            let Place { path, page, region } = (&query.entry.source).into();
            let (method, writer) = (cell(&report.method), query.entry.writer.as_deref().map(cell));
            let region = region.as_deref().map(cell);
            table.serialize((
                method,
                cell(&path),
                page,
                region,
                writer,
                query.rank,
                query.average_precision,
                query.streak,
                query.first.as_ref().and_then(|first| first.writer.as_deref()).map(cell),
            ))?;
        }
    }
    Ok(table.flush()?)
}
