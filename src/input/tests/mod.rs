//! Tests of the module through its public interface, on files.

mod folders;
mod formats;
mod fuzz;
mod layouts;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};

use image::GrayImage;
use tempfile::TempDir;

use super::*;

/// One small synthetic page, saved in every way by other people's encoders.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/formats").join(name)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|item| item.unwrap().path()).collect();
    paths.sort();
    paths
}

fn bytes_of(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

/// The page that the fixtures hold, read without our code.
fn original(name: &str) -> GrayImage {
    image::open(fixture(name)).unwrap().into_luma8()
}

fn read(source: &Source) -> Result<GrayImage, String> {
    Reader::default().with_page(source, |page| page).map_err(|error| error.to_string())
}

/// `bytes` with the first `from` in them replaced.
fn replaced(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let at = bytes.windows(from.len()).position(|window| window == from).unwrap();
    [&bytes[..at], to, &bytes[at + from.len()..]].concat()
}

#[track_caller]
fn assert_fails<T>(result: Result<T, impl ToString>, cause: &str) {
    let message = result.err().map(|error| error.to_string()).unwrap_or_default();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

/// A scratch folder.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        canonical(self.0.path()).join(name)
    }

    fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn write_page(&self, name: impl AsRef<Path>) -> PathBuf {
        self.write(name, bytes_of("grey.png"))
    }

    fn list(&self, inputs: &[&str], options: &ListOptions) -> Listing {
        list(&inputs.iter().map(|name| self.path(name)).collect::<Vec<_>>(), options).unwrap()
    }

    /// The entries' sources as they are shown, without this folder.
    fn names(&self, entries: &[Entry]) -> Vec<String> {
        let prefix = self.path("").display().to_string();
        entries
            .iter()
            .map(|entry| entry.source.to_string().replace(&prefix, "").replace('\\', "/"))
            .collect()
    }
}

/// The first page of a file that holds `bytes`.
fn decode(bytes: &[u8]) -> Result<GrayImage, String> {
    read(&Source::new(Folder::new().write("page", bytes)))
}
