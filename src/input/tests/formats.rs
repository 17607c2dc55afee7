use std::io::{Cursor, Write};

use image::imageops;
use tiff::encoder::{TiffEncoder, colortype::Gray8};
use tiff::tags::Tag;

use super::*;

/// A TIFF of flat images, each with its side, its grey and one more tag.
fn tiff_of(images: &[(u32, u8, Tag, u16)]) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    for &(side, grey, tag, value) in images {
        let mut image = encoder.new_image::<Gray8>(side, side).unwrap();
        image.encoder().write_tag(tag, value).unwrap();
        image.write_data(&vec![grey; (side * side) as usize]).unwrap();
    }
    file.into_inner()
}

/// The first grey of each page in a file, or why it has none.
fn first_greys(bytes: &[u8]) -> Vec<Result<u8, String>> {
    let folder = Folder::new();
    let listing = list(&[folder.write("pages", bytes)], &ListOptions::default());
    listing
        .unwrap()
        .entries
        .iter()
        .map(|entry| read(&entry.source).map(|page| page[(0, 0)][0]))
        .collect()
}

/// A PDF of one page of 2 x 1 points, whose `/P` is a black and a grey pixel and `/F` is `content`.
fn pdf_of(content: &[u8], filter: &str) -> Vec<u8> {
    let objects = format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n\
         2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n\
         3 0 obj <</Type/Page/MediaBox[0 0 2 1]/Contents 5 0 R/Resources<</XObject<</P 4 0 R/F 5 0 R>>\
         /ExtGState<</Half<</ca 0.5>>/Odd<</BM/Difference>>>>>>>> endobj\n\
         4 0 obj <</Width 2/Height 1/ColorSpace/DeviceGray/Length 2>> stream\n\0e\nendstream endobj\n\
         5 0 obj <</Subtype/Form{filter}/Length {}>> stream\n",
        content.len()
    );
    [objects.as_bytes(), content, b"\nendstream endobj\ntrailer <</Root 1 0 R>>\n%%EOF"].concat()
}

