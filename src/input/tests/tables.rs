use super::*;

pub const CLEAN: &str = "path,writer,split,page,region,place\n\
                     scans/a.png,007,train,,,Köln\n\
                     scans/b c.png,7,test,2,\"1,2,30,40\",\n";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write_page("scans/a.png");
    folder.write_page("scans/b c.png");
    folder
}

#[test]
fn a_clean_table_gives_its_rows() {
    let folder = folder();
    let entries = read_table(&folder.write("labels.csv", CLEAN)).unwrap();
    assert_eq!(folder.names(&entries), ["scans/a.png", "scans/b c.png (page 2) [1,2,30,40]"]);
    let labels: Vec<_> = entries
        .iter()
        .map(|entry| (entry.writer.as_deref(), entry.split, &*entry.metadata["place"]))
        .collect();
    assert_eq!(
        labels,
        [(Some("007"), Some(Split::Train), "Köln"), (Some("7"), Some(Split::Test), "")]
    );
}

#[test]
fn spreadsheets_ways_of_saving_it_change_nothing() {
    let folder = folder();
    let entries = |bytes: &[u8]| read_table(&folder.write("labels.csv", bytes)).unwrap();
    let delimited = |delimiter: &str| {
        CLEAN
            .replace(',', delimiter)
            .replace(&["\"1", "2", "30", "40\""].join(delimiter), "1,2,30,40")
    };
    let texts = [
        delimited(";"),
        delimited("\t"),
        format!("sep=;\r\n{}", delimited(";")),
        format!("\u{feff}{CLEAN}"),
        format!("Hands, by path and writer\n,,,\n\n{CLEAN}"),
        CLEAN.replace('\n', ",,\r\n,,,,,\r\n\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("path,writer", " Path , WRITER").replace("train", "Train "),
        CLEAN.replace("scans/", ".\\SCANS\\").replace("a.png", "A.PNG"),
        CLEAN.replace(",2,\"1,2,30,40\",\n", ",2.0,\"1, 2, 30, 40\""),
    ];
    let clean = entries(CLEAN.as_bytes());
    for text in texts {
        assert_eq!(entries(text.as_bytes()), clean, "{text:?}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(entries(&utf16), clean);
}

#[test]
fn a_malformed_table_names_the_line_and_the_cause() {
    let cases: [(&[u8], &str); 10] = [
        (b"file,writer\na.png,1", "no header row has a column named \"path\""),
        (b"path,Writer,writer\na.png,1,2", "two columns are named \"writer\""),
        (b"path,writer\n", "no rows"),
        (b"path,writer\n\n\n,anna", "line 4: the path is empty"),
        (b"path,region\r\na.png,1,2,3,4", "line 2: 5 cells under 2 columns"),
        (b"path,region\na.png,\"1,2,0,4\"", "line 2: region \"1,2,0,4\""),
        (b"path,page\na.png,0", "line 2: page \"0\""),
        (b"path,split\na.png,val", "line 2: split \"val\""),
        (b"path,note\na.png,\"open\nb.png,shut", "line 2: a quote is never closed"),
        (b"path,writer\na.png,J\xfcrgen", "line 2 is not UTF-8"),
    ];
    let folder = Folder::new();
    for (bytes, cause) in cases {
        assert_fails(list(&[folder.write("labels.csv", bytes)], &ListOptions::default()), cause);
    }
    assert_fails(read_table(&folder.write("labels.xlsx", "PK")), "save the sheet as CSV");
}
