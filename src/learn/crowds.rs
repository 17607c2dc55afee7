//! Crowds in a sample: many pages that are alike and stand apart from the rest, as those of a prolific hand do.
//!
//! Whitening shrinks whatever many pages share. Left alone, it would erase the very hand that an archive has most of.

use kodama::Method;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

/// Fewer pages are not worth telling from chance.
const LEAST_PAGES: usize = 8;
/// A crowd's pages have at least this mean cosine, and their nearest outsiders at most this share of it.
const LEAST_COSINE: f32 = 0.2;
const OUTSIDERS_SHARE: f32 = 0.6;
/// A crowd that is most of the sample sits on its mean. It shows in being this much nearer to itself than to outsiders.
const LEAST_GAP: f32 = 0.2;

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
        if group.is_crowd() {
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
    fn is_crowd(&self) -> bool {
        if self.pages.len() < LEAST_PAGES {
            return false;
        }
        let (inside, outside) = self.inside_and_outside(self.centred.view());
        let (plain_inside, plain_outside) = self.inside_and_outside(self.plain.view());
        (inside > LEAST_COSINE && outside < OUTSIDERS_SHARE * inside)
            || plain_inside - plain_outside > LEAST_GAP * (1.0 - plain_outside)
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

fn cosines(mut gram: Array2<f32>) -> Array2<f32> {
    let scales = gram.diag().mapv(|square| square.max(1e-12).sqrt().recip());
    gram.indexed_iter_mut().for_each(|((i, j), dot)| *dot *= scales[i] * scales[j]);
    gram
}
