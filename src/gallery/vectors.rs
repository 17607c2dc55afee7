//! A generation's records: two files of fixed-size rows that only ever grow.
//!
//! `codes.bin` has the short codes that a search scans. `vectors.bin` has the full vectors, each
//! followed by its page's key and a checksum. The catalogue says how many rows count.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use memmap2::{Mmap, MmapOptions};
use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::schema::Head;
use crate::matching::Records;
use crate::method::{Model, Record};
use crate::{AtPath, Error, Result};

pub(super) const CODES: &str = "codes.bin";
pub(super) const VECTORS: &str = "vectors.bin";

const KEY_BYTES: usize = size_of::<u64>();
const CHECKSUM_BYTES: usize = size_of::<u64>();

/// One of the two files.
#[derive(Debug)]
struct RowFile {
    file: File,
    path: PathBuf,
    width: usize,
}

impl RowFile {
    /// The codes and the vectors, if each has at least `rows` rows.
    fn open_both(generation: &Path, model: &Model, rows: usize, write: bool) -> Result<[Self; 2]> {
        let open = |name, width: usize| {
            let path = generation.join(name);
            let file = match File::options().read(true).write(write).open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    return Err(damaged(&path, "the file is missing"));
                }
                file => file.at(&path)?,
            };
            let (length, needed) = (file.metadata().at(&path)?.len(), rows as u64 * width as u64);
            if length < needed {
                return Err(damaged(&path, format!("cut short at {length} of {needed} bytes")));
            }
            Ok(Self { file, path, width })
        };
        let vector_width = model.vector_bytes() + KEY_BYTES + CHECKSUM_BYTES;
        Ok([open(CODES, model.code_bytes())?, open(VECTORS, vector_width)?])
    }

    #[allow(unsafe_code)]
    fn map(self, rows: usize) -> Result<MappedRows> {
        // SAFETY: only committed rows are mapped, and no editor ever rewrites or cuts off those.
        let bytes = unsafe { MmapOptions::new().len(rows * self.width).map(&self.file) };
        Ok(MappedRows { bytes: bytes.at(&self.path)?, path: self.path, width: self.width })
    }

    /// Puts `bytes` after the first `rows` rows, in place of whatever was never committed.
    fn write_after(&mut self, rows: usize, bytes: &[u8]) -> Result<()> {
        let end = rows as u64 * self.width as u64;
        let mut write = || -> io::Result<()> {
            self.file.seek(SeekFrom::Start(end))?;
            self.file.write_all(bytes)?;
            self.file.sync_data()
        };
        let written = write();
        if written.is_err() {
            // Leaves a full disk the room that it had.
            let _ = self.file.set_len(end);
        }
        written.at(&self.path)
    }
}

/// Adds records to a generation.
#[derive(Debug)]
pub(super) struct Appender {
    codes: RowFile,
    vectors: RowFile,
    model: u64,
}

impl Appender {
    pub fn open(generation: &Path, model: &Model, head: &Head) -> Result<Self> {
        let [codes, vectors] = RowFile::open_both(generation, model, head.rows, true)?;
        Ok(Self { codes, vectors, model: model.id() })
    }

    /// Writes `(key, record)` pairs durably and counts them in `head`, which is then to be committed.
    pub fn append(&mut self, records: &[(u64, Record)], head: &mut Head) -> Result<()> {
        let mut codes = Vec::with_capacity(records.len() * self.codes.width);
        let mut vectors = Vec::with_capacity(records.len() * self.vectors.width);
        for (row, (key, record)) in (head.rows..).zip(records) {
            let start = vectors.len();
            vectors.extend_from_slice(&record.vector);
            vectors.extend(key.to_le_bytes());
            vectors.extend(vector_checksum(&vectors[start..], self.model, row).to_le_bytes());
            if (record.code.len(), vectors.len() - start) != (self.codes.width, self.vectors.width)
            {
                return Err(Error::Invalid("a record was not made by the gallery's model".into()));
            }
            codes.extend_from_slice(&record.code);
            head.codes = head.codes.wrapping_add(code_checksum(&record.code, row));
        }
        self.vectors.write_after(head.rows, &vectors)?;
        self.codes.write_after(head.rows, &codes)?;
        head.rows += records.len();
        Ok(())
    }
}

