//! Bad files, bad folders and bad usage.

use crate::support::{Lab, file_name};

#[test]
fn bad_files_are_named_and_the_run_goes_on() {
    let lab = Lab::with_gallery();
    lab.write("scans/empty.jpg", "");
    lab.write("scans/garbage.png", "no picture");
    lab.write("scans/cut.png", &lab.read("scans/h1_1.png")[..2000]);
    lab.blank_page("scans/blank.png");
    let ran = lab.run("index gallery scans missing.jpg --json").exits(3);
    assert_eq!(ran.line()["failed"], 4);
    assert_eq!(lab.counts("gallery"), [12, 1, 4]);
    let pages = lab.ok("status gallery --pages --json").lines();
    for page in pages.iter().filter(|page| page["status"] == "failed") {
        let message = format!("{}: {}", file_name(&page["path"]), page["cause"].as_str().unwrap());
        assert!(ran.stderr.contains(&message), "{message} {ran:#?}");
    }

    let ran = lab.run("search gallery scans/empty.jpg scans/blank.png scans/h1_1.png --json");
    let lines = ran.exits(3).says("empty.jpg: ").says("blank.png: blank").lines();
    let hits: Vec<_> = lines.iter().map(|line| line["hits"].as_array().unwrap().len()).collect();
    assert_eq!(hits, [0, 10]);
}

#[test]
fn galleries_of_one_two_and_five_pages_work() {
    let lab = Lab::new();
    lab.page("new.png", 1, 9);
    for size in [1, 2, 5] {
        lab.pages(&format!("scans{size}"), 1..=size, [1]);
        lab.ok(&format!("index gallery{size} scans{size}"));
        for hits in lab.ranking(&format!("gallery{size}"), &format!("new.png scans{size}/h1_1.png"))
        {
            assert_eq!((hits[0].0.as_str(), hits.len()), ("h1_1.png", size as usize));
        }
    }
}

#[test]
fn a_gallery_without_writing_gets_its_model_later() {
    let lab = Lab::new();
    lab.write("scans/empty.jpg", "");
    lab.blank_page("scans/blank.png");
    lab.run("index gallery scans").exits(3);
    assert_eq!(lab.counts("gallery"), [0, 1, 1]);
    lab.run("search gallery scans/blank.png").exits(1).says("no indexed pages");
    lab.page("scans/empty.jpg", 1, 1);
    lab.ok("index gallery scans");
    assert_eq!(lab.counts("gallery"), [1, 1, 0]);
}

#[test]
fn a_folder_of_other_things_is_never_taken_over() {
    let lab = Lab::with_gallery();
    lab.write("notes/thesis.txt", "years of work");
    let before = lab.files("");
    for arguments in [
        "index notes scans",
        "index scans scans",
        "merge notes gallery",
        "index notes/thesis.txt scans",
    ] {
        lab.run(arguments).exits(1).says("holds other things");
    }
    for arguments in ["status notes", "rebuild notes", "remove notes scans"] {
        lab.run(arguments).exits(1).says("not a gallery");
    }
    lab.run("fit gallery/generation-1/model.safetensors scans").exits(1).says("inside a gallery");
    lab.run("index new notes").exits(1).says("found no scans in notes");
    assert!(lab.files("") == before && !lab.path("new").exists());
}

#[test]
fn no_output_takes_the_place_of_a_scan() {
    let lab = Lab::new();
    lab.pages("scans", [1], 1..=2);
    lab.write("labels.csv", "path,writer\nscans/h1_1.png,1\nscans/h1_2.png,1\n");
    let before = lab.files("");
    for arguments in [
        "fit scans/h1_1.png scans/h1_2.png",
        "inspect scans/h1_1.png --out scans/h1_1.png",
        "inspect scans/h1_1.png --out scans/h1_2.png",
        "evaluate labels.csv --ranks scans/h1_1.png",
    ] {
        lab.run(arguments).exits(1).says("choose another name");
    }
    assert!(lab.files("") == before);
}

#[test]
fn only_hardware_counts_as_a_gpu() {
    let lab = Lab::with_gallery();
    assert!(!lab.ok("index gallery scans").says("device: ").stderr.contains("llvmpipe"));
    let ran = lab.run("index gallery scans --device gpu");
    assert!(!ran.stderr.contains("device: llvmpipe"), "{ran:#?}");
    assert!(ran.code == Some(0) || ran.exits(1).stderr.starts_with("error: "));
    lab.run("index new scans --device nonesuch").exits(1).says("error: ");
    assert!(!lab.path("new").exists());
}

#[test]
fn bad_usage_exits_with_2() {
    let lab = Lab::new();
    for arguments in [
        "",
        "index gallery",
        "search gallery page.png --top 0",
        "index gallery scans --threads 0",
        "index gallery scans --shard 0/2",
        "index gallery scans --model model --shard 2/2",
        "index gallery scans --writer-pattern (",
    ] {
        lab.run(arguments).exits(2);
    }
    lab.run("index gallery scans --method nonesuch").exits(1).says("vlad");
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_stay_text() {
    use std::os::unix::ffi::OsStrExt;

    let lab = Lab::with_gallery();
    lab.write(std::ffi::OsStr::from_bytes(b"scans/\xff\x1b[2J\n.png"), lab.read("scans/h1_1.png"));
    lab.write("scans/\x1b]0;title\x07.png", "");
    lab.write("labels.csv", "path,writer\nscans/h1_2.png,\u{9b}31m\u{202e}\n");
    for arguments in [
        "index gallery scans labels.csv",
        "status gallery --pages",
        "search gallery scans",
        "search gallery scans --json",
    ] {
        let ran = lab.run(arguments);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            printed.contains("\\u001b")
                && !printed.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{printed}"
        );
    }
    lab.run("index gallery scans").says("13 unchanged");
}
