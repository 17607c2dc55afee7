//! Rows of rates as lines of a table, which can be printed as they come.

use super::Row;

/// Each column's title and width.
const COLUMNS: [(&str, usize); 7] = [
    ("name", 16),
    ("job", 44),
    ("rate", 22),
    ("time", 10),
    ("spread", 6),
    ("on device", 10),
    ("share of peak", 20),
];

/// How a [`Table`] is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Aligned columns.
    Text,
    /// A Markdown table.
    Markdown,
}

/// Formats [`Row`]s.
#[derive(Debug, Clone, Copy)]
pub struct Table(pub Style);

impl Table {
    /// What stands above the rows.
    pub fn header(self) -> String {
        let titles = self.join(COLUMNS.map(|(title, _)| title.to_owned()));
        match self.0 {
            Style::Text => titles,
            Style::Markdown => format!("{titles}\n|{}", "---|".repeat(COLUMNS.len())),
        }
    }

    /// One row.
    pub fn line(self, row: &Row) -> String {
        let share = row.share_of_peak.zip(row.peak);
        self.join([
            row.name.clone(),
            row.shape.clone(),
            scaled(row.rate, &row.unit),
            milliseconds(row.times.seconds),
            format!("{:.0}%", 100.0 * row.times.spread),
            row.times.device_seconds.map(milliseconds).unwrap_or_default(),
            share
                .map(|(share, peak)| format!("{:.0}% of {peak}", 100.0 * share))
                .unwrap_or_default(),
        ])
    }

    fn join(self, cells: [String; COLUMNS.len()]) -> String {
        match self.0 {
            Style::Markdown => format!("| {} |", cells.join(" | ")),
            Style::Text => {
                let padded =
                    cells.iter().zip(COLUMNS).map(|(cell, (_, width))| format!("{cell:width$}"));
                padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
            }
        }
    }
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.2} ms", seconds * 1e3)
}

fn scaled(rate: f64, unit: &str) -> String {
    let prefixes = [(1e9, "G "), (1e6, "M "), (1e3, "k ")];
    let (factor, prefix) =
        prefixes.into_iter().find(|&(factor, _)| rate >= factor).unwrap_or((1.0, ""));
    format!("{:.1} {prefix}{unit}", rate / factor)
}
