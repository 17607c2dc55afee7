//! The strokes of two pages that are most alike.
//!
//! Patches along each page's ink are described as the default method describes them, only larger: about a letter each.
//! Those that are each other's nearest, once what all patches share is taken away, are shown best first.

use ndarray::{Array2, Axis};

use super::picture::{Facsimile, Picture};
use crate::Result;
use crate::compute::{Descriptor, Device, Patches};
use crate::input::{Reader, Source};
use crate::learn::algebra;

const DESCRIPTOR: Descriptor = Descriptor::Gradient { block: 6 };
/// The patches described on a page, and the pairs shown.
const POINTS: usize = 3000;
const SHOWN: usize = 12;
/// The side of what is shown round a point, on the cleaned page. No two of them overlap.
const SIDE: u32 = 80;
const ZOOM: f32 = 1.25;

/// A place on each of two pages where the strokes are alike.
#[derive(Debug)]
pub struct Strokes {
    pub a: Picture,
    pub b: Picture,
}

impl Strokes {
    /// The best pairs. There are none if a page is blank or cannot be read, which its card says.
    pub fn between(reader: &Reader, sources: [&Source; 2]) -> Result<Vec<Self>> {
        let [Ok(Some(a)), Ok(Some(b))] = sources.map(|it| reader.with_page(it, Facsimile::of))
        else {
            return Ok(Vec::new());
        };
        let crop = |page: &Facsimile, point: [u16; 2]| {
            page.crop(point.map(u32::from), [(ZOOM * SIDE as f32) as u32; 2], ZOOM)
        };
        let pairs = best_pairs([&a, &b])?.into_iter();
        Ok(pairs
            .map(|[on_a, on_b]| Self { a: crop(&a, on_a).picture, b: crop(&b, on_b).picture })
            .collect())
    }
}

fn best_pairs(pages: [&Facsimile; 2]) -> Result<Vec<[[u16; 2]; 2]>> {
    let points = pages.map(|page| page.edge.points(POINTS));
    if points.iter().any(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let patches = [0, 1].map(|page| Patches { image: &pages[page].cleaned, points: &points[page] });
    let likeness = likeness(Device::cpu().describe(&patches, DESCRIPTOR)?, points[0].len());

    let best_along = |axis| {
        likeness.map_axis(Axis(axis), |line| {
            (0..line.len()).max_by(|&i, &j| line[i].total_cmp(&line[j])).unwrap_or_default()
        })
    };
    let (on_a, on_b) = (best_along(0), best_along(1));
    let mut mutual: Vec<_> =
        on_b.iter().copied().enumerate().filter(|&(a, b)| on_a[b] == a).collect();
    mutual.sort_by(|&x, &y| likeness[y].total_cmp(&likeness[x]));

    let overlap =
        |p: [u16; 2], q: [u16; 2]| (0..2).all(|axis| p[axis].abs_diff(q[axis]) < SIDE as u16);
    let mut shown: Vec<[[u16; 2]; 2]> = Vec::new();
    for (a, b) in mutual {
        let pair = [points[0][a], points[1][b]];
        if shown.len() < SHOWN
            && !shown.iter().any(|it| (0..2).any(|page| overlap(it[page], pair[page])))
        {
            shown.push(pair);
        }
    }
    Ok(shown)
}

/// How alike each of the first `count` descriptors is to each of the rest.
fn likeness(descriptors: Array2<u8>, count: usize) -> Array2<f32> {
    let mut rows = descriptors.mapv(f32::from);
    // The rows have one length, so their sums say how much of a patch is inked. Any two bare stroke ends are alike.
    let fullness = rows.sum_axis(Axis(1)).mapv(f32::sqrt);
    rows -= &rows.mean_axis(Axis(0)).expect("there are points");
    for (mut row, fullness) in rows.rows_mut().into_iter().zip(fullness) {
        algebra::normalise(row.as_slice_mut().expect("standard layout"));
        row *= fullness.sqrt();
    }
    let (a, b) = rows.view().split_at(Axis(0), count);
    algebra::product(a, b.t())
}

#[cfg(test)]
mod tests {
    use image::GenericImageView;

    use super::*;
    use crate::synthetic::Hand;

    #[test]
    fn a_page_and_its_lower_part_match_at_the_same_strokes() {
        let page = Hand::new(3).write(1, 600, 400);
        let lower = Facsimile::of(page.view(0, 150, 600, 250).to_image()).unwrap();
        let page = Facsimile::of(page).unwrap();
        let pairs = best_pairs([&page, &lower]).unwrap();
        let across = |page: &Facsimile, point: [u16; 2]| {
            page.crop(point.map(u32::from), [8, 8], 1.0).place[0]
        };
        let agree =
            pairs.iter().filter(|[a, b]| (across(&page, *a) - across(&lower, *b)).abs() < 2.0);
        assert!(pairs.len() >= 6 && 4 * agree.count() >= 3 * pairs.len(), "{pairs:?}");
    }
}
