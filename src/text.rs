//! Keeping users' file names and metadata mere text, wherever they are shown.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use crate::input::Source;

/// Whether a terminal would act on the character, or reorder the line for it.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with every character that a terminal would act on escaped as JSON escapes it.
pub fn printable(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for c in line.chars() {
        if is_active(c) {
            let _ = write!(text, "\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    text
}

/// A CSV cell that a spreadsheet will not take for a formula.
pub fn cell(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// A score for a person, with four digits that tell: some methods' scores are all tiny.
pub fn rounded(score: f32) -> String {
    if score == 0.0 || score.abs() >= 0.01 { format!("{score:.4}") } else { format!("{score:.3e}") }
}

/// A page's name on a terminal: from the working folder, if it lies below that.
pub fn short(source: &Source) -> String {
    static HERE: LazyLock<Option<std::path::PathBuf>> =
        LazyLock::new(|| std::fs::canonicalize(".").ok());
    let below = HERE.as_ref().filter(|here| here.parent().is_some());
    let path = below.and_then(|here| source.path.strip_prefix(here).ok()).unwrap_or(&source.path);
    Source { path: path.to_owned(), page: source.page.max(1), area: source.area.clone() }
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_are_shown_and_not_obeyed() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}é"), "a\\u001b[2J\\u000a\\u009b\\u202eé");
    }

    #[test]
    fn a_formula_becomes_text() {
        assert_eq!(cell("=1+1"), "'=1+1");
        assert_eq!(cell(" @SUM(A1)"), "' @SUM(A1)");
        assert_eq!(cell("Jan 1=2"), "Jan 1=2");
    }
}
