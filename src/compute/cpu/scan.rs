//! The gallery scan on the CPU.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, i32x16, u8x64, u32x16};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use super::product::{BLOCK_ROWS, Block, GROUP, LANES, Weights, multiply_add, prefetch, tile};
use super::{Cpu, flat};
use crate::compute::Neighbour;
use crate::compute::scan::{VALUES_A_BYTE, by_plane, keep_best, skipped_among};
use crate::simd::{load, set_bits};

/// The queries that fit the second-level cache, and share one pass over the rows.
const QUERIES_A_PASS: usize = 1024;
/// The fewest that repay a pass of their own.
const LEAST_QUERIES_A_PASS: usize = 64;
/// Fewer rows than this do not repay a thread.
const ROWS_A_THREAD: usize = 2048;
/// How far ahead a lone query asks for rows.
const BYTES_AHEAD: usize = 8192;
/// One row in so many is in the sample.
const SAMPLE_STEP: usize = 64;
/// The lowest value in each of four bytes.
const LOWEST: u32 = 0x0303_0303;

/// The best rows so far for one query, which must be offered in ascending order.
#[derive(Clone)]
pub struct Best<'a> {
    pub found: Vec<Neighbour>,
    /// A row must beat this product.
    pub threshold: i32,
    pub k: usize,
    pub skipped: &'a [u32],
}

impl Best<'_> {
    pub fn offer(&mut self, row: usize, dot: i32) {
        let row = row as u32;
        if self.skipped.binary_search(&row).is_ok() {
            return;
        }
        self.found.push(Neighbour { row, dot });
        if self.found.len() == 2 * self.k {
            self.threshold =
                self.found.select_nth_unstable_by_key(self.k - 1, Neighbour::rank).1.dot;
            self.found.truncate(self.k);
        }
    }
}

pub fn scan(
    cpu: &Cpu,
    queries: ArrayView2<i8>,
    rows: ArrayView2<i8>,
    skipped: &[u32],
    k: usize,
) -> Vec<Vec<Neighbour>> {
    let floors = likely_floors(cpu, queries, rows, skipped, k);
    let mut found = scan_above(cpu, queries, rows, skipped, k, &floors);
    let is_short = |&query: &usize| found[query].len() < k && floors[query] > i32::MIN;
    let short: Vec<usize> = (0..found.len()).filter(is_short).collect();
    let (queries, floors) = (queries.select(Axis(0), &short), vec![i32::MIN; short.len()]);
    for (&query, list) in
        short.iter().zip(scan_above(cpu, queries.view(), rows, skipped, k, &floors))
    {
        found[query] = list;
    }
    found
}

/// For each query, a product that a sample of the rows makes `k` of them nearly sure to beat.
///
/// A long list spends most of its time on rows that later ones push out. Starting from here it meets few of those.
fn likely_floors(
    cpu: &Cpu,
    queries: ArrayView2<i8>,
    rows: ArrayView2<i8>,
    skipped: &[u32],
    k: usize,
) -> Vec<i32> {
    let none = vec![i32::MIN; queries.nrows()];
    if !(4 * SAMPLE_STEP..=rows.nrows() / 8).contains(&k) {
        return none;
    }
    let sampled = (0..).zip(flat(rows).chunks(rows.ncols())).step_by(SAMPLE_STEP);
    let sample: Vec<_> = sampled
        .filter(|(row, _)| skipped.binary_search(row).is_err())
        .map(|(_, code)| code)
        .collect();
    let (shape, sample) = ((sample.len(), rows.ncols()), sample.concat());
    let sample = ArrayView2::from_shape(shape, &sample).expect("whole rows");
    let expected = k / SAMPLE_STEP;
    let place = expected + 3 * expected.isqrt() + 3;
    let lists = scan_above(cpu, queries, sample, &[], place + 1, &none);
    lists.iter().map(|list| list.get(place).map_or(i32::MIN, |found| found.dot)).collect()
}

/// For each query, the best `k` of the rows whose products exceed its floor.
fn scan_above(
    cpu: &Cpu,
    queries: ArrayView2<i8>,
    rows: ArrayView2<i8>,
    skipped: &[u32],
    k: usize,
    floors: &[i32],
) -> Vec<Vec<Neighbour>> {
    let length = rows.ncols();
    // Threads part the queries if they can, since each share of the rows must find its own best `k`.
    let threads = rayon::current_num_threads();
    let together = queries.nrows().div_ceil(threads).clamp(LEAST_QUERIES_A_PASS, QUERIES_A_PASS);
    let shares = threads.div_ceil(queries.nrows().div_ceil(together).max(1));
    let share = rows.nrows().div_ceil(shares).max(ROWS_A_THREAD);
    let pass = |(queries, floors): (ArrayView2<i8>, &[i32])| {
        let shares = flat(rows).par_chunks(share * length).enumerate().map(|(index, rows)| {
            let none = |&threshold| Best { found: Vec::new(), threshold, k, skipped };
            let mut best: Vec<_> = floors.iter().map(none).collect();
            dispatch!(cpu.level, simd => if queries.nrows() < GROUP {
                scan_for_few(simd, queries, rows, index * share, &mut best);
            } else {
                scan_for_many(simd, queries, rows, index * share, &mut best);
            });
            best
        });
        let shares: Vec<_> = shares.collect();
        (0..queries.nrows()).into_par_iter().map(move |query| {
            let mut found = shares.iter().flat_map(|best| &best[query].found).copied().collect();
            keep_best(&mut found, k);
            found
        })
    };
    queries
        .axis_chunks_iter(Axis(0), together)
        .into_par_iter()
        .zip(floors.par_chunks(together))
        .flat_map(pass)
        .collect()
}

