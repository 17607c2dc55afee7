//! Runs over an archive that changes between them.

use std::fs;

use crate::support::{Lab, file_name};

fn writer_of(lab: &Lab, name: &str) -> Option<String> {
    let pages = lab.ok("status gallery --pages --json").lines();
    let page = pages.iter().find(|page| file_name(&page["path"]) == name).unwrap();
    page["writer"].as_str().map(str::to_owned)
}

#[test]
fn a_rerun_reads_only_what_changed_or_failed() {
    let lab = Lab::with_gallery();
    let before = lab.files("gallery/generation-1");
    lab.ok("index gallery scans").says("0 stored, 12 unchanged");
    assert!(lab.files("gallery/generation-1") == before);

    lab.write("scans/h1_1.png", lab.read("scans/h1_1.png"));
    lab.page("scans/h1_2.png", 4, 9);
    lab.write("scans/late.png", "");
    lab.run("index gallery scans").exits(3).says("1 stored, 11 unchanged, 1 failed");
    lab.run("index gallery scans").exits(3).says("late.png");
    let hits = lab.ranking("gallery", "scans/h4_1.png").remove(0);
    assert!(hits.len() == 12 && hits[..4].iter().any(|hit| hit.0 == "h1_2.png"), "{hits:?}");

    lab.page("scans/late.png", 5, 1);
    lab.ok("index gallery scans").says("1 stored, 12 unchanged");
    assert_eq!(lab.counts("gallery"), [13, 0, 0]);
}

#[test]
fn a_scan_that_changed_since_is_not_taken_for_its_old_self() {
    let lab = Lab::with_gallery();
    lab.page("scans/h1_1.png", 4, 9);
    assert!(lab.ranking("gallery", "scans/h1_1.png")[0][0].0.starts_with("h4_"));
}

