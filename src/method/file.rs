//! Method files: channels of features, and how they are matched.

use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Normalise;
use crate::features::Feature;
use crate::page::Prepare;
use crate::setting::Within;
use crate::{AtPath, Error, Result};

const BUILT_IN: &[(&str, &str)] = &[("vlad", include_str!("../../methods/vlad.toml"))];
/// The kernels take no longer row.
const LONGEST_CHANNEL: usize = 65_536;
const LARGEST_FILE: u64 = 1 << 20;

/// A way of telling hands apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Method {
    name: String,
    /// The most pages that a model is fitted on.
    #[serde(default = "default_sample")]
    sample: Within<1, 8192>,
    /// Whether the nearest pages are ranked again on their similarity graph.
    #[serde(default)]
    pub(crate) rerank: bool,
    #[serde(rename = "channel")]
    pub(crate) channels: Vec<Channel>,
}

fn default_sample() -> Within<1, 8192> {
    1024.try_into().expect("in range")
}

/// One description of a page, and the distance between two of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    /// The form in which the page is taken.
    pub prepare: Prepare,
    /// The steps that the values go through, in order.
    #[serde(default)]
    pub normalise: Vec<Normalise>,
    /// The distance.
    pub metric: Metric,
    /// What is measured.
    pub feature: Feature,
}

/// The distance between two pages' values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// One less the cosine.
    Cosine,
}

impl Method {
    /// A built-in method by its name, or a method file by its path.
    pub fn named(name: &str) -> Result<Self> {
        if let Some((_, text)) =
            BUILT_IN.iter().find(|(built_in, _)| built_in.eq_ignore_ascii_case(name))
        {
            return text.parse();
        }
        let path = Path::new(name);
        if path.extension().is_none() && !path.is_file() {
            let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
            return Err(Error::Invalid(format!(
                "there is no method `{name}`: choose {}, or give a .toml file",
                names.join(", ")
            )));
        }
        if path.metadata().at(path)?.len() > LARGEST_FILE {
            return Err(Error::file(path, "a method file is at most 1 MiB"));
        }
        std::fs::read_to_string(path).at(path)?.parse().at(path)
    }

    /// The name that its file gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The most pages that a model is fitted on.
    pub fn sample(&self) -> usize {
        self.sample.get()
    }

    /// The text of a method file that gives this method.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a method is plain data")
    }

    fn fault(&self) -> Option<String> {
        if self.channels.is_empty() {
            return Some("a method needs at least one [[channel]]".into());
        }
        if self.rerank && !super::Layout::of(self).has_code() {
            return Some(
                "`rerank` needs a single channel that ends in `whiten` and has the metric `cosine`"
                    .into(),
            );
        }
        self.channels.iter().zip(1..).find_map(|(channel, number)| {
            let length = channel.feature.length();
            let fault =
                format!("channel {number} has {length} values: expected 1 to {LONGEST_CHANNEL}");
            (!(1..=LONGEST_CHANNEL).contains(&length)).then_some(fault)
        })
    }
}

impl FromStr for Method {
    type Err = Error;

    /// Reads the text of a method file.
    fn from_str(text: &str) -> Result<Self> {
        let method: Self =
            toml::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
        method.fault().map_or(Ok(method), |fault| Err(Error::Invalid(fault)))
    }
}
