//! What an input is: a part of a page of a file, and its labels.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::format::has_extension;
use super::paths::{canonical, relative};
use crate::{Error, Result};

/// The identity of one piece of writing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source {
    /// The file, absolute and with links resolved.
    pub path: PathBuf,
    /// The page within the file, from 1.
    pub page: u32,
    /// The part of that page.
    pub area: Area,
}

impl Source {
    /// The whole first page of the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), page: 1, area: Area::Whole }
    }

    /// The layout file that says which part of the page is meant, if there is one.
    pub fn layout_file(&self) -> Option<PathBuf> {
        let Area::Layout { file, .. } = &self.area else { return None };
        Some(self.path.with_file_name("").join(file))
    }

    /// Narrows this source to `area`. A layout file's path in it is taken as a user gives it,
    /// relative to the working directory.
    pub fn narrowed(self, area: Area) -> Self {
        let area = match area {
            Area::Layout { file, region } => self.layout_area(Path::new(&file), region),
            other => other,
        };
        Self { area, ..self }
    }

    pub(super) fn layout_area(&self, file: &Path, region: Option<String>) -> Area {
        let file = relative(&canonical(file), &self.path.with_file_name(""));
        Area::Layout {
            file: file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            region,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if self.page != 1 {
            write!(f, " (page {})", self.page)?;
        }
        if self.area != Area::Whole {
            write!(f, " [{}]", self.area)?;
        }
        Ok(())
    }
}

/// A part of a page. Its text is that of a labels table's `region` column.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Area {
    /// All of it, written as the empty string.
    #[default]
    Whole,
    /// A rectangle, written `x,y,w,h`.
    Rect(Rect),
    /// What a PAGE XML or ALTO file marks, written `FILE.xml` or `FILE.xml#REGION`.
    Layout {
        /// The layout file, relative to the image's folder.
        file: String,
        /// The id of one text region, or none for the main text.
        region: Option<String>,
    },
}

/// A rectangle in pixels of the upright page, from its top left corner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rect {
    /// The first column.
    pub x: u32,
    /// The first row.
    pub y: u32,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => Ok(()),
            Self::Layout { file, region: None } => f.write_str(file),
            Self::Layout { file, region: Some(region) } => write!(f, "{file}#{region}"),
            Self::Rect(Rect { x, y, width, height }) => write!(f, "{x},{y},{width},{height}"),
        }
    }
}

impl FromStr for Area {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::Whole);
        }
        let is_layout = |file: &str| has_extension(Path::new(file), &["xml"]);
        let (file, region) = match text.rsplit_once('#') {
            Some((file, region)) if is_layout(file) => (file, Some(region.to_owned())),
            _ => (text, None),
        };
        if is_layout(file) {
            return Ok(Self::Layout { file: file.to_owned(), region });
        }
        let numbers: Option<Vec<u32>> = text.split([',', ';']).map(whole_number).collect();
        match numbers.as_deref() {
            Some(&[x, y, width @ 1..=u32::MAX, height @ 1..=u32::MAX]) => {
                Ok(Self::Rect(Rect { x, y, width, height }))
            }
            _ => Err(Error::Invalid(format!(
                "region {text:?} is neither x,y,w,h in whole pixels, with w and h above 0, nor an .xml file"
            ))),
        }
    }
}

/// Parses `12`, or `12.0` as data frames write a column that has gaps.
pub(super) fn whole_number(text: &str) -> Option<u32> {
    let text = text.trim();
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// A page's side in an evaluation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Split {
    /// Fitted on and enrolled.
    Train,
    /// Asked about.
    Test,
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Train => "train",
            Self::Test => "test",
        })
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "train" => Ok(Self::Train),
            "test" => Ok(Self::Test),
            _ => Err(Error::Invalid(format!("split {text:?} is neither train nor test"))),
        }
    }
}

/// A [`Source`] and what is known about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Where the writing is.
    pub source: Source,
    /// Who wrote it, exactly as spelled: `007` is not `7`.
    pub writer: Option<String>,
    /// Whether a table's column or a rule speaks for `writer`, so that none means "has none".
    pub names_writer: bool,
    /// Its side in an evaluation.
    pub split: Option<Split>,
    /// A table's other cells, by column name in lower case.
    pub metadata: BTreeMap<String, String>,
}

impl From<Source> for Entry {
    fn from(source: Source) -> Self {
        Self { source, writer: None, names_writer: false, split: None, metadata: BTreeMap::new() }
    }
}