#[test]
fn every_way_of_saving_a_page_gives_its_pixels() {
    let entries = list(&[fixture("")], &ListOptions::default()).unwrap().entries;
    assert!(
        entries.iter().map(|entry| &entry.source.path).eq(&files_in(&fixture(""))),
        "one page a file"
    );
    for Entry { source, .. } in entries {
        let name = source.path.file_name().unwrap().to_string_lossy();
        let expected = original(if name.starts_with("bits") { "bits.png" } else { "grey.png" });
        let page = read(&source).unwrap();
        assert_eq!(page.dimensions(), expected.dimensions(), "{name}");
        let worst = page.iter().zip(expected.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
        assert!(
            worst <= if name.starts_with("lossy") { 16 } else { 0 },
            "{name} is off by {worst}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_never_gives_part_of_a_page() {
    for path in files_in(&fixture("")) {
        let bytes = fs::read(&path).unwrap();
        let whole = decode(&bytes).unwrap();
        for length in (0..16).map(|part| bytes.len() * part / 16) {
            let page = decode(&bytes[..length]);
            assert!(page.is_err() || page == Ok(whole.clone()), "{} at {length}", path.display());
        }
    }
    for name in ["lossy.jpg", "grey.png", "grey-lzw.tif", "grey.jp2", "grey.bmp", "bits-jbig2.pdf"]
    {
        let bytes = bytes_of(name);
        assert_fails(decode(&bytes[..bytes.len() / 2]), "cut short");
    }
}

#[test]
fn damage_that_a_format_can_show_is_refused() {
    for name in ["grey.png", "grey-tiles.tif", "grey-palette.pdf", "bits-g4-lsb.tif"] {
        let mut bytes = bytes_of(name);
        let middle = if name.ends_with("pdf") { 900 } else { bytes.len() / 4 };
        bytes[middle..middle + 12].fill(0);
        assert!(decode(&bytes).is_err(), "{name}");
    }
}

#[test]
fn colours_are_weighed_by_rec_601() {
    let page = decode(b"P6 3 1 255\n\xff\0\0\0\xff\0\0\0\xff").unwrap();
    assert_eq!(page.into_raw(), [76, 150, 29]);
}

#[test]
fn a_header_past_the_pixel_limit_is_refused() {
    let jpeg = replaced(&bytes_of("lossy.jpg"), b"\x08\0\x3b\0\x65", b"\x08\xff\0\xff\0");
    let tiff = replaced(
        &tiff_of(&[(77, 0, Tag::Orientation, 1)]),
        b"\x01\0\0\0\x4d\0\0\0",
        b"\x01\0\0\0\x4d\0\0\x4d",
    );
    let pdf = replaced(&pdf_of(b"/P Do", ""), b"/Width 2/Height 1", b"/Width 90000/Height 90000");
    for bytes in [&jpeg[..], &tiff, &pdf, b"P5 100000 100000 255\n"] {
        assert_fails(decode(bytes), "the limit is 800 megapixels");
    }
}

#[test]
fn what_is_no_page_says_why() {
    assert_fails(decode(b""), "the file is empty");
    assert_fails(decode(b"BMW, not a bitmap"), "not an image or a PDF");
    assert_fails(decode(b"GIF89a"), "GIF files are not supported");
    assert_fails(read(&Source::new(fixture(""))), "not a regular file");
    assert_fails(read(&Source { page: 2, ..Source::new(fixture("grey.png")) }), "only one page");
    assert_fails(
        read(&Source { page: 2, ..Source::new(fixture("grey-lzw.tif")) }),
        "ends with page 1",
    );
}

#[test]
fn a_panic_is_an_error() {
    assert_fails(reader::guarded::<()>(|| panic!("row {}", 3)), "the decoder gave up: row 3");
}

#[test]
fn a_tiff_has_its_pages_but_not_their_thumbnails() {
    let kind = Tag::NewSubfileType;
    let bytes = tiff_of(&[(40, 1, kind, 0), (5, 2, kind, 1), (40, 3, kind, 0), (20, 4, kind, 0)]);
    assert_eq!(first_greys(&bytes), [Ok(1), Ok(3), Ok(4)]);
    let number = Tag::Unknown(297);
    let pyramid = tiff_of(&[(40, 1, number, 0), (20, 2, number, 0), (10, 3, number, 1)]);
    assert_eq!(first_greys(&pyramid), [Ok(1), Ok(3)]);
    let cut = first_greys(&bytes[..bytes.len() - 200]);
    assert_eq!((cut.len(), &cut[..2]), (3, &[Ok(1), Ok(3)][..]));
    assert_fails(cut[2].clone(), "page 3: the file is cut short");
}

#[test]
fn a_region_is_of_the_upright_page_and_clipped_to_it() {
    let expected = imageops::crop_imm(&original("grey.png"), 70, 20, 31, 10).to_image();
    let region =
        |name, text: &str| read(&Source::new(fixture(name)).narrowed(text.parse().unwrap()));
    for name in ["grey.png", "grey-turned.tif", "grey-turned.png"] {
        assert_eq!(region(name, "70,20,500,10"), Ok(expected.clone()));
    }
    assert_fails(region("grey.png", "101,0,5,5"), "outside the page of 101 x 59");
}

#[test]
fn a_pdf_page_is_composed_or_refused_by_name() {
    let page = |content: &str| decode(&pdf_of(content.as_bytes(), "")).map(GrayImage::into_raw);
    assert_eq!(page("2 0 0 1 0 0 cm /P Do BT (a footer) Tj ET"), Ok(vec![0, 101]));
    assert_eq!(page("-2 0 0 1 2 0 cm /P Do"), Ok(vec![101, 0]));
    assert_eq!(page("2 0 0 1 0 0 cm /Half gs /P Do"), Ok(vec![128, 178]));
    assert_eq!(page("2 0 0 1 0 0 cm /P Do 0.2 g BI /W 2 /H 1 /IM true ID @ EI"), Ok(vec![51, 101]));
    assert!(page("").unwrap().iter().all(|&grey| grey == 255));
    assert_fails(
        page(&format!("/P Do BT ({}) Tj ET", "a".repeat(501))),
        "type is set over its image",
    );
    assert_fails(page("/P Do /Odd gs /P Do"), "a blend mode");
    assert_fails(page("BT (typed) Tj ET"), "no scanned image");
    assert_fails(page("/P Do /Gone Do"), "an image of the page is missing");
    assert_fails(page("/P Do (never closed /P Do"), "content is damaged");
    assert_fails(page("/F Do"), "nested more than 32 deep");
}

#[test]
fn a_pdf_that_is_encrypted_incomplete_or_a_bomb_is_refused() {
    let plain = pdf_of(b"/P Do", "");
    let key = "00".repeat(32);
    let lock =
        format!("trailer <</Encrypt<</Filter/Standard/V 1/R 2/P -1/O<{key}>/U<{key}>>>/ID[(a)(a)]");
    assert_fails(
        decode(&replaced(&bytes_of("bits-jbig2.pdf"), b"trailer\n<<", lock.as_bytes())),
        "encrypted",
    );
    assert_fails(
        decode(&replaced(&plain, b"[3 0 R]/Count 1", b"[9 0 R 3 0 R]/Count 2")),
        "1 of its 2 pages",
    );
    let mut bomb = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    bomb.write_all(&vec![b' '; 17 << 20]).unwrap();
    assert_fails(
        decode(&pdf_of(&bomb.finish().unwrap(), "/Filter/FlateDecode")),
        "inflates past its limit",
    );
}
