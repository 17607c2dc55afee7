//! Seeded properties of the parsers, on valid inputs and on mutations of them.
//!
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a fuzzing run of the same tests.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::layouts::{ALTO, PAGE_XML};
use super::*;
use crate::method::Method;

/// Pieces of the formats' syntax, and numbers at which sizes go wrong.
const TOKENS: &[&[u8]] = &[
    b"\0",
    b"\x01",
    b"\x02",
    b"\x03",
    b"\x06",
    b"\x08",
    b"\x10",
    b"\xff",
    b"\xff\xff",
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"0",
    b"-1",
    b"1e99",
    b"nan",
    b"4294967296",
    b"\"",
    b",",
    b";",
    b"\n",
    b"\r",
    b"#",
    b"<",
    b"/>",
    b"&",
    b"[",
    b"]",
    b"=",
    "\u{feff}".as_bytes(),
];

fn seeded() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, ..config }
}

/// One of `samples` after a few edits. With `keep_offsets` they only overwrite.
fn mutated(samples: Vec<Vec<u8>>, keep_offsets: bool) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![select(TOKENS).prop_map(<[u8]>::to_vec), vec(any::<u8>(), 0..3)];
    let edits = vec((any::<Index>(), any::<bool>(), 0..6_usize, piece), 1..5);
    (select(samples), edits).prop_map(move |(mut bytes, edits)| {
        for (index, is_near_end, removed, piece) in edits {
            // A TIFF's directory and a PDF's dictionaries are near the end.
            let span = if is_near_end { bytes.len().min(400) } else { bytes.len() };
            let at = bytes.len() - index.index(span + 1);
            let end = bytes.len().min(at + if keep_offsets { piece.len() } else { removed });
            bytes.splice(at..end, piece);
        }
        bytes
    })
}

fn mutated_text(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let samples = samples.iter().map(|text| text.as_bytes().to_vec()).collect();
    mutated(samples, false).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The files in `folder` of the repository that have one of `extensions`.
fn samples(folder: &str, extensions: &[&str]) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let paths =
        files_in(&folder).into_iter().filter(|path| format::has_extension(path, extensions));
    paths.map(|path| fs::read(path).unwrap()).collect()
}

/// The reader catches panics, but we know of none, and want to hear of a new one.
fn decodes_without_a_panic(bytes: &[u8]) -> Result<(), TestCaseError> {
    let cause = decode(bytes).err().unwrap_or_default();
    prop_assert!(!cause.contains("the decoder gave up"), "{cause}");
    Ok(())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_cells_survive_a_table(
        rows in vec(("[a-z][a-z ,;\"]{0,6}[a-z]", "[0-9\"',;=]([^\\x00]{0,8}[a-zé])?"), 1..5),
        delimiter in select(b",;\t".as_slice()),
    ) {
        let mut table = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        table.write_record(["writer", "path"]).unwrap();
        rows.iter().for_each(|(path, writer)| table.write_record([writer, path]).unwrap());
        let folder = Folder::new();
        let entries = read_table(&folder.write("labels.csv", table.into_inner().unwrap())).unwrap();
        let writers = entries.iter().map(|entry| entry.writer.clone().unwrap());
        prop_assert_eq!(folder.names(&entries).into_iter().zip(writers).collect::<Vec<_>>(), rows);
    }

    #[test]
    fn a_mutated_table_gives_valid_entries_or_an_error(text in mutated_text(&[tables::CLEAN, "Path;Region\na;b.xml#c"])) {
        let folder = Folder::new();
        for Entry { source, writer, .. } in read_table(&folder.write("labels.csv", text)).unwrap_or_default() {
            prop_assert!(source.path.is_absolute() && source.page >= 1 && writer.as_deref() != Some(""));
        }
    }

    #[test]
    fn an_area_is_its_text(text in mutated_text(&["1,20,300,4000", "page/a.xml#r1", "a.XML"])) {
        if let Ok(area) = text.parse::<Area>() {
            prop_assert_eq!(area.to_string().parse(), Ok(area));
        }
    }

    #[test]
    fn a_mutated_layout_cuts_within_its_page(text in mutated_text(&[PAGE_XML, ALTO])) {
        let page = GrayImage::from_pixel(101, 59, [200].into());
        let layout = layout::parse(&text).ok().flatten().unwrap_or_default();
        let ids = layout.regions.iter().map(|region| Some(region.id.as_str())).chain([None]);
        for part in ids.flat_map(|id| layout.cut(&page, id)) {
            prop_assert!(part.width() <= 101 && part.height() <= 59 && part.iter().all(|&grey| grey == 200));
        }
    }

    #[test]
    fn a_mutated_method_file_is_a_method_or_a_message(bytes in mutated(samples("methods", &["toml"]), false)) {
        let error = String::from_utf8_lossy(&bytes).parse::<Method>().err();
        prop_assert!(error.is_none_or(|error| !error.to_string().is_empty()));
    }

    #[test]
    fn a_mutated_tiff_is_a_page_or_an_error(bytes in mutated(samples("fixtures/formats", &["tif", "ptif"]), true)) {
        decodes_without_a_panic(&bytes)?;
    }

    #[test]
    fn a_mutated_pdf_is_a_page_or_an_error(bytes in mutated(samples("fixtures/formats", &["pdf"]), true)) {
        decodes_without_a_panic(&bytes)?;
    }

    #[test]
    fn a_mutated_image_is_a_page_or_an_error(
        bytes in mutated(samples("fixtures/formats", &["jpg", "png", "jp2", "j2k", "bmp", "pbm", "webp"]), true),
    ) {
        decodes_without_a_panic(&bytes)?;
    }
}
