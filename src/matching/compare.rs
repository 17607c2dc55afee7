//! One hand or two?
//!
//! Two pages by one hand can differ in text, script or condition. So each is backed by its nearest page in the gallery,
//! where that is clearly by the same hand, and the four scores between the two sides are averaged.

use ndarray::Array2;

use super::calibration::Calibration;
use super::verdict::Standing;
use super::{Query, Verdict, Withheld, nearest, search, similarities};
use crate::Result;

/// The strength from which two pages count as one hand's.
const SAME_HAND: f32 = 2.3;
/// The strength from which a neighbour backs a page, and the hits among which it is looked for.
const BACKS: f32 = 5.0;
const HITS: usize = 4;

/// The mean similarity of two sides, and the verdict on it.
type Judged = (f32, Result<Verdict, Withheld>);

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

    /// For each page of `a` and each of `b`, the mean similarity of the two sides and the verdict on it.
    ///
    /// The smaller the gallery, the further below the threshold a strength must lie to count as two hands.
    pub fn compare(&self, a: &[Backed], b: &[Backed]) -> Result<Array2<Judged>> {
        let [of_a, of_b]: [Vec<_>; 2] = [
            a.iter().flat_map(|side| side.0.map(|(vector, _)| vector)).collect(),
            b.iter().flat_map(|side| side.0.map(|(vector, _)| vector)).collect(),
        ];
        let scores = similarities(self.model, self.device, &of_a, &of_b)?;
        let unclear = SAME_HAND * self.sufficiency()..SAME_HAND;
        Ok(Array2::from_shape_fn((a.len(), b.len()), |(i, j)| {
            let terms = [(0, 0), (1, 1), (0, 1), (1, 0)].map(|(x, y)| {
                // A page that is on both sides would only vouch for itself.
                let (x, y) = if a[i].0[x].0 == b[j].0[y].0 { (0, 0) } else { (x, y) };
                let score = scores[[2 * i + x, 2 * j + y]];
                [score, a[i].0[x].1.strength(b[j].0[y].1, self.evened(score))]
            });
            // Summed in pairs, so that swapping the sides changes no digit.
            let [score, strength] =
                [0, 1].map(|k| ((terms[0][k] + terms[1][k]) + (terms[2][k] + terms[3][k])) / 4.0);
            let verdict = Verdict { strength, threshold: SAME_HAND };
            (score, if unclear.contains(&strength) { Err(Withheld::Unclear) } else { Ok(verdict) })
        }))
    }
}
