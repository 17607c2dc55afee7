//! Which rows of a table are used, and which of them are enrolled and tested.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::input::{Entry, Split};
use crate::{Error, Result};

/// Values that a message lists before it trails off.
const MOST_LISTED: usize = 12;

/// A value that a column must have, written `COLUMN=VALUE`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    column: String,
    value: String,
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (column, value) = text
            .split_once('=')
            .ok_or_else(|| Error::Invalid("expected COLUMN=VALUE, such as script=Greek".into()))?;
        Ok(Self { column: column.trim().to_lowercase(), value: value.trim().to_owned() })
    }
}

fn cell(entry: &Entry, column: &str) -> Option<String> {
    match column {
        "writer" => Some(entry.writer.clone().unwrap_or_default()),
        "split" => entry.split.map(|split| split.to_string()),
        _ => entry.metadata.get(column).cloned(),
    }
}

/// The rows that have, in each column that `filters` name, one of the values given for it. The error is the cause alone.
pub(super) fn filtered(mut entries: Vec<Entry>, filters: &[Filter]) -> Result<Vec<Entry>, String> {
    for Filter { column, value } in filters {
        let values: BTreeSet<String> =
            entries.iter().filter_map(|entry| cell(entry, column)).collect();
        if values.is_empty() {
            let columns = entries.iter().flat_map(|entry| {
                entry.metadata.keys().cloned().chain(entry.split.map(|_| "split".into()))
            });
            return Err(format!(
                "there is no column {column:?} to choose by: there are {}",
                listed(columns.chain(["writer".into()]).collect())
            ));
        }
        if !values.contains(value) {
            return Err(format!(
                "no row has {value:?} in the column {column:?}: it holds {}",
                listed(values)
            ));
        }
    }
    let has = |entry: &Entry, filter: &Filter| {
        cell(entry, &filter.column).as_ref() == Some(&filter.value)
    };
    entries.retain(|entry| {
        filters.iter().all(|filter| {
            filters.iter().any(|other| other.column == filter.column && has(entry, other))
        })
    });
    if entries.is_empty() && !filters.is_empty() {
        return Err("no row meets all of the conditions at once".into());
    }
    Ok(entries)
}

fn listed(values: BTreeSet<String>) -> String {
    let shown = values.iter().take(MOST_LISTED).map(|value| format!("{value:?}"));
    shown.chain((values.len() > MOST_LISTED).then(|| "...".into())).collect::<Vec<_>>().join(", ")
}

/// One fit and its queries, by the rows of the table.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Trial {
    /// The pages that are fitted on and stored.
    pub stored: Vec<usize>,
    /// The pages to identify; or none, if each stored page is searched for among the others.
    pub tested: Option<Vec<usize>>,
}

/// The trials that `folds`, or else the table's `split` column, ask for.
pub(super) fn trials(entries: &[Entry], folds: Option<usize>) -> Result<Vec<Trial>, String> {
    let trial = |is_tested: &dyn Fn(usize) -> bool| {
        let (tested, stored): (Vec<usize>, _) = (0..entries.len()).partition(|&row| is_tested(row));
        Trial { stored, tested: (!tested.is_empty()).then_some(tested) }
    };
    let Some(folds) = folds else {
        let trial = trial(&|row| entries[row].split == Some(Split::Test));
        // Test pages alone, as a filter may leave them, can only be searched among themselves.
        return Ok(vec![if trial.stored.is_empty() {
            Trial { stored: (0..entries.len()).collect(), tested: None }
        } else {
            trial
        }]);
    };
    if !(2..=entries.len()).contains(&folds) {
        return Err(format!(
            "{} pages cannot be cut into {folds} folds: choose from 2 to {0}",
            entries.len()
        ));
    }
    // Dealing the pages out in this order spreads each writer's over the folds, whatever the order of the table.
    let mut order: Vec<usize> = (0..entries.len()).collect();
    order.sort_by_key(|&row| (&entries[row].writer, &entries[row].source));
    let mut fold_of = vec![0; entries.len()];
    order.into_iter().enumerate().for_each(|(place, row)| fold_of[row] = place % folds);
    Ok((0..folds).map(|fold| trial(&|row| fold_of[row] == fold)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Source;

    fn table(rows: &[(&str, &str)]) -> Vec<Entry> {
        let entry = |(number, (writer, script)): (usize, &(&str, &str))| Entry {
            writer: Some((*writer).into()),
            metadata: [("script".into(), (*script).into())].into(),
            ..Source::new(format!("/{number}.png")).into()
        };
        rows.iter().enumerate().map(entry).collect()
    }

    #[test]
    fn values_of_one_column_are_alternatives_and_columns_must_all_hold() {
        let entries = table(&[
            ("a", "Greek"),
            ("b", "Greek"),
            ("c", "Greek"),
            ("a", "Latin"),
            ("d", "Latin"),
        ]);
        let kept = |filters: &[&str]| {
            filtered(
                entries.clone(),
                &filters.iter().map(|text| text.parse().unwrap()).collect::<Vec<_>>(),
            )
        };
        assert_eq!(kept(&["Script=Greek", "writer=a", "writer=b"]).unwrap(), entries[..2]);
        assert!(kept(&["script=greek"]).unwrap_err().ends_with(r#"it holds "Greek", "Latin""#));
        assert!(kept(&["hand=a"]).unwrap_err().ends_with(r#"there are "script", "writer""#));
        assert!(kept(&["script=Greek", "writer=d"]).unwrap_err().contains("at once"));
    }

    #[test]
    fn each_page_is_tested_in_one_fold_and_a_writer_is_spread_over_them() {
        let entries = table(&[("a", ""), ("b", ""), ("a", ""), ("b", "")]);
        let fold = |stored: [usize; 2], tested: [usize; 2]| Trial {
            stored: stored.into(),
            tested: Some(tested.into()),
        };
        assert_eq!(
            trials(&entries, Some(2)).unwrap(),
            [fold([2, 3], [0, 1]), fold([0, 1], [2, 3])]
        );
        assert!(trials(&entries, Some(5)).unwrap_err().ends_with("from 2 to 4"));
    }
}
