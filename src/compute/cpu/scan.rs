//! The gallery scan on the CPU.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use super::product::{BLOCK_ROWS, Block, GROUP, LANES, Lone, Weights, prefetch, tile};
use super::{Cpu, flat};
use crate::compute::Neighbour;
use crate::compute::scan::{keep_best, skipped_among};

/// The queries that fit the second-level cache, and share one pass over the rows.
const QUERIES_A_PASS: usize = 1024;
/// Fewer rows than this do not repay a thread.
const ROWS_A_THREAD: usize = 2048;

/// How far ahead a lone query asks for rows.
const BYTES_AHEAD: usize = 8192;

/// The best rows so far for one query, which must be offered in ascending order.
#[derive(Clone)]
pub struct Best<'a> {
    pub found: Vec<Neighbour>,
    /// `k` rows found so far have at least this product.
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
    let length = rows.ncols();
    let share = rows.nrows().div_ceil(rayon::current_num_threads()).max(ROWS_A_THREAD);
    let pass = |queries: ArrayView2<i8>| {
        let shares = flat(rows).par_chunks(share * length).enumerate().map(|(index, rows)| {
            let none = Best { found: Vec::new(), threshold: i32::MIN, k, skipped };
            let mut best = vec![none; queries.nrows()];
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
    queries.axis_chunks_iter(Axis(0), QUERIES_A_PASS).into_par_iter().flat_map(pass).collect()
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
    let length = queries.ncols();
    let queries: Vec<_> = flat(queries).chunks(length).map(Lone::new).collect();
    let mut ahead = rows.chunks_exact(length).skip(BYTES_AHEAD.div_ceil(length));
    let mut present = 0;
    for (index, row) in rows.chunks_exact(length).enumerate() {
        prefetch(simd, ahead.next().unwrap_or_default());
        if index % BLOCK_ROWS == 0 {
            present = listed(first_row + index, BLOCK_ROWS, best[0].skipped);
        }
        if present >> (index % BLOCK_ROWS) & 1 == 0 {
            continue;
        }
        for (query, best) in queries.iter().zip(&mut *best) {
            let dot = query.dot(simd, row);
            if dot > best.threshold {
                best.offer(first_row + index, dot);
            }
        }
    }
}

#[simd]
fn scan_for_many<S: Simd>(
    simd: S,
    queries: ArrayView2<i8>,
    rows: &[i8],
    first_row: usize,
    best: &mut [Best],
) {
    let length = queries.ncols();
    let weights = Weights::new(queries);
    let mut block = Block::default();
    let mut next_blocks = rows.chunks(BLOCK_ROWS * length).skip(1);
    let share = (BLOCK_ROWS * length).div_ceil(weights.offsets.len());
    for (first, rows) in (first_row..).step_by(BLOCK_ROWS).zip(rows.chunks(BLOCK_ROWS * length)) {
        let mut ahead = next_blocks.next().unwrap_or_default().chunks(share);
        let present = listed(first, rows.len() / length, best[0].skipped);
        if present == 0 {
            continue;
        }
        block.pack(simd, rows, length, 0..length);
        let groups = weights.groups(simd, 0).zip(&weights.offsets);
        for ((group, &offsets), best) in groups.zip(best.chunks_mut(GROUP)) {
            prefetch(simd, ahead.next().unwrap_or_default());
            let products = tile(simd, &block, group, offsets);
            for (best, dots) in best.iter_mut().zip(&products) {
                let mut better = 0;
                for (panel, dots) in dots.iter().enumerate() {
                    better |= dots.simd_gt(best.threshold).to_bitmask() << (panel * LANES);
                }
                better &= present;
                while better != 0 {
                    let lane = better.trailing_zeros() as usize;
                    best.offer(first + lane, dots[lane / LANES][lane % LANES]);
                    better &= better - 1;
                }
            }
        }
    }
}
