//! Method files: channels of features, and how they are matched.

use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use toml::de::DeTable;

use super::{Head, Layout, Normalise};
use crate::compute::distances::{Fusion, Metric};
use crate::features::{Fault, Feature};
use crate::page::Prepare;
use crate::setting::Within;
use crate::{AtPath, Error, Result};

const BUILT_IN: &[(&str, &str)] = &[
    ("vlad", include_str!("../../methods/vlad.toml")),
    ("clbp", include_str!("../../methods/clbp.toml")),
    ("columns", include_str!("../../methods/columns.toml")),
    ("moment", include_str!("../../methods/moment.toml")),
    ("bdct", include_str!("../../methods/bdct.toml")),
];
const MOST_CHANNELS: usize = 16;
/// The kernels take no longer row.
const LONGEST_CHANNEL: usize = 65_536;
const MOST_VALUES: usize = 500_000;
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
    /// How the channels' distances become one.
    #[serde(default)]
    pub(crate) fusion: Fusion,
    /// What identifies a writer; without one, the nearest pages do.
    pub(crate) head: Option<Head>,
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

impl Method {
    /// The names of the built-in methods.
    pub fn built_in() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// A built-in method by its name, or a method file by its path.
    pub fn named(name: &str) -> Result<Self> {
        if let Some((_, text)) =
            BUILT_IN.iter().find(|(built_in, _)| built_in.eq_ignore_ascii_case(name))
        {
            return text.parse();
        }
        let path = Path::new(name);
        if path.extension().is_none() && !path.is_file() {
            let names: Vec<&str> = Self::built_in().collect();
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

    /// The same method with one metric for every channel, under a name that says so.
    pub fn with_metric(&self, metric: Metric) -> Result<Self> {
        self.varied(metric, |method| {
            method.channels.iter_mut().for_each(|channel| channel.metric = metric)
        })
    }

    /// The same method with another fusion, under a name that says so.
    pub fn with_fusion(&self, fusion: Fusion) -> Result<Self> {
        self.varied(fusion, |method| method.fusion = fusion)
    }

    fn varied(&self, setting: impl Serialize, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let setting = toml::Value::try_from(setting).expect("a setting is plain data");
        let mut method = Self {
            name: format!("{}/{}", self.name, setting.as_str().unwrap_or_default()),
            ..self.clone()
        };
        change(&mut method);
        method
            .validate()
            .map_err(|(_, fault)| Error::Invalid(format!("{}: {fault}", method.name)))?;
        Ok(method)
    }

    /// Refuses what the settings' types let through, and says in which channel if it is in one.
    fn validate(&self) -> Result<(), (Option<usize>, Fault)> {
        let refuse = |channel, key, problem: String| Err((channel, Fault { key, problem }));
        if self.name.is_empty() || self.name.contains(char::is_control) {
            return refuse(None, "name", "must be one line of text".into());
        }
        if !(1..=MOST_CHANNELS).contains(&self.channels.len()) {
            return refuse(
                None,
                "channel",
                format!("must be given from 1 to {MOST_CHANNELS} times, as [[channel]]"),
            );
        }
        for (number, channel) in self.channels.iter().enumerate() {
            channel.feature.validate().map_err(|fault| (Some(number), fault))?;
            let length = channel.feature.length();
            if !(1..=LONGEST_CHANNEL).contains(&length) {
                return refuse(
                    Some(number),
                    "feature",
                    format!("has {length} values as set: expected 1 to {LONGEST_CHANNEL}"),
                );
            }
        }
        let values: usize = self.channels.iter().map(|channel| channel.feature.length()).sum();
        if values > MOST_VALUES {
            return refuse(
                None,
                "channel",
                format!("gives {values} values in all: expected at most {MOST_VALUES}"),
            );
        }
        if self.rerank && !matches!(Layout::of(self), Layout::Direction { .. }) {
            return refuse(
                None,
                "rerank",
                "needs a single channel that ends in `whiten` and has the metric `cosine`".into(),
            );
        }
        Ok(())
    }
}

impl FromStr for Method {
    type Err = Error;

    /// Reads the text of a method file.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let method: Self =
            toml::from_str(text).map_err(|error| Error::Invalid(error.to_string()))?;
        method.validate().map_err(|(channel, fault)| {
            let start = place_of(text, channel, fault.key).unwrap_or(0);
            Error::Invalid(format!("line {}: {fault}", text[..start].matches('\n').count() + 1))
        })?;
        Ok(method)
    }
}

/// Where in the text a key of the method, of a channel or of its feature is. For a default, where the feature is.
fn place_of(text: &str, channel: Option<usize>, key: &str) -> Option<usize> {
    let root = DeTable::parse(text).ok()?.into_inner();
    let Some(channel) = channel else {
        return Some(root.get(key)?.span().start);
    };
    let feature = root.get("channel")?.get_ref().get(channel)?.get_ref().get("feature")?;
    let settings = feature.get_ref().as_table()?.values().next()?;
    Some(settings.get_ref().get(key).unwrap_or(settings).span().start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_method_has_its_own_name_and_survives_being_written() {
        for (name, _) in BUILT_IN {
            let method = Method::named(name).unwrap();
            assert_eq!((method.name(), &method.to_toml().parse()), (*name, &Ok(method.clone())));
        }
    }

    #[test]
    fn a_fault_is_given_with_its_line_and_the_valid_choices() {
        let good = "name = 'x'\n[[channel]]\nprepare = 'otsu'\nmetric = 'cosine'\n[channel.feature.lbp]\npoints = 8\n";
        let cases = [
            ("points = 8", "points = 99", "line 6", "`points` cannot be 99; choose from 4 to 24"),
            ("points = 8", "pionts = 8", "line 6", "expected `points` or `radius`"),
            (
                "lbp]\npoints = 8",
                "obif]\n\nsigma = nan",
                "line 7",
                "`sigma` cannot be NaN; choose from 0.5 to 16",
            ),
            (
                "lbp]\npoints = 8",
                "cold]\nspans = []",
                "line 6",
                "`spans` cannot be empty; choose from 1 to 64",
            ),
            (
                "lbp]\npoints = 8",
                "lbp-columns]\npoints = [24, 24]",
                "line 5",
                "expected 1 to 65536",
            ),
            ("lbp]", "sift]", "line 5", "`edge-hinge`"),
            ("'cosine'", "'angle'", "line 4", "`city-block`"),
            (
                "metric",
                "normalise = [{ exponential = 0 }]\nmetric",
                "line 4",
                "expected a number from",
            ),
            ("[[", "fusion = 'max'\n[[", "line 2", "`minimum`"),
            ("[[", "rerank = true\n[[", "line 2", "`whiten`"),
        ];
        assert!(good.parse::<Method>().is_ok());
        for (right, wrong, line, choices) in cases {
            let message = good.replace(right, wrong).parse::<Method>().unwrap_err().to_string();
            assert!(message.contains(line) && message.contains(choices), "{message}");
        }
    }
}
