//! Spectral-regression kernel discriminant analysis (Cai, He and Han 2011), and a vote among several.
//!
//! The discriminants of KDA are the functions `f(x) = Σ_i A_i k(x, x_i)` that are constant on each
//! class. So with `Y` an orthonormal basis of the class-constant vectors that sum to 0, one Cholesky
//! solve of `(K + ridge I) A = Y` takes the place of an eigenproblem. A query goes to the class whose
//! centre is nearest under `f`.
//!
//! Distances do not depend on which basis `Y` is. The classes' centred unit indicators, one more
//! than a basis has, give the same distances and need no Gram-Schmidt.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{MatMut, Par};
use ndarray::{Array1, Array2, ArrayView2, ArrayView3, ArrayView4, Axis, Zip, s};

use super::algebra;
use crate::compute::Device;
use crate::{Error, Result};

/// The most training rows: their kernel matrix takes 1 GB.
pub const MOST_ROWS: usize = 16_000;
/// The queries whose kernel rows are held at once.
const QUERIES_AT_ONCE: usize = 1024;

/// Refuses to train on more rows than [`MOST_ROWS`].
pub fn check_size(pages: usize, copies: usize) -> Result<()> {
    let rows = pages * copies;
    if rows <= MOST_ROWS {
        return Ok(());
    }
    let gigabytes = (rows as f64).powi(2) * size_of::<f32>() as f64 / 1e9;
    Err(Error::Invalid(format!(
        "{pages} enrolled pages make {rows} training rows, whose kernel matrix would take \
         {gigabytes:.1} GB: SR-KDA takes at most {MOST_ROWS} rows, so use the method `vlad`"
    )))
}

/// Scores (queries, classes) from one SR-KDA for each model, trained in turn.
///
/// `enrolled` is (page, copy, model, value), `classes` gives each page's class in `0..class_count`,
/// where none is empty, and `queries` is (query, model, value).
///
/// Each model votes for the class with the nearest centre. A score is
/// `(votes + closeness) / (models + 1)`. The closeness, from 0 to 1, falls as the squared distance
/// summed over all models grows, so that sum breaks a tie between votes.
pub fn vote(
    device: &Device,
    enrolled: ArrayView4<f32>,
    classes: &[usize],
    class_count: usize,
    queries: ArrayView3<f32>,
    ridge: f32,
) -> Result<Array2<f32>> {
    let (pages, copies, models, length) = enrolled.dim();
    check_size(pages, copies)?;
    let classes = classes.iter().flat_map(|&class| std::iter::repeat_n(class, copies));
    let classes = Classes::new(classes.collect(), class_count);
    let mut votes = Array2::<f32>::zeros((queries.dim().0, class_count));
    let mut sums = votes.clone();
    for model in 0..models {
        let rows = enrolled.index_axis(Axis(2), model);
        let rows = rows.to_shape((pages * copies, length)).expect("the shape keeps every value");
        let (kernel, width) = device.gram_matrix(rows.view(), None)?;
        let discriminant = Discriminant::fit(kernel, &classes, ridge)?;
        let chunks = queries.index_axis(Axis(1), model);
        let chunks = chunks.axis_chunks_iter(Axis(0), QUERIES_AT_ONCE);
        for (first, queries) in (0..).step_by(QUERIES_AT_ONCE).zip(chunks) {
            let kernel = device.kernel_matrix(queries, rows.view(), width)?;
            let distances = discriminant.squared_distances(kernel.view());
            for (query, distances) in (first..).zip(distances.outer_iter()) {
                let nearest =
                    (0..class_count).min_by(|&a, &b| distances[a].total_cmp(&distances[b]));
                votes[[query, nearest.unwrap_or(0)]] += 1.0;
            }
            sums.slice_mut(s![first..first + queries.nrows(), ..]).scaled_add(1.0, &distances);
        }
    }
    // A centre lies about `1 / √(its rows)` from the middle of all classes: that is the unit.
    let unit = (models * class_count) as f32 / (pages * copies) as f32;
    let score = |votes: &f32, sum: &f32| (votes + unit / (unit + sum)) / (models + 1) as f32;
    Ok(Zip::from(&votes).and(&sums).map_collect(score))
}

/// The class of each training row, and the number of rows in each class.
struct Classes {
    of_rows: Vec<usize>,
    sizes: Array1<f32>,
}

impl Classes {
    fn new(of_rows: Vec<usize>, count: usize) -> Self {
        let mut sizes = Array1::zeros(count);
        of_rows.iter().for_each(|&class| sizes[class] += 1.0);
        Self { of_rows, sizes }
    }

    /// The response that each class's rows should give: (classes, responses).
    fn responses(&self) -> Array2<f32> {
        let rows = self.of_rows.len() as f32;
        Array2::from_shape_fn((self.sizes.len(), self.sizes.len()), |(class, response)| {
            let root = self.sizes[response].sqrt();
            if class == response { root.recip() - root / rows } else { -root / rows }
        })
    }
}

