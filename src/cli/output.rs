//! Results on stdout, and files that never take a scan's place.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, StdoutLock, Write};
use std::path::Path;

use serde::Serialize;

use super::{Result, Stop};
use crate::gallery::Page;
use crate::input::Source;
use crate::text::printable;
use crate::{AtPath, Error, files};

/// Stdout, a line at a time. Nothing in a line can act on a terminal.
pub struct Output(BufWriter<StdoutLock<'static>>);

impl Output {
    pub fn new() -> Self {
        Self(BufWriter::new(io::stdout().lock()))
    }

    pub fn line(&mut self, line: &str) -> Result<()> {
        writeln!(self.0, "{}", printable(line)).map_err(stop)
    }

    /// Text of our own that has several lines.
    pub fn lines(&mut self, text: &str) -> Result<()> {
        text.lines().try_for_each(|line| self.line(line))
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.line(&serde_json::to_string(value).at("standard output")?)
    }

    /// Must end every use: a write can fail as late as this.
    pub fn flush(&mut self) -> Result<()> {
        self.0.flush().map_err(stop)
    }
}

fn stop(error: io::Error) -> Stop {
    match error.kind() {
        ErrorKind::BrokenPipe => Stop::OutputClosed,
        _ => Error::file("standard output", error).into(),
    }
}

/// The JSON keys that say where a page is.
#[derive(Serialize)]
pub struct Place {
    pub path: String,
    pub page: u32,
    pub region: Option<String>,
}

impl From<&Source> for Place {
    fn from(source: &Source) -> Self {
        Self {
            path: source.path.to_string_lossy().into_owned(),
            page: source.page.max(1),
            region: Some(source.area.to_string()).filter(|region| !region.is_empty()),
        }
    }
}

/// The JSON keys of a gallery's page.
#[derive(Serialize)]
pub struct Labelled<'a> {
    #[serde(flatten)]
    place: Place,
    writer: Option<&'a str>,
    metadata: &'a BTreeMap<String, String>,
}

impl<'a> From<&'a Page> for Labelled<'a> {
    fn from(Page { source, labels, .. }: &'a Page) -> Self {
        Self { place: source.into(), writer: labels.writer.as_deref(), metadata: &labels.metadata }
    }
}

/// A path that may be written: nothing is there, or an empty file, or an earlier output.
pub struct OutputFile<'a>(&'a Path);

impl<'a> OutputFile<'a> {
    /// Takes `path` for a file that has `mark` near its start. Call it before the long work.
    pub fn claim(path: &'a Path, mark: &[u8]) -> crate::Result<Self> {
        Self::claim_if(path, || {
            let mut start = Vec::new();
            File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
                && start.windows(mark.len()).any(|window| window == mark)
        })
    }

    /// Takes `path`, where a file that has content may be replaced only if it `is_ours`.
    pub fn claim_if(path: &'a Path, is_ours: impl FnOnce() -> bool) -> crate::Result<Self> {
        match path.metadata() {
            Ok(there) if there.is_file() && (there.len() == 0 || is_ours()) => {}
            Ok(_) => {
                let cause = "exists and is no earlier output of this command; choose another name";
                return Err(Error::file(path, cause));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let folder = std::path::absolute(path).at(path)?.with_file_name("");
                folder.metadata().at(&folder)?;
            }
            Err(error) => return Err(Error::file(path, error)),
        }
        Ok(Self(path))
    }

    /// Has `write` fill the file, which appears whole or not at all.
    pub fn write<E: std::fmt::Display>(
        self,
        write: impl FnOnce(&mut dyn Write) -> std::result::Result<(), E>,
    ) -> crate::Result<()> {
        files::replace(self.0, |file| {
            let mut file = BufWriter::new(file);
            write(&mut file).at(self.0)?;
            file.flush().at(self.0)
        })
    }
}
