//! The options that several commands share, and the settings that they become.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::Result;
use crate::compute::DeviceChoice;
use crate::gallery::Recipe;
use crate::input::{self, Area, LayoutUse, ListOptions, Listing, WriterRule};
use crate::method::{Method, Model};

/// Where the work runs.
#[derive(Args)]
#[command(next_help_heading = "Computing")]
pub struct Compute {
    /// auto, cpu, gpu, or an adapter's number, PCI id or part of its name from `scribal devices`
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
    /// Worker threads [default: one for each core that the process may use]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Decides the fitting sample and all else that is random
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Print where the time went
    #[arg(long)]
    pub timings: bool,
}

/// Where a gallery's model comes from.
#[derive(Args)]
pub struct ModelSource {
    /// A built-in method or a method file [default: the gallery's own, or vlad]
    #[arg(long, value_name = "NAME|FILE.toml", conflicts_with = "model")]
    method: Option<String>,
    /// Use this model from `scribal fit`, and never refit it
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl ModelSource {
    pub fn recipe(&self) -> Result<Option<Recipe>> {
        Ok(match (&self.method, &self.model) {
            (_, Some(model)) => Some(Recipe::Given(Model::load(model)?)),
            (Some(method), None) => Some(Recipe::Fit(Method::named(method)?)),
            (None, None) => None,
        })
    }
}

/// How folders become labelled pages.
#[derive(Args)]
#[command(next_help_heading = "Reading folders")]
pub struct Folders {
    /// Take a page's writer from the name of its folder
    #[arg(long, conflicts_with = "writer_pattern")]
    writer_from_folder: bool,
    /// Take a page's writer from its file's name, as the first group of this regular expression
    #[arg(long, value_name = "REGEX", value_parser = WriterRule::pattern)]
    writer_pattern: Option<WriterRule>,
    /// Use the PAGE XML or ALTO file beside each image: `text` reads only its main text, and
    /// `regions` makes each text region a page of its own
    #[arg(long, value_name = "ignore|text|regions", default_value = "ignore")]
    layout: LayoutUse,
}

impl Folders {
    pub fn options(&self) -> ListOptions {
        let from_folder = self.writer_from_folder.then_some(WriterRule::Folder);
        let writers = self.writer_pattern.clone().or(from_folder).unwrap_or_default();
        ListOptions { writers, layout: self.layout, ..ListOptions::default() }
    }
}

/// Which part of a file is meant.
#[derive(Args)]
pub struct Part {
    /// Only this page of a file that has several, from 1
    #[arg(long, value_name = "N")]
    pub page: Option<NonZero<u32>>,
    /// Only this part of the page: x,y,w,h in pixels, or a PAGE XML or ALTO file, FILE.xml[#ID]
    #[arg(long)]
    pub region: Option<Area>,
}

impl Part {
    /// The pages of a file, a folder or a table, cut down to this part.
    pub fn list(&self, input: &Path, options: &ListOptions) -> Result<Listing> {
        let mut listing = input::list(&[input.to_owned()], options)?;
        for entry in &mut listing.entries {
            entry.source.page = self.page.map_or(entry.source.page, NonZero::get);
            if let Some(region) = &self.region {
                entry.source = entry.source.clone().narrowed(region.clone());
            }
        }
        listing.entries.dedup_by(|a, b| a.source == b.source);
        Ok(listing)
    }
}
