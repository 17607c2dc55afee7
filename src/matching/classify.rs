//! Identification by a method's head, trained on the enrolled pages when it is needed.

use std::collections::HashMap;

use super::records::{live_rows, vectors};
use super::search::vectors_of;
use super::similarity::channels;
use super::{Candidate, Query, Records, search};
use crate::Result;
use crate::compute::Device;
use crate::method::{Enrolled, Head, Model};

/// A head's time and memory grow with the square of its pages, so a local one is trained on all of them only up to this many.
const MOST_PAGES: usize = 4096;
/// Beyond that, it is trained for each query on this many of the nearest (Zhang, Berg, Maire and Malik 2006).
const NEAREST_PAGES: usize = 1024;

/// A head and the pages that it may learn from.
pub(super) struct Classifier<'a> {
    pub head: &'a Head,
    pub model: &'a Model,
    pub device: &'a Device,
    /// With every row skipped that has no writer.
    pub enrolled: &'a dyn Records,
    pub writer_of: &'a HashMap<usize, &'a str>,
}

impl Classifier<'_> {
    /// The `top` likeliest writers for each query.
    pub fn candidates(&self, queries: &[Query], top: usize) -> Result<Vec<Vec<Candidate>>> {
        let rows = live_rows(self.enrolled);
        self.model.method().check_enrolment(rows.len())?;
        let is_local = self.head.trains_locally() && rows.len() > MOST_PAGES;
        let is_apart = |query: &Query| {
            is_local || query.own_row.is_some_and(|row| rows.binary_search(&row).is_ok())
        };
        let together: Vec<Query> =
            queries.iter().filter(|query| !is_apart(query)).copied().collect();
        let mut together = self.trained_on(&rows, &together, top)?.into_iter();
        let answer = |query: &Query| {
            if !is_apart(query) {
                return Ok(together.next().unwrap_or_default());
            }
            let mut rows = if is_local {
                let nearest =
                    search(self.model, self.device, self.enrolled, &[*query], NEAREST_PAGES)?;
                nearest[0].iter().map(|hit| hit.row).collect()
            } else {
                rows.clone()
            };
            rows.retain(|&row| Some(row) != query.own_row);
            Ok(self.trained_on(&rows, &[*query], top)?.remove(0))
        };
        queries.iter().map(answer).collect()
    }

    fn trained_on(
        &self,
        rows: &[usize],
        queries: &[Query],
        top: usize,
    ) -> Result<Vec<Vec<Candidate>>> {
        if rows.is_empty() || queries.is_empty() {
            return Ok(vec![Vec::new(); queries.len()]);
        }
        // Training stops within a tolerance, so the order of its pages must not be the order in which they were stored.
        let keyed =
            rows.iter().map(|&row| Ok((self.writer_of[&row], self.enrolled.tie_key(row)?, row)));
        let mut pages = keyed.collect::<Result<Vec<_>>>()?;
        pages.sort_unstable();
        let by_writer: Vec<_> = pages.chunk_by(|a, b| a.0 == b.0).collect();
        let rows: Vec<usize> = pages.iter().map(|&(.., row)| row).collect();
        let enrolled = Enrolled {
            channels: channels(self.model, &vectors(self.enrolled, &rows)?),
            classes: by_writer
                .iter()
                .enumerate()
                .flat_map(|(class, pages)| pages.iter().map(move |_| class))
                .collect(),
            class_count: by_writer.len(),
        };
        let scores = self.head.scores(
            self.device,
            self.model.method(),
            &enrolled,
            &channels(self.model, &vectors_of(queries)),
        )?;

        let ranked = scores.outer_iter().map(|scores| {
            let mut classes: Vec<usize> = (0..by_writer.len()).collect();
            classes.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            let candidate = |class: usize| Candidate {
                writer: by_writer[class][0].0.to_owned(),
                score: scores[class],
            };
            classes.into_iter().take(top).map(candidate).collect()
        });
        Ok(ranked.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matching::{InMemory, identify};
    use crate::method::{Record, Run};
    use crate::progress::Silent;
    use crate::synthetic::Hand;

    #[test]
    fn a_large_gallery_trains_the_head_on_the_nearest_pages() {
        let method = "name = 'x'\nhead.svm.margin = 10\n[[channel]]\nprepare = 'otsu'\nmetric = 'euclidean'\nfeature.edge-direction = {}";
        let device = Device::cpu();
        let run = Run { device: &device, progress: &Silent, seed: 0 };
        let page = vec![Hand::new(1).write(1, 480, 280)];
        let model = Model::fit_pages(&method.parse().unwrap(), &page, &run).unwrap().model;

        // The pages lie along a line, a thousand by each writer.
        let at = |place: f32| model.layout.pack([&[place; 16][..]].into_iter());
        let records: Vec<Record> = (0..5000).map(|row| at(row as f32)).collect();
        let writers: Vec<_> =
            (0..5000).map(|row| (row, ["a", "b", "c", "d", "e"][row / 1000])).collect();
        let query = Query { record: &at(2800.5), own_row: None };
        let stored: InMemory = records.iter().collect();
        let found = identify(&model, &device, &stored, &writers, &[query], 5).unwrap().remove(0);
        assert!(found.iter().map(|candidate| &candidate.writer).eq(["c", "d"]), "{found:?}");
    }
}
