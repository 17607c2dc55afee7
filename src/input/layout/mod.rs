//! PAGE XML and ALTO: where on a page the writing is.

mod cut;
mod parse;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::GrayImage;

pub use self::parse::parse;
use super::format;
use super::paths::Resolver;

pub const NOT_A_LAYOUT: &str = "neither PAGE XML nor ALTO";
const MAX_LAYOUT_BYTES: u64 = 32 << 20;
/// Transkribus, eScriptorium and OCR-D keep their layouts in folders of these names.
const LAYOUT_FOLDERS: [&str; 3] = ["page", "alto", "xml"];
/// How far the proportions of a layout's page may be from its image's, which may be rescaled.
const PROPORTION_TOLERANCE: f64 = 0.03;

pub type Point = [f64; 2];

/// The text regions of one page.
#[derive(Debug, Default, PartialEq)]
pub struct Layout {
    /// The image's file name, as the layout has it.
    pub image: String,
    /// The page's width and height, in the units of the outlines.
    pub size: Option<Point>,
    pub regions: Vec<Region>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Region {
    pub id: String,
    /// Whether it is marked as a note, a page number or the like, which another hand may have added.
    pub is_marginal: bool,
    pub outline: Vec<Point>,
}

impl Layout {
    /// Reads the file at `path`, or gives none for XML of another kind.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        parse(&encoding_rs::UTF_8.decode(&format::read_at_most(path, MAX_LAYOUT_BYTES)?).0)
    }

    /// The image that the layout file at `path` describes, beside it or one folder up.
    pub fn find_image(&self, path: &Path) -> Result<PathBuf> {
        let name = self.image.rsplit(['/', '\\']).next().unwrap_or_default();
        let mut resolver = Resolver::default();
        let candidates = path
            .ancestors()
            .skip(1)
            .take(2)
            .flat_map(|folder| [(folder, self.image.as_str()), (folder, name)]);
        let found = candidates
            .map(|(folder, name)| resolver.resolve(folder, name))
            .find(|image| image.is_file());
        found.with_context(|| {
            format!("its image {:?} is neither beside it nor in the folder above", self.image)
        })
    }

    /// The region `id` of the upright `page`, or else its main text, on plain paper.
    pub fn cut(&self, page: &GrayImage, id: Option<&str>) -> Result<GrayImage> {
        let size = [page.width(), page.height()].map(f64::from);
        let own = self.size.unwrap_or(size);
        let scale = [size[0] / own[0], size[1] / own[1]];
        ensure!(
            (scale[0] / scale[1] - 1.0).abs() <= PROPORTION_TOLERANCE,
            "it describes a page of {} x {}, but the upright image has {} x {} pixels",
            own[0],
            own[1],
            size[0],
            size[1]
        );
        let has_main_text = self.regions.iter().any(|region| !region.is_marginal);
        let is_wanted = |region: &&Region| {
            id.map_or(!has_main_text || !region.is_marginal, |id| region.id == id)
        };
        let scaled = |region: &Region| {
            region.outline.iter().map(|[x, y]| [x * scale[0], y * scale[1]]).collect()
        };
        let outlines: Vec<_> = self.regions.iter().filter(is_wanted).map(scaled).collect();
        ensure!(!outlines.is_empty(), "the layout has no such text region");
        cut::cut(page, &outlines).context("it lies outside the page")
    }
}

/// The files that may hold the layout of `image`, the likeliest first.
pub fn candidates(image: &Path) -> impl Iterator<Item = PathBuf> {
    let beside = [image.with_extension("xml"), image.with_added_extension("xml")];
    let name = beside[0].file_name().unwrap_or_default().to_owned();
    let folders = image
        .ancestors()
        .skip(1)
        .take(2)
        .flat_map(|parent| LAYOUT_FOLDERS.map(|folder| parent.join(folder)));
    beside
        .into_iter()
        .chain(folders.map(move |folder| folder.join(&name)))
        .filter(|file| file.is_file())
}
