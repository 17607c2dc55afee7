//! Accuracy on real pages. `SCRIBAL_DATA` names the folder that holds `data/`.

use crate::support::{Lab, Ran, skipped};

/// Evaluates the default method, and holds its top-1 and mAP to these floors.
fn holds(table: &str, flags: &str, top1: f64, map: f64) {
    let Some(folder) = std::env::var_os("SCRIBAL_DATA") else {
        return skipped("SCRIBAL_DATA is not set");
    };
    let table = std::path::absolute(folder).unwrap().join("data").join(table);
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
