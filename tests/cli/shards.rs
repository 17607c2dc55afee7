//! One model, many jobs, one gallery.

use crate::support::Lab;

fn lab_with_shards() -> Lab {
    let lab = Lab::with_gallery();
    lab.write("model", lab.read("gallery/generation-1/model.safetensors"));
    lab.blank_page("scans/blank.png");
    index_shards(&lab);
    lab
}

fn index_shards(lab: &Lab) {
    for shard in 0..3 {
        lab.ok(&format!("index s{shard} scans --model model --shard {shard}/3 --prune"));
    }
}

#[test]
fn merged_shards_rank_as_one_run() {
    let lab = lab_with_shards();
    assert_eq!(["s0", "s1", "s2"].map(|shard| lab.counts(shard)[0]).iter().sum::<u64>(), 12);
    lab.ok("merge merged s2 s0 s1");
    assert_eq!(lab.counts("merged"), [12, 1, 0]);
    assert_eq!(lab.ranking("merged", "scans"), lab.ranking("gallery", "scans"));

    lab.page("scans/h1_1.png", 5, 1);
    lab.page("scans/new.png", 5, 2);
    lab.delete("scans/h2_2.png");
    index_shards(&lab);
    lab.ok("index gallery scans --prune");
    lab.ok("merge merged s0 s1 s2 --prune").says("2 stored, 11 unchanged, 1 removed");
    assert_eq!(lab.ranking("merged", "scans"), lab.ranking("gallery", "scans"));
}

#[test]
fn merge_names_shards_that_are_missing_or_of_another_model() {
    let lab = lab_with_shards();
    lab.run("merge merged s1").exits(1).says("missing shard 0/3, 2/3");
    lab.run("merge merged s0 s1 s9").exits(1).says("s9: ").says("missing shard 2/3");
    lab.ok("index other scans/h1_1.png");
    lab.run("merge merged s0 s1 s2 other").exits(1).says("other: has another model than s0");
    assert!(!lab.path("merged").exists());
    lab.run("merge other s0 s1 s2").exits(1).says("other: has another model");
    lab.run("index other scans --model model").exits(1).says("another model");
    lab.run("index s0 scans --model model --shard 1/3").exits(1).says("holds shard 0/3");
}

#[test]
fn a_shard_that_could_not_see_the_scans_empties_nothing() {
    let lab = Lab::with_gallery();
    lab.rename("scans", "away");
    lab.run("index s0 scans --model gallery/generation-1/model.safetensors --shard 0/1").exits(3);
    lab.ok("merge gallery s0 --prune");
    assert_eq!(lab.counts("gallery"), [12, 0, 1]);
}

#[test]
fn a_shard_may_be_empty() {
    let lab = Lab::new();
    lab.page("page.png", 1, 1);
    lab.ok("fit model page.png");
    lab.ok("index s0 page.png --model model --shard 0/2");
    lab.ok("index s1 page.png --model model --shard 1/2");
    lab.ok("merge merged s0 s1");
    assert_eq!(lab.counts("merged"), [1, 0, 0]);
}
