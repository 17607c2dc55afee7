//! Accuracy on real pages. `SCRIBAL_DATA` names the folder that holds `data/`.

use std::path::PathBuf;

use scribal::input::Entry;

use crate::support::{Lab, Ran, skipped};

fn data() -> Option<PathBuf> {
    let folder = std::env::var_os("SCRIBAL_DATA");
    if folder.is_none() {
        skipped("SCRIBAL_DATA is not set");
    }
    Some(std::path::absolute(folder?).unwrap().join("data"))
}

/// Evaluates the default method, and holds its top-1 and mAP to these floors.
fn holds(table: &str, flags: &str, top1: f64, map: f64) {
    let Some(table) = data().map(|data| data.join(table)) else { return };
    let lab = Lab::new();
    let output = lab.command(&format!("evaluate --json {flags}")).arg(table).output().unwrap();
    let report = Ran::from(output).exits(0).line();
    assert!(
        report["top1"].as_f64() >= Some(top1) && report["map"].as_f64() >= Some(map),
        "{report}"
    );
    assert_eq!(report["blank"], 0);
}

#[test]
fn modern_hands_in_two_scripts() {
    holds("icdar2013/labels.csv", "", 99.5, 97.5);
}

#[test]
fn manuscripts() {
    holds("manuscripts/labels.csv", "", 97.5, 98.0);
}

#[test]
fn fragments() {
    holds("manuscripts/fragments.csv", "", 91.0, 91.0);
}

#[test]
fn blurred_queries() {
    holds("iam/labels.csv", "--blur 5", 90.0, 90.0);
}

#[test]
fn noisy_queries() {
    holds("iam/labels.csv", "--noise 0.3", 95.0, 95.0);
}

#[test]
fn strangers_in_a_script_that_one_writer_uses_are_not_named() {
    let Some(data) = data() else { return };
    let pages = scribal::input::read_table(&data.join("manuscripts/labels.csv")).unwrap();
    let row = |page: &Entry| {
        format!("{},{}\n", page.source.path.display(), page.writer.as_ref().unwrap())
    };
    let (modern, medieval): (Vec<_>, Vec<_>) =
        pages.iter().map(row).partition(|row| row.contains(",mod-"));
    let lab = Lab::new();
    lab.write(
        "known.csv",
        format!("path,writer\n{}{}", medieval[..60].concat(), modern[..3].concat()),
    );
    lab.write("strangers.csv", format!("path,writer\n{}", modern[3..].concat()));
    lab.ok("index gallery known.csv");
    let answers = lab.ok("identify gallery strangers.csv --json").says("kind of script").lines();
    let named = answers.iter().filter(|answer| answer["writer"].is_string()).count();
    assert!(10 * named <= answers.len(), "{named} of {}", answers.len());
}
