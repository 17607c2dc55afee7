//! Lists of results as text, JSON or CSV, and the report beside them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use serde_json::Value;

use super::Result;
use super::output::{Output, OutputFile};
use crate::AtPath;
use crate::method::Run;
use crate::report::{self, Report};
use crate::text::{cell, printable};

/// How results are printed.
#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print JSON, one object a line
    #[arg(long)]
    pub json: bool,
    /// Print a CSV table
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

/// The columns of a CSV table: some of a row's JSON keys, and then keys of its `metadata`.
pub struct Columns {
    keys: Vec<&'static str>,
    metadata: BTreeSet<String>,
}

impl Columns {
    /// `keys` has commas between them.
    pub fn new(keys: &'static str, metadata: BTreeSet<String>) -> Self {
        Self { keys: keys.split(',').collect(), metadata }
    }

    /// The first line of the table. `guard` sees every cell of users' text.
    pub fn header(&self, guard: fn(&str) -> String) -> String {
        let metadata = self.metadata.iter().map(|column| {
            let is_taken = self.keys.contains(&column.as_str());
            guard(&format!("{}{column}", if is_taken { "metadata." } else { "" }))
        });
        record(self.keys.iter().map(|&key| key.to_owned()).chain(metadata))
    }

    /// The line of one row. A null or absent value is an empty cell.
    pub fn line(&self, row: &impl Serialize, guard: fn(&str) -> String) -> crate::Result<String> {
        // By way of text, where a score keeps only the digits that it has.
        let row = serde_json::to_string(row).and_then(|text| serde_json::from_str::<Value>(&text));
        let row = row.at("a row of the table")?;
        let values = self.keys.iter().map(|key| &row[key]);
        let values = values.chain(self.metadata.iter().map(|column| &row["metadata"][column]));
        Ok(record(values.map(|value| match value {
            Value::Null => String::new(),
            Value::String(text) => guard(text),
            other => other.to_string(),
        })))
    }
}

/// One line of CSV, without its ending.
fn record(cells: impl Iterator<Item = String>) -> String {
    let mut line = Vec::new();
    csv::Writer::from_writer(&mut line).write_record(cells).expect("written to memory");
    line.pop();
    String::from_utf8(line).expect("made of text")
}

/// Rows on stdout, in the format that was asked for.
pub struct List {
    pub output: Output,
    json: bool,
    table: Option<Columns>,
}

impl Format {
    /// Begins a list whose CSV has these `keys`.
    pub fn list(self, keys: &'static str) -> Result<List> {
        self.list_with(keys, || Ok(BTreeSet::new()))
    }

    /// Begins a list of pages. Only a CSV has to know the columns of their `metadata` beforehand.
    pub fn list_with(
        self,
        keys: &'static str,
        metadata: impl FnOnce() -> crate::Result<BTreeSet<String>>,
    ) -> Result<List> {
        let table = self.csv.then(metadata).transpose()?.map(|it| Columns::new(keys, it));
        let mut output = Output::new();
        table.iter().try_for_each(|columns| output.line(&columns.header(on_terminal)))?;
        Ok(List { output, json: self.json, table })
    }
}

impl List {
    /// Prints text of our own, which JSON and CSV do without.
    pub fn heading(&mut self, text: &str) -> Result<()> {
        if self.json || self.table.is_some() { Ok(()) } else { self.output.lines(text) }
    }

    /// Prints a result that is one row in every format.
    pub fn row(&mut self, row: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.rows(row, [row], || [text()])
    }

    /// Prints a result as one `object` of JSON, as `rows` of CSV or as lines of `text`.
    pub fn rows<T: IntoIterator<Item = String>>(
        &mut self,
        object: &impl Serialize,
        rows: impl IntoIterator<Item = impl Serialize>,
        text: impl FnOnce() -> T,
    ) -> Result<()> {
        let output = &mut self.output;
        match &self.table {
            Some(columns) => {
                rows.into_iter().try_for_each(|row| output.line(&columns.line(&row, on_terminal)?))
            }
            None if self.json => output.json(object),
            None => text().into_iter().try_for_each(|line| output.line(&line)),
        }
    }
}

fn on_terminal(text: &str) -> String {
    cell(&printable(text)).into_owned()
}

/// The keys of both, as one row.
#[derive(Serialize)]
pub struct Joined<A, B> {
    #[serde(flatten)]
    pub first: A,
    #[serde(flatten)]
    pub second: B,
}

/// The request for a report.
#[derive(Args)]
pub struct ReportOption {
    /// Also write the results with pictures, as one HTML file that opens offline
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
}

/// Where a report will go.
pub struct ReportFile<'a>(OutputFile<'a>);

impl ReportOption {
    /// Call it before the long work.
    pub fn claim(&self) -> crate::Result<Option<ReportFile<'_>>> {
        let claim = |path| OutputFile::claim(path, report::MARK.as_bytes()).map(ReportFile);
        self.report.as_deref().map(claim).transpose()
    }
}

impl ReportFile<'_> {
    pub fn write(self, report: &Report, run: &Run) -> crate::Result<()> {
        let illustrated = report.illustrate(run)?;
        self.0.write(|file| illustrated.write(file))
    }
}
