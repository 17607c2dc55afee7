//! Turns what the user named into entries, one a page or region.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Context;
use regex::Regex;

use super::format::{self, Format};
use super::layout::{self, Layout, NOT_A_LAYOUT};
use super::reader::{cause, guarded};
use super::walk::{Found, Walker};
use super::{Area, Entry, Source, codec, table};
use crate::{Error, Result};

/// How [`list`] finds and labels pages.
#[derive(Debug, Clone, Default)]
pub struct ListOptions {
    /// Where a page's writer comes from when no table gives one.
    pub writers: WriterRule,
    /// What to do with a PAGE XML or ALTO file that lies beside an image.
    pub layout: LayoutUse,
    /// Folders to stay out of, such as a gallery that lies among its scans.
    pub excluded: Vec<PathBuf>,
}

/// What a page's layout file makes of it. A page that has none is read whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LayoutUse {
    /// Nothing, unless the layout file itself is named. Then it counts as [`Self::Text`].
    #[default]
    Ignore,
    /// One entry of the main text, without pictures, marginal notes and page numbers.
    Text,
    /// An entry for each text region.
    Regions,
}

impl FromStr for LayoutUse {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "ignore" => Ok(Self::Ignore),
            "text" => Ok(Self::Text),
            "regions" => Ok(Self::Regions),
            _ => Err(Error::Invalid(format!("{text:?} is none of ignore, text and regions"))),
        }
    }
}

/// How a file's path tells its writer.
#[derive(Debug, Clone, Default)]
pub enum WriterRule {
    /// It does not.
    #[default]
    None,
    /// The writer is the name of the folder that holds the file.
    Folder,
    /// The writer is what the first group, or else the whole pattern, matches in the file's name.
    Pattern(Regex),
}

impl WriterRule {
    /// The rule for a regular expression, such as `^(\d+)_`.
    pub fn pattern(pattern: &str) -> Result<Self> {
        Regex::new(pattern).map(Self::Pattern).map_err(|error| Error::Invalid(error.to_string()))
    }

    fn writer_of(&self, file: &Found) -> Option<String> {
        let writer = match self {
            Self::None => return None,
            Self::Folder => {
                let folder =
                    |path: &Path| Some(path.parent()?.file_name()?.to_string_lossy().into());
                folder(&file.reached).or_else(|| folder(&file.canonical))?
            }
            Self::Pattern(pattern) => {
                let name = file.reached.file_name()?.to_string_lossy();
                let groups = pattern.captures(&name)?;
                groups
                    .iter()
                    .skip(1)
                    .flatten()
                    .next()
                    .unwrap_or(groups.get_match())
                    .as_str()
                    .to_owned()
            }
        };
        Some(writer).filter(|writer| !writer.is_empty())
    }
}

/// What [`list`] found.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    /// The pages and regions, each once. One whose file is missing or damaged fails when read.
    pub entries: Vec<Entry>,
    /// What went wrong that no entry will show, such as a folder that cannot be read.
    pub failures: Vec<Error>,
}

/// Lists the pages of `inputs`, which are folders, files and labels tables.
///
/// Entries come in the order given, a folder's in the order of their paths. A file in a folder
/// counts if it has the signature or the extension of an image or a PDF; a file named outright
/// always does. Only a malformed table, or a writer pattern that matches nothing, is an error of the whole listing.
pub fn list(inputs: &[PathBuf], options: &ListOptions) -> Result<Listing> {
    let mut lister = Lister::new(options);
    let mut walker = Walker::new(&options.excluded);
    for input in inputs {
        if !input.is_dir() {
            lister.add_named(input)?;
            continue;
        }
        for found in walker.files(input) {
            match found {
                Ok(file) => lister.add_if_page(&file),
                Err(error) => lister.listing.failures.push(error),
            }
        }
    }
    // A mistyped pattern would otherwise withdraw every label of a gallery.
    if let WriterRule::Pattern(pattern) = &options.writers
        && let Some(entry) = lister.listing.entries.first()
        && lister.by_rule.is_empty()
    {
        return Err(Error::Invalid(format!(
            "the writer pattern `{pattern}` matches no file's name, such as that of {}",
            entry.source
        )));
    }
    Ok(lister.finish())
}

struct Lister<'a> {
    options: &'a ListOptions,
    listing: Listing,
    positions: HashMap<Source, usize>,
    /// What the rule says of each entry's writer, which counts only where no table speaks.
    by_rule: HashMap<usize, String>,
    /// The entries that were given two writers, and so have none.
    disputed: HashSet<usize>,
}

impl<'a> Lister<'a> {
    fn new(options: &'a ListOptions) -> Self {
        Self {
            options,
            listing: Listing::default(),
            positions: HashMap::new(),
            by_rule: HashMap::new(),
            disputed: HashSet::new(),
        }
    }

