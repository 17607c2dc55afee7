//! The gallery scan on a GPU.
//!
//! A job takes a piece of the gallery in growing rounds. After each, the queries' candidates are cut
//! to the best `k`, whose threshold keeps nearly all of the next round out of memory. A round is
//! never longer than the room left for candidates, so rows in any order give the exact result.

use ndarray::{ArrayView2, Axis};

use super::job::Job;
use super::rows::{Rows, TILE, pitch};
use super::shader::{Shader, shader};
use super::{Fault, Gpu};
use crate::compute::Neighbour;
use crate::compute::scan::{by_plane, keep_best, skipped_among};

/// This bounds the loops of the selection, which one workgroup does.
const ROWS_A_JOB: usize = 1 << 17;
/// The rows that set the first thresholds.
const FIRST_ROUND: usize = 1024;

/// A dot product with its sign bit flipped, and the complement of its row. Zeros mean none.
type Candidate = [u32; 2];

pub fn scan(
    gpu: &Gpu,
    queries: ArrayView2<i8>,
    rows: ArrayView2<i8>,
    skipped: &[u32],
    k: usize,
) -> Result<Vec<Vec<Neighbour>>, Fault> {
    let scorer = Scorer { shader: shader!("scan").with(&[("CODES", 1)]), settings: &[] };
    scan_with(gpu, by_plane(queries, pitch(1)).view(), rows, skipped, k, scorer)
}

/// A shader that offers candidates, and its last buffer if it has settings.
#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub shader: Shader<'a>,
    pub settings: &'a [u32],
}

/// The scan of rows of any bytes, by the keys that `scorer` gives them.
pub fn scan_with(
    gpu: &Gpu,
    queries: ArrayView2<i8>,
    rows: ArrayView2<i8>,
    skipped: &[u32],
    k: usize,
    scorer: Scorer,
) -> Result<Vec<Vec<Neighbour>>, Fault> {
    let pitch = pitch(queries.ncols());
    let row_count = gpu.items_a_job(pitch, 0).min(ROWS_A_JOB).min(rows.nrows());
    let capacity = (2 * k).max(gpu.items_a_job(size_of::<Candidate>() * queries.nrows(), 0));
    let capacity = capacity.max(FIRST_ROUND).min(row_count);
    let query_count =
        gpu.items_a_job(pitch.max(size_of::<Candidate>() * capacity), row_count * pitch);
    let pieces = rows.axis_chunks_iter(Axis(0), row_count).enumerate().flat_map(|(index, rows)| {
        let batches = queries.axis_chunks_iter(Axis(0), query_count).enumerate();
        batches.map(move |(batch, queries)| (batch * query_count, index * row_count, queries, rows))
    });
    let mut found = vec![Vec::new(); queries.nrows()];
    let mut uploaded: Option<Rows> = None;
    gpu.stream(
        pieces,
        |job, &(first_query, first_row, queries, rows)| {
            uploaded.take_if(|_| first_query == 0);
            let rows = uploaded.get_or_insert_with(|| Rows::upload(job, rows));
            let queries = Rows::upload(job, queries);
            let skipped = skipped_bits(skipped, first_row, rows.count);
            record(job, scorer, &queries, rows, &skipped, k.min(rows.count), capacity);
        },
        |(first_query, first_row, _, rows), best: &[Candidate]| {
            for (found, best) in
                found[first_query..].iter_mut().zip(best.chunks(k.min(rows.nrows())))
            {
                found.extend(best.iter().filter(|&&[key, _]| key != 0).map(|&[key, row]| {
                    Neighbour {
                        row: first_row as u32 + !row,
                        dot: (key ^ 0x8000_0000).cast_signed(),
                    }
                }));
                if found.len() > 2 * k {
                    keep_best(found, k);
                }
            }
        },
    )?;
    found.iter_mut().for_each(|found| keep_best(found, k));
    Ok(found)
}

/// A bit for each of `count` rows from `first`, set where it is skipped.
fn skipped_bits(skipped: &[u32], first: usize, count: usize) -> Vec<u32> {
    let mut bits = vec![0; count.div_ceil(32)];
    for row in skipped_among(skipped, first, count) {
        bits[row / 32] |= 1 << (row % 32);
    }
    bits
}

fn record(
    job: &mut Job,
    scorer: Scorer,
    queries: &Rows,
    rows: &Rows,
    skipped: &[u32],
    k: usize,
    capacity: usize,
) {
    let skipped = job.upload(skipped);
    let lists = job.zeros::<[u32; 2]>(queries.count);
    let candidates = job.zeros::<Candidate>(queries.count * capacity);
    let best = job.zeros::<Candidate>(queries.count * k);
    let settings = (!scorer.settings.is_empty()).then(|| job.upload(scorer.settings));
    let mut buffers = vec![&queries.buffer, &rows.buffer, &skipped, &lists, &candidates];
    buffers.extend(&settings);
    let mut first = 0;
    while first < rows.count {
        let room = if capacity >= rows.count { capacity } else { capacity - k.min(first) };
        let end = rows.count.min(first + room.min(FIRST_ROUND.max(2 * k).max(7 * first)));
        job.dispatch(
            scorer.shader,
            &[queries.count, first, end, queries.depth() as usize, capacity].map(|n| n as u32),
            &buffers,
            queries.count.div_ceil(TILE) * (end - first).div_ceil(TILE),
        );
        let params = [queries.count, capacity, k].map(|n| n as u32);
        job.dispatch(shader!("scan_select"), &params, &[&lists, &candidates, &best], queries.count);
        first = end;
    }
    job.read::<Candidate>(&best, queries.count * k);
}
