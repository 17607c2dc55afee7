//! Reads PAGE XML and ALTO in one pass, with no tree and no recursion.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

use super::{Layout, Point, Region};

const MAX_DEPTH: usize = 64;
const MAX_LABEL_CHARS: usize = 40;
const MAX_REGIONS: usize = 2000;
/// The most points that all outlines may have together.
const MAX_POINTS: usize = 100_000;

/// Words in the type of a region that holds no handwriting, as SegmOnto and eScriptorium name them.
const NOT_TEXT: &[&str] = &[
    "graphic",
    "decoration",
    "illustration",
    "dropcapital",
    "drop-capital",
    "stamp",
    "seal",
    "damage",
    "artefact",
    "music",
];
/// Words in the type of a region that is not the main text.
const MARGINAL: &[&str] =
    &["margin", "numbering", "page-number", "quiremark", "signature-mark", "catch-word"];

/// The layout in `text`, or none if its root is neither PAGE XML's nor ALTO's.
pub fn parse(text: &str) -> Result<Option<Layout>> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    loop {
        let event = reader.read_event();
        let damaged = || format!("the XML is damaged at byte {}", reader.error_position());
        match event.with_context(damaged)? {
            Event::Start(element) => {
                let name = element.local_name().as_ref().to_owned();
                if parser.open.is_empty() && !matches!(name.as_str(), "PcGts" | "alto") {
                    return Ok(None);
                }
                parser.start(name, &element)?;
            }
            Event::End(_) => {
                parser.open.pop();
                if parser.open.is_empty() {
                    return parser.finish().map(Some);
                }
            }
            Event::Text(text) => parser.text(&text),
            Event::GeneralRef(name) => {
                parser.text(&escape::unescape(&format!("&{};", &*name)).unwrap_or_default())
            }
            Event::Eof => {
                ensure!(parser.open.is_empty(), "the XML is cut short");
                return Ok(None);
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Parser {
    layout: Layout,
    /// The elements that are open, each with the text region whose outline it may be part of.
    open: Vec<(String, Option<usize>)>,
    /// ALTO's tags, by their ids.
    labels: HashMap<String, String>,
    pages: usize,
    points: usize,
}

impl Parser {
    fn start(&mut self, name: String, element: &BytesStart) -> Result<()> {
        ensure!(self.open.len() < MAX_DEPTH, "the XML is nested more than {MAX_DEPTH} deep");
        let attributes = Attributes(element);
        let parent = self.open.last().and_then(|&(_, region)| region);
        let mut region = None;
        match (name.as_str(), parent) {
            ("Page", _) => self.start_page(&attributes)?,
            ("OtherTag" | "LayoutTag" | "StructureTag", _) => {
                let label = attributes.text(&["LABEL"])?.chars().take(MAX_LABEL_CHARS).collect();
                self.labels.insert(attributes.text(&["ID"])?, label);
            }
            ("TextRegion" | "TableCell" | "TextBlock", _) => {
                region = self.start_region(&attributes)?
            }
            ("Shape", _) => region = parent,
            ("Coords" | "Polygon", Some(index)) => {
                let numbers = attributes.numbers(&["points", "POINTS"])?;
                ensure!(numbers.len() % 2 == 0, "an outline has an x without its y");
                if !numbers.is_empty() {
                    self.layout.regions[index].outline.clear();
                }
                self.extend(index, numbers.as_chunks().0)?;
                region = parent;
            }
            ("Point", Some(index)) => {
                self.extend(index, attributes.pair([&["x"], &["y"]])?.as_slice())?;
            }
            _ => {}
        }
        self.open.push((name, region));
        Ok(())
    }

    fn start_page(&mut self, attributes: &Attributes) -> Result<()> {
        self.pages += 1;
        ensure!(self.pages == 1, "the layout describes more than one page");
        self.layout.image += &attributes.text(&["imageFilename"])?;
        let size = attributes.pair([&["imageWidth", "WIDTH"], &["imageHeight", "HEIGHT"]])?;
        self.layout.size = size.filter(|size| size.iter().all(|&side| side > 0.0));
        Ok(())
    }

    fn start_region(&mut self, attributes: &Attributes) -> Result<Option<usize>> {
        let tags = attributes.text(&["TAGREFS"])?;
        let mut kinds: Vec<&str> = tags
            .split_whitespace()
            .filter_map(|tag| self.labels.get(tag))
            .map(String::as_str)
            .collect();
        let (kind, custom) = (attributes.text(&["type"])?, attributes.text(&["custom"])?);
        kinds.push(&kind);
        kinds.extend(custom.split_once("structure").and_then(|(_, rest)| rest.split('}').next()));
        let kinds = kinds.join(" ").to_lowercase();
        let is_any_of = |words: &[&str]| words.iter().any(|word| kinds.contains(word));
        if is_any_of(NOT_TEXT) {
            return Ok(None);
        }
        let index = self.layout.regions.len();
        ensure!(index < MAX_REGIONS, "the layout has more than {MAX_REGIONS} text regions");
        let id =
            Some(attributes.text(&["id", "ID"])?).filter(|id| !id.is_empty() && !id.contains('#'));
        let corner = attributes.pair([&["HPOS"], &["VPOS"]])?;
        let outline = match corner.zip(attributes.pair([&["WIDTH"], &["HEIGHT"]])?) {
            Some(([x, y], [w, h])) => vec![[x, y], [x + w, y], [x + w, y + h], [x, y + h]],
            None => Vec::new(),
        };
        let id = id.unwrap_or_else(|| (index + 1).to_string());
        self.layout.regions.push(Region { id, is_marginal: is_any_of(MARGINAL), outline });
        Ok(Some(index))
    }

    fn extend(&mut self, region: usize, points: &[Point]) -> Result<()> {
        self.points += points.len();
        ensure!(self.points <= MAX_POINTS, "the outlines have more than {MAX_POINTS} points");
        self.layout.regions[region].outline.extend(points);
        Ok(())
    }

    fn text(&mut self, text: &str) {
        if let [.., (parent, _), (name, _)] = &self.open[..]
            && (parent.as_str(), name.as_str()) == ("sourceImageInformation", "fileName")
        {
            self.layout.image += text;
        }
    }

    fn finish(mut self) -> Result<Layout> {
        self.layout.image = self.layout.image.trim().to_owned();
        self.layout.regions.retain(|region| region.outline.len() >= 3);
        let mut ids = HashSet::new();
        for Region { id, .. } in &self.layout.regions {
            ensure!(ids.insert(id), "two regions have the id {id:?}");
        }
        Ok(self.layout)
    }
}

/// An element's attributes, each under the names that the two formats have for it.
struct Attributes<'a>(&'a BytesStart<'a>);

impl Attributes<'_> {
    /// Empty if it is absent.
    fn text(&self, names: &[&str]) -> Result<String> {
        for name in names {
            if let Some(attribute) = self.0.try_get_attribute(name)? {
                return Ok(attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned());
            }
        }
        Ok(String::new())
    }

    fn numbers(&self, names: &[&str]) -> Result<Vec<f64>> {
        let text = self.text(names)?;
        let words = text.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
        let number = |word: &str| word.parse().ok().filter(|number: &f64| number.abs() < 1e9);
        words
            .map(number)
            .collect::<Option<_>>()
            .with_context(|| format!("{} holds something other than coordinates", names[0]))
    }

    fn pair(&self, [x, y]: [&[&str]; 2]) -> Result<Option<Point>> {
        Ok(self.numbers(x)?.first().zip(self.numbers(y)?.first()).map(|(&x, &y)| [x, y]))
    }
}
