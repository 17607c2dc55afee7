//! New generations, and several processes on one gallery.

use scribal::compute::Device;
use scribal::gallery::{Editor, Gallery};
use scribal::input::Source;
use scribal::method::{Method, Run};
use scribal::progress::Silent;

use crate::support::Lab;

#[test]
fn a_rebuilt_gallery_ranks_as_before_and_keeps_its_labels() {
    let lab = Lab::with_gallery();
    lab.blank_page("scans/blank.png");
    lab.ok(r"index gallery scans --writer-pattern ^h\d");
    let state =
        || [lab.ok("search gallery scans --json").stdout, lab.ok("status gallery --pages").stdout];
    let before = state();
    lab.ok("rebuild gallery");
    assert_eq!(state(), before);
    assert!(
        lab.path("gallery/generation-2").exists() && !lab.path("gallery/generation-1").exists()
    );
}

#[test]
fn only_a_rebuild_changes_the_method() {
    let lab = Lab::with_gallery();
    lab.write(
        "other.toml",
        Method::named("vlad").unwrap().to_toml().replacen("\"vlad\"", "\"other\"", 1),
    );
    for arguments in ["index gallery scans", "search gallery scans"] {
        lab.run(&format!("{arguments} --method other.toml"))
            .exits(1)
            .says("scribal rebuild --method");
    }
    assert_eq!(lab.ok("rebuild gallery --method other.toml --json").line()["method"], "other");
    assert_eq!(lab.ok("index gallery scans --json").line()["method"], "other");
}

#[test]
fn a_rebuild_with_scans_out_of_reach_changes_nothing() {
    let lab = Lab::with_gallery();
    let before = lab.files("gallery/generation-1");
    lab.rename("scans/h2_2.png", "away.png");
    lab.run("rebuild gallery --seed 5").exits(1).says("out of reach: 1").says("h2_2.png");
    assert!(lab.files("gallery/generation-1") == before);
    assert_eq!(lab.counts("gallery"), [12, 0, 0]);
}

#[test]
fn a_second_editor_is_told_who_holds_the_gallery() {
    let lab = Lab::with_gallery();
    let _editor = Editor::open(lab.path("gallery")).unwrap();
    let holder = if cfg!(unix) {
        format!("locked by process {}", std::process::id())
    } else {
        "locked".into()
    };
    for arguments in ["index gallery scans", "rebuild gallery", "remove gallery scans"] {
        lab.run(arguments).exits(1).says(&holder);
    }
    lab.ok("search gallery scans/h1_1.png");
}

#[test]
fn an_open_gallery_keeps_its_answers_through_changes_and_a_rebuild() {
    let lab = Lab::with_gallery();
    let gallery = Gallery::open(lab.path("gallery")).unwrap();
    let run = Run { device: &Device::cpu(), progress: &Silent, seed: 0 };
    let search = || {
        gallery
            .search(&[Source::new(lab.path("scans/h1_1.png"))], 99, &run)
            .unwrap()
            .remove(0)
            .found
    };
    let before = search();
    lab.page("scans/h1_2.png", 7, 7);
    lab.page("scans/new.png", 1, 7);
    for arguments in ["index gallery scans", "remove gallery scans/h3_1.png", "rebuild gallery"] {
        lab.ok(arguments);
        assert_eq!(search(), before);
    }
}
