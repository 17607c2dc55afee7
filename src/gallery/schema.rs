//! The catalogue's tables, and how their rows are written, checked and read.
//!
//! SQLite notices a broken tree but not a changed value, so every row ends in a checksum.

use std::path::{Path, PathBuf};

use rusqlite::Row;
use rusqlite::types::{FromSqlError, Value, ValueRef};
use xxhash_rust::xxh3::Xxh3;

use super::scan::Stamp;
use super::{Labels, Page, Shard, State};
use crate::input::Source;
use crate::method::Method;

pub(super) const TABLES: &str = "
    CREATE TABLE head (
        home BLOB NOT NULL, method TEXT, settings TEXT, model INTEGER, fit INTEGER,
        shard TEXT, rows INTEGER NOT NULL, retired INTEGER NOT NULL, codes INTEGER NOT NULL,
        unfinished INTEGER NOT NULL, checksum INTEGER NOT NULL
    );
    CREATE TABLE pages (
        path BLOB NOT NULL, page INTEGER NOT NULL, region TEXT NOT NULL,
        writer TEXT, metadata TEXT NOT NULL, row INTEGER UNIQUE, cause TEXT,
        size INTEGER, changed INTEGER, digest INTEGER, layout INTEGER,
        checksum INTEGER NOT NULL,
        PRIMARY KEY (path, page, region)
    );
    CREATE INDEX pages_by_size ON pages (size);
    CREATE TABLE retired AS SELECT * FROM pages;
    CREATE UNIQUE INDEX retired_by_row ON retired (row);
";

/// What a catalogue says of its generation as a whole.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Head {
    /// Where the gallery was when it was last changed.
    pub home: PathBuf,
    /// The method's name, and the text of its file for when no model can tell it.
    pub method: Option<(String, String)>,
    /// The model's id. There is no model until some page has writing.
    pub model: Option<u64>,
    /// What the model was fitted on, or `None` if it was given and must never be refitted.
    pub fit: Option<u64>,
    pub shard: Option<Shard>,
    /// Records committed. The files may be longer, after a crash.
    pub rows: usize,
    /// How many of them belong to pages since replaced or removed.
    pub retired: usize,
    /// The checksum of all their codes.
    pub codes: u64,
    /// Whether the last run that added pages has yet to end.
    pub unfinished: bool,
}

impl Head {
    pub fn with_method(self, method: &Method) -> Self {
        Self { method: Some((method.name().to_owned(), method.to_toml())), ..self }
    }
}

/// Something kept as one row of a table.
pub(super) trait Stored: Sized {
    fn columns(&self) -> Vec<Value>;

    fn from_columns(row: &Row) -> rusqlite::Result<Self>;

    /// The columns and their checksum.
    fn seal(&self) -> Vec<Value> {
        let mut columns = self.columns();
        columns.push(checksum(columns.iter().map(ValueRef::from)).into());
        columns
    }

    fn unseal(row: &Row) -> rusqlite::Result<Self> {
        let last = row.as_ref().column_count() - 1;
        if row.get::<_, i64>(last)? != checksum((0..last).map(|column| row.get_ref_unwrap(column)))
        {
            return Err(invalid("an entry does not match its checksum"));
        }
        Self::from_columns(row)
    }
}

impl Stored for Head {
    fn columns(&self) -> Vec<Value> {
        let (name, settings) = self.method.clone().unzip();
        vec![
            path_bytes(&self.home).to_vec().into(),
            name.into(),
            settings.into(),
            self.model.map(u64::cast_signed).into(),
            self.fit.map(u64::cast_signed).into(),
            self.shard.map(|shard| shard.to_string()).into(),
            (self.rows as i64).into(),
            (self.retired as i64).into(),
            self.codes.cast_signed().into(),
            self.unfinished.into(),
        ]
    }

    fn from_columns(row: &Row) -> rusqlite::Result<Self> {
        let shard = row.get::<_, Option<String>>(5)?.map(|shard| shard.parse());
        Ok(Self {
            home: path_from(row.get(0)?),
            method: row.get::<_, Option<_>>(1)?.zip(row.get(2)?),
            model: unsigned(row, 3)?,
            fit: unsigned(row, 4)?,
            shard: shard.transpose().map_err(invalid)?,
            rows: row.get::<_, u32>(6)? as usize,
            retired: row.get::<_, u32>(7)? as usize,
            codes: row.get::<_, i64>(8)?.cast_unsigned(),
            unfinished: row.get(9)?,
        })
    }
}

impl Stored for Page {
    fn columns(&self) -> Vec<Value> {
        let mut columns = source_columns(&self.source).to_vec();
        columns.extend([
            self.labels.writer.clone().into(),
            serde_json::json!(self.labels.metadata).to_string().into(),
            self.row().map(|row| row as i64).into(),
            self.cause().map(str::to_owned).into(),
            self.stamp.map(|stamp| stamp.size.cast_signed()).into(),
            self.stamp.map(|stamp| stamp.changed).into(),
            self.digest.map(u64::cast_signed).into(),
            self.layout.map(u64::cast_signed).into(),
        ]);
        columns
    }

    fn from_columns(row: &Row) -> rusqlite::Result<Self> {
        let area = row.get_ref(2)?.as_str()?.parse().map_err(invalid)?;
        let metadata = serde_json::from_str(row.get_ref(4)?.as_str()?).map_err(invalid)?;
        let state = match (unsigned(row, 5)?, row.get(6)?) {
            (Some(row), _) => State::Indexed { row: row as usize },
            (None, Some(cause)) => State::Failed(cause),
            (None, None) => State::Blank,
        };
        Ok(Self {
            source: Source { path: path_from(row.get(0)?), page: row.get(1)?, area },
            labels: Labels { writer: row.get(3)?, metadata },
            state,
            stamp: unsigned(row, 7)?
                .zip(row.get(8)?)
                .map(|(size, changed)| Stamp { changed, size }),
            digest: unsigned(row, 9)?,
            layout: unsigned(row, 10)?,
        })
    }
}

/// The primary key of `pages`.
pub(super) fn source_columns(source: &Source) -> [Value; 3] {
    [path_bytes(&source.path).to_vec().into(), source.page.into(), source.area.to_string().into()]
}

/// Paths are kept as bytes, because a file's name need not be UTF-8.
pub(super) fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

#[cfg(unix)]
fn path_from(bytes: Vec<u8>) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
}

#[cfg(not(unix))]
fn path_from(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

fn unsigned(row: &Row, column: usize) -> rusqlite::Result<Option<u64>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(i64::cast_unsigned))
}

fn invalid(why: impl ToString) -> rusqlite::Error {
    FromSqlError::Other(why.to_string().into()).into()
}

fn checksum<'a>(columns: impl Iterator<Item = ValueRef<'a>>) -> i64 {
    let mut hash = Xxh3::new();
    let mut add = |kind: u8, bytes: &[u8]| {
        hash.update(&[kind]);
        hash.update(&(bytes.len() as u64).to_le_bytes());
        hash.update(bytes);
    };
    for column in columns {
        match column {
            ValueRef::Null => add(0, &[]),
            ValueRef::Integer(number) => add(1, &number.to_le_bytes()),
            ValueRef::Real(number) => add(2, &number.to_le_bytes()),
            ValueRef::Text(bytes) => add(3, bytes),
            ValueRef::Blob(bytes) => add(4, bytes),
        }
    }
    hash.digest().cast_signed()
}
