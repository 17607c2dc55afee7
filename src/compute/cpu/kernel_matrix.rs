//! Squared distances and the Gaussian kernel on the CPU.
//!
//! Rows are centred, scaled to a length of 32,767 and rounded, so that their products are exact sums of 16-bit pairs, at
//! twice the rate of `f32`. The rounding moves a product by about 1e-5 of the two lengths, however long the rows are.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::tile::LANES;
use super::{Cpu, flat};
use crate::simd::{ROUNDER, rounded_bits};

/// Rows of `a` whose sums share the registers.
const ROWS: usize = 6;
/// Rows of `b` in a panel: two of the widest vectors.
const PANEL: usize = 32;
/// Pairs of values that are multiplied before the next panel, so that a panel's share stays in the first-level cache.
const DEPTH: usize = 192;
/// The most rows of `a` in one task.
const TASK_ROWS: usize = 16 * ROWS;
/// Rows enough to find the middle of a set.
const CENTRE_ROWS: usize = 32;
/// Rows shorter than this are multiplied both ways sooner than their products are mirrored.
const LEAST_MIRRORED: usize = 256;

/// Two neighbouring values of a row.
type Pair = u32;

/// The same pair of every row of a panel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Column([Pair; PANEL]);

/// Rounded rows, made up with zeros to whole vectors.
struct Rounded {
    pairs: Vec<Pair>,
    /// Pairs in a row.
    depth: usize,
    sizes: Vec<Size>,
}

/// The worth of one step of a row's values, and its squared length after rounding.
type Size = (f32, f32);

impl Rounded {
    fn new(cpu: &Cpu, rows: &[f32], centre: &[f32]) -> Self {
        let depth = centre.len().div_ceil(2).next_multiple_of(LANES);
        let mut pairs: Vec<Pair> = vec![0; rows.len() / centre.len() * depth];
        let rounded = |(pairs, row)| {
            let values = bytemuck::cast_slice_mut(pairs);
            dispatch!(cpu.level, simd => round(simd, row, centre, values))
        };
        let sizes = pairs.chunks_mut(depth).zip(rows.chunks(centre.len())).map(rounded).collect();
        Self { pairs, depth, sizes }
    }

    /// A row's pairs; past the last row, that row's.
    #[inline(always)]
    fn row(&self, row: usize) -> &[Pair] {
        &self.pairs[(row * self.depth).min(self.pairs.len() - self.depth)..][..self.depth]
    }
}

/// Up to [`PANEL`] rounded rows, column by column, with their [`Size`]s.
struct Panel {
    columns: Vec<Column>,
    steps: [f32; PANEL],
    squares: [f32; PANEL],
}

impl Panel {
    fn new(cpu: &Cpu, rows: &Rounded) -> Self {
        let mut columns = bytemuck::zeroed_vec(rows.depth);
        dispatch!(cpu.level, simd => transpose(simd, rows, &mut columns));
        let size = |row: usize| rows.sizes.get(row).copied().unwrap_or_default();
        Self { columns, steps: from_fn(|row| size(row).0), squares: from_fn(|row| size(row).1) }
    }
}

/// Fills `panel` from `rows`, a square of vectors at a time.
#[simd]
fn transpose<S: Simd>(simd: S, rows: &Rounded, panel: &mut [Column]) {
    let lanes = S::u32s::LEN;
    for top in (0..PANEL).step_by(lanes) {
        for (start, columns) in (0..).step_by(lanes).zip(panel.chunks_exact_mut(lanes)) {
            let mut square = [S::u32s::splat(simd, 0); LANES];
            for (row, vector) in square[..lanes].iter_mut().enumerate() {
                *vector = S::u32s::from_slice(simd, &rows.row(top + row)[start..][..lanes]);
            }
            for _ in 0..lanes.ilog2() {
                let before = square;
                for row in 0..lanes / 2 {
                    (square[2 * row], square[2 * row + 1]) =
                        before[row].interleave(before[row + lanes / 2]);
                }
            }
            for (column, vector) in columns.iter_mut().zip(square) {
                vector.store_slice(&mut column.0[top..][..lanes]);
            }
        }
    }
}

/// Rounds a row less the centre, and gives its step and its squared length.
#[simd]
fn round<S: Simd>(simd: S, row: &[f32], centre: &[f32], rounded: &mut [i16]) -> Size {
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
        *rounded = rounded_bits((value - centre) * scale) as i16;
        square += i32::from(*rounded) * i32::from(*rounded);
    }
    (step, square as f32 * (step * step))
}

