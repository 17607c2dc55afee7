//! Squared distances and the Gaussian kernel on the CPU.
//!
//! Rows are centred, scaled to a length of 32,767 and rounded, so that their products are exact sums of 16-bit pairs, at
//! twice the rate of `f32`. The rounding moves a product by about 1e-5 of the two lengths, however long the rows are.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::{Cpu, flat};

/// Rows of `a` whose sums share the registers.
const ROWS: usize = 6;
/// Rows of `b` in a panel: two of the widest vectors.
const PANEL: usize = 32;
/// Pairs of values that are multiplied before the next panel, so that a panel's share stays in the first-level cache.
const DEPTH: usize = 192;
/// Rows of `a` in one task.
const TASK_ROWS: usize = 8 * ROWS;

/// Two neighbouring values of a row.
type Pair = [i16; 2];

/// Rounded rows in groups of `GROUP`, each group stored pair by pair.
struct Rounded<const GROUP: usize> {
    pairs: Vec<[Pair; GROUP]>,
    /// For each row, the worth of one step of its values.
    steps: Vec<f32>,
    /// For each row, its squared length after rounding.
    squares: Vec<f32>,
}

impl<const GROUP: usize> Rounded<GROUP> {
    fn new(cpu: &Cpu, rows: ArrayView2<f32>, centre: &[f32]) -> Self {
        let (groups, depth) = (rows.nrows().div_ceil(GROUP), centre.len().div_ceil(2));
        let mut pairs: Vec<[Pair; GROUP]> = bytemuck::zeroed_vec(groups * depth);
        let (mut steps, mut squares) = (vec![0.0; groups * GROUP], vec![0.0; groups * GROUP]);
        let sizes = steps.par_chunks_mut(GROUP).zip(squares.par_chunks_mut(GROUP));
        let work =
            pairs.par_chunks_mut(depth).zip(sizes).zip(flat(rows).par_chunks(GROUP * centre.len()));
        work.for_each_init(
            Vec::new,
            |rounded: &mut Vec<Pair>, ((group, (steps, squares)), rows)| {
                rounded.resize(GROUP * depth, [0; 2]);
                for (index, (row, rounded)) in
                    rows.chunks_exact(centre.len()).zip(rounded.chunks_exact_mut(depth)).enumerate()
                {
                    let rounded = rounded.as_flattened_mut();
                    (steps[index], squares[index]) =
                        dispatch!(cpu.level, simd => round(simd, row, centre, rounded));
                }
                for (first, group) in (0..).step_by(PANEL).zip(group.chunks_mut(PANEL)) {
                    for (index, rounded) in rounded.chunks_exact(depth).enumerate() {
                        group
                            .iter_mut()
                            .zip(&rounded[first..])
                            .for_each(|(pairs, &pair)| pairs[index] = pair);
                    }
                }
            },
        );
        Self { pairs, steps, squares }
    }
}

/// Rounds a row less the centre, and gives its step and its squared length.
#[simd]
fn round<S: Simd>(simd: S, row: &[f32], centre: &[f32], rounded: &mut [i16]) -> (f32, f32) {
    /// Adding this leaves the nearest integer in the low bits of a float.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let (values, centres) = (row.chunks_exact(S::f32s::LEN), centre.chunks_exact(S::f32s::LEN));
    let rest: f32 = values
        .remainder()
        .iter()
        .zip(centres.remainder())
        .map(|(value, centre)| (value - centre).powi(2))
        .sum();
    let mut square = S::f32s::splat(simd, 0.0);
    for (values, centres) in values.zip(centres) {
        let offset = S::f32s::from_slice(simd, values) - S::f32s::from_slice(simd, centres);
        square = offset.mul_add(offset, square);
    }
    let step = ((square.reduce_sum() + rest).sqrt() / (f32::from(i16::MAX) - 8.0)).max(1e-20);
    let (scale, mut square) = (step.recip(), 0);
    for ((rounded, value), centre) in rounded.iter_mut().zip(row).zip(centre) {
        *rounded = ((value - centre) * scale + ROUNDER).to_bits() as i16;
        square += i32::from(*rounded) * i32::from(*rounded);
    }
    (step, square as f32 * (step * step))
}

/// Squared Euclidean distances, (rows of `a`, rows of `b`). Without `b`, those among the rows of `a`.
pub fn squared_distances<'a>(
    cpu: &Cpu,
    a: ArrayView2<'a, f32>,
    b: Option<ArrayView2<'a, f32>>,
    centre: &[f32],
) -> Array2<f32> {
    let (is_symmetric, b) = (b.is_none(), b.unwrap_or(a));
    let (left, right) = rayon::join(
        || Rounded::<ROWS>::new(cpu, a, centre),
        || Rounded::<PANEL>::new(cpu, b, centre),
    );
    let columns = b.nrows();
    let mut distances = vec![0.0; a.nrows() * columns];
    distances.par_chunks_mut(TASK_ROWS * columns).with_max_len(1).enumerate().for_each(
        |(task, distances)| {
            let first = task * TASK_ROWS;
            let wanted = if is_symmetric { columns.min(first + TASK_ROWS) } else { columns };
            let task = Task {
                left: &left,
                right: &right,
                depth: centre.len().div_ceil(2),
                first,
                columns,
                wanted,
            };
            dispatch!(cpu.level, simd => multiply(simd, &task, distances));
        },
    );
    if is_symmetric {
        mirror(&mut distances, columns);
    }
    Array2::from_shape_vec((a.nrows(), columns), distances).expect("the length is the shape's")
}

