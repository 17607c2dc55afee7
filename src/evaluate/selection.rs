//! Which rows of a table are used, and which of them are enrolled and tested.

use std::collections::HashMap;

use crate::Result;
use crate::filter::{Filter, Sieve};
use crate::input::{Entry, Split};

/// The rows that meet `filters`. The error is the cause alone.
pub(super) fn filtered(mut entries: Vec<Entry>, filters: &[Filter]) -> Result<Vec<Entry>, String> {
    let mut sieve = Sieve::new(filters);
    entries.retain(|entry| {
        let mut cells = entry.metadata.clone();
        cells.insert("writer".into(), entry.writer.clone().unwrap_or_default());
        cells.extend(entry.split.map(|split| ("split".into(), split.to_string())));
        sieve.admits(&cells)
    });
    sieve.finish().map(|()| entries)
}

/// The rows without their repeats, in which a page would find itself. The error is the cause alone.
pub(super) fn distinct(entries: Vec<Entry>) -> Result<Vec<Entry>, String> {
    let mut firsts = HashMap::new();
    let mut kept: Vec<Entry> = Vec::new();
    for entry in entries {
        match kept.get(*firsts.entry(entry.source.clone()).or_insert(kept.len())) {
            None => kept.push(entry),
            Some(first) if first.writer != entry.writer => {
                return Err(format!("{} is given two writers", entry.source));
            }
            Some(first)
                if (first.split == Some(Split::Test)) != (entry.split == Some(Split::Test)) =>
            {
                return Err(format!("{} is both a train and a test page", entry.source));
            }
            Some(_) => {}
        }
    }
    Ok(kept)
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
    fn a_repeated_row_counts_once_unless_it_disagrees() {
        let entries = table(&[("a", ""), ("b", "")]);
        let with = |repeat: Entry| distinct([&entries[..], &[repeat]].concat());
        assert_eq!(with(entries[0].clone()).unwrap(), entries);
        let disputed = Entry { writer: Some("b".into()), ..entries[0].clone() };
        assert!(with(disputed).unwrap_err().contains("two writers"));
        let tested = Entry { split: Some(Split::Test), ..entries[1].clone() };
        assert!(with(tested).unwrap_err().contains("both a train and a test page"));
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
