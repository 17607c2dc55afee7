//! A temporary folder to run the binary in, and synthetic pages to give it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use scribal::synthetic::Hand;
use serde_json::Value;
use tempfile::TempDir;

/// A working folder. Commands are given as one string and split at spaces.
pub struct Lab {
    _folder: TempDir,
    root: PathBuf,
}

/// What a command printed and how it ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    /// With `scans/h{1..4}_{1..3}.png`, and their gallery in `gallery`.
    pub fn with_gallery() -> Self {
        // Made once, and kept as bytes so that no folder outlives the tests.
        static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
            let lab = Lab::new();
            lab.pages("scans", 1..=4, 1..=3);
            lab.ok("index gallery scans");
            lab.files("")
        });
        let lab = Self::new();
        FILES.iter().for_each(|(path, bytes)| lab.write(path, bytes));
        lab.ok("index gallery scans");
        lab
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    /// Writes a file, and the folders that lead to it.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub fn delete(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    /// Every file below a folder, with its bytes.
    pub fn files(&self, folder: impl AsRef<Path>) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.path(&folder)).unwrap() {
            let name = folder.as_ref().join(entry.unwrap().file_name());
            match fs::read(self.path(&name)) {
                Ok(bytes) => files.push((name, bytes)),
                Err(_) => files.extend(self.files(name)),
            }
        }
        files.sort();
        files
    }

    /// Writes one small synthetic page, in the format that its name asks for.
    pub fn page(&self, name: &str, hand: u64, text: u64) {
        self.write(name, "");
        Hand::new(hand).write(100 * hand + text, 480, 280).save(self.path(name)).unwrap();
    }

    /// Writes `FOLDER/h{hand}_{text}.png` for every hand and text.
    pub fn pages(
        &self,
        folder: &str,
        hands: impl IntoIterator<Item = u64>,
        texts: impl IntoIterator<Item = u64> + Clone,
    ) {
        for hand in hands {
            for text in texts.clone() {
                self.page(&format!("{folder}/h{hand}_{text}.png"), hand, text);
            }
        }
    }

    pub fn blank_page(&self, name: &str) {
        image::GrayImage::from_pixel(300, 200, [230].into()).save(self.path(name)).unwrap();
    }

    /// The command, not yet started. Its temporary files go to this folder too.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scribal"));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.root)
            .env("TMPDIR", &self.root);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a command that must exit with 0.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Ran {
        self.run(arguments).exits(0)
    }

    /// A gallery's indexed, blank and failed pages.
    #[track_caller]
    pub fn counts(&self, gallery: &str) -> [u64; 3] {
        let status = self.ok(&format!("status {gallery} --json")).line();
        ["indexed", "blank", "failed"].map(|key| status[key].as_u64().unwrap())
    }

    /// The id of a gallery's model.
    #[track_caller]
    pub fn model(&self, gallery: &str) -> Value {
        self.ok(&format!("status {gallery} --json")).line()["model"].take()
    }

    /// For each query, every hit's file name and score.
    #[track_caller]
    pub fn ranking(&self, gallery: &str, queries: &str) -> Vec<Vec<(String, f64)>> {
        let lines = self.ok(&format!("search {gallery} {queries} --top 1000 --json")).lines();
        let hit = |hit: &Value| (file_name(&hit["path"]), hit["score"].as_f64().unwrap());
        lines
            .iter()
            .map(|line| line["hits"].as_array().unwrap().iter().map(hit).collect())
            .collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} in {self:#?}");
        self
    }

    /// Stdout, as one JSON object a line.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Stdout, as a single JSON object.
    #[track_caller]
    pub fn line(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The last part of a path in JSON.
#[track_caller]
pub fn file_name(path: &Value) -> String {
    Path::new(path.as_str().unwrap()).file_name().unwrap().to_string_lossy().into_owned()
}

/// Whether lavapipe is there. Where `SCRIBAL_REQUIRE_ADAPTER` is set, it must be.
pub fn has_llvmpipe() -> bool {
    let found = Lab::new().ok("devices").stdout.contains("llvmpipe");
    if !found {
        assert!(std::env::var_os("SCRIBAL_REQUIRE_ADAPTER").is_none(), "lavapipe is missing");
        skipped("lavapipe is not installed");
    }
    found
}

/// Says that a test was skipped, past the harness's capture.
pub fn skipped(why: &str) {
    let test = std::thread::current();
    let _ = writeln!(std::io::stderr(), "skipped {}: {why}", test.name().unwrap_or("a test"));
}
