//! The SQLite database that lists a generation's pages and says how many records are committed.
//!
//! It uses a rollback journal, since WAL does not work on a network file system. A reader thus
//! delays a commit for as long as its transaction lasts, so readers keep theirs short.

use std::fmt::Display;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::time::Duration;

use rusqlite::{
    Connection, ErrorCode, OpenFlags, Params, Row, Transaction, params, params_from_iter,
};

use super::Page;
use super::schema::{Head, Stored, TABLES, path_bytes, source_columns};
use crate::input::Source;
use crate::{AtPath, Error, Result};

pub(super) const CATALOGUE: &str = "catalogue.sqlite";

/// How long to wait for the other side's transaction.
const PATIENCE: Duration = Duration::from_secs(600);

/// Pages fetched by one transaction of a long walk.
const STRIDE: u32 = 4096;

/// A change to the list of pages.
#[derive(Debug)]
pub(super) enum Edit {
    /// Adds the page, or replaces the one from the same source.
    Put(Page),
    /// Files a page, with its record, under a new source.
    Move {
        from: Source,
        to: Page,
    },
    Remove(Source),
}

#[derive(Debug)]
pub(super) struct Catalogue {
    connection: Connection,
    path: PathBuf,
}

impl Catalogue {
    pub fn create(generation: &Path, head: &Head) -> Result<Self> {
        Self::connect(generation, OpenFlags::SQLITE_OPEN_CREATE)?.with_tables(head)
    }

    /// An empty catalogue in memory, for a gallery whose first run has saved nothing yet.
    pub fn unsaved(home: &Path) -> Result<Self> {
        let connection = Connection::open_in_memory().at(home)?;
        let head = Head { home: home.to_owned(), unfinished: true, ..Head::default() };
        Self { connection, path: home.join(CATALOGUE) }.with_tables(&head)
    }

    fn with_tables(self, head: &Head) -> Result<Self> {
        let transaction = self.transaction()?;
        self.explain(transaction.execute_batch(TABLES))?;
        self.explain(self.write_head(head).and_then(|()| transaction.commit()))?;
        Ok(self)
    }

    /// Even a reader asks for write access, to roll back what a killed editor left half done.
    /// SQLite settles for reading where it may not write.
    pub fn open(generation: &Path) -> Result<Self> {
        let path = generation.join(CATALOGUE);
        if !path.try_exists().at(&path)? {
            return Err(damaged(&path, "the file is missing"));
        }
        Self::connect(generation, OpenFlags::empty())
    }

