use image::imageops;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::degrade::Degradation;
use super::*;
use crate::synthetic::Hand;

fn written() -> GrayImage {
    Hand::new(1).write(1, 900, 500)
}

/// Paper that darkens to one side, with a grain of up to `grain` levels either way.
fn paper(grain: i32) -> GrayImage {
    let mut rng = Pcg64::seed_from_u64(5);
    GrayImage::from_fn(900, 500, |x, _| {
        [(225 - x as i32 / 30 + rng.random_range(-grain..=grain)) as u8].into()
    })
}

fn ruled(mut page: GrayImage, slope: f32) -> GrayImage {
    for (x, y, pixel) in page.enumerate_pixels_mut() {
        if (y as f32 + slope * x as f32) % 47.0 < 2.0 || (100..102).contains(&x) {
            pixel[0] = pixel[0].min(110);
        }
    }
    page
}

fn through_jpeg(page: &GrayImage) -> GrayImage {
    let mut bytes = Vec::new();
    image::codecs::jpeg::JpegEncoder::new_with_quality(&mut bytes, 30).encode_image(page).unwrap();
    image::load_from_memory(&bytes).unwrap().into_luma8()
}

fn scale_and_length(page: GrayImage) -> (f32, f32) {
    let page = Page::new(page).unwrap();
    let writing = page.writing().expect("not blank");
    (writing.scale(), writing.length())
}

/// In every form, so that the look at a page's middle is held to the same answer.
fn is_blank(grey: &GrayImage) -> bool {
    let [clean, otsu] = [Prepare::Clean, Prepare::Otsu]
        .map(|form| Page::new(grey.clone()).and_then(|page| page.prepared(form)));
    assert_eq!(clean.is_none(), otsu.is_none());
    clean.is_none()
}

#[track_caller]
fn assert_within(found: f32, expected: f32, share: f32) {
    assert!((found / expected - 1.0).abs() < share, "{found} against {expected}");
}

#[test]
fn leaves_without_writing_are_blank() {
    let mut bordered = paper(4);
    bordered
        .enumerate_pixels_mut()
        .filter(|(x, y, _)| *x < 60 || *y < 25)
        .for_each(|(.., pixel)| pixel[0] = 20);
    let mut dusty = paper(4);
    for spot in 0..30 {
        imageops::replace(
            &mut dusty,
            &GrayImage::new(3 + spot % 5, 3 + spot % 4),
            i64::from(spot * 29),
            i64::from(spot * 173 % 490),
        );
    }
    let leaves = [
        ("empty", GrayImage::new(0, 0)),
        ("one pixel", GrayImage::new(1, 1)),
        ("black", GrayImage::new(300, 200)),
        ("bare", paper(0)),
        ("grainy", paper(14)),
        ("JPEG noise", through_jpeg(&paper(14))),
        ("specks", Degradation::new(0.0, 0.1).unwrap().apply(paper(2), 1)),
        ("dust", dusty),
        ("surround", bordered),
        ("ruled", ruled(paper(4), 0.0)),
        ("ruled askew", through_jpeg(&ruled(paper(4), 0.03))),
    ];
    for (name, leaf) in leaves {
        assert!(is_blank(&leaf), "{name}");
    }
}

#[test]
fn faint_pencil_and_a_single_word_are_not_blank() {
    let mut pencil = written();
    pencil.iter_mut().for_each(|pixel| *pixel = 205 + *pixel / 7);
    assert_within(scale_and_length(pencil).1, scale_and_length(written()).1, 0.25);

    let word = imageops::crop_imm(&written(), 200, 30, 110, 60).to_image();
    let mut leaf = GrayImage::from_pixel(2000, 1500, [Tones::of(&word, 1).quantile(0.5)].into());
    imageops::replace(&mut leaf, &word, 900, 700);
    assert!(!is_blank(&leaf) && !is_blank(&word));
}

#[test]
fn a_black_heading_does_not_hide_faint_writing() {
    let mut page = Hand::new(1).write(1, 1800, 1000);
    let heading = resize::scaled(&imageops::crop_imm(&page, 200, 30, 250, 55).to_image(), 3.0);
    page.iter_mut().for_each(|pixel| *pixel = 195 + *pixel / 6);
    let (_, length) = scale_and_length(page.clone());
    imageops::replace(&mut page, &heading, 500, 0);
    assert_within(scale_and_length(page).1, length, 0.4);
}

#[test]
fn a_negative_gives_the_same_writing() {
    let mut negative = written();
    imageops::invert(&mut negative);
    let clean = |page| Page::new(page).unwrap().prepared(Prepare::Clean).unwrap();
    assert!(clean(negative) == clean(written()));
}

#[test]
fn the_scale_follows_the_resolution() {
    let (scale, _) = scale_and_length(written());
    for factor in [1.5, 3.0] {
        assert_within(scale_and_length(resize::scaled(&written(), factor)).0 * factor, scale, 0.1);
    }
    let bold = filters::threshold(&resize::scaled(&Hand::new(1).write(1, 500, 200), 14.0), 150);
    assert_eq!(
        Page::new(bold.clone()).unwrap().prepared(Prepare::Flat).unwrap().width(),
        bold.width()
    );
    assert_within(scale_and_length(bold).0 * 14.0, scale, 0.25);
}

#[test]
fn rules_noise_and_blur_leave_the_writing() {
    let sharp = resize::scaled(&written(), 2.0);
    let (scale, length) = scale_and_length(sharp.clone());
    let degraded =
        |sigma, density| Degradation::new(sigma, density).unwrap().apply(sharp.clone(), 1);
    for page in
        [ruled(sharp.clone(), 0.0), degraded(0.0, 0.3), degraded(3.0, 0.0), degraded(4.5, 0.0)]
    {
        let found = scale_and_length(page);
        assert_within(found.0, scale, 0.2);
        assert_within(found.1, length, 0.35);
    }
    assert!(deblur::restored(&written(), 3.0).is_none());
}
