//! Grouping pages into hands, without being told how many.
//!
//! Average linkage on [strengths](super::calibration), which stops where the evidence does. Only groups that the
//! neighbour graph links are ever compared, so memory grows with the pages and not with their pairs.

mod family;
mod graph;
mod linkage;

use ndarray::Array2;

use self::graph::{Graph, NEIGHBOURS};
use self::linkage::{Groups, Threshold};
use super::calibration::{Baseline, Calibration, by_lot};
use super::records::vectors;
use crate::Result;
use crate::compute::Device;
use crate::progress::Progress;

/// The pages being grouped, numbered in the order of their lots.
struct Pages<'a> {
    calibration: &'a Calibration<'a>,
    rows: Vec<usize>,
    vectors: Vec<&'a [u8]>,
    baselines: Vec<Baseline>,
}

impl Pages<'_> {
    /// The strength between each page of `a` and each of `b`.
    fn strengths(&self, device: &Device, a: &[usize], b: &[usize]) -> Result<Array2<f32>> {
        let [of_a, of_b] =
            [a, b].map(|pages| pages.iter().map(|&page| self.vectors[page]).collect::<Vec<_>>());
        let mut scores = self.calibration.scores(device, &of_a, &of_b)?;
        for ((i, j), score) in scores.indexed_iter_mut() {
            *score = self.baselines[a[i]].strength(self.baselines[b[j]], *score);
        }
        Ok(scores)
    }
}

impl Calibration<'_> {
    /// The rows of each hand that has two pages or more. The groups do not depend on the order of the rows.
    pub fn hands(&self, progress: &dyn Progress) -> Result<Vec<Vec<usize>>> {
        let rows: Vec<usize> =
            by_lot(self.model, self.records)?.into_iter().map(|(_, row)| row).collect();
        let vectors = vectors(self.records, &rows)?;
        let pages =
            Pages { calibration: self, baselines: self.baselines(&vectors)?, rows, vectors };

        let threshold = Threshold::among(pages.rows.len());
        let cpu = Device::cpu();
        let graph = Graph { pages: &pages, cpu: &cpu, least: threshold.least(), progress };
        let mean = |a: &[usize], b: &[usize]| {
            Ok(pages.strengths(&cpu, a, b)?.mean().expect("a group has pages"))
        };
        let all: Vec<usize> = (0..pages.rows.len()).collect();
        let nearest = graph.links(&all, &all)?;
        let grouped = |floors: Vec<f32>| -> Result<Vec<Vec<usize>>> {
            let (mut groups, mut links) = (Groups::new(floors, threshold), nearest.clone());
            while groups.join(links, mean)? {
                // A large group's pages have only each other for neighbours, so it looks further through one page of each group.
                let members = groups.members();
                let firsts = |least: usize| {
                    let large = members.iter().filter(|group| group.len() >= least);
                    large.map(|group| group[0]).collect::<Vec<_>>()
                };
                links = graph.links(&firsts(NEIGHBOURS / 2), &firsts(1))?;
            }
            Ok(groups.members())
        };
        let mut groups = grouped(vec![0.0; all.len()])?;
        let floors = family::floors(&pages, &groups, &nearest, &cpu)?;
        if floors.iter().any(|&floor| floor > 0.0) {
            groups = grouped(floors)?;
        }
        let hands = groups.into_iter().filter(|group| group.len() > 1);
        Ok(hands.map(|group| group.into_iter().map(|page| pages.rows[page]).collect()).collect())
    }
}