    fn connect(generation: &Path, flags: OpenFlags) -> Result<Self> {
        let path = generation.join(CATALOGUE);
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&path, flags).at(&path)?;
        connection.busy_timeout(PATIENCE).at(&path)?;
        Ok(Self { connection, path })
    }

    /// Until it is dropped, reads see one state of the catalogue and take no further file locks.
    pub fn transaction(&self) -> Result<Transaction<'_>> {
        self.explain(self.connection.unchecked_transaction())
    }

    /// The head, and the sorted rows of the records that no page uses any more.
    pub fn snapshot(&self) -> Result<(Head, Vec<u32>)> {
        let _transaction = self.transaction()?;
        let heads = self.select("SELECT * FROM head", [], Head::unseal)?;
        let retired = self.select("SELECT * FROM retired ORDER BY row", [], Page::unseal)?;
        let retired: Vec<_> = retired.iter().filter_map(Page::row).map(|row| row as u32).collect();
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let size: i64 = self.explain(self.connection.query_one(size, [], |row| row.get(0)))?;
        // The file is gone if a rebuild has just replaced this generation, but still reads well.
        if self.path.metadata().is_ok_and(|file| file.len() < size.cast_unsigned()) {
            return Err(damaged(&self.path, "the file is cut short"));
        }
        match <[Head; 1]>::try_from(heads) {
            Ok([head]) if head.retired == retired.len() => Ok((head, retired)),
            _ => Err(self.inconsistent()),
        }
    }

    /// The head, and how many pages are indexed, blank and failed.
    pub fn counts(&self) -> Result<(Head, [usize; 3])> {
        let sql = "SELECT count(*), count(row), count(cause) FROM pages";
        let _transaction = self.transaction()?;
        let head =
            self.explain(self.connection.query_one("SELECT * FROM head", [], Head::unseal))?;
        let counts = self.connection.query_one(sql, [], |row| <(u32, u32, u32)>::try_from(row));
        let [all, indexed, failed] = <[u32; 3]>::from(self.explain(counts)?).map(|n| n as usize);
        match all.checked_sub(indexed + failed) {
            Some(blank) if indexed + head.retired == head.rows => {
                Ok((head, [indexed, blank, failed]))
            }
            _ => Err(self.inconsistent()),
        }
    }

    /// The page that has this record, or had it when a reader took its snapshot.
    pub fn page_at(&self, row: usize) -> Result<Page> {
        let sql =
            "SELECT * FROM pages WHERE row = ?1 UNION ALL SELECT * FROM retired WHERE row = ?1";
        let page = self.select(sql, [row as i64], Page::unseal)?.pop();
        page.filter(|page| page.row() == Some(row)).ok_or_else(|| self.inconsistent())
    }

    pub fn find(&self, source: &Source) -> Result<Option<Page>> {
        let sql = "SELECT * FROM pages WHERE (path, page, region) = (?, ?, ?)";
        Ok(self.select(sql, params_from_iter(source_columns(source)), Page::unseal)?.pop())
    }

    pub fn pages_of(&self, file: &Path) -> Result<Vec<Page>> {
        self.select("SELECT * FROM pages WHERE path = ?", [path_bytes(file)], Page::unseal)
    }

    pub fn pages_of_size(&self, size: u64) -> Result<Vec<Page>> {
        self.select("SELECT * FROM pages WHERE size = ?", [size.cast_signed()], Page::unseal)
    }

    /// The pages of the file at `path` or of any file below it, in the order of their paths.
    pub fn pages_under(&self, path: &Path) -> impl Iterator<Item = Result<Page>> + use<'_> {
        let path = path.to_owned();
        let mut end = path_bytes(&path.join("")).to_vec();
        end.pop();
        end.push(MAIN_SEPARATOR as u8 + 1);
        let pages = self.walk(path_bytes(&path).to_vec(), end);
        pages.filter(move |page| {
            page.as_ref().map_or(true, |page| page.source.path.starts_with(&path))
        })
    }

    /// Every page, in the order of their paths.
    pub fn pages(&self) -> impl Iterator<Item = Result<Page>> {
        // No absolute path begins with this byte.
        self.walk(Vec::new(), vec![u8::MAX])
    }

    /// The pages whose paths lie in `start..end`, fetched a stride at a time.
    fn walk(&self, start: Vec<u8>, end: Vec<u8>) -> impl Iterator<Item = Result<Page>> {
        let sql = "SELECT * FROM pages WHERE (path, page, region) > (?, ?, ?) AND path < ?
                   ORDER BY path, page, region LIMIT ?";
        let mut after = Some([start.into(), (-1).into(), String::new().into()]);
        let strides = std::iter::from_fn(move || {
            let [path, page, region] = after.take()?;
            Some(match self.select(sql, params![path, page, region, end, STRIDE], Page::unseal) {
                Ok(pages) => {
                    after = pages.get(STRIDE as usize - 1).map(|last| source_columns(&last.source));
                    pages.into_iter().map(Ok).collect()
                }
                Err(error) => vec![Err(error)],
            })
        });
        strides.flatten()
    }

    /// Makes the edits and writes the head, all or nothing.
    pub fn commit(&self, edits: &[Edit], head: &mut Head) -> Result<()> {
        let transaction = self.transaction()?;
        for edit in edits {
            head.retired += self.explain(self.apply(edit))?;
        }
        self.explain(self.write_head(head).and_then(|()| transaction.commit()))
    }

    /// Returns how many records the edit retires.
    fn apply(&self, edit: &Edit) -> rusqlite::Result<usize> {
        let run = |sql, values: &[_]| {
            self.connection.prepare_cached(sql)?.execute(params_from_iter(values))
        };
        let retire = |source, kept_row: Option<usize>| {
            let sql = "INSERT INTO retired SELECT * FROM pages
                       WHERE (path, page, region) = (?, ?, ?) AND row != ?";
            let [path, page, region] = source_columns(source);
            let kept_row = kept_row.map_or(-1, |row| row as i64);
            self.connection.prepare_cached(sql)?.execute(params![path, page, region, kept_row])
        };
        let delete = "DELETE FROM pages WHERE (path, page, region) = (?, ?, ?)";
        let page = match edit {
            Edit::Put(page) => page,
            Edit::Move { from, to } => run(delete, &source_columns(from)).map(|_| to)?,
            Edit::Remove(source) => {
                let retired = retire(source, None)?;
                return run(delete, &source_columns(source)).map(|_| retired);
            }
        };
        let retired = retire(&page.source, page.row())?;
        run("REPLACE INTO pages VALUES (?, ?,  ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", &page.seal())?;
        Ok(retired)
    }

    fn write_head(&self, head: &Head) -> rusqlite::Result<()> {
        self.connection.execute("DELETE FROM head", [])?;
        let sql = "INSERT INTO head VALUES (?, ?,  ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.connection.execute(sql, params_from_iter(head.seal())).map(drop)
    }

    /// Checks every tree. A damaged index would hide a page, and no checksum can show that.
    pub fn check_structure(&self) -> Result<()> {
        let verdict =
            self.select("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))?;
        if verdict == ["ok"] { Ok(()) } else { Err(damaged(&self.path, verdict.concat())) }
    }

    /// Checks every tree and every row.
    pub fn verify(&self) -> Result<()> {
        self.check_structure()?;
        self.counts()?;
        self.pages().try_for_each(|page| page.map(drop))
    }

    fn select<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let statement = self.connection.prepare_cached(sql);
        self.explain(
            statement.and_then(|mut statement| statement.query_map(values, read)?.collect()),
        )
    }

    fn inconsistent(&self) -> Error {
        damaged(&self.path, "its tables disagree")
    }

    /// Tells trouble around the catalogue from damage to it.
    fn explain<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        use ErrorCode::{
            CannotOpen, DatabaseBusy, DiskFull, OutOfMemory, PermissionDenied, ReadOnly,
            SystemIoFailure,
        };
        result.map_err(|error| match error.sqlite_error_code() {
            Some(
                CannotOpen | DatabaseBusy | DiskFull | OutOfMemory | PermissionDenied | ReadOnly
                | SystemIoFailure,
            ) => Error::file(&self.path, error),
            _ => damaged(&self.path, error),
        })
    }
}

fn damaged(path: &Path, why: impl Display) -> Error {
    let remedy = "restore the gallery from a backup, or index the scans into a new one";
    Error::file(path, format!("the catalogue is damaged ({why}); {remedy}"))
}