/// The kernel of this `width`, or without one the squared distances: between `a` and `b`, or without `b` within `a`.
pub fn matrix<'a>(
    cpu: &Cpu,
    a: ArrayView2<'a, f32>,
    b: Option<ArrayView2<'a, f32>>,
    width: Option<f32>,
) -> Array2<f32> {
    cpu.timings.time("kernel_matrix", || {
        // Distances come from products, which lose least about the middle of the rows.
        let known = b.unwrap_or(a);
        let centre = known
            .slice(s![..;known.nrows() / CENTRE_ROWS + 1, ..])
            .mean_axis(Axis(0))
            .expect("there are rows");
        let mut matrix = squared_distances(cpu, a, b, &centre.to_vec());
        if let Some(width) = width {
            gaussian(cpu, &mut matrix, width);
        }
        matrix
    })
}

fn squared_distances<'a>(
    cpu: &Cpu,
    a: ArrayView2<'a, f32>,
    b: Option<ArrayView2<'a, f32>>,
    centre: &[f32],
) -> Array2<f32> {
    let (known, length) = (b.unwrap_or(a), centre.len());
    let (columns, is_mirrored) = (known.nrows(), b.is_none() && length >= LEAST_MIRRORED);
    // Rows are rounded by the thread that uses them next, while they are in its cache.
    let panel = |rows| Panel::new(cpu, &Rounded::new(cpu, rows, centre));
    let panels: Vec<Panel> = flat(known).par_chunks(PANEL * length).map(panel).collect();
    let even = a
        .nrows()
        .div_ceil(a.nrows().div_ceil(TASK_ROWS).next_multiple_of(rayon::current_num_threads()));
    let rows = even.next_multiple_of(ROWS);
    let mut distances = vec![0.0; a.nrows() * columns];
    let tasks = distances.par_chunks_mut(rows * columns).zip(flat(a).par_chunks(rows * length));
    tasks.with_max_len(1).enumerate().for_each(|(task, (distances, own))| {
        let wanted = if is_mirrored { columns.min((task + 1) * rows) } else { columns };
        let (left, panels) = (Rounded::new(cpu, own, centre), &panels[..wanted.div_ceil(PANEL)]);
        dispatch!(cpu.level, simd => multiply(simd, &left, panels, distances));
    });
    if is_mirrored {
        mirror(&mut distances, columns);
    }
    Array2::from_shape_vec((a.nrows(), columns), distances).expect("the length is the shape's")
}

/// Fills in a row of `distances` for each of `left`, as far as `panels` go.
#[simd]
fn multiply<S: Simd>(simd: S, left: &Rounded, panels: &[Panel], distances: &mut [f32]) {
    let (depth, groups) = (left.depth, left.sizes.len().div_ceil(ROWS));
    let columns = distances.len() / left.sizes.len();
    let mut dots = vec![[[0; PANEL]; ROWS]; panels.len() * groups];
    for start in (0..depth).step_by(DEPTH) {
        for (panel, dots) in panels.iter().zip(dots.chunks_exact_mut(groups)) {
            let panel = &panel.columns[start..depth.min(start + DEPTH)];
            for (top, dots) in (0..).step_by(ROWS).zip(dots) {
                let mut group: [&[Pair]; ROWS] = [&[]; ROWS];
                for (row, pairs) in (top..).zip(&mut group) {
                    *pairs = &left.row(row)[start..][..panel.len()];
                }
                accumulate(simd, group, panel, dots);
            }
        }
    }
    for (row, distances) in distances.chunks_exact_mut(columns).enumerate() {
        let (step, square) = left.sizes[row];
        for ((distances, dots), Panel { steps, squares, .. }) in
            distances.chunks_mut(PANEL).zip(dots.chunks_exact(groups)).zip(panels)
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
    group: [&[Pair]; ROWS],
    panel: &[Column],
    dots: &mut [[i32; PANEL]; ROWS],
) {
    let lanes = S::i32s::LEN;
    for column in (0..PANEL).step_by(2 * lanes) {
        let mut sums = [[S::i32s::splat(simd, 0); 2]; ROWS];
        for (index, right) in panel.iter().enumerate() {
            let low: S::i16s = S::u32s::from_slice(simd, &right.0[column..][..lanes]).bitcast();
            let high: S::i16s =
                S::u32s::from_slice(simd, &right.0[column + lanes..][..lanes]).bitcast();
            for (sums, pairs) in sums.iter_mut().zip(&group) {
                let pair: S::i16s = S::u32s::splat(simd, pairs[index]).bitcast();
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
    for top in (0..side).step_by(LANES) {
        for left in (top..side).step_by(LANES) {
            for row in top..side.min(top + LANES) {
                for column in left.max(row + 1)..side.min(left + LANES) {
                    matrix[row * side + column] = matrix[column * side + row];
                }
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
    const BIASED: f32 = ROUNDER + 127.0;
    for value in values {
        let exponent = (*value * rate).max(-100.0);
        let whole = exponent + BIASED;
        let part = (exponent - (whole - BIASED)) * std::f32::consts::LN_2;
        let series = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]
            .iter()
            .fold(1.0 / 720.0, |sum, term| sum * part + term);
        *value = series * f32::from_bits(whole.to_bits() << 23);
    }
}
