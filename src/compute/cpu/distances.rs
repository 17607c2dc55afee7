//! The scan for the closest pages on the CPU.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::scan::Best;
use super::{Cpu, flat};
use crate::compute::Neighbour;
use crate::compute::distances::{Measure, Metric, Part, closeness};
use crate::compute::scan::keep_best;

/// Rows that share each load of a query.
const GROUP: usize = 4;
/// The queries of one pass over the rows take about this many values, and stay in the second-level cache.
const VALUES_A_PASS: usize = 1 << 17;
/// Fewer values than this do not repay a thread.
const VALUES_A_THREAD: usize = 1 << 18;

pub fn closest(
    cpu: &Cpu,
    queries: ArrayView2<f32>,
    rows: ArrayView2<f32>,
    measure: &Measure,
    skipped: &[u32],
    k: usize,
) -> Vec<Vec<Neighbour>> {
    let width = measure.width();
    let share = rows.nrows().div_ceil(rayon::current_num_threads()).max(VALUES_A_THREAD / width);
    let pass = |queries: &[f32]| -> Vec<Vec<Neighbour>> {
        let shares = flat(rows).par_chunks(share * width).enumerate().map(|(index, rows)| {
            let mut best = vec![Best { found: Vec::new(), threshold: i32::MIN, k, skipped }; queries.len() / width];
            dispatch!(cpu.level, simd => scan(simd, queries, rows, index * share, measure, &mut best));
            best
        });
        let shares: Vec<_> = shares.collect();
        let merge = |query: usize| {
            let mut found = shares.iter().flat_map(|best| &best[query].found).copied().collect();
            keep_best(&mut found, k);
            found
        };
        (0..queries.len() / width).map(merge).collect()
    };
    flat(queries)
        .par_chunks((VALUES_A_PASS / width).max(GROUP) * width)
        .flat_map_iter(pass)
        .collect()
}

#[simd]
fn scan<S: Simd>(
    simd: S,
    queries: &[f32],
    rows: &[f32],
    first_row: usize,
    measure: &Measure,
    best: &mut [Best],
) {
    let width = measure.width();
    for (first, rows) in (first_row..).step_by(GROUP).zip(rows.chunks(GROUP * width)) {
        let present = rows.len() / width;
        let group: [&[f32]; GROUP] =
            std::array::from_fn(|row| &rows[row.min(present - 1) * width..][..width]);
        for (query, best) in queries.chunks_exact(width).zip(&mut *best) {
            let mut fused = [0.0; GROUP];
            for (index, &part) in measure.parts().iter().enumerate() {
                for (fused, distance) in fused.iter_mut().zip(distances(simd, part, query, group)) {
                    *fused = measure.fusion().join(*fused, index, distance);
                }
            }
            for (row, &distance) in (first..).zip(&fused[..present]) {
                if closeness(distance) > best.threshold {
                    best.offer(row, closeness(distance));
                }
            }
        }
    }
}

#[inline(always)]
fn distances<S: Simd>(simd: S, part: Part, query: &[f32], rows: [&[f32]; GROUP]) -> [f32; GROUP] {
    match part.metric {
        Metric::Euclidean => sums(
            simd,
            part,
            query,
            rows,
            #[inline(always)]
            |sum, a, b, _| (a - b).mul_add(a - b, sum),
        )
        .map(f32::sqrt),
        Metric::CityBlock => sums(
            simd,
            part,
            query,
            rows,
            #[inline(always)]
            |sum, a, b, _| sum + (a - b).abs(),
        ),
        Metric::Cosine | Metric::Correlation | Metric::Spearman => sums(
            simd,
            part,
            query,
            rows,
            #[inline(always)]
            |sum, a, b, _| a.mul_add(b, sum),
        )
        .map(|dot| (1.0 - dot).max(0.0)),
        Metric::Moment => {
            let less_means = rows.map(|row| row[part.end()] - query[part.end()]);
            let sums = sums(
                simd,
                part,
                query,
                rows,
                #[inline(always)]
                |sum, a, b, row| {
                    let z = (a - b).abs().sqrt().mul_add(less_means[row], a - b);
                    let square = z * z;
                    square.mul_add(square.mul_add(square + 1.0, 1.0), sum)
                },
            );
            sums.map(|sum| sum / part.length as f32)
        }
    }
}

/// For each row, what `add` gathers over one channel of it and of the query.
#[inline(always)]
fn sums<S: Simd>(
    simd: S,
    part: Part,
    query: &[f32],
    rows: [&[f32]; GROUP],
    add: impl Fn(S::f32s, S::f32s, S::f32s, usize) -> S::f32s,
) -> [f32; GROUP] {
    let [a, b, c, d] = rows.map(|row| row[part.start..part.end()].chunks_exact(S::f32s::LEN));
    let mut sums = [S::f32s::splat(simd, 0.0); GROUP];
    for (query, (((a, b), c), d)) in
        query[part.start..part.end()].chunks_exact(S::f32s::LEN).zip(a.zip(b).zip(c).zip(d))
    {
        let query = S::f32s::from_slice(simd, query);
        for (row, values) in [a, b, c, d].into_iter().enumerate() {
            sums[row] = add(sums[row], query, S::f32s::from_slice(simd, values), row);
        }
    }
    [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
}
