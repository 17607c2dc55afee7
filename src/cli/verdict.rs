//! How `identify` and `compare` print a verdict.

use serde::Serialize;

use crate::matching::{Verdict, Withheld};

/// The JSON keys that say how strong a verdict is, or why there is none.
#[derive(Serialize)]
pub struct Grounds {
    strength: Option<f32>,
    threshold: Option<f32>,
    reason: Option<String>,
}

impl From<Result<Verdict, Withheld>> for Grounds {
    fn from(verdict: Result<Verdict, Withheld>) -> Self {
        Self {
            strength: verdict.ok().map(|verdict| verdict.strength),
            threshold: verdict.ok().map(|verdict| verdict.threshold),
            reason: verdict.err().map(|why| why.to_string()),
        }
    }
}

/// A verdict as `same` or `different` with its strength, or why there is none.
pub fn worded(verdict: Result<Verdict, Withheld>, same: &str, different: &str) -> String {
    match verdict {
        Ok(verdict) if verdict.is_same_hand() => format!("{same} ({verdict})"),
        Ok(verdict) => format!("{different} ({verdict})"),
        Err(why) => format!("no verdict ({why})"),
    }
}
