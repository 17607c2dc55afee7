//! The main job: index, search, identify, evaluate and inspect.

use std::process::Stdio;

use crate::support::{Lab, Ran, file_name, has_llvmpipe};

/// Asserts that each of the 12 pages finds itself, and then the other two by its hand.
#[track_caller]
fn assert_hands_are_found(ranking: &[Vec<(String, f64)>]) {
    assert_eq!(ranking.len(), 12);
    for (query, hits) in ranking.iter().enumerate() {
        let hand = format!("h{}_", 1 + query / 3);
        assert_eq!(hits[0].0, format!("{hand}{}.png", 1 + query % 3));
        assert!(hits[..3].iter().all(|(name, _)| name.starts_with(&hand)), "{hits:?}");
        assert!(hits.len() == 12 && hits.is_sorted_by(|a, b| a.1 >= b.1), "{hits:?}");
    }
}

#[test]
fn a_search_lists_the_query_and_then_its_hand() {
    let lab = Lab::with_gallery();
    assert_hands_are_found(&lab.ranking("gallery", "scans"));

    lab.page("new.jpg", 3, 9);
    let ran = lab.ok("search gallery new.jpg scans/h1_1.png new.jpg --top 2 --json --device cpu");
    let lines = ran.says("device: cpu").lines();
    let queries: Vec<_> = lines.iter().map(|line| file_name(&line["query"])).collect();
    assert_eq!(queries, ["new.jpg", "h1_1.png", "new.jpg"]);
    let hit = &lines[0]["hits"][1];
    assert!(hit["rank"] == 2 && hit["page"] == 1 && hit.get("writer").unwrap().is_null(), "{hit}");
    assert!(file_name(&hit["path"]).starts_with("h3_") && lines[0]["hits"][2].is_null(), "{hit}");
}

#[test]
fn a_gallery_from_one_device_is_searched_on_another() {
    if !has_llvmpipe() {
        return;
    }
    let lab = Lab::with_gallery();
    lab.page("new.png", 2, 9);
    lab.ok("index shaded scans --device llvmpipe").says("device: llvmpipe");
    assert_hands_are_found(&lab.ranking("shaded", "scans --device llvmpipe"));
    for gallery in ["gallery", "shaded"] {
        let [cpu, shaders] = ["cpu", "llvmpipe"]
            .map(|device| lab.ranking(gallery, &format!("new.png --device {device}")).remove(0));
        for (name, score) in &cpu {
            let twin = shaders.iter().find(|hit| hit.0 == *name).unwrap();
            assert!((twin.1 - score).abs() < 0.01, "{cpu:?} {shaders:?}");
        }
    }
}

#[test]
fn threads_that_share_a_device_store_what_one_thread_does() {
    let lab = Lab::new();
    lab.pages("scans", 1..=2, 1..=3);
    lab.ok("fit model scans");
    for device in ["cpu"].into_iter().chain(has_llvmpipe().then_some("llvmpipe")) {
        let [one, many] = [1, 12].map(|threads| {
            let gallery = format!("{device}-{threads}");
            lab.ok(&format!(
                "index {gallery} scans --model model --device {device} --threads {threads}"
            ));
            lab.read(&format!("{gallery}/generation-1/vectors.bin"))
        });
        assert!(one == many, "{device}");
    }
}

#[test]
fn a_plain_folder_ranks_as_its_gallery_and_leaves_nothing_behind() {
    let lab = Lab::with_gallery();
    let entries = || std::fs::read_dir(lab.path("")).unwrap().count();
    let before = (lab.files(""), entries());
    assert_eq!(lab.ranking("scans", "scans --threads 1"), lab.ranking("gallery", "scans"));
    assert!((lab.files(""), entries()) == before);
}

#[test]
fn a_fitted_model_is_the_one_that_index_fits() {
    let lab = Lab::with_gallery();
    let fitted = lab.ok("fit model scans/h4_3.png scans --json").line();
    assert_eq!((&fitted["model"], &fitted["pages"]), (&lab.model("gallery"), &12.into()));
    assert_ne!(lab.ok("fit model scans --seed 1 --json").line()["model"], fitted["model"]);
}

#[test]
fn identify_names_the_writer_or_says_how_to_give_some() {
    let lab = Lab::with_gallery();
    lab.page("new.png", 2, 9);
    lab.run("identify gallery new.png").exits(1).says("`writer`");
    lab.ok(r"index gallery scans --writer-pattern ^(h\d)_");
    let answer = lab.ok("identify gallery new.png --json").line();
    assert!(answer.get("writer").is_some(), "{answer}");
    assert_eq!(answer["candidates"][0]["writer"], "h2");
    assert_eq!(answer["candidates"].as_array().unwrap().len(), 4);
}

#[test]
fn evaluate_scores_a_table_and_writes_its_ranks() {
    let lab = Lab::with_gallery();
    let rows = (1..=4).flat_map(|h| (1..=3).map(move |t| format!("scans/h{h}_{t}.png,={h}\n")));
    lab.write("labels.csv", format!("path,writer\n{}", rows.collect::<String>()));
    let report = lab.ok("evaluate labels.csv --json --ranks ranks.csv").line();
    assert!(report["pages"] == 12 && report["top1"] == 100.0 && report["map"] == 100.0, "{report}");
    let ranks = String::from_utf8(lab.read("ranks.csv")).unwrap();
    assert_eq!(ranks.lines().filter(|row| row.contains(",'=")).count(), 12, "{ranks}");
    lab.run("evaluate labels.csv --ranks labels.csv").exits(1).says("labels.csv: exists");
}

#[test]
fn inspect_draws_a_page_or_a_region() {
    let lab = Lab::new();
    lab.page("page.png", 1, 1);
    let size = || image::image_dimensions(lab.path("seen.png")).unwrap();
    let whole = (lab.ok("inspect page.png --out seen.png --json").line(), size());
    let part =
        (lab.ok("inspect page.png --region 0,0,240,140 --out seen.png --json").line(), size());
    assert!(
        part.0["points"].as_u64() > Some(0)
            && part.0["points"].as_u64() < whole.0["points"].as_u64()
    );
    assert!(part.1.0 < whole.1.0 && part.1.1 < whole.1.1);
    lab.run("inspect page.png --page 2 --out seen.png").exits(1).says("page 2");
}

#[test]
fn a_picture_from_inspect_never_passes_for_a_scan() {
    let lab = Lab::with_gallery();
    let before = lab.ok("status gallery --json").line();
    lab.ok("inspect scans/h1_1.png --out scans/seen.png");
    assert_eq!(lab.ok("index gallery scans --json").line(), before);
    lab.run("search gallery scans/seen.png").exits(3).says("scribal inspect");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let lab = Lab::with_gallery();
    for arguments in ["search gallery scans --device cpu", "status gallery --pages", "devices"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::from(lab.command(arguments).stdout(Stdio::from(writer)).output().unwrap());
        assert!(!ran.exits(0).stderr.contains("pipe"));
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let lab = Lab::new();
    let help = lab.ok("--help").stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"index"), "{help}");
    for name in names {
        assert!(
            lab.ok(&format!("{name} --help")).stdout.contains(&format!("  scribal {name}")),
            "{name}"
        );
    }
}