/// Some rows of the result, from row `first`, of which the first `wanted` columns are needed.
struct Task<'a> {
    left: &'a Rounded<ROWS>,
    right: &'a Rounded<PANEL>,
    depth: usize,
    first: usize,
    columns: usize,
    wanted: usize,
}

#[simd]
fn multiply<S: Simd>(simd: S, task: &Task, distances: &mut [f32]) {
    let Task { left, right, depth, first, columns, wanted } = *task;
    let groups = (distances.len() / columns).div_ceil(ROWS);
    let mut dots = vec![[[0; PANEL]; ROWS]; wanted.div_ceil(PANEL) * groups];
    for start in (0..depth).step_by(DEPTH) {
        let end = depth.min(start + DEPTH);
        for (panel, dots) in right.pairs.chunks_exact(depth).zip(dots.chunks_exact_mut(groups)) {
            for (group, dots) in left.pairs.chunks_exact(depth).skip(first / ROWS).zip(dots) {
                accumulate(simd, &group[start..end], &panel[start..end], dots);
            }
        }
    }
    for (row, distances) in distances.chunks_exact_mut(columns).enumerate() {
        let (step, square) = (left.steps[first + row], left.squares[first + row]);
        let sizes =
            right.steps.as_chunks::<PANEL>().0.iter().zip(right.squares.as_chunks::<PANEL>().0);
        for ((distances, dots), (steps, squares)) in
            distances.chunks_mut(PANEL).zip(dots.chunks_exact(groups)).zip(sizes)
        {
            let (dots, mut found) = (&dots[row / ROWS][row % ROWS], [0.0; PANEL]);
            for column in 0..PANEL {
                found[column] = (square + squares[column]
                    - 2.0 * (dots[column] as f32 * (step * steps[column])))
                    .max(0.0);
            }
            match <&mut [f32; PANEL]>::try_from(&mut *distances) {
                Ok(distances) => *distances = found,
                Err(_) => distances.copy_from_slice(&found[..distances.len()]),
            }
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd>(
    simd: S,
    group: &[[Pair; ROWS]],
    panel: &[[Pair; PANEL]],
    dots: &mut [[i32; PANEL]; ROWS],
) {
    let lanes = S::i32s::LEN;
    for column in (0..PANEL).step_by(2 * lanes) {
        let mut sums = [[S::i32s::splat(simd, 0); 2]; ROWS];
        for (left, right) in group.iter().zip(panel) {
            let (low, high) = right[column..][..2 * lanes].as_flattened().split_at(2 * lanes);
            let (low, high) = (S::i16s::from_slice(simd, low), S::i16s::from_slice(simd, high));
            for (sums, &pair) in sums.iter_mut().zip(left) {
                let pair: S::i16s = S::i32s::splat(simd, bytemuck::cast(pair)).bitcast();
                *sums = [
                    sums[0] + pair.pairwise_dot_product(low),
                    sums[1] + pair.pairwise_dot_product(high),
                ];
            }
        }
        for (dots, sums) in dots.iter_mut().zip(sums) {
            for (dots, sum) in dots[column..].chunks_exact_mut(lanes).zip(sums) {
                (S::i32s::from_slice(simd, dots) + sum).store_slice(dots);
            }
        }
    }
}

/// Copies the lower triangle of a square matrix to the upper.
fn mirror(matrix: &mut [f32], side: usize) {
    for top in (0..side).step_by(PANEL) {
        for row in top + 1..side {
            for column in top..row.min(top + PANEL) {
                matrix[column * side + row] = matrix[row * side + column];
            }
        }
    }
}

/// The mean of the square roots.
pub fn mean_root(cpu: &Cpu, squares: ArrayView2<f32>) -> f32 {
    let sum = |row| dispatch!(cpu.level, simd => sum_of_roots(simd, row));
    let sums: Vec<f32> = flat(squares).par_chunks(squares.ncols()).map(sum).collect();
    (sums.into_iter().map(f64::from).sum::<f64>() / squares.len() as f64) as f32
}

#[simd]
fn sum_of_roots<S: Simd>(simd: S, squares: &[f32]) -> f32 {
    let blocks = squares.chunks_exact(S::f32s::LEN);
    let (rest, mut sum) = (
        blocks.remainder().iter().map(|square| square.sqrt()).sum::<f32>(),
        S::f32s::splat(simd, 0.0),
    );
    for block in blocks {
        sum += S::f32s::from_slice(simd, block).sqrt();
    }
    sum.reduce_sum() + rest
}

/// Turns squared distances into `exp(-d^2 / (2 width^2))`.
pub fn gaussian(cpu: &Cpu, squares: &mut Array2<f32>, width: f32) {
    let rate = -std::f32::consts::LOG2_E / (2.0 * width * width);
    let squares = squares.as_slice_mut().expect("the layout is standard");
    squares
        .par_chunks_mut(1 << 14)
        .for_each(|part| dispatch!(cpu.level, simd => powers_of_two(simd, part, rate)));
}

/// Replaces each value by 2^(rate value), in a form that vectorises.
#[simd]
fn powers_of_two<S: Simd>(_: S, values: &mut [f32], rate: f32) {
    /// Adding this leaves the biased exponent of the nearest power in the low bits of a float.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32 + 127.0;
    for value in values {
        let exponent = (*value * rate).max(-100.0);
        let whole = exponent + ROUNDER;
        let part = (exponent - (whole - ROUNDER)) * std::f32::consts::LN_2;
        let series = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]
            .iter()
            .fold(1.0 / 720.0, |sum, term| sum * part + term);
        *value = series * f32::from_bits(whole.to_bits() << 23);
    }
}