#[derive(Debug)]
struct MappedRows {
    bytes: Mmap,
    path: PathBuf,
    width: usize,
}

impl MappedRows {
    fn row(&self, row: usize) -> &[u8] {
        &self.bytes[row * self.width..][..self.width]
    }
}

/// A generation's committed records. Each part is checked when it is first used, not before.
#[derive(Debug)]
pub(super) struct Vectors {
    codes: MappedRows,
    vectors: MappedRows,
    model: u64,
    retired: Vec<u32>,
    codes_checksum: u64,
    codes_are_sound: OnceLock<bool>,
    vector_is_sound: Vec<AtomicBool>,
}

impl Vectors {
    pub fn open(generation: &Path, model: &Model, head: &Head, retired: Vec<u32>) -> Result<Self> {
        let [codes, vectors] = RowFile::open_both(generation, model, head.rows, false)?;
        Ok(Self {
            codes: codes.map(head.rows)?,
            vectors: vectors.map(head.rows)?,
            model: model.id(),
            retired,
            codes_checksum: head.codes,
            codes_are_sound: OnceLock::new(),
            vector_is_sound: (0..head.rows).map(|_| AtomicBool::new(false)).collect(),
        })
    }

    /// A row's vector and key.
    fn checked(&self, row: usize) -> Result<(&[u8], u64)> {
        let (content, checksum) = split_number(self.vectors.row(row));
        if !self.vector_is_sound[row].load(Relaxed) {
            if checksum != vector_checksum(content, self.model, row) {
                let why = format!("record {row} does not match its checksum");
                return Err(damaged(&self.vectors.path, why));
            }
            self.vector_is_sound[row].store(true, Relaxed);
        }
        Ok(split_number(content))
    }

    pub fn record(&self, row: usize) -> Result<Record> {
        self.codes()?;
        Ok(Record { code: self.codes.row(row).to_vec(), vector: self.vector(row)?.to_vec() })
    }

    pub fn verify(&self) -> Result<()> {
        self.codes()?;
        (0..self.rows()).try_for_each(|row| self.checked(row).map(drop))
    }
}

impl Records for Vectors {
    fn rows(&self) -> usize {
        self.vector_is_sound.len()
    }

    fn codes(&self) -> Result<&[u8]> {
        // Not `get_or_init`: a rayon thread that waits in there may be handed this same call.
        let sound = self.codes_are_sound.get().copied().unwrap_or_else(|| {
            let rows = (0..self.rows()).into_par_iter().with_min_len(4096);
            let checksums = rows.map(|row| code_checksum(self.codes.row(row), row));
            let sound = checksums.reduce(|| 0, u64::wrapping_add) == self.codes_checksum;
            *self.codes_are_sound.get_or_init(|| sound)
        });
        if !sound {
            return Err(damaged(&self.codes.path, "the codes do not match their checksum"));
        }
        Ok(&self.codes.bytes)
    }

    fn vector(&self, row: usize) -> Result<&[u8]> {
        Ok(self.checked(row)?.0)
    }

    fn skipped(&self) -> &[u32] {
        &self.retired
    }

    fn tie_key(&self, row: usize) -> Result<u64> {
        Ok(self.checked(row)?.1)
    }
}

/// Splits off the little-endian number at the end.
fn split_number(bytes: &[u8]) -> (&[u8], u64) {
    let (rest, number) = bytes.split_last_chunk().expect("a row has room for its key and checksum");
    (rest, u64::from_le_bytes(*number))
}

/// One row's term in the codes' checksum. That is a sum, so appending rereads nothing.
fn code_checksum(code: &[u8], row: usize) -> u64 {
    xxh3_64(code).wrapping_mul(2 * row as u64 + 1)
}

fn vector_checksum(vector_and_key: &[u8], model: u64, row: usize) -> u64 {
    xxh3_64_with_seed(vector_and_key, model.wrapping_add(row as u64))
}

/// Damage to a file that can be made again from the scans.
pub(super) fn damaged(path: &Path, why: impl Display) -> Error {
    Error::file(path, format!("damaged ({why}); `scribal rebuild` makes it again from the scans"))
}
