//! `--report`: what the file holds, and how a browser shows it.

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Lab, skipped};
use crate::verdicts::archive;

fn html(lab: &Lab, command: &str) -> String {
    lab.ok(&format!("{command} --report report.html"));
    String::from_utf8(lab.read("report.html")).unwrap()
}

#[test]
fn a_report_whose_scans_have_gone_still_gives_its_results() {
    let lab = Lab::with_gallery();
    let whole = html(&lab, "search gallery scans/h1_1.png --top 3");
    assert_eq!(whole.matches("<img").count(), 8);
    assert!(!whole.contains(lab.path("").to_str().unwrap()), "it tells where the scans are kept");

    lab.delete("scans/h1_2.png");
    let marked = html(&lab, "search gallery scans/h1_1.png --top 3");
    assert_eq!((marked.matches("<img").count(), marked.matches("Picture missing").count()), (6, 1));
    assert!(marked.contains("h1_2.png") && marked.matches(">score ").count() == 3);
}

#[test]
fn a_report_never_takes_the_place_of_a_scan() {
    let lab = Lab::with_gallery();
    let before = lab.files("scans");
    let commands = [
        "search gallery scans",
        "identify gallery scans",
        "compare gallery scans scans",
        "cluster gallery",
        "evaluate labels.csv",
    ];
    for command in commands {
        lab.run(&format!("{command} --report scans/h2_1.png")).exits(1).says("choose another name");
    }
    assert!(lab.files("scans") == before);
    lab.run("evaluate labels.csv --ranks out --report ./out").exits(1).says("both");
}

#[test]
fn a_report_is_finished_after_its_reader_closes_the_pipe() {
    let lab = Lab::with_gallery();
    let mut command = lab.command("search gallery scans --report report.html");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    assert_eq!(String::from_utf8(lab.read("report.html")).unwrap().matches("<section").count(), 12);
}

/// Shows each report in a wide and a narrow frame, and writes down what it finds there.
const FRAMES: &str = r#"<pre></pre><script>
onload = () => document.querySelector("pre").textContent = btoa(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({ contentDocument: page, name }) => ({
    name,
    pictures: page.images.length,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    rescaled: [...page.querySelectorAll(".crop img")].filter(it => it.width != it.naturalWidth).length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    foreign: page.querySelectorAll("script, u, [href], [src]:not([src^='data:'])").length,
    literal: page.body.textContent.includes("<script>alert(1)<\/script>"),
    strokes: page.querySelectorAll(".strokes li").length,
    curves: page.querySelectorAll("polyline").length,
  }))))
</script>"#;

#[test]
fn a_browser_shows_every_report_wide_and_narrow_with_labels_as_text() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    if Command::new("chromium").arg("--version").output().is_err() {
        return skipped("chromium is not on PATH");
    }
    let lab = archive();
    // One page under another writer's name gives `evaluate` a miss to show.
    let labels =
        String::from_utf8(lab.read("labels.csv")).unwrap().replace("h1_1.png,h1,", "h1_1.png,h2,");
    let long = "w".repeat(200);
    let labels = labels
        .replace(",box", ",<u>box")
        .replace(",0\n", &format!(",<script>alert(1)</script>{long}\n"));
    lab.write("labels.csv", labels.replace(",h", ",<u>h"));
    lab.ok("index gallery labels.csv");

    let mut frames = FRAMES.to_owned();
    for command in [
        "search gallery scans/h1_1.png --top 20",
        "identify gallery scans/h3_1.png",
        "compare gallery scans/h3_1.png scans/h3_2.png",
        "cluster gallery",
        "evaluate labels.csv",
    ] {
        let name = command.split(' ').next().unwrap();
        lab.ok(&format!("{command} --report {name}.html"));
        for width in [1400, 360] {
            frames += &format!("<iframe name={name} src={name}.html width={width}></iframe>");
        }
    }
    lab.write("frames.html", frames);

    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    browser.args(["--allow-file-access-from-files", "--dump-dom"]);
    // Chromium does not start as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&lab.path("frames.html").metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    browser.arg(format!("--user-data-dir={}", lab.path("profile").display()));
    let shown =
        String::from_utf8(browser.arg(lab.path("frames.html")).output().unwrap().stdout).unwrap();
    let found =
        shown.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>")).expect(&shown).0;
    let found: Vec<Value> =
        serde_json::from_slice(&BASE64_STANDARD.decode(found).unwrap()).unwrap();

    assert_eq!(found.len(), 10);
    for frame in found {
        let count = |key: &str| frame[key].as_u64().unwrap();
        assert!(count("pictures") >= 4 && count("broken") + count("rescaled") == 0, "{frame}");
        assert!(
            frame["overflows"] == false && frame["literal"] == true && count("foreign") == 0,
            "{frame}"
        );
        assert_eq!(count("strokes") > 3, frame["name"] == "compare", "{frame}");
        assert_eq!(count("curves") == 1, frame["name"] == "evaluate", "{frame}");
    }
}
