//! The library's error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why an operation could not be done.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder is unusable.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it and, where known, what to do.
        cause: String,
    },
    /// The compute device is missing or failed.
    #[error("{0}")]
    Device(String),
    /// The request cannot be met as it stands.
    #[error("{0}")]
    Invalid(String),
    /// The caller asked the work to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// An error that names a file and what is wrong with it.
    pub fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::File { path: path.as_ref().to_owned(), cause: cause.to_string() }
    }
}

/// A result with the library's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file that a foreign error is about.
pub trait AtPath<T> {
    /// Turns the error into an [`Error::File`] for `path`.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::file(path, cause))
    }
}
