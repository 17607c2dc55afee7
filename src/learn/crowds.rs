//! Crowds in a sample: many pages that are alike and stand apart from the rest, as those of a prolific hand do.
//!
//! Whitening shrinks whatever many pages share. Left alone, it would erase the very hand that an archive has most of.

use kodama::Method;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::algebra::cosines;

/// Fewer pages are not worth telling from chance.
const LEAST_PAGES: usize = 8;
/// Pages stand apart if they are this much nearer to each other than to their nearest outsiders.
const CLEAR_GAP: f32 = 0.2;
/// They also do with this mean cosine about the sample's mean, if those outsiders have at most this share of it.
const LEAST_COSINE: f32 = 0.2;
const OUTSIDERS_SHARE: f32 = 0.6;
/// A family of like hands stands apart too, but each of its pages has a far nearer neighbour.
const GAP_PER_RISE: f32 = 0.5;
/// A neighbour that rises further is the page itself, or another scan of it.
const SAME_PAGE: f32 = 0.8;

/// The crowds among pages with the dot products `gram`. Any two are disjoint or nested, and the outer comes first.
pub fn find(gram: ArrayView2<f32>) -> Vec<Vec<usize>> {
    let pages = gram.nrows();
    let Some(means) = gram.mean_axis(Axis(0)).filter(|_| pages > LEAST_PAGES) else {
        return Vec::new();
    };
    let overall = means.sum() / pages as f32;
    let plain = cosines(gram.to_owned());
    let centred = cosines(Array2::from_shape_fn(gram.dim(), |(i, j)| {
        gram[[i, j]] - means[i] - means[j] + overall
    }));
    let mut distances: Vec<f32> = (0..pages)
        .flat_map(|i| (i + 1..pages).map(move |j| [i, j]))
        .map(|pair| 1.0 - centred[pair])
        .collect();
    let tree = kodama::linkage(&mut distances, pages, Method::Average);

    let lone = |page| {
        Some(Group {
            pages: vec![page],
            plain: plain.row(page).to_owned(),
            centred: centred.row(page).to_owned(),
        })
    };
    let mut groups: Vec<Option<Group>> = (0..pages).map(lone).collect();
    let mut crowds = Vec::new();
    for step in &tree.steps()[..pages - 2] {
        let [mut group, other] =
            [step.cluster1, step.cluster2].map(|index| groups[index].take().expect("merged once"));
        group.pages.extend(other.pages);
        group.plain += &other.plain;
        group.centred += &other.centred;
        if group.is_crowd(&plain) {
            crowds.push(group.pages.clone());
        }
        groups.push(Some(group));
    }
    crowds.reverse();
    crowds
}

/// Some pages, and the sum of their cosines to each page of the sample.
struct Group {
    pages: Vec<usize>,
    plain: Array1<f32>,
    centred: Array1<f32>,
}

impl Group {
    fn is_crowd(&self, plain: &Array2<f32>) -> bool {
        if self.pages.len() < LEAST_PAGES {
            return false;
        }
        let (inside, outside) = self.inside_and_outside(self.plain.view());
        let gap = (inside - outside) / (1.0 - outside).max(1e-6);
        let (centred_inside, centred_outside) = self.inside_and_outside(self.centred.view());
        let stands_apart =
            centred_inside > LEAST_COSINE && centred_outside < OUTSIDERS_SHARE * centred_inside;
        (gap > CLEAR_GAP || stands_apart) && gap > GAP_PER_RISE * self.rise(plain, inside)
    }

    /// How much nearer its pages are to their nearest neighbours than to each other: from 0 to 1.
    fn rise(&self, plain: &Array2<f32>, inside: f32) -> f32 {
        let rise_of = |&page: &usize| {
            let rises = self
                .pages
                .iter()
                .map(|&other| (plain[[page, other]] - inside) / (1.0 - inside).max(1e-6));
            rises.filter(|&rise| rise < SAME_PAGE).fold(0.0, f32::max)
        };
        self.pages.iter().map(rise_of).sum::<f32>() / self.pages.len() as f32
    }

    /// The mean cosine among its pages, and between them and the nearest outsiders.
    fn inside_and_outside(&self, sums: ArrayView1<f32>) -> (f32, f32) {
        let size = self.pages.len();
        let mut outsiders = sums.to_vec();
        let inside: f32 = self
            .pages
            .iter()
            .map(|&page| std::mem::replace(&mut outsiders[page], f32::MIN) - 1.0)
            .sum();
        let nearest = (size / 4).max(3).min(sums.len() - size);
        outsiders.select_nth_unstable_by(nearest, |a, b| b.total_cmp(a));
        (
            inside / (size * (size - 1)) as f32,
            outsiders[..nearest].iter().sum::<f32>() / (size * nearest) as f32,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cosines of pages given as (family, hand): `family` within a family and `hand` within a hand.
    fn gram(pages: &[(usize, usize)], family: f32, hand: f32) -> Array2<f32> {
        Array2::from_shape_fn((pages.len(), pages.len()), |(i, j)| match (pages[i], pages[j]) {
            _ if i == j => 1.0,
            (a, b) if a == b => hand,
            (a, b) if a.0 == b.0 => family,
            _ => 0.0,
        })
    }

    #[test]
    fn a_prolific_hand_is_a_crowd() {
        let pages: Vec<_> = (0..40).map(|page| (if page < 12 { 0 } else { page }, 0)).collect();
        let mut innermost = find(gram(&pages, 0.0, 0.4).view()).pop().unwrap();
        innermost.sort_unstable();
        assert!(innermost.into_iter().eq(0..12));
    }

    #[test]
    fn a_family_of_like_hands_is_none() {
        let pages: Vec<_> =
            (0..200).map(|page| (if page < 16 { 0 } else { page }, page / 2)).collect();
        assert_eq!(find(gram(&pages, 0.15, 0.7).view()), Vec::<Vec<usize>>::new());
    }
}
