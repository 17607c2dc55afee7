//! What the LBP and oBIF kernels share: bands of a page for the threads, and counting chosen lanes.

use std::ops::Range;

use fearless_simd::prelude::*;
use rayon::prelude::*;

/// Lanes of 32 bits in the widest vector.
pub const LANES: usize = 16;

/// Sums what `count` finds in equal bands of `rows`, none of more than `most_rows`.
pub fn sum_over_bands(
    rows: Range<usize>,
    most_rows: usize,
    bins: usize,
    count: impl Fn(Range<usize>, &mut [u64]) + Sync,
) -> Vec<u64> {
    let height = rows.len().div_ceil(rows.len().div_ceil(most_rows).max(1)).max(1);
    let band = |top: usize| {
        let mut sums = vec![0; bins];
        count(top..rows.end.min(top + height), &mut sums);
        sums
    };
    let add = |mut sums: Vec<u64>, more: Vec<u64>| {
        sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        sums
    };
    rows.clone()
        .into_par_iter()
        .step_by(height)
        .map(band)
        .reduce_with(add)
        .unwrap_or_else(|| vec![0; bins])
}

/// The first `count` lanes, or all if there are no more.
#[inline(always)]
pub fn first_lanes<S: Simd>(simd: S, count: usize) -> S::mask32s {
    S::mask32s::from_bitmask(simd, (1 << count.min(S::u32s::LEN)) - 1)
}

/// The chosen lanes of some vectors, packed together so that counting them needs no branch.
pub struct Picked {
    values: Vec<u32>,
    length: usize,
}

impl Picked {
    /// With room for this many of the widest vectors.
    pub fn new(vectors: usize) -> Self {
        Self { values: vec![0; (vectors + 1) * LANES], length: 0 }
    }

    #[inline(always)]
    pub fn push<S: Simd>(&mut self, values: S::u32s, chosen: S::mask32s) {
        values.compress(chosen).store_slice(&mut self.values[self.length..][..S::u32s::LEN]);
        self.length += chosen.to_bitmask().count_ones() as usize;
    }

    /// Everything pushed since the last call.
    pub fn take(&mut self) -> &mut [u32] {
        &mut self.values[..std::mem::take(&mut self.length)]
    }
}

/// Adds one to the count of each of `bins`.
pub fn count_bins(bins: &[u32], counts: &mut [u64]) {
    // Neighbours often share a bin, and an increment would wait for the one before: walk four places at once.
    let quarter = bins.len() / 4;
    for index in 0..quarter {
        (0..4).for_each(|part| counts[bins[part * quarter + index] as usize] += 1);
    }
    bins[4 * quarter..].iter().for_each(|&bin| counts[bin as usize] += 1);
}
