//! Filters, CSV, `export` and the manuals.

use std::collections::BTreeMap;

use ndarray::Array2;
use serde_json::Value;

use crate::support::{Lab, file_name};
use crate::verdicts::archive;

fn table(text: &[u8]) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text).deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_search_keeps_to_the_pages_that_its_filters_leave() {
    let lab = archive();
    let hits = |options: &str| -> Vec<Vec<String>> {
        let command = format!("search gallery scans/h2_1.png scans/h2_3.png --json {options}");
        let names = |line: &Value| {
            line["hits"].as_array().unwrap().iter().map(|hit| file_name(&hit["path"])).collect()
        };
        lab.ok(&command).lines().iter().map(names).collect()
    };
    let apart = hits("--other Box --top 99");
    assert_eq!((apart[0].len(), &*apart[0][0], apart[1].len()), (12, "h2_3.png", 25));
    assert!(
        apart[1][0].starts_with("h2_") && apart[1].iter().all(|name| !name.ends_with("_3.png"))
    );
    assert_eq!(
        hits("--where writer=h5 --where writer=h2 --where box!=0")[0],
        ["h2_3.png", "h5_3.png"]
    );
    assert!(hits("--other folder")[0].is_empty());

    lab.page("new.png", 2, 9);
    lab.write("asked.csv", "path,box\nnew.png,0\n");
    let first = lab.ok("search gallery asked.csv --other box --json").line();
    assert_eq!(file_name(&first["hits"][0]["path"]), "h2_3.png");
    lab.ok("search gallery new.png --other box").says("leaves no page out");
    lab.run("search gallery new.png --other shelf").exits(1).says("no column \"shelf\"");
    lab.run("search gallery new.png --where box=7").exits(1).says("no row has \"7\"");
}

#[test]
fn every_list_comes_as_csv_with_the_values_of_its_json() {
    let lab = archive();
    let commands = [
        "compare gallery scans/h1_1.png scans",
        "cluster gallery",
        "status gallery --pages",
        "status gallery",
        "devices",
    ];
    for command in commands {
        let lines = lab.ok(&format!("{command} --json")).lines();
        let rows = table(lab.ok(&format!("{command} --csv")).stdout.as_bytes());
        assert_eq!(rows.len(), lines.len(), "{command}");
        for (row, line) in rows.iter().zip(&lines) {
            for (column, cell) in row {
                let value = line.get(column).or(line["metadata"].get(column)).expect(column);
                let text = value
                    .as_str()
                    .map_or_else(|| value.to_string().replace("null", ""), Into::into);
                assert_eq!(*cell, text, "{command}: {column}");
            }
        }
    }
    let first =
        |command: &str| table(lab.ok(&format!("{command} --csv")).stdout.as_bytes()).remove(0);
    assert_eq!(first("search gallery scans/h3_3.png")["box"], "1");
    assert_eq!(first("identify gallery scans/h3_3.png")["candidate"], "h3");
    assert_eq!(first("evaluate labels.csv --where writer=h1 --where writer=h2")["pages"], "6");
    assert_eq!(first("bench dots --size small --milliseconds 1 --device cpu")["name"], "dots");
}

#[test]
fn labels_stay_text_in_a_spreadsheet_and_on_a_terminal() {
    let lab = Lab::with_gallery();
    lab.write(
        "labels.csv",
        "path,writer,=sum,score\nscans/h1_1.png,=1+1,\"@a,\"\"b\x1b[2J\",high\n",
    );
    lab.ok("index gallery labels.csv");
    let hit = table(lab.ok("search gallery scans/h1_1.png --csv").stdout.as_bytes()).remove(0);
    assert_eq!(
        [&hit["writer"], &hit["'=sum"], &hit["metadata.score"]],
        ["'=1+1", "'@a,\"b\\u001b[2J", "high"]
    );
    lab.ok("export gallery out");
    assert_eq!(table(&lab.read("out/pages.csv"))[0]["writer"], "'=1+1");
}

#[test]
fn exported_rows_are_the_listed_pages_and_their_products_are_the_scores() {
    let lab = Lab::with_gallery();
    lab.ok("remove gallery scans/h1_2.png");
    lab.ok("export gallery out");
    lab.ok("export gallery out");
    let vectors: Array2<f32> = ndarray_npy::read_npy(lab.path("out/vectors.npy")).unwrap();
    let pages = table(&lab.read("out/pages.csv"));
    assert_eq!((vectors.nrows(), pages.len()), (11, 11));
    assert!(pages[1]["path"].ends_with("h1_3.png"));
    let products = vectors.dot(&vectors.t());
    let pairs = lab.ok("compare gallery out/pages.csv out/pages.csv --json").lines();
    assert_eq!(pairs.len(), products.len());
    for (pair, &product) in pairs.iter().zip(&products) {
        assert!((pair["similarity"].as_f64().unwrap() - f64::from(product)).abs() < 1e-4, "{pair}");
    }

    lab.write("mine/pages.csv", "path,writer\nletter.jpg,Anna\n");
    lab.run("export gallery mine").exits(1).says("pages.csv");
    assert_eq!(lab.files("mine").len(), 1);
}

#[test]
fn every_command_has_a_manual_page_and_its_completion() {
    let lab = Lab::new();
    let help = lab.ok("--help").stdout;
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"cluster"), "{names:?}");
    let (script, manual) = (lab.ok("completions bash").stdout, lab.ok("man").stdout);
    lab.ok("man --out man1");
    for name in names {
        assert!(script.contains(&format!("scribal,{name})")) && manual.contains(name), "{name}");
        assert!(lab.path(format!("man1/scribal-{name}.1")).is_file(), "{name}");
    }
}