#[test]
fn a_redrawn_layout_is_read_again() {
    let lab = Lab::with_gallery();
    let draw = |bottom: u32| {
        let region = format!(
            r#"<TextRegion id="r"><Coords points="0,0 480,0 480,{bottom} 0,{bottom}"/></TextRegion>"#
        );
        lab.write("scans/h1_1.xml", format!(r#"<PcGts><Page imageFilename="h1_1.png" imageWidth="480" imageHeight="280">{region}</Page></PcGts>"#));
    };
    let index = "index gallery scans --layout text --prune";
    draw(150);
    lab.ok(index).says("1 stored, 11 unchanged, 1 removed");
    lab.ok(index).says("0 stored");
    draw(250);
    lab.ok(index).says("1 stored, 11 unchanged");
}

#[test]
fn labels_change_without_reading_scans() {
    let lab = Lab::with_gallery();
    lab.write("labels.csv", "path,writer,box\nscans/h1_1.png,007,A\n");
    lab.ok("index gallery labels.csv").says("0 stored, 1 relabelled");
    lab.ok("index gallery scans");
    let hit = &lab.ok("search gallery scans/h1_1.png --json").line()["hits"][0];
    assert!(hit["writer"] == "007" && hit["metadata"]["box"] == "A", "{hit}");

    lab.write("labels.csv", "path,writer\nscans/h1_1.png,\nscans/h1_2.png,7\n");
    lab.ok("index gallery labels.csv").says("0 stored, 2 relabelled");
    assert_eq!(
        [writer_of(&lab, "h1_1.png"), writer_of(&lab, "h1_2.png")],
        [None, Some("7".into())]
    );
}

#[test]
fn pages_leave_only_when_asked() {
    let lab = Lab::with_gallery();
    lab.page("elsewhere/h5_1.png", 5, 1);
    lab.ok("index gallery elsewhere");
    lab.delete("elsewhere/h5_1.png");
    lab.delete("scans/h1_1.png");
    lab.ok("index gallery scans").says("gone: 1");
    assert_eq!(lab.counts("gallery"), [13, 0, 0]);
    lab.ok("index gallery scans --prune").says("1 removed");

    lab.run("remove gallery scans/h2_1.png scans/h2").exits(1).says("nothing was removed");
    lab.ok("remove gallery scans/h2_1.png elsewhere").says("2 removed");
    let hits = lab.ranking("gallery", "scans/h2_1.png").remove(0);
    assert!(
        hits.len() == 10
            && hits.iter().all(|hit| !["h1_1.png", "h2_1.png", "h5_1.png"].contains(&&*hit.0))
    );
}

#[test]
fn an_unmounted_share_empties_nothing() {
    let lab = Lab::with_gallery();
    lab.pages("scans/share", [5], 1..=2);
    lab.write("labels.csv", "path\nscans/h1_1.png\n");
    lab.ok("index gallery scans");

    lab.rename("scans/share", "share");
    fs::create_dir(lab.path("scans/share")).unwrap();
    lab.ok("index gallery scans --prune").says("gone: 2");
    lab.rename("scans", "away");
    lab.run("index gallery scans --prune").exits(3).says("scans: ");
    lab.run("index gallery labels.csv --prune").exits(3).says("keeps it");
    fs::create_dir(lab.path("scans")).unwrap();
    lab.run("index gallery scans --prune").exits(3).says("is it mounted?");
    assert_eq!(lab.counts("gallery")[0], 14);

    lab.rename("away", "scans");
    lab.rename("share", "scans/share");
    lab.ok("index gallery scans --prune").says("0 stored, 14 unchanged");
    assert_eq!(lab.counts("gallery"), [14, 0, 0]);
}

#[test]
fn moved_scans_keep_their_records_and_labels() {
    let lab = Lab::with_gallery();
    lab.ok(r"index gallery scans --writer-pattern ^h\d");
    lab.rename("scans", "archive/all");
    lab.rename("archive/all/h1_1.png", "archive/renamed.png");
    lab.ok("index gallery archive").says("0 stored, 12 moved");
    assert_eq!(lab.counts("gallery"), [12, 0, 0]);
    assert_eq!(writer_of(&lab, "renamed.png").unwrap(), "h1");
}

#[test]
fn a_gallery_moves_with_its_scans_or_alone() {
    let lab = Lab::with_gallery();
    let ranking = lab.ranking("gallery", "scans");
    let first_hit = |gallery: &str| {
        let line = lab.ok(&format!("search {gallery} new/scans/h1_1.png --json")).line();
        assert_eq!(
            line["hits"][1]["path"].as_str().map(|path| lab.path(path).exists()),
            Some(true)
        );
        assert_eq!(line["hits"][0]["path"], line["query"]);
    };
    lab.rename("gallery", "new/gallery");
    lab.rename("scans", "new/scans");
    first_hit("new/gallery");
    assert_eq!(lab.ranking("new/gallery", "new/scans"), ranking);
    lab.ok("index new/gallery new/scans").says("0 stored, 12 unchanged");

    // Other scans of the same names lie beside its new place.
    lab.rename("new/gallery", "far/gallery");
    lab.page("far/scans/h1_1.png", 9, 9);
    first_hit("far/gallery");
    lab.ok("index far/gallery new/scans").says("0 stored, 12 unchanged");
}

#[test]
fn a_grown_gallery_is_refitted_unless_its_model_was_given() {
    let (whole, lab) = (Lab::with_gallery(), Lab::new());
    lab.pages("scans", 1..=2, 1..=3);
    lab.ok("index gallery scans");
    let first = lab.ok("fit model scans --json").line()["model"].take();
    lab.ok("index given scans --model model");

    lab.pages("scans", [3], [1]);
    lab.ok("index gallery scans");
    assert_eq!(lab.model("gallery"), first);
    lab.pages("scans", 2..=4, 1..=3);
    lab.ok("index gallery scans").says("refitting");
    assert_eq!(lab.ranking("gallery", "scans"), whole.ranking("gallery", "scans"));
    lab.ok("index given scans");
    assert_eq!(lab.model("given"), first);
}

#[test]
fn a_refit_waits_for_scans_that_are_out_of_reach() {
    let lab = Lab::new();
    lab.pages("old", [1], 1..=2);
    lab.ok("index gallery old");
    let model = lab.model("gallery");
    lab.rename("old", "away");
    lab.pages("new", [2], 1..=3);
    lab.ok("index gallery new").says("out of reach: 2");
    assert_eq!((lab.counts("gallery"), lab.model("gallery")), ([5, 0, 0], model.clone()));
    lab.rename("away", "old");
    lab.ok("index gallery new").says("refitting");
    assert_ne!(lab.model("gallery"), model);
}
