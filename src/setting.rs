//! Numbers in a method file that are checked as they are read, so that the error points at their line.

use serde::{Deserialize, Serialize};

/// A whole number from `LEAST` to `MOST`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const LEAST: usize, const MOST: usize>(usize);

impl<const LEAST: usize, const MOST: usize> Within<LEAST, MOST> {
    /// The number.
    pub fn get(self) -> usize {
        self.0
    }
}

impl<const LEAST: usize, const MOST: usize> TryFrom<i64> for Within<LEAST, MOST> {
    type Error = String;

    fn try_from(value: i64) -> Result<Self, String> {
        let valid = usize::try_from(value).ok().filter(|value| (LEAST..=MOST).contains(value));
        valid.map(Self).ok_or_else(|| {
            format!("{value} is out of range: expected a whole number from {LEAST} to {MOST}")
        })
    }
}

/// A number above zero, of a size that 32-bit arithmetic can square.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Positive(f64);

impl Positive {
    /// The number.
    pub fn get(self) -> f32 {
        self.0 as f32
    }
}

impl TryFrom<f64> for Positive {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        let valid = (1e-6..=1e9).contains(&value).then_some(Self(value));
        valid.ok_or_else(|| format!("{value} is out of range: expected a number from 1e-6 to 1e9"))
    }
}
