use std::collections::BTreeMap;

use image::GrayImage;

use super::*;
use crate::matching::{self, InMemory, Query};
use crate::progress::Silent;
use crate::synthetic::Hand;

fn page(hand: u64, text: u64) -> GrayImage {
    Hand::new(hand).write(100 * hand + text, 420, 220)
}

fn fit(method: &Method, pages: &Vec<GrayImage>) -> (Model, Vec<Outcome>) {
    let run = Run { device: &Device::cpu(), progress: &Silent, seed: 0 };
    let Fitted { model, outcomes } = Model::fit_pages(method, pages, &run).unwrap();
    let mut encoded = BTreeMap::new();
    let keep = |index, outcome| {
        assert!(encoded.insert(index, outcome).is_none());
        Ok(())
    };
    model.encode_pages(pages, &run, keep).unwrap();
    assert!(
        outcomes.iter().all(|(index, outcome)| encoded[index] == *outcome),
        "fitting encodes alike"
    );
    (model, encoded.into_values().collect())
}

fn vlad(sample: usize) -> Method {
    Method::named("vlad")
        .unwrap()
        .to_toml()
        .replace("sample = 1024", &format!("sample = {sample}"))
        .parse()
        .unwrap()
}

#[test]
fn a_model_does_not_depend_on_order_or_threads_and_passes_over_blank_pages() {
    let mut pages: Vec<_> = (0..7).map(|number| page(number % 3, number)).collect();
    pages.extend((0..7).map(|tone| GrayImage::from_pixel(50, 50, [200 + tone].into())));
    let (model, outcomes) = fit(&vlad(5), &pages);
    assert!(model.sample_pages() == 5 && model.sample_is_full());
    assert_eq!(outcomes.iter().filter(|outcome| **outcome == Outcome::Blank).count(), 7);

    pages.reverse();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (again, reversed) = one_thread.install(|| fit(&vlad(5), &pages));
    assert_eq!(again.id(), model.id());
    assert!(reversed.iter().rev().eq(&outcomes));
}

#[test]
fn a_saved_model_comes_back_whole_and_damage_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let (model, _) = fit(&vlad(1024), &vec![page(1, 1)]);
    model.save(&path).unwrap();
    assert_eq!(Model::load(&path).unwrap().tensors().checksum(), model.id());

    let mut bytes = std::fs::read(&path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    for damaged in [&bytes[..], &bytes[..middle], b""] {
        std::fs::write(&path, damaged).unwrap();
        assert!(Model::load(&path).unwrap_err().to_string().contains("damaged"));
    }
}

#[test]
fn a_hand_with_most_of_the_pages_is_not_whitened_away() {
    let hands: Vec<u64> = [1; 40].into_iter().chain([2; 12]).chain(3..11).collect();
    let pages = hands.iter().zip(0..).map(|(&hand, text)| page(hand, text)).collect();
    let (model, outcomes) = fit(&vlad(1024), &pages);
    let records = outcomes.iter().map(|outcome| match outcome {
        Outcome::Encoded(record) => record,
        other => panic!("{other:?}"),
    });
    let stored: InMemory = records.clone().collect();
    let queries: Vec<_> = records
        .enumerate()
        .take(52)
        .map(|(row, record)| Query { record, own_row: Some(row) })
        .collect();
    let rankings = matching::search(&model, &Device::cpu(), &stored, &queries, 60).unwrap();
    for (hits, hand) in rankings.iter().zip(&hands) {
        let own = hands.iter().filter(|other| *other == hand).count();
        let right = hits[..own].iter().filter(|hit| hands[hit.row] == *hand).count();
        assert!(10 * right >= 9 * own, "{right} of {own}");
        assert!(hits.is_sorted_by(|a, b| a.score >= b.score));
    }
}
