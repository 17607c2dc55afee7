//! `compare`, `identify` and `cluster`: their verdicts, and when they withhold them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::{Lab, file_name};

/// `scans/h{1..12}_{1..3}.png` and the loner `scans/h13_1.png` in `gallery`, labelled with a writer and a `box`.
pub fn archive() -> Lab {
    static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
        let lab = Lab::new();
        lab.pages("scans", 1..=12, 1..=3);
        lab.pages("scans", [13], [1]);
        let pages =
            (1..=12).flat_map(|hand| (1..=3).map(move |text| (hand, text))).chain([(13, 1)]);
        let rows =
            pages.map(|(hand, text)| format!("scans/h{hand}_{text}.png,h{hand},{}\n", text / 3));
        lab.write("labels.csv", format!("path,writer,box\n{}", rows.collect::<String>()));
        lab.ok("index gallery labels.csv");
        lab.files("")
    });
    let lab = Lab::new();
    FILES.iter().for_each(|(path, bytes)| lab.write(path, bytes));
    lab.ok("index gallery labels.csv");
    lab
}

fn hand(path: &Value) -> String {
    file_name(path).split('_').next().unwrap().to_owned()
}

#[test]
fn compare_tells_one_hand_from_two_and_says_the_same_both_ways() {
    let lab = archive();
    let pairs = lab.ok("compare gallery scans scans --json").lines();
    assert_eq!(pairs.len(), 37 * 37);
    let share = |same: bool, verdict: bool| {
        let of_kind = pairs.iter().filter(|it| (hand(&it["a"]) == hand(&it["b"])) == same);
        let given = of_kind.clone().filter(|pair| pair["same_hand"] == verdict).count();
        given as f64 / of_kind.count() as f64
    };
    let shares = [share(true, true), share(false, false), share(true, false), share(false, true)];
    assert!(shares[0] > 0.95 && shares[1] > 0.6 && shares[2] + shares[3] < 0.02, "{shares:?}");
    // So small a gallery leaves the pairs in between open.
    let mut open = pairs.iter().filter(|pair| pair["same_hand"].is_null()).peekable();
    assert!(open.peek().is_some());
    assert!(open.all(|pair| pair["reason"].as_str().unwrap().starts_with("unclear")));
    for (a, b) in (0..37).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let [one, other] = [37 * a + b, 37 * b + a].map(|it| &pairs[it]);
        assert_eq!(one["same_hand"], other["same_hand"], "{a} {b}");
        assert!((one["score"].as_f64().unwrap() - other["score"].as_f64().unwrap()).abs() < 1e-5);
    }
}

#[test]
fn identify_names_an_enrolled_writer_and_turns_a_stranger_away() {
    let lab = archive();
    lab.pages("known", 1..=12, [9]);
    lab.pages("strangers", 21..=32, [9]);
    let known = lab.ok("identify gallery known --json --top 1").lines();
    let named = known.iter().filter(|line| line["writer"] == hand(&line["query"])).count();
    let strangers = lab.ok("identify gallery strangers --json").lines();
    let turned_away = strangers.iter().filter(|line| line["writer"].is_null()).count();
    assert!(named >= 10 && turned_away >= 9, "{named} {turned_away}");
    assert!(
        strangers.iter().all(|line| line["reason"].is_null() && line["candidates"][9].is_object())
    );

    let with_all = lab.ok("identify gallery known/h1_9.png --json --top 99").line();
    assert_eq!(
        with_all["strength"],
        known.iter().find(|it| it["query"] == with_all["query"]).unwrap()["strength"]
    );
    let own = lab.ok("identify gallery scans/h13_1.png --json --top 99").line();
    assert!(!own["candidates"].to_string().contains("h13"), "a page is no evidence for itself");
}

#[test]
fn cluster_finds_the_hands_whatever_the_order_of_indexing() {
    let lab = archive();
    let groups = |gallery: &str| {
        let mut groups = BTreeMap::<Option<u64>, BTreeSet<String>>::new();
        for line in lab.ok(&format!("cluster {gallery} --json")).lines() {
            groups.entry(line["cluster"].as_u64()).or_default().insert(file_name(&line["path"]));
        }
        groups
    };
    let found = groups("gallery");
    assert!(found[&None].contains("h13_1.png"), "{found:?}");
    let is_whole = |hand| {
        found.values().any(|it| *it == (1..=3).map(|text| format!("h{hand}_{text}.png")).collect())
    };
    assert!((1..=12).filter(|&hand| is_whole(hand)).count() >= 10, "{found:?}");

    let backwards =
        lab.files("scans").into_iter().rev().map(|(path, _)| format!("{}\n", path.display()));
    lab.write("backwards.csv", format!("path\n{}", backwards.collect::<String>()));
    assert_eq!(groups("backwards.csv"), found);
}

#[test]
fn too_little_writing_gets_a_score_and_no_verdict() {
    let lab = archive();
    let pair = "compare gallery scans/h1_1.png scans/h1_2.png --json";
    assert_eq!(lab.ok(pair).line()["same_hand"], true);
    let word =
        lab.ok(&format!("{pair} --region-a 100,60,150,50")).says("too little writing").line();
    assert!(word["score"].is_number() && word["same_hand"].is_null(), "{word}");
    let word = lab.ok("identify gallery scans/h1_1.png --region 100,60,150,50 --json").line();
    assert!(word["writer"].is_null() && word["reason"] == "too little writing", "{word}");

    lab.blank_page("blank.png");
    let blank = lab.ok("compare gallery blank.png scans/h1_1.png --json").line();
    assert!(blank["score"].is_null() && blank["same_hand"].is_null(), "{blank}");
    lab.write("broken.png", "no picture");
    assert_eq!(
        lab.run("compare gallery broken.png blank.png").exits(3).says("broken.png").stdout,
        ""
    );
}

#[test]
fn a_gallery_that_cannot_be_calibrated_gives_scores_and_says_why() {
    let lab = Lab::with_gallery();
    lab.ok(r"index gallery scans --writer-pattern ^(h\d)_");
    let pair =
        lab.ok("compare gallery scans/h1_1.png scans/h1_2.png --json").says("too small").line();
    assert!(pair["score"].is_number() && pair["same_hand"].is_null(), "{pair}");
    let answer = lab.ok("identify gallery scans/h1_1.png --json").says("too small").line();
    assert!(answer["writer"].is_null() && answer["candidates"][0]["writer"] == "h1", "{answer}");
    let pages = lab.ok("cluster gallery --json").says("too small").lines();
    assert!(pages.len() == 12 && pages.iter().all(|page| page["cluster"].is_null()));

    let lab = archive();
    lab.ok("index gallery scans --writer-from-folder");
    let answer = lab.ok("identify gallery scans/h1_1.png --json").says("too few hands").line();
    assert!(answer["writer"].is_null(), "{answer}");
}
