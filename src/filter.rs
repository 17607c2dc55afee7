//! Choosing pages by their labels.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use crate::{Error, Result};

/// Values that a message lists before it trails off.
const MOST_LISTED: usize = 12;

/// A page's labels by their columns, which are in lower case.
pub(crate) type Cells = BTreeMap<String, String>;

/// A value that a column must have, written `COLUMN=VALUE`, or must not, written `COLUMN!=VALUE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    column: String,
    value: String,
    wanted: bool,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = "expected COLUMN=VALUE or COLUMN!=VALUE, such as script=Greek";
        let (left, value) = text.split_once('=').ok_or_else(|| Error::Invalid(expected.into()))?;
        let column = left.strip_suffix('!').unwrap_or(left);
        Ok(Self {
            column: column.trim().to_lowercase(),
            value: value.trim().to_owned(),
            wanted: column == left,
        })
    }
}

/// Applies filters to pages one by one, and notices a filter that cannot have been meant.
pub(crate) struct Sieve<'a> {
    filters: &'a [Filter],
    columns: BTreeSet<String>,
    /// For each filter, whether its value has been seen, and a few of its column's values.
    seen: Vec<(bool, BTreeSet<String>)>,
    admitted: usize,
}

impl<'a> Sieve<'a> {
    pub fn new(filters: &'a [Filter]) -> Self {
        let seen = vec![Default::default(); filters.len()];
        Self { filters, columns: BTreeSet::new(), seen, admitted: 0 }
    }

    /// Whether a page has none of the unwanted values and, in each column that has wanted ones, one of those.
    pub fn admits(&mut self, cells: &Cells) -> bool {
        let cell = |filter: &Filter| cells.get(&filter.column).map_or("", String::as_str);
        let has = |filter: &Filter| cell(filter) == filter.value;
        self.columns.extend(cells.keys().cloned());
        for (filter, (met, values)) in self.filters.iter().zip(&mut self.seen) {
            *met |= has(filter);
            if values.len() <= MOST_LISTED {
                values.insert(cell(filter).to_owned());
            }
        }
        let wanted = || self.filters.iter().filter(|filter| filter.wanted);
        let admits = wanted()
            .all(|filter| wanted().any(|it| it.column == filter.column && has(it)))
            && !self.filters.iter().any(|filter| !filter.wanted && has(filter));
        self.admitted += usize::from(admits);
        admits
    }

    /// Checks, after the last page, that some page had `column`. The error is the cause alone.
    pub fn expect_column(&self, column: &str) -> Result<(), String> {
        if self.columns.contains(column) {
            return Ok(());
        }
        Err(format!(
            "there is no column {column:?} to choose by: there are {}",
            listed(&self.columns)
        ))
    }

    /// Checks, after the last page, that each filter met its value and that some page was left.
    pub fn finish(&self) -> Result<(), String> {
        for (Filter { column, value, .. }, (met, values)) in self.filters.iter().zip(&self.seen) {
            self.expect_column(column)?;
            if !met {
                let values = listed(values);
                return Err(format!(
                    "no row has {value:?} in the column {column:?}: it holds {values}"
                ));
            }
        }
        if self.admitted == 0 && !self.filters.is_empty() {
            return Err("no row meets all of the conditions at once".into());
        }
        Ok(())
    }
}

fn listed(values: &BTreeSet<String>) -> String {
    let shown = values.iter().take(MOST_LISTED).map(|value| format!("{value:?}"));
    shown.chain((values.len() > MOST_LISTED).then(|| "...".into())).collect::<Vec<_>>().join(", ")
}
