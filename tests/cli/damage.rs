//! Galleries that are cut short, damaged or of a newer format.

use crate::support::Lab;

const SEARCH: &str = "search gallery scans --top 12 --json";

/// Ways to spoil a file, as a function of its bytes.
const HARMS: [fn(&mut Vec<u8>); 4] = [
    |bytes| bytes.truncate(bytes.len() / 2),
    |bytes| bytes.truncate(bytes.len() - 1),
    |bytes| bytes.clear(),
    |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
    },
];

#[test]
fn damaged_records_or_models_are_named_and_a_rebuild_repairs_them() {
    let lab = Lab::with_gallery();
    let answers = lab.ok(SEARCH).stdout;
    for (generation, name) in (1..).zip(["vectors.bin", "codes.bin", "model.safetensors"]) {
        let file = format!("gallery/generation-{generation}/{name}");
        let sound = lab.read(&file);
        let refused = || {
            for arguments in [SEARCH, "status gallery --verify"] {
                assert_eq!(
                    lab.run(arguments).exits(1).says(name).says("scribal rebuild").stdout,
                    ""
                );
            }
        };
        lab.delete(&file);
        refused();
        for harm in HARMS {
            let mut bytes = sound.clone();
            harm(&mut bytes);
            lab.write(&file, bytes);
            refused();
        }
        lab.ok("rebuild gallery");
        assert_eq!(lab.ok(SEARCH).stdout, answers);
    }
}

#[test]
fn a_damaged_catalogue_is_named_and_never_changes_an_answer() {
    let lab = Lab::with_gallery();
    let file = "gallery/generation-1/catalogue.sqlite";
    let (answers, sound) = (lab.ok(SEARCH).stdout, lab.read(file));
    for harm in &HARMS[..3] {
        let mut bytes = sound.clone();
        harm(&mut bytes);
        lab.write(file, &bytes);
        for arguments in [SEARCH, "status gallery", "index gallery scans"] {
            lab.run(arguments).exits(1).says("catalogue.sqlite").says("backup");
        }
        assert!(lab.read(file) == bytes);
    }

    let names =
        sound.windows(8).enumerate().filter(|(_, name)| name == b"h2_2.png").map(|(at, _)| at);
    let block_ends = (4096..=sound.len()).step_by(4096).map(|end| end - 3);
    let mut noticed = 0;
    for at in names.chain(block_ends) {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        lab.write(file, bytes);
        let ran = lab.run(SEARCH);
        if ran.stdout != answers {
            ran.exits(1).says("catalogue is damaged");
            noticed += 1;
        }
    }
    assert!(noticed > 0);
}

#[test]
fn a_newer_or_lost_manifest_is_refused_and_nothing_is_touched() {
    let lab = Lab::with_gallery();
    let refused = |message| {
        let before = lab.files("gallery");
        for arguments in [
            SEARCH,
            "status gallery",
            "index gallery scans",
            "rebuild gallery",
            "remove gallery scans",
        ] {
            lab.run(arguments).exits(1).says("gallery.toml").says(message);
        }
        assert!(lab.files("gallery") == before);
    };
    lab.write("gallery/gallery.toml", "format = 2\nlayout = \"new\"\n");
    refused("newer Scribal");
    lab.write("gallery/gallery.toml", "form");
    refused("damaged");
    lab.delete("gallery/gallery.toml");
    refused("missing");
}
