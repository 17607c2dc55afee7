//! Labels tables, as spreadsheets save them.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

use super::format;
use super::paths::Resolver;
use super::source::whole_number;
use super::walk::Found;
use super::{Area, Entry, Source};
use crate::{AtPath, Error, Result};

const MAX_TABLE_BYTES: u64 = 1 << 30;
/// Titles and notes may take this many rows above the header.
const MAX_TITLE_ROWS: usize = 50;
const TEXT_EXTENSIONS: &[&str] = &["csv", "tsv", "tab", "txt"];
const WORKBOOK_EXTENSIONS: &[&str] = &["xlsx", "xls", "ods", "numbers"];
/// A last row that we add. A quote that is never closed swallows it with the rows before it.
const END_MARK: &str = "\u{4}";

/// One row of a table.
#[derive(Debug)]
pub(super) struct Row {
    pub file: Found,
    pub entry: Entry,
    pub names_page: bool,
}

/// Reads a labels table: one entry a row, on page 1 unless the row says otherwise.
///
/// A row whose file is missing is an entry like any other, and fails when it is read.
pub fn read_table(path: &Path) -> Result<Vec<Entry>> {
    Ok(read_rows(path)?.into_iter().map(|row| row.entry).collect())
}

/// Whether a file that is no image is meant as a table, going by its name or else its header.
pub(super) fn is_table(path: &Path) -> bool {
    let has_header = || {
        let mut head = Vec::new();
        format::open(path).ok()?.take(1 << 16).read_to_end(&mut head).ok()?;
        find_header(&encoding_rs::UTF_8.decode(&head).0)
    };
    format::has_extension(path, &[TEXT_EXTENSIONS, WORKBOOK_EXTENSIONS].concat())
        || has_header().is_some()
}

pub(super) fn read_rows(path: &Path) -> Result<Vec<Row>> {
    let folder = std::path::absolute(path).at(path)?.with_file_name("");
    read_text(path)
        .and_then(|text| parse(&text, &folder))
        .map_err(|error| Error::file(path, format!("{error:#}")))
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    ensure!(
        !format::has_extension(path, WORKBOOK_EXTENSIONS),
        "a workbook cannot be read: save the sheet as CSV"
    );
    let bytes = format::read_at_most(path, MAX_TABLE_BYTES)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        let line =
            text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        bail!("line {line} is not UTF-8 text: save the table as \"CSV UTF-8\"");
    }
    Ok(text.into_owned())
}

/// The rows of `text`, whose paths are relative to `folder`.
pub(super) fn parse(text: &str, folder: &Path) -> anyhow::Result<Vec<Row>> {
    let header = find_header(text).context("no header row has a column named \"path\"")?;
    let mut seen = HashSet::new();
    if let Some(name) = header.names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        bail!("two columns are named {name:?}");
    }
    let marked = format!("{text}\n{END_MARK}");
    let mut resolver = Resolver::default();
    let mut rows = Vec::new();
    let mut records = records(&marked, header.delimiter).skip(header.row + 1).peekable();
    while let Some(record) = records.next() {
        let line = || format!("line {}", line_of(&marked, &record));
        if records.peek().is_none() {
            ensure!(&record[0] == END_MARK, "{}: a quote is never closed", line());
        } else if cells(&record).any(|cell| !cell.is_empty()) && names(&record) != header.names {
            rows.push(parse_row(&record, &header.names, folder, &mut resolver).with_context(line)?);
        }
    }
    ensure!(!rows.is_empty(), "the table has no rows below its header");
    Ok(rows)
}

struct Header {
    delimiter: u8,
    row: usize,
    names: Vec<String>,
}

/// The first row with a cell `path`, under the delimiter that splits it into most columns.
fn find_header(text: &str) -> Option<Header> {
    let under = |delimiter| {
        let rows = records(text, delimiter).take(MAX_TITLE_ROWS + 1).map(|record| names(&record));
        let (row, names) =
            rows.enumerate().find(|(_, names)| names.iter().any(|name| name == "path"))?;
        Some(Header { delimiter, row, names })
    };
    // The last of equals wins, so a table of one column is split at commas, as its writer quoted it.
    [b'|', b'\t', b';', b','].into_iter().filter_map(under).max_by_key(|header| header.names.len())
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Valid text in memory, in rows of any length, has no errors to give.
    reader.into_records().flatten()
}

fn cells(record: &StringRecord) -> impl Iterator<Item = &str> {
    record.iter().map(str::trim)
}

fn names(record: &StringRecord) -> Vec<String> {
    cells(record).map(str::to_lowercase).collect()
}

/// The line on which `record` starts. Its own position lies before any empty lines above it.
fn line_of(text: &str, record: &StringRecord) -> usize {
    let after = &text[record.position().map_or(0, |position| position.byte() as usize)..];
    let before = &text[..text.len() - after.trim_start_matches(['\r', '\n']).len()];
    before.matches('\n').count().max(before.matches('\r').count()) + 1
}

fn parse_row(
    record: &StringRecord,
    columns: &[String],
    folder: &Path,
    resolver: &mut Resolver,
) -> anyhow::Result<Row> {
    ensure!(
        cells(record).skip(columns.len()).all(str::is_empty),
        "{} cells under {} columns: put quotes round a cell that holds the delimiter",
        record.len(),
        columns.len()
    );
    let mut entry = Entry::from(Source::new(""));
    let (mut file, mut names_page) = (None, false);
    for (column, cell) in columns.iter().zip(cells(record).chain(std::iter::repeat(""))) {
        entry.names_writer |= column == "writer";
        match column.as_str() {
            "path" | "writer" | "split" | "page" if cell.is_empty() => {}
            "path" => file = Some(Found::new(&resolver.resolve(folder, cell))),
            "writer" => entry.writer = Some(cell.to_owned()),
            "split" => entry.split = Some(cell.parse()?),
            "region" => entry.source.area = cell.parse()?,
            "page" => {
                let page = whole_number(cell).filter(|&page| page > 0);
                entry.source.page = page.ok_or_else(|| {
                    anyhow!("page {cell:?} is not a page of the file, counted from 1")
                })?;
                names_page = true;
            }
            "" => {}
            _ => drop(entry.metadata.insert(column.clone(), cell.to_owned())),
        }
    }
    let file = file.context("the path is empty")?;
    entry.source.path.clone_from(&file.canonical);
    if let Area::Layout { file, region } = &entry.source.area {
        entry.source.area =
            entry.source.layout_area(&resolver.resolve(folder, file), region.clone());
    }
    Ok(Row { file, entry, names_page })
}
