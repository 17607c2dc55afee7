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

/// The first 28 hands have one cursive among them, which leads all rivals for any other cursive page.
#[test]
fn a_stranger_far_less_like_a_writer_than_their_own_pages_is_not_named() {
    let Some(data) = data() else { return };
    let pages = scribal::input::read_table(&data.join("manuscripts/labels.csv")).unwrap();
    let row = |page: &Entry| {
        format!("{},{}\n", page.source.path.display(), page.writer.as_ref().unwrap())
    };
    let (known, strangers) = pages.split_at(3 * 28);
    let lab = Lab::new();
    for (name, pages, each) in [("known.csv", known, 2), ("strangers.csv", strangers, 1)] {
        let rows: String = pages.chunks(3).flat_map(|hand| &hand[..each]).map(row).collect();
        lab.write(name, format!("path,writer\n{rows}"));
    }
    lab.ok("index gallery known.csv");
    let answers = lab.ok("identify gallery strangers.csv --json").says("kind of script").lines();
    let named = answers.iter().filter(|answer| answer["writer"].is_string()).count();
    assert!(10 * named <= answers.len(), "{named} of {}", answers.len());
}