    fn add_named(&mut self, path: &Path) -> Result<()> {
        let file = Found::new(path);
        let pages = count_pages(&file.canonical);
        if pages.is_none() && format::has_extension(path, &["xml"]) {
            if let Err(error) = self.add_named_layout(&file.reached) {
                self.listing.failures.push(Error::file(&file.canonical, cause(&error)));
            }
        } else if pages.is_none() && table::is_table(path) {
            table::read_rows(path)?.into_iter().for_each(|row| self.add_row(row));
        } else {
            self.add_pages(&file, &Source::new(&file.canonical).into(), pages.unwrap_or(1));
        }
        Ok(())
    }

    fn add_named_layout(&mut self, path: &Path) -> anyhow::Result<()> {
        let layout = Layout::read(path)?.context(NOT_A_LAYOUT)?;
        let image = Found::new(&layout.find_image(path)?);
        self.add_regions(&image, &Source::new(&image.canonical).into(), path, Some(&layout));
        Ok(())
    }

    fn add_if_page(&mut self, file: &Found) {
        let pages = match recognise(&file.canonical) {
            Some((Format::Inspection, _)) => None,
            Some((_, pages)) => Some(pages),
            None => format::is_named_as_page(&file.reached).then_some(1),
        };
        if let Some(pages) = pages {
            self.add_pages(file, &Source::new(&file.canonical).into(), pages);
        }
    }

    /// A row that names neither a page nor a region stands for every page of its file.
    fn add_row(&mut self, row: table::Row) {
        if row.names_page || row.entry.source.area != Area::Whole {
            self.add(&row.file, row.entry);
        } else {
            self.add_pages(&row.file, &row.entry, count_pages(&row.file.canonical).unwrap_or(1));
        }
    }

    fn add_pages(&mut self, file: &Found, labels: &Entry, pages: u32) {
        if self.options.layout != LayoutUse::Ignore && pages == 1 {
            for path in layout::candidates(&file.reached) {
                // A damaged layout is not passed over: its page fails when read, and says why.
                if let Some(layout) = Layout::read(&path).transpose() {
                    return self.add_regions(file, labels, &path, layout.ok().as_ref());
                }
            }
        }
        for page in 1..=pages {
            let mut entry = labels.clone();
            entry.source.page = page;
            self.add(file, entry);
        }
    }

    fn add_regions(&mut self, image: &Found, labels: &Entry, path: &Path, layout: Option<&Layout>) {
        let ids = match layout.map(|layout| &layout.regions[..]) {
            // The page has not been segmented yet.
            Some([]) => return self.add(image, labels.clone()),
            Some(regions) if self.options.layout == LayoutUse::Regions => {
                regions.iter().map(|region| Some(region.id.clone())).collect()
            }
            _ => vec![None],
        };
        for id in ids {
            let mut entry = labels.clone();
            entry.source.area = entry.source.layout_area(path, id);
            self.add(image, entry);
        }
    }

    /// Adds `entry`, or its labels to the entry that has the same source.
    fn add(&mut self, file: &Found, mut entry: Entry) {
        entry.names_writer |= !matches!(self.options.writers, WriterRule::None);
        let entries = &mut self.listing.entries;
        let position = *self.positions.entry(entry.source.clone()).or_insert(entries.len());
        if let Some(writer) = self.options.writers.writer_of(file) {
            self.by_rule.entry(position).or_insert(writer);
        }
        let Some(first) = entries.get_mut(position) else { return entries.push(entry) };
        if let (Some(one), Some(other)) = (&first.writer, &entry.writer)
            && one != other
            && self.disputed.insert(position)
        {
            let cause = format!("labelled both {one:?} and {other:?}, so it gets no writer");
            self.listing.failures.push(Error::file(&entry.source.path, cause));
        }
        first.writer = first.writer.take().or(entry.writer);
        first.names_writer |= entry.names_writer;
        first.split = first.split.or(entry.split);
        first.metadata.append(&mut entry.metadata);
    }

    fn finish(mut self) -> Listing {
        for (position, writer) in self.by_rule {
            self.listing.entries[position].writer.get_or_insert(writer);
        }
        for position in self.disputed {
            self.listing.entries[position].writer = None;
        }
        self.listing
    }
}

/// The format and the pages of an image or a PDF, or none for another file. A damaged one has a page to fail on.
fn recognise(path: &Path) -> Option<(Format, u32)> {
    let mut file = format::open(path).ok()?;
    let format = Format::of(&mut file).ok()??;
    Some((format, guarded(|| codec::count_pages(format, file)).unwrap_or(1).max(1)))
}

fn count_pages(path: &Path) -> Option<u32> {
    recognise(path).map(|(_, pages)| pages)
}
