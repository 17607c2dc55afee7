//! The stored pages that a search looks through.

use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::method::Record;

/// The records of one model, by row.
pub trait Records: Sync {
    /// The number of rows, skipped ones included.
    fn rows(&self) -> usize;

    /// The short codes of all rows, one after another.
    fn codes(&self) -> Result<&[u8]>;

    /// The vector of one row.
    fn vector(&self, row: usize) -> Result<&[u8]>;

    /// The rows that must not be listed, in rising order.
    fn skipped(&self) -> &[u32];

    /// Orders rows whose scores are equal. It does not depend on the order in which they were stored.
    fn tie_key(&self, row: usize) -> Result<u64>;
}

/// Records that are not in a gallery.
#[derive(Debug, Clone)]
pub struct InMemory<'a> {
    records: Vec<&'a Record>,
    codes: Vec<u8>,
}

impl<'a> FromIterator<&'a Record> for InMemory<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Record>>(records: I) -> Self {
        let records: Vec<&Record> = records.into_iter().collect();
        Self { codes: records.iter().flat_map(|record| &record.code).copied().collect(), records }
    }
}

impl Records for InMemory<'_> {
    fn rows(&self) -> usize {
        self.records.len()
    }

    fn codes(&self) -> Result<&[u8]> {
        Ok(&self.codes)
    }

    fn vector(&self, row: usize) -> Result<&[u8]> {
        Ok(&self.records[row].vector)
    }

    fn skipped(&self) -> &[u32] {
        &[]
    }

    fn tie_key(&self, row: usize) -> Result<u64> {
        Ok(xxh3_64(&self.records[row].vector))
    }
}

/// Other records with more of their rows skipped.
pub(crate) struct Narrowed<'a> {
    pub records: &'a dyn Records,
    pub skipped: Vec<u32>,
}

impl Records for Narrowed<'_> {
    fn rows(&self) -> usize {
        self.records.rows()
    }

    fn codes(&self) -> Result<&[u8]> {
        self.records.codes()
    }

    fn vector(&self, row: usize) -> Result<&[u8]> {
        self.records.vector(row)
    }

    fn skipped(&self) -> &[u32] {
        &self.skipped
    }

    fn tie_key(&self, row: usize) -> Result<u64> {
        self.records.tie_key(row)
    }
}

/// The rows that may be listed.
pub(super) fn live_rows(records: &dyn Records) -> Vec<usize> {
    let mut skipped = records.skipped().iter().peekable();
    (0..records.rows())
        .filter(|&row| skipped.next_if(|&&skipped| skipped as usize == row).is_none())
        .collect()
}

/// The vectors of some rows.
pub(super) fn vectors<'a>(records: &'a dyn Records, rows: &[usize]) -> Result<Vec<&'a [u8]>> {
    rows.iter().map(|&row| records.vector(row)).collect()
}
