use image::imageops::crop_imm;

use super::*;

pub const PAGE_XML: &str = r#"<?xml version="1.0"?><pc:PcGts xmlns:pc="urn:page">
<pc:Page imageFilename="C:\scans\a&amp;b.tif" imageWidth="101" imageHeight="59">
<pc:ImageRegion id="picture"><pc:Coords points="0,0 9,0 9,9"/></pc:ImageRegion>
<pc:TextRegion id="main"><pc:Coords points="10,20 60,20 60,50 10,50"/>
  <pc:TextLine><pc:Coords points="1,1 2,1 2,2"/></pc:TextLine></pc:TextRegion>
<pc:TextRegion id="note" custom="structure {type:marginalia;}"><pc:Coords>
  <pc:Point x="70" y="10"/><pc:Point x="100" y="10"/><pc:Point x="100" y="40"/></pc:Coords></pc:TextRegion>
</pc:Page></pc:PcGts>"#;

/// The same regions, in units of half a pixel.
pub const ALTO: &str = r#"<alto><Description><sourceImageInformation><fileName>a&amp;b.tif</fileName>
</sourceImageInformation></Description>
<Tags><OtherTag ID="m" LABEL="MarginTextZone"/><OtherTag ID="g" LABEL="GraphicZone"/></Tags>
<Layout><Page WIDTH="202" HEIGHT="118"><PrintSpace>
<TextBlock ID="picture" TAGREFS="g" HPOS="0" VPOS="0" WIDTH="18" HEIGHT="18"/>
<TextBlock ID="main" HPOS="20.0" VPOS="40" WIDTH="100" HEIGHT="60"/>
<TextBlock ID="note" TAGREFS="m" HPOS="0" VPOS="0" WIDTH="9" HEIGHT="9">
  <Shape><Polygon POINTS="140 20 200 20 200 80"/></Shape></TextBlock>
</PrintSpace></Page></Layout></alto>"#;

/// A page that is stored on its side, and its layout.
fn folder_with(layout: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a&b.tif", bytes_of("grey-turned.tif"));
    folder.write("page/a&b.xml", layout);
    folder
}

fn using(layout: LayoutUse) -> ListOptions {
    ListOptions { layout, ..ListOptions::default() }
}

#[test]
fn both_formats_give_the_main_text_and_the_margin() {
    let page = original("grey.png");
    for layout in [PAGE_XML, ALTO] {
        let folder = folder_with(layout);
        let entries = |input, layout| folder.list(&[input], &using(layout)).entries;
        assert_eq!(folder.names(&entries("", LayoutUse::Ignore)), ["a&b.tif"]);
        let text = entries("", LayoutUse::Text);
        assert_eq!(folder.names(&text), ["a&b.tif [page/a&b.xml]"]);
        assert_eq!(entries("page/a&b.xml", LayoutUse::Ignore), text);
        assert_eq!(read(&text[0].source), Ok(crop_imm(&page, 10, 20, 50, 30).to_image()));

        let regions = entries("", LayoutUse::Regions);
        assert_eq!(
            folder.names(&regions),
            ["a&b.tif [page/a&b.xml#main]", "a&b.tif [page/a&b.xml#note]"]
        );
        // The note is a triangle, and the rest of its box is paper.
        let (note, paper) = (read(&regions[1].source).unwrap(), page[(0, 0)]);
        assert_eq!(note.dimensions(), (30, 30));
        for (x, y, &grey) in note.enumerate_pixels().filter(|(x, y, _)| x != y) {
            assert_eq!(grey, if x > y { page[(70 + x, 10 + y)] } else { paper });
        }

        let table =
            folder.write("tables/labels.csv", "path,region\n../a&b.tif,..\\page\\a&b.xml#note");
        assert_eq!(read_table(&table).unwrap()[0].source, regions[1].source);
    }
}

#[test]
fn a_layout_that_does_not_fit_fails_its_page() {
    let nested = format!("<alto>{}", "<a>".repeat(100_000));
    let cases = [
        (&PAGE_XML[..400], "the XML is"),
        (&PAGE_XML.replace("\"101\"", "\"35\""), "describes a page of 35 x 59"),
        (&PAGE_XML.replace("10,20", "10,nan"), "other than coordinates"),
        (&PAGE_XML.replace("\"note\"", "\"main\""), "two regions have the id"),
        (&ALTO.replace("\"20.0\"", "\"900\""), "outside the page"),
        (&nested, "nested more than 64 deep"),
        (&" ".repeat(33 << 20), "larger than the limit of 32 MiB"),
    ];
    for (layout, cause) in cases {
        let folder = folder_with(layout);
        assert_fails(read(&folder.list(&[""], &using(LayoutUse::Text)).entries[0].source), cause);
    }
}

#[test]
fn other_xml_and_empty_layouts_leave_the_page_whole() {
    for layout in ["<mets/>", "<PcGts><Page/></PcGts>"] {
        let folder = folder_with(layout);
        assert_eq!(
            folder.names(&folder.list(&[""], &using(LayoutUse::Regions)).entries),
            ["a&b.tif"]
        );
    }
    let folder = folder_with("<mets/>");
    let failures = folder.list(&["page/a&b.xml"], &ListOptions::default()).failures;
    assert!(failures[0].to_string().ends_with("neither PAGE XML nor ALTO"));
}
