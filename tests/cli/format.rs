//! A gallery and a model as an earlier build wrote them.

use std::path::Path;

use serde_json::Value;

use crate::support::{Lab, file_name};

#[test]
fn a_gallery_and_a_model_of_format_1_give_the_answer_that_they_gave_when_written() {
    let lab = Lab::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    for folder in ["format-1", "pages"] {
        for (path, bytes) in lab.files(fixtures.join(folder)) {
            lab.write(path.strip_prefix(&fixtures).unwrap(), bytes);
        }
    }
    let expected: Value = serde_json::from_slice(&lab.read("format-1/answer.json")).unwrap();
    let expected = expected["hits"].as_array().unwrap();
    let pages: Vec<_> = expected.iter().map(|hit| hit["path"].as_str().unwrap()).collect();
    assert_eq!(pages.len(), 7);

    lab.ok("status format-1/gallery --verify");
    let options = r"--model format-1/model.safetensors --writer-pattern ^hand\d";
    lab.ok(&format!("index anew {} {options}", pages.join(" ")));
    for gallery in ["format-1/gallery", "anew"] {
        let answer = lab.ok(&format!("search {gallery} pages/hand1_3.jpg --json")).line();
        let hits = answer["hits"].as_array().unwrap();
        assert_eq!(hits.len(), expected.len());
        for (hit, then) in hits.iter().zip(expected) {
            let path = lab.path("pages").join(file_name(&then["path"]));
            assert_eq!(
                (Path::new(hit["path"].as_str().unwrap()), &hit["writer"]),
                (&*path, &then["writer"])
            );
            let change = hit["score"].as_f64().unwrap() - then["score"].as_f64().unwrap();
            assert!(change.abs() < 0.005, "{hit} was {then}");
        }
    }
}