/// A bit for each of up to 64 rows from `first`, set unless it is skipped.
fn listed(first: usize, count: usize, skipped: &[u32]) -> u64 {
    skipped_among(skipped, first, count)
        .fold(u64::MAX >> (64 - count), |bits, row| bits & !(1 << row))
}

#[simd]
fn scan_for_few<S: Simd>(
    simd: S,
    queries: ArrayView2<i8>,
    rows: &[i8],
    first_row: usize,
    best: &mut [Best],
) {
    let (length, queries) = (queries.ncols() / VALUES_A_BYTE, by_plane(queries, 64));
    let rows: &[u8] = bytemuck::cast_slice(rows);
    for (first, start) in (first_row..).step_by(LANES).zip((0..rows.len()).step_by(LANES * length))
    {
        let rest = &rows[start..];
        for (query, best) in flat(queries.view()).chunks(queries.ncols()).zip(&mut *best) {
            let dots = dots(simd, bytemuck::cast_slice(query), rest, length);
            let better = dots.simd_gt(best.threshold).to_bitmask();
            for lane in
                set_bits(better).map(|lane| lane as usize).filter(|lane| lane * length < rest.len())
            {
                best.offer(first + lane, dots[lane]);
            }
        }
    }
}

/// The products of a query with the first 16 of `codes`. Its zeros cancel what a load takes from the next code.
#[inline(always)]
fn dots<S: Simd>(
    simd: S,
    query: &[[[u8; 64]; VALUES_A_BYTE]],
    codes: &[u8],
    length: usize,
) -> i32x16<S> {
    let mut sums = [i32x16::splat(simd, 0); LANES];
    for (start, planes) in (0..).step_by(64).zip(query) {
        let mut values = [u32x16::splat(simd, 0); VALUES_A_BYTE];
        for (values, plane) in values.iter_mut().zip(planes) {
            *values = u8x64::load_array_ref(simd, plane).bitcast();
        }
        for (row, sum) in sums.iter_mut().enumerate() {
            let at = start + row * length;
            prefetch(simd, codes.get(at + BYTES_AHEAD..at + BYTES_AHEAD + 1).unwrap_or_default());
            let bytes: u32x16<S> = load(simd, codes, at).bitcast();
            for (plane, values) in (0..).zip(values) {
                *sum = multiply_add(*sum, bytes >> (2 * plane) & LOWEST, values);
            }
        }
    }
    for pairs in [8, 4, 2, 1] {
        for pair in 0..pairs {
            let (even, odd) = sums[2 * pair].deinterleave(sums[2 * pair + 1]);
            sums[pair] = even + odd;
        }
    }
    sums[0]
}

#[simd]
fn scan_for_many<S: Simd>(
    simd: S,
    queries: ArrayView2<i8>,
    rows: &[i8],
    first_row: usize,
    best: &mut [Best],
) {
    let length = queries.ncols() / VALUES_A_BYTE;
    let weights = Weights::new(by_plane(queries, 4).view());
    let (mut codes, mut block) = (Block::default(), Block::default());
    let mut next_blocks = rows.chunks(BLOCK_ROWS * length).skip(1);
    let share = (BLOCK_ROWS * length).div_ceil(weights.offsets.len());
    for (first, rows) in (first_row..).step_by(BLOCK_ROWS).zip(rows.chunks(BLOCK_ROWS * length)) {
        let mut ahead = next_blocks.next().unwrap_or_default().chunks(share);
        let present = listed(first, rows.len() / length, best[0].skipped);
        if present == 0 {
            continue;
        }
        codes.pack(simd, bytemuck::cast_slice::<i8, u8>(rows), length, 0..length);
        block.resize(VALUES_A_BYTE * length.next_multiple_of(4));
        for (planes, codes) in block.steps.chunks_exact_mut(VALUES_A_BYTE).zip(&codes.steps) {
            for (plane, step) in (0..).zip(planes) {
                for (levels, bytes) in step.0.iter_mut().zip(&codes.0) {
                    (u32x16::load_array_ref(simd, bytes) >> (2 * plane) & LOWEST)
                        .store_array(levels);
                }
            }
        }
        for (group, best) in weights.groups(simd, 0).zip(best.chunks_mut(GROUP)) {
            prefetch(simd, ahead.next().unwrap_or_default());
            let products = tile(simd, &block, group, [0; GROUP]);
            for (best, dots) in best.iter_mut().zip(&products) {
                let mut better = 0;
                for (panel, dots) in dots.iter().enumerate() {
                    better |= dots.simd_gt(best.threshold).to_bitmask() << (panel * LANES);
                }
                for lane in set_bits(better & present).map(|lane| lane as usize) {
                    best.offer(first + lane, dots[lane / LANES][lane % LANES]);
                }
            }
        }
    }
}
