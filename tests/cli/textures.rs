//! The texture methods, through the binary.

use std::fmt::Write;

use serde_json::Value;

use crate::support::{Lab, has_llvmpipe};

const METHODS: [&str; 3] = ["clbp", "columns", "moment"];

/// Four hands with three pages each. `all.csv` has a `text` column; in `split.csv` the third pages are tested.
fn labelled() -> Lab {
    let lab = Lab::new();
    lab.pages("scans", 1..=4, 1..=3);
    let (mut all, mut split) = ("path,writer,text\n".to_owned(), "path,writer,split\n".to_owned());
    for (hand, text) in (1..=4).flat_map(|hand| (1..=3).map(move |text| (hand, text))) {
        writeln!(all, "scans/h{hand}_{text}.png,w{hand},{text}").unwrap();
        writeln!(
            split,
            "scans/h{hand}_{text}.png,w{hand},{}",
            if text == 3 { "test" } else { "train" }
        )
        .unwrap();
    }
    lab.write("all.csv", all);
    lab.write("split.csv", split);
    lab
}

/// A report's figures, without its name and its time.
fn figures(report: &Value) -> [Value; 5] {
    ["pages", "top1", "top2", "hard2", "map"].map(|key| report[key].clone())
}

#[test]
fn each_method_finds_and_names_the_hand_of_a_new_page() {
    let lab = labelled();
    lab.page("new.png", 2, 9);
    for method in METHODS {
        lab.ok(&format!("index {method} all.csv --method {method}"));
        let [new, known] =
            <[_; 2]>::try_from(lab.ranking(method, "new.png scans/h3_1.png")).unwrap();
        assert!(new[0].0.starts_with("h2_") && new.len() == 12, "{method}: {new:?}");
        assert!(known[0].0 == "h3_1.png" && known[1].0.starts_with("h3_"), "{method}: {known:?}");
        assert!(new.is_sorted_by(|a, b| a.1 >= b.1));

        let answers = lab.ok(&format!("identify {method} new.png scans/h3_1.png --json")).lines();
        let best: Vec<_> =
            answers.iter().map(|answer| &answer["candidates"][0]["writer"]).collect();
        assert_eq!(best, ["w2", "w3"], "{method}");
    }
}

#[test]
fn a_writer_with_one_page_is_enrolled_and_a_page_is_no_evidence_for_itself() {
    let lab = labelled();
    lab.write("few.csv", "path,writer\nscans/h1_1.png,one\nscans/h2_1.png,two\nscans/h2_2.png,two\nscans/h3_1.png,three\n");
    lab.ok("index gallery few.csv --method columns");
    let writers = |query: &str| -> Vec<Value> {
        let answer = lab.ok(&format!("identify gallery scans/{query}.png --json")).line();
        answer["candidates"]
            .as_array()
            .unwrap()
            .iter()
            .map(|candidate| candidate["writer"].clone())
            .collect()
    };
    assert_eq!(writers("h1_2")[0], "one");
    assert!(!writers("h1_1").contains(&"one".into()));
}

#[test]
fn one_page_alone_gives_no_undefined_score_and_identify_asks_for_writers() {
    let lab = Lab::new();
    lab.pages("scans", [1], [1]);
    lab.page("other.png", 2, 1);
    for method in METHODS {
        lab.ok(&format!("index {method} scans --method {method}"));
        assert!(lab.ranking(method, "other.png")[0][0].1.is_finite());
        lab.run(&format!("identify {method} other.png")).exits(1).says("`writer` column");
    }
}

#[test]
fn methods_that_share_their_features_score_as_each_does_alone() {
    let lab = labelled();
    lab.blank_page("scans/h4_2.png");
    for table in ["all.csv", "split.csv --noise 0.01"] {
        let together = lab
            .ok(&format!(
                "evaluate {table} --method moment --method columns --fusion product,minimum --json"
            ))
            .lines();
        let names: Vec<_> = together.iter().map(|report| &report["method"]).collect();
        assert_eq!(
            names,
            ["moment/product", "moment/minimum", "columns/product", "columns/minimum"]
        );
        for (method, shared) in [("moment", &together[0]), ("columns", &together[2])] {
            let alone = lab.ok(&format!("evaluate {table} --method {method} --json")).line();
            assert_eq!(
                (figures(&alone), &alone["blank"]),
                (figures(shared), &1.into()),
                "{method} on {table}"
            );
        }
    }
}

#[test]
fn filters_choose_the_rows_and_folds_test_each_page_once() {
    let lab = labelled();
    let report =
        lab.ok("evaluate all.csv --method moment --where text=1 --where text=2 --json").line();
    assert_eq!((&report["pages"], &report["hard2"]), (&8.into(), &0.0.into()));
    lab.run("evaluate all.csv --method moment --where script=Greek")
        .exits(1)
        .says(r#""text", "writer""#);
    lab.run("evaluate all.csv --where script").exits(2).says("COLUMN=VALUE");
    lab.run("evaluate all.csv --metric angle").exits(2).says("`city-block`");

    let report =
        lab.ok("evaluate all.csv --method columns --folds 3 --ranks ranks.csv --json").line();
    let ranks = lab.read("ranks.csv");
    let rows: Vec<_> =
        csv::Reader::from_reader(&ranks[..]).into_records().map(Result::unwrap).collect();
    let firsts = rows.iter().filter(|row| &row[5] == "1" && row[8] == row[4]).count();
    assert_eq!((rows.len(), &report["hard2"]), (12, &Value::Null));
    assert!(
        firsts >= 10 && (report["top1"].as_f64().unwrap() - firsts as f64 / 0.12).abs() < 0.01,
        "{report}"
    );
}

#[test]
fn a_method_file_composes_features_and_is_refused_by_its_line() {
    let lab = labelled();
    let channel = |feature: &str, metric: &str| {
        format!(
            "[[channel]]\nprepare = 'grey'\nfeature.{feature}\nnormalise = ['square-root']\nmetric = '{metric}'\n"
        )
    };
    let channels = [
        channel("edge-hinge = {}", "city-block"),
        channel("cold = { spans = [2] }", "correlation"),
        channel("run-lengths = {}", "euclidean"),
    ];
    let text = format!("name = 'mine'\nfusion = 'sum'\n{}", channels.concat());
    lab.write("mine.toml", &text);
    let report = lab.ok("evaluate all.csv --method mine.toml --json").line();
    assert!(report["method"] == "mine" && report["top1"].as_f64() > Some(80.0), "{report}");

    lab.write("mine.toml", text.replace("[2]", "[0]"));
    lab.run("index gallery scans --method mine.toml")
        .exits(1)
        .says("mine.toml: line 10: `spans` cannot be 0; choose from 1 to 64");
    assert!(!lab.path("gallery").exists());
}

#[test]
fn the_shaders_rank_as_the_cpu_does() {
    if !has_llvmpipe() {
        return;
    }
    let lab = labelled();
    let maps = |device: &str| -> Vec<f64> {
        let methods = METHODS.map(|method| format!("--method {method}")).join(" ");
        let reports = lab
            .ok(&format!(
                "evaluate all.csv {methods} --where text=1 --where text=2 --device {device} --json"
            ))
            .lines();
        assert!(reports.iter().all(|report| report["device"].as_str().unwrap().contains(device)));
        reports.iter().map(|report| report["map"].as_f64().unwrap()).collect()
    };
    let (cpu, shaders) = (maps("cpu"), maps("llvmpipe"));
    assert!(
        cpu.iter().zip(&shaders).all(|(cpu, shaders)| (cpu - shaders).abs() <= 1.0),
        "{cpu:?} against {shaders:?}"
    );
}
