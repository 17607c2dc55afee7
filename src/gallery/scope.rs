//! Keeping a search to some of a gallery's pages.

use std::collections::HashMap;

use super::{Gallery, Labels, Probe};
use crate::filter::{Cells, Filter, Sieve};
use crate::input::{Entry, Source};
use crate::progress::Progress;
use crate::{AtPath, Result};

/// The pages that a search leaves out. The default leaves out none.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// The rows that no query may find.
    unwanted: Vec<u32>,
    /// Columns in which a hit must differ from its query, with the rows that have each value.
    apart: Vec<(String, HashMap<String, Vec<u32>>)>,
}

/// A query's value in each of a scope's columns.
pub(super) type Kin = Vec<Option<String>>;

impl Gallery {
    /// The pages that meet `filters`, and differ from their query in each of the columns `apart`.
    ///
    /// The columns are `writer`, those of the metadata, and `folder` and `file`, which are whole paths.
    pub fn scope(&self, filters: &[Filter], apart: &[String]) -> Result<Scope> {
        let apart = apart.iter().map(|column| (column.trim().to_lowercase(), HashMap::new()));
        let mut scope = Scope { unwanted: Vec::new(), apart: apart.collect() };
        if filters.is_empty() && scope.apart.is_empty() {
            return Ok(scope);
        }
        let mut sieve = Sieve::new(filters);
        for page in self.indexed_pages() {
            let page = page?;
            let row = page.row().expect("it is indexed") as u32;
            let cells = cells(&page.source, page.labels);
            if !sieve.admits(&cells) {
                scope.unwanted.push(row);
            }
            for (column, rows) in &mut scope.apart {
                if let Some(value) = cells.get(column) {
                    rows.entry(value.clone()).or_default().push(row);
                }
            }
        }
        scope
            .apart
            .iter()
            .try_for_each(|(column, _)| sieve.expect_column(column))
            .at(self.path())?;
        sieve.finish().at(self.path())?;
        Ok(scope)
    }

    /// What a query has in the scope's columns, by its entry or else by the gallery's labels for it.
    pub(super) fn kin(
        &self,
        scope: &Scope,
        entry: &Entry,
        probe: &Probe,
        progress: &dyn Progress,
    ) -> Result<Kin> {
        if scope.apart.is_empty() {
            return Ok(Kin::new());
        }
        let cells = cells(&entry.source, self.labels(probe)?.updated(entry));
        let value = |(column, _): &(String, _)| {
            if !cells.contains_key(column) {
                let query = &entry.source;
                progress.note(&format!("{query}: has no {column:?}, so that leaves no page out"));
            }
            cells.get(column).cloned()
        };
        Ok(scope.apart.iter().map(value).collect())
    }
}

impl Scope {
    /// The rows that a query must not find, `retired` ones included, in rising order.
    pub(super) fn skipped(&self, kin: &Kin, retired: &[u32]) -> Vec<u32> {
        let alike = self.apart.iter().zip(kin).filter_map(|((_, rows), it)| rows.get(it.as_ref()?));
        let mut skipped: Vec<u32> =
            alike.flatten().chain(&self.unwanted).chain(retired).copied().collect();
        skipped.sort_unstable();
        skipped.dedup();
        skipped
    }
}

fn cells(source: &Source, Labels { writer, metadata }: Labels) -> Cells {
    let folder = source.path.parent().unwrap_or(&source.path);
    let places = [("file", &*source.path), ("folder", folder)];
    let places = places.map(|(column, path)| (column.into(), path.to_string_lossy().into_owned()));
    places
        .into_iter()
        .chain(metadata)
        .chain(writer.map(|writer| ("writer".into(), writer)))
        .collect()
}