/// One trained SR-KDA.
struct Discriminant {
    /// `A`: (training rows, responses).
    weights: Array2<f32>,
    /// (classes, responses).
    centres: Array2<f32>,
    centre_squares: Array1<f32>,
}

impl Discriminant {
    fn fit(kernel: Array2<f32>, classes: &Classes, ridge: f32) -> Result<Self> {
        let mut centres = classes.responses();
        let mut weights = centres.select(Axis(0), &classes.of_rows);
        solve_with_ridge(kernel, ridge, &mut weights)?;
        // The training rows fall on `K A = Y - ridge A`, so their centres need no product.
        for (row, &class) in weights.outer_iter().zip(&classes.of_rows) {
            centres.row_mut(class).scaled_add(-ridge / classes.sizes[class], &row);
        }
        let centre_squares = centres.map_axis(Axis(1), |centre| centre.dot(&centre));
        Ok(Self { weights, centres, centre_squares })
    }

    /// From each query to each class's centre, for the `kernel` (queries, training rows).
    fn squared_distances(&self, kernel: ArrayView2<f32>) -> Array2<f32> {
        let projected = algebra::product(kernel, self.weights.view());
        let mut distances = algebra::product(projected.view(), self.centres.t());
        for (distances, query) in distances.outer_iter_mut().zip(projected.outer_iter()) {
            let square = query.dot(&query);
            Zip::from(distances).and(&self.centre_squares).for_each(|product, centre| {
                *product = (square + centre - 2.0 * *product).max(0.0);
            });
        }
        distances
    }
}

