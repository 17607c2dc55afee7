//! The texture and contour histograms of Abbas (2022), one file a feature.
//!
//! Those that follow the ink's outline are traced on the CPU as a page is decoded. Those that filter every pixel are
//! counted by the device, a batch at a time.

mod clbp;
mod cold;
mod contour;
mod delta_hinge;
#[cfg(test)]
mod drawn;
mod edge_direction;
mod edge_hinge;
mod fragments;
mod hinge;
mod lbp;
mod lbp_columns;
mod lbpv;
mod obif;
mod obif_columns;
mod ring;
mod run_lengths;

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use image::GrayImage;

pub use clbp::Clbp;
pub use cold::Cold;
pub use delta_hinge::DeltaHinge;
pub use edge_direction::EdgeDirection;
pub use edge_hinge::EdgeHinge;
pub use hinge::Hinge;
pub use lbp::Lbp;
pub use lbp_columns::LbpColumns;
pub use lbpv::Lbpv;
pub use obif::Obif;
pub use obif_columns::ObifColumns;
pub use run_lengths::RunLengths;

use super::{Extract, Fault, Staged, Words};
use crate::Result;
use crate::compute::Device;
use crate::page::{Bitmap, Tones};

/// A feature of the ink's outline. On a grey page, Otsu's threshold says what is ink.
trait Trace: Sync {
    fn validate(&self) -> Result<(), Fault>;

    fn length(&self) -> usize;

    /// The values for the ink of a page that is `width` pixels wide.
    fn trace(&self, ink: &Bitmap, width: u32) -> Vec<f32>;
}

impl<T: Trace> Extract for T {
    fn validate(&self) -> Result<(), Fault> {
        Trace::validate(self)
    }

    fn length(&self) -> usize {
        Trace::length(self)
    }

    fn stage(&self, page: Arc<GrayImage>) -> Staged {
        /// Rows from one that the threshold goes by to the next.
        const STEP: usize = 4;
        let ink = Bitmap::at_most(&page, Tones::of(&page, STEP).otsu());
        Staged { values: self.trace(&ink, page.width()), ..Staged::default() }
    }

    fn extract(&self, _: &Device, _: &Words, pages: &[&Staged]) -> Result<Vec<Vec<f32>>> {
        Ok(pages.iter().map(|page| page.values.clone()).collect())
    }
}

fn images<'a>(pages: &[&'a Staged]) -> Vec<&'a GrayImage> {
    pages.iter().map(|page| &*page.views[0].image).collect()
}

/// The `values` of each page's histogram.
fn rows(histograms: &[Vec<u64>], values: impl Fn(&[u64]) -> Vec<f32>) -> Vec<Vec<f32>> {
    histograms.iter().map(|histogram| values(histogram)).collect()
}

/// Counts divided by their sum, or zeros where nothing was counted.
fn frequencies(counts: &[u64]) -> Vec<f32> {
    scaled(counts, 1.0 / counts.iter().sum::<u64>().max(1) as f64)
}

fn scaled(counts: &[u64], factor: f64) -> Vec<f32> {
    counts.iter().map(|&count| (count as f64 * factor) as f32).collect()
}

fn root_frequencies(counts: &[u64]) -> Vec<f32> {
    frequencies(counts).into_iter().map(f32::sqrt).collect()
}

/// Refuses a setting outside its range.
fn within<T: PartialOrd + Display>(
    key: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Fault> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Fault {
        key,
        problem: format!("cannot be {value}; choose from {} to {}", range.start(), range.end()),
    })
}

fn each_within<T>(key: &'static str, values: &[T], range: RangeInclusive<T>) -> Result<(), Fault>
where
    T: PartialOrd + Display + Copy,
{
    if values.is_empty() {
        return Err(Fault {
            key,
            problem: format!("cannot be empty; choose from {} to {}", range.start(), range.end()),
        });
    }
    values.iter().try_for_each(|&value| within(key, value, range.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::Feature;

    /// Each kind with the number of values that the thesis gives for it.
    const KINDS: [(&str, usize); 12] = [
        ("lbp", 243),
        ("clbp", 486),
        ("lbpv", 243),
        ("lbp-columns", 14_337),
        ("obif", 23),
        ("obif-columns", 484),
        ("run-lengths", 600),
        ("edge-direction", 16),
        ("edge-hinge", 2304),
        ("hinge", 780),
        ("delta-hinge", 2 * 780),
        ("cold", 5 * 84),
    ];

    #[test]
    fn every_feature_is_finite_and_of_its_length_on_any_page() {
        let tones = [|_, _| 0, |_, _| 255, |x: u32, y: u32| ((x / 3 + y / 2) % 2 * 255) as u8];
        for (kind, length) in KINDS {
            let feature: Feature = toml::from_str(&format!("[{kind}]")).unwrap();
            assert_eq!((feature.validate(), feature.length()), (Ok(()), length));
            for (width, height) in [(0, 0), (1, 1), (3, 70), (64, 2), (63, 63), (130, 40)] {
                for tone in tones {
                    let values = drawn::values(
                        &*feature,
                        GrayImage::from_fn(width, height, |x, y| [tone(x, y)].into()),
                    );
                    assert!(
                        values.len() == length && values.iter().all(|value| value.is_finite()),
                        "{kind}"
                    );
                }
            }
        }
    }
}
