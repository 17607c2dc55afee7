//! One-versus-rest support vector machines on a precomputed kernel.
//!
//! Each machine minimises `a'Qa / 2 - sum(a)` over `0 <= a <= C` with `y'a = 0`, where `Q = y y' K`, by sequential minimal
//! optimisation with second-order choice of the pair (Fan, Chen and Lin 2005), as LIBSVM does.

use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;

/// The largest violation of optimality at which a machine is done: LIBSVM's default.
const TOLERANCE: f32 = 1e-3;
/// Stands in for the curvature between two equal pages.
const LEAST_CURVATURE: f32 = 1e-9;
/// Convergence takes a few steps a page; this bounds a kernel that rounding has made indefinite.
const MOST_STEPS_A_PAGE: usize = 1000;

/// A machine for each class.
#[derive(Debug, Clone, PartialEq)]
pub struct Svm {
    /// `y a`: (training pages, classes).
    weights: Array2<f32>,
    biases: Array1<f32>,
}

impl Svm {
    /// Trains on the symmetric `kernel` (pages, pages), given each page's class in `0..class_count` and the soft margin C.
    pub fn fit(
        kernel: ArrayView2<f32>,
        classes: &[usize],
        class_count: usize,
        margin: f32,
    ) -> Self {
        let kernel = kernel.as_standard_layout();
        let kernel = kernel.as_slice().expect("the layout is standard");
        let machine = |class| {
            solve(kernel, &classes.iter().map(|&other| other == class).collect::<Vec<_>>(), margin)
        };
        let (weights, biases): (Vec<_>, Vec<_>) =
            (0..class_count).into_par_iter().map(machine).unzip();
        let weights = Array2::from_shape_fn((classes.len(), class_count), |(page, class)| {
            weights[class][page]
        });
        Self { weights, biases: biases.into() }
    }

    /// Each machine's output through a logistic, (queries, classes), for the `kernel` (queries, training pages).
    pub fn scores(&self, kernel: ArrayView2<f32>) -> Array2<f32> {
        (kernel.dot(&self.weights) + &self.biases).mapv_into(|output| 1.0 / (1.0 + (-output).exp()))
    }
}

/// One machine's `y a` and bias.
fn solve(kernel: &[f32], is_member: &[bool], margin: f32) -> (Vec<f32>, f32) {
    let pages = is_member.len();
    let row = |page: usize| &kernel[page * pages..][..pages];
    let diagonal: Vec<f32> = (0..pages).map(|page| row(page)[page]).collect();
    let highest: Vec<f32> =
        is_member.iter().map(|&member| if member { margin } else { 0.0 }).collect();
    let mut weights = vec![0.0; pages];
    // Each page's label less the machine's output for it. At the optimum, no page whose weight
    // could rise has a larger residual than one whose weight could fall.
    let mut residuals: Vec<f32> =
        is_member.iter().map(|&member| if member { 1.0 } else { -1.0 }).collect();
    let mut merits = vec![0.0; pages];
    let mut bias = 0.0;

    for _ in 0..MOST_STEPS_A_PAGE * pages {
        for page in 0..pages {
            merits[page] =
                if weights[page] < highest[page] { residuals[page] } else { f32::NEG_INFINITY };
        }
        let (up, top) = best(&merits);
        for page in 0..pages {
            merits[page] = if weights[page] > highest[page] - margin {
                -residuals[page]
            } else {
                f32::NEG_INFINITY
            };
        }
        let bottom = -best(&merits).1;
        // With a single class one of the two is missing.
        bias =
            if top.is_finite() && bottom.is_finite() { top.midpoint(bottom) } else { residuals[0] };
        if top - bottom < TOLERANCE {
            break;
        }
        let with_up = row(up);
        let curvature = |page: usize| {
            (diagonal[up] + diagonal[page] - 2.0 * with_up[page]).max(LEAST_CURVATURE)
        };
        for (page, merit) in merits.iter_mut().enumerate() {
            *merit = (top + *merit).max(0.0).powi(2) / curvature(page);
        }
        let down = best(&merits).0;
        let (ceiling, floor) = (highest[up], highest[down] - margin);
        let step = ((top - residuals[down]) / curvature(down))
            .min(ceiling - weights[up])
            .min(weights[down] - floor);
        weights[up] = if step == ceiling - weights[up] { ceiling } else { weights[up] + step };
        weights[down] = if step == weights[down] - floor { floor } else { weights[down] - step };
        for (residual, (with_up, with_down)) in
            residuals.iter_mut().zip(with_up.iter().zip(row(down)))
        {
            *residual -= step * (with_up - with_down);
        }
    }
    (weights, bias)
}

/// The first largest value, with its place. The maximum is taken in lanes so that it vectorises.
fn best(values: &[f32]) -> (usize, f32) {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let (blocks, rest) = values.as_chunks::<16>();
    let lanes = blocks.iter().fold([f32::NEG_INFINITY; 16], |most, block| {
        std::array::from_fn(|i| larger(most[i], block[i]))
    });
    let most = lanes.iter().chain(rest).copied().fold(f32::NEG_INFINITY, larger);
    (values.iter().position(|&value| value == most).unwrap_or(0), most)
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn two_points_on_a_line_are_split_in_the_middle() {
        // With the linear kernel and points at 1 and 3, the machine for the second is x - 2.
        let (weights, bias) = solve(&[1.0, 3.0, 3.0, 9.0], &[false, true], 10.0);
        assert_eq!((weights, bias), (vec![-0.5, 0.5], -2.0));
    }

    #[test]
    fn overlapping_classes_meet_the_conditions_of_the_optimum() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
        let points: Vec<f32> = (0..60).map(|_| rng.random_range(-2.0..2.0)).collect();
        let is_member: Vec<bool> =
            points.iter().map(|point| point + rng.random_range(-1.0..1.0) > 0.5).collect();
        let kernel =
            Array2::from_shape_fn((60, 60), |(a, b)| (-(points[a] - points[b]).powi(2)).exp());
        let (weights, bias) = solve(kernel.as_slice().unwrap(), &is_member, 10.0);

        assert!(weights.iter().sum::<f32>().abs() < 1e-3);
        assert!(weights.iter().any(|weight| weight.abs() == 10.0) && weights.contains(&0.0));
        for ((output, weight), member) in
            kernel.dot(&Array1::from(weights.clone())).iter().zip(weights).zip(is_member)
        {
            let sign = if member { 1.0 } else { -1.0 };
            let (margin, alpha) = (sign * (output + bias), sign * weight);
            assert!((0.0..=10.0).contains(&alpha));
            assert!(
                alpha == 10.0 || margin > 0.998,
                "a page inside the margin has the full weight"
            );
            assert!(alpha == 0.0 || margin < 1.002, "a page outside the margin has no weight");
        }
    }

    #[test]
    fn one_class_alone_and_equal_pages_of_two_classes_give_finite_scores() {
        let same = array![[1.0, 1.0], [1.0, 1.0]];
        assert!(
            Svm::fit(same.view(), &[0, 0], 1, 10.0)
                .scores(same.view())
                .iter()
                .all(|&score| score > 0.5)
        );
        assert_eq!(
            Svm::fit(same.view(), &[0, 1], 2, 10.0).scores(same.view()),
            Array2::from_elem((2, 2), 0.5)
        );
    }
}