/// Replaces `values` by `(kernel + ridge I)⁻¹ values`, factorising in the kernel's own memory.
fn solve_with_ridge(mut kernel: Array2<f32>, ridge: f32, values: &mut Array2<f32>) -> Result<()> {
    let ((rows, columns), threads) = (values.dim(), Par::rayon(0));
    kernel.diag_mut().mapv_inplace(|value| value + ridge);
    let kernel = kernel.as_slice_mut().expect("standard layout");
    let mut factor = MatMut::from_column_major_slice_mut(kernel, rows, rows);
    // No exact pivot is below the ridge, but among duplicate pages a rounded one can be.
    let floor = factor::LltRegularization {
        dynamic_regularization_delta: ridge,
        dynamic_regularization_epsilon: ridge / 2.0,
    };
    let scratch = factor::cholesky_in_place_scratch::<f32>(rows, threads, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    factor::cholesky_in_place(factor.as_mut(), floor, threads, stack, Default::default()).map_err(
        |cause| Error::Invalid(format!("SR-KDA cannot be trained ({cause}): raise `ridge`")),
    )?;
    let values = values.as_slice_mut().expect("standard layout");
    let values = MatMut::from_row_major_slice_mut(values, rows, columns);
    solve::solve_in_place(factor.as_ref(), values, threads, stack);
    Ok(())
}

#[cfg(test)]
mod tests {
    use faer::{Mat, Side};
    use ndarray::{Array, Array4, Dimension, ShapeBuilder, array};
    use rand::{RngExt, SeedableRng};

    use super::*;

    const CLASSES: [usize; 11] = [0, 1, 2, 0, 1, 2, 3, 0, 0, 2, 0];

    fn random<D: Dimension>(seed: u64, shape: impl ShapeBuilder<Dim = D>) -> Array<f32, D> {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
        Array::from_shape_simple_fn(shape, || rng.random())
    }

    fn wide(matrix: &Array2<f32>) -> Mat<f64> {
        Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[[i, j]].into())
    }

    /// The matrix that replaces each row by the mean of its class.
    fn class_means() -> Mat<f64> {
        let size = |row: usize| CLASSES.iter().filter(|&&class| class == CLASSES[row]).count();
        Mat::from_fn(11, 11, |i, j| f64::from(CLASSES[i] == CLASSES[j]) / size(i) as f64)
    }

    /// Holds SR-KDA to the nearest-centre distances under the `weights` found for the training kernel.
    fn compare(ridge: f32, weights: impl Fn(&Mat<f64>) -> Mat<f64>) {
        let (device, rows) = (Device::cpu(), random(1, (11, 20)));
        let (within, width) = device.gram_matrix(rows.view(), None).unwrap();
        let across = device.kernel_matrix(random(2, (5, 20)).view(), rows.view(), width).unwrap();
        let weights = weights(&wide(&within));
        let (centres, queries) =
            (class_means() * wide(&within) * &weights, wide(&across) * &weights);

        let fitted = Discriminant::fit(within, &Classes::new(CLASSES.into(), 4), ridge).unwrap();
        let found = fitted.squared_distances(across.view());
        for (query, row) in ndarray::indices((5, 11)) {
            let expected = (queries.row(query) - centres.row(row)).squared_norm_l2();
            assert!((f64::from(found[[query, CLASSES[row]]]) - expected).abs() < 1e-4);
        }
    }

    /// The three leading eigenvectors of a symmetric matrix.
    fn leading(matrix: Mat<f64>) -> Mat<f64> {
        matrix.self_adjoint_eigen(Side::Lower).unwrap().U().subcols(8, 3).to_owned()
    }

    fn between_classes() -> Mat<f64> {
        class_means() - Mat::full(11, 11, 1.0 / 11.0)
    }

    #[test]
    fn it_agrees_with_kernel_discriminant_analysis_solved_as_an_eigenproblem() {
        // K B K a = λ K K a, made symmetric by the Cholesky factor of K K.
        compare(1e-6, |kernel| {
            let mut inverse = Mat::identity(11, 11);
            let total = (kernel * kernel).llt(Side::Lower).unwrap();
            total.L().solve_lower_triangular_in_place(&mut inverse);
            let between = &inverse * kernel * between_classes() * kernel * inverse.transpose();
            inverse.transpose() * leading(between)
        });
    }

    #[test]
    fn with_a_large_ridge_it_agrees_with_regression_on_orthonormal_responses() {
        use faer::linalg::solvers::Solve;
        compare(0.5, |kernel| {
            let ridged = kernel + Mat::<f64>::identity(11, 11) * faer::Scale(0.5);
            ridged.llt(Side::Lower).unwrap().solve(leading(between_classes()))
        });
    }

    /// The scores of one query, where every model has the first writer at 0 and the second at 1.
    fn scores(query: &[f32]) -> Vec<f32> {
        let enrolled = Array4::from_shape_fn((2, 1, query.len(), 1), |(page, ..)| page as f32);
        let query = ArrayView3::from_shape((1, query.len(), 1), query).unwrap();
        let scores = vote(&Device::cpu(), enrolled.view(), &[0, 1], 2, query, 1e-3).unwrap();
        scores.into_iter().collect()
    }

    #[test]
    fn two_doubtful_votes_beat_a_sure_one() {
        let scores = scores(&[0.55, 0.55, 0.0]);
        assert!((0.25..0.5).contains(&scores[0]) && (0.5..0.75).contains(&scores[1]), "{scores:?}");
    }

    #[test]
    fn a_tie_goes_to_the_writer_who_is_nearer_over_all_models() {
        let (first, second) = (scores(&[0.55, 0.0]), scores(&[1.0, 0.45]));
        assert!(first[0] > first[1] && second[1] > second[0]);
    }

    /// Enrols each of some writers' one page many times over, and expects each page to find its writer.
    fn find_among_duplicates(writers: usize, copies: usize) {
        let pages = random(3, (writers, 1, 1, 64));
        let enrolled = pages.broadcast((writers, copies, 1, 64)).unwrap();
        let classes: Vec<usize> = (0..writers).collect();
        let queries = pages.index_axis(Axis(1), 0);
        let scores = vote(&Device::cpu(), enrolled, &classes, writers, queries, 1e-3).unwrap();
        assert!(scores.diag().iter().all(|&score| score > 0.95), "{}", scores.diag());
    }

    #[test]
    fn duplicate_pages_and_a_lone_writer_still_give_a_model() {
        find_among_duplicates(4, 100);
        find_among_duplicates(1, 1);
        let same = Array4::ones((2, 1, 1, 3));
        let query = same.slice(s![..1, 0, .., ..]);
        let scores = vote(&Device::cpu(), same.view(), &[0, 1], 2, query, 1e-3).unwrap();
        assert_eq!(scores.mapv(f32::is_finite), array![[true, true]]);
    }

    #[test]
    #[ignore = "long: it factorises the largest kernel matrix"]
    fn the_most_rows_are_solved_even_when_most_are_duplicates() {
        find_among_duplicates(MOST_ROWS / 16, 16);
    }

    #[test]
    fn scores_do_not_depend_on_the_number_of_threads() {
        let (enrolled, queries) = (random(4, (400, 4, 1, 32)), random(5, (9, 1, 32)));
        let classes: Vec<usize> = (0..400).map(|page| page / 2).collect();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                vote(&Device::cpu(), enrolled.view(), &classes, 200, queries.view(), 1e-3)
            })
        });
        assert_eq!(one.unwrap(), three.unwrap());
    }

    #[test]
    fn a_kernel_matrix_past_the_limit_is_refused_with_its_size() {
        assert_eq!(check_size(4000, 4), Ok(()));
        let message = check_size(10_000, 4).unwrap_err().to_string();
        assert!(message.contains("6.4 GB") && message.contains("`vlad`"), "{message}");
    }
}
