//! Every kind of input, through the binary.

use std::fs;

use image::imageops::{self, FilterType};
use scribal::synthetic::Hand;

use crate::support::{Lab, file_name};

/// One small page in every format. Those named `grey*` hold the very same pixels.
const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/formats");

/// The file names of each query's nearest page.
fn nearest(lab: &Lab, queries: &str) -> Vec<String> {
    lab.ranking("gallery", queries).into_iter().map(|mut hits| hits.remove(0).0).collect()
}

#[test]
fn the_same_pixels_get_the_same_neighbours_in_any_format() {
    let lab = Lab::with_gallery();
    for (name, bytes) in lab.files(FORMATS) {
        let name = name.file_name().unwrap().to_str().unwrap();
        if name.starts_with("grey") {
            lab.write(format!("queries/{name}"), bytes);
        }
    }
    let rankings = lab.ranking("gallery", "queries");
    assert_eq!((rankings.len(), rankings[0].len()), (lab.files("queries").len(), 12));
    assert!(rankings.iter().all(|ranking| *ranking == rankings[0]));
}

#[test]
fn a_page_finds_its_hand_as_a_jpeg_enlarged_or_in_negative() {
    let lab = Lab::with_gallery();
    let mut page = Hand::new(3).write(77, 480, 280);
    page.save(lab.path("small.jpg")).unwrap();
    imageops::resize(&page, 960, 560, FilterType::CatmullRom).save(lab.path("twice.bmp")).unwrap();
    imageops::invert(&mut page);
    page.save(lab.path("microfilm.webp")).unwrap();
    let nearest = nearest(&lab, "small.jpg twice.bmp microfilm.webp");
    assert!(
        nearest.len() == 3 && nearest.iter().all(|name| name.starts_with("h3_")),
        "{nearest:?}"
    );
}

#[test]
fn every_file_of_a_share_is_accounted_for() {
    let lab = Lab::new();
    lab.pages("share/Box 1/a/b", 1..=2, 1..=2);
    lab.rename("share/Box 1/a/b/h1_1.png", "share/Box 1/really a png.TIF");
    lab.blank_page("share/flyleaf.png");
    for name in ["Thumbs.db", "._flyleaf.png", "notes.txt", "corrupt.JPG"] {
        lab.write(format!("share/{name}"), "something else");
    }
    let pdf = fs::read(format!("{FORMATS}/bits-jbig2.pdf")).unwrap();
    lab.write("share/half a pdf", &pdf[..pdf.len() / 2]);

    // The second run meets the gallery among the scans.
    for _ in 0..2 {
        lab.run("index share/gallery share").exits(3).says("half a pdf: the file is cut short");
        assert_eq!(lab.counts("share/gallery"), [4, 1, 2]);
    }
    let pages = lab.ok("status share/gallery --pages").stdout;
    assert!(
        pages.lines().any(|line| line.contains("corrupt.JPG") && line.contains("not an image"))
    );
}

#[test]
fn a_marginal_hand_is_an_entry_of_its_own() {
    let lab = Lab::with_gallery();
    let mut page = Hand::new(1).write(77, 800, 300);
    imageops::replace(&mut page, &Hand::new(2).write(78, 340, 300), 460, 0);
    lab.write(
        "leaf/1r.xml",
        r#"<PcGts><Page imageFilename="1r.png" imageWidth="800" imageHeight="300">
        <TextRegion id="text"><Coords points="0,0 455,0 455,300 0,300"/></TextRegion>
        <TextRegion id="gloss" type="marginalia"><Coords points="465,0 800,0 800,300 465,300"/></TextRegion>
        </Page></PcGts>"#,
    );
    page.save(lab.path("leaf/1r.png")).unwrap();
    assert!(nearest(&lab, "leaf/1r.xml")[0].starts_with("h1_"));
    lab.write("gloss.csv", "path,region\nleaf/1r.png,leaf/1r.xml#gloss");
    assert!(nearest(&lab, "gloss.csv")[0].starts_with("h2_"));

    lab.ok("index gallery leaf --layout regions");
    assert_eq!(lab.counts("gallery"), [14, 0, 0]);
    let hits = lab.ok("search gallery gloss.csv --top 2 --json").line()["hits"].take();
    assert_eq!(file_name(&hits[0]["path"]), "1r.png");
    assert!(file_name(&hits[1]["path"]).starts_with("h2_"));
}
