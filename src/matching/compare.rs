//! One hand or two?
//!
//! Two pages by one hand can differ in text, script or condition. So each is backed by its nearest page in the gallery,
//! where that is clearly by the same hand, and the four strengths between the two sides are averaged.

use ndarray::Array2;

use super::calibration::Calibration;
use super::verdict::Standing;
use super::{Query, Verdict, Withheld, nearest, search};
use crate::Result;

/// The strength from which two pages count as one hand's.
const SAME_HAND: f32 = 2.3;
/// The strength from which a neighbour backs a page, and the hits among which it is looked for.
const BACKS: f32 = 5.0;
const HITS: usize = 4;

/// A page and the one that backs it; or the page twice, if none does.
#[derive(Debug, Clone, Copy)]
pub struct Backed<'a>([(&'a [u8], Standing); 2]);

impl<'a> Calibration<'a> {
    /// Readies pages to be [compared](Self::compare).
    pub fn backed(&self, pages: &[Query<'a>]) -> Result<Vec<Backed<'a>>> {
        let (model, records) = (self.model, self.records);
        let mut neighbours = Vec::with_capacity(pages.len());
        for (page, hits) in pages.iter().zip(search(model, self.device, records, pages, HITS)?) {
            let rows: Vec<usize> = hits.iter().map(|hit| hit.row).collect();
            let hit =
                nearest(model, records, page, &rows)?.expect("a calibrated gallery has pages");
            neighbours.push((records.vector(hit.row)?, hit.score));
        }
        let vectors: Vec<_> = neighbours.iter().map(|&(vector, _)| vector).collect();
        let standings = self.standings(pages)?.into_iter().zip(self.baselines(&vectors)?);
        let backed = pages.iter().zip(neighbours).zip(standings).map(
            |((page, (vector, score)), (own, baseline))| {
                let (page, neighbour) =
                    ((&page.record.vector[..], own), (vector, Standing::inside(baseline)));
                let backs = own.strength(neighbour.1, self.evened(score)) >= BACKS;
                Backed([page, if backs { neighbour } else { page }])
            },
        );
        Ok(backed.collect())
    }

    /// For each page of `a` and each of `b`, the mean strength between the two sides.
    pub fn compare(&self, a: &[Backed], b: &[Backed]) -> Result<Array2<f32>> {
        let [of_a, of_b]: [Vec<_>; 2] = [
            a.iter().flat_map(|side| side.0.map(|(vector, _)| vector)).collect(),
            b.iter().flat_map(|side| side.0.map(|(vector, _)| vector)).collect(),
        ];
        let scores = self.scores(self.device, &of_a, &of_b)?;
        Ok(Array2::from_shape_fn((a.len(), b.len()), |(i, j)| {
            let terms = [(0, 0), (1, 1), (0, 1), (1, 0)].map(|(x, y)| {
                // A page that is on both sides would only vouch for itself.
                let (x, y) = if a[i].0[x].0 == b[j].0[y].0 { (0, 0) } else { (x, y) };
                a[i].0[x].1.strength(b[j].0[y].1, scores[[2 * i + x, 2 * j + y]])
            });
            // Summed in pairs, so that swapping the sides changes no digit.
            ((terms[0] + terms[1]) + (terms[2] + terms[3])) / 4.0
        }))
    }

    /// What a [compared](Self::compare) pair's strength says.
    ///
    /// The smaller the gallery, the further below the threshold it must lie to count as two hands.
    pub fn same_hand(&self, strength: f32) -> Result<Verdict, Withheld> {
        let is_unclear = (SAME_HAND * self.sufficiency()..SAME_HAND).contains(&strength);
        if is_unclear {
            Err(Withheld::Unclear)
        } else {
            Ok(Verdict { strength, threshold: SAME_HAND })
        }
    }
}
