use super::*;

#[test]
fn a_folder_gives_its_pages_and_passes_over_the_rest() {
    let folder = Folder::new();
    for name in
        ["b/Folio 1.JPG", "b/no extension", "a/1/2/3/deep.txt", "._hidden.png", "gallery/own.png"]
    {
        folder.write_page(name);
    }
    for name in ["Thumbs.db", "notes.txt", "labels.csv", "c.xml", "broken.TIF"] {
        folder.write(name, "P1 is a shelf mark");
    }
    folder.write("empty.pdf", "");
    let options = ListOptions { excluded: vec![folder.path("gallery")], ..ListOptions::default() };
    let listing = folder.list(&["b/no extension", "", "b", "missing.png", "Thumbs.db"], &options);
    let expected = [
        "b/no extension",
        "a/1/2/3/deep.txt",
        "b/Folio 1.JPG",
        "broken.TIF",
        "empty.pdf",
        "missing.png",
        "Thumbs.db",
    ];
    assert_eq!(folder.names(&listing.entries), expected);
    let is_read: Vec<_> = listing.entries.iter().map(|entry| read(&entry.source).is_ok()).collect();
    assert_eq!(is_read, [true, true, true, false, false, false, false]);
}

#[cfg(target_os = "linux")]
#[test]
fn links_loops_pipes_and_odd_names_do_no_harm() {
    use std::ffi::OsStr;
    use std::os::unix::{ffi::OsStrExt, fs::symlink};

    let folder = Folder::new();
    let page = folder.write_page(OsStr::from_bytes(b"a/caf\xe9.png"));
    symlink(&page, folder.path("again.png")).unwrap();
    symlink("..", folder.path("a/up")).unwrap();
    symlink("itself.png", folder.path("itself.png")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success()
    );
    let entries = folder.list(&[""], &ListOptions::default()).entries;
    let paths: Vec<_> = entries.iter().map(|entry| entry.source.path.clone()).collect();
    assert_eq!(paths, [page, folder.path("itself.png")]);
    assert!(read(&entries[0].source).is_ok() && read(&entries[1].source).is_err());
    assert_fails(read(&Source::new(folder.path("pipe"))), "not a regular file");
}

#[test]
fn writers_come_from_a_table_or_else_from_the_path() {
    let folder = Folder::new();
    folder.write_page("anna/007_1.png");
    folder.write_page("berta/x.png");
    folder.write("labels.csv", "path,writer\nberta/x.png,clara");
    let writers = |inputs: &[&str], writers| {
        let listing = folder.list(inputs, &ListOptions { writers, ..ListOptions::default() });
        assert_eq!(listing.failures, []);
        listing
            .entries
            .into_iter()
            .map(|entry| entry.writer.unwrap_or_default())
            .collect::<Vec<_>>()
    };
    assert_eq!(writers(&[""], WriterRule::Folder), ["anna", "berta"]);
    assert_eq!(writers(&[""], WriterRule::pattern(r"^(\d+)_").unwrap()), ["007", ""]);
    assert_eq!(writers(&[""], WriterRule::pattern(r"^\w").unwrap()), ["0", "x"]);
    let mistyped =
        ListOptions { writers: WriterRule::pattern("zzz").unwrap(), ..Default::default() };
    let refusal = list(&["fixtures/pages".into()], &mistyped).unwrap_err();
    assert!(refusal.to_string().contains("matches no file's name"));
    assert_eq!(writers(&["", "labels.csv"], WriterRule::None), ["", "clara"]);
    assert_eq!(writers(&["", "labels.csv"], WriterRule::Folder), ["anna", "clara"]);
    assert_eq!(writers(&["labels.csv", ""], WriterRule::Folder), ["clara", "anna"]);
}

#[test]
fn a_page_with_two_writers_gets_neither() {
    let folder = Folder::new();
    folder.write("labels.csv", "path,writer\na.png,anna\n./a.png,berta\na.png,anna");
    let Listing { entries, failures } = folder.list(&["labels.csv"], &ListOptions::default());
    assert_eq!((entries.len(), &entries[0].writer, failures.len()), (1, &None, 1));
    assert!(failures[0].to_string().contains(r#"both "anna" and "berta""#));
}
