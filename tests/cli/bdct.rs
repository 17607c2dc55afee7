//! The `bdct` method, from enrolment to poor scans.

use scribal::page::degrade::Degradation;
use scribal::synthetic::Hand;

use crate::support::{Lab, file_name, has_llvmpipe};

const BDCT: &str = include_str!("../../methods/bdct.toml");
const PAPER: &str = include_str!("../../methods/bdct-paper.toml");
const SIFT: &str = include_str!("../../methods/bdct-sift.toml");
const ENROL: &str = r"--writer-pattern ^(h\d+)_";

/// With two pages by each of three hands in `known`, one in `asked`, and `labels.csv` for them all.
fn three_hands() -> Lab {
    let lab = Lab::new();
    lab.pages("known", 1..=3, 1..=2);
    lab.pages("asked", 1..=3, [3]);
    let rows = |hand| {
        [("known", 1, "train"), ("known", 2, "train"), ("asked", 3, "test")]
            .map(|(folder, text, split)| format!("{folder}/h{hand}_{text}.png,h{hand},{split}\n"))
    };
    lab.write(
        "labels.csv",
        "path,writer,split\n".to_owned() + &(1..=3).flat_map(rows).collect::<String>(),
    );
    lab
}

/// A method file with fewer points, so that it is quick.
fn thinned(method: &str, points: usize) -> String {
    assert!(method.contains("points = 6000"));
    method.replace("points = 6000", &format!("points = {points}"))
}

/// The likeliest writer of each query.
fn writers(lab: &Lab, arguments: &str) -> Vec<String> {
    let lines = lab.ok(&format!("identify {arguments} --json")).lines();
    lines.iter().map(|line| line["candidates"][0]["writer"].as_str().unwrap().into()).collect()
}

#[test]
fn a_poor_scan_finds_its_writer_only_with_the_blurred_copies() {
    let lab = three_hands();
    let poor = Degradation::new(2.5, 0.2).unwrap();
    for hand in 1..=3 {
        let page = poor.apply(Hand::new(hand).write(7, 480, 280), hand);
        page.save(lab.path(format!("asked/h{hand}_3.png"))).unwrap();
    }
    lab.ok(&format!("index gallery known --method bdct {ENROL}"));
    assert_eq!(writers(&lab, "gallery asked"), ["h1", "h2", "h3"]);

    lab.write("sharp.toml", BDCT.replace("[2, 3.2, 4.5, 5.9]", "[0]"));
    lab.ok(&format!("index sharp known --method sharp.toml {ENROL}"));
    assert_ne!(writers(&lab, "sharp asked"), ["h1", "h2", "h3"]);
}

#[test]
fn search_needs_no_labels() {
    let lab = three_hands();
    lab.ok("index gallery known --method bdct");
    for (line, hand) in lab.ok("search gallery asked --json").lines().iter().zip(1..) {
        assert!(file_name(&line["hits"][0]["path"]).starts_with(&format!("h{hand}_")), "{line}");
    }
}

#[test]
fn another_writer_is_enrolled_without_the_old_scans() {
    let lab = three_hands();
    lab.ok(&format!("index gallery known --method bdct {ENROL}"));
    let model = lab.model("gallery");
    lab.rename("known", "elsewhere");
    lab.pages("new", [4], [1]);
    lab.pages("asked", [4], [3]);
    lab.ok(&format!("index gallery new {ENROL}"));
    assert_eq!(lab.model("gallery"), model);
    assert_eq!(writers(&lab, "gallery asked"), ["h1", "h2", "h3", "h4"]);
}

#[test]
fn duplicates_single_pages_and_fewer_blocks_than_words_give_a_model() {
    let lab = Lab::new();
    lab.pages("known", 1..=2, [1]);
    lab.write("known/h1_copy.png", lab.read("known/h1_1.png"));
    lab.write("asked.png", lab.read("known/h2_1.png"));
    lab.write("few.toml", thinned(BDCT, 50));
    lab.ok(&format!("index gallery known --method few.toml {ENROL}"));
    assert_eq!(writers(&lab, "gallery asked.png known/h1_copy.png"), ["h2", "h1"]);
}

#[test]
fn the_settings_of_the_paper_and_its_sift_variant_run() {
    let lab = three_hands();
    let largest = PAPER
        .replace("size = 16, coefficients = 256", "size = 32, coefficients = 1024")
        .replace("words = 500", "words = 2000")
        .replace("models = 20", "models = 2");
    for method in [PAPER, SIFT, &largest] {
        lab.write("method.toml", thinned(method, 1500));
        let report = lab.ok("evaluate labels.csv --method method.toml --json").line();
        assert_eq!(report["top1"], 100.0, "{method}");
    }
}

#[test]
fn a_gallery_built_on_a_gpu_answers_on_either_device() {
    if !has_llvmpipe() {
        return;
    }
    let lab = three_hands();
    lab.write("small.toml", thinned(BDCT, 1000).replace("words = 1024", "words = 64"));
    lab.ok(&format!("index gallery known --method small.toml --device llvmpipe {ENROL}"));
    for device in ["cpu", "llvmpipe"] {
        assert_eq!(writers(&lab, &format!("gallery asked --device {device}")), ["h1", "h2", "h3"]);
    }
}

#[test]
fn too_many_enrolled_pages_are_refused_before_any_is_read() {
    let lab = Lab::new();
    let rows: String = (0..5000).map(|page| format!("{page}.png,{},train\n", page / 2)).collect();
    lab.write("labels.csv", format!("path,writer,split\n{rows}query.png,0,test\n"));
    lab.run("evaluate labels.csv --method bdct").exits(1).says("1.6 GB").says("`vlad`");
}
