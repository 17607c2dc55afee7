//! The chain from pages to pooled words on the CPU, 64 points at a time.

use std::time::{Duration, Instant};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, u32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::nearest::{Assigned, PackedCodebook};
use super::product::{Block, LANES, PANELS, SIGN_BITS, multiply_add};
use super::project::{PackedProjection, Projected};
use super::{Cpu, describe};
use crate::compute::{Patches, Pooled, Pooling, Vocabulary};

/// A [`Vocabulary`] laid out for the product.
#[derive(Debug)]
pub struct PackedVocabulary {
    projection: Option<PackedProjection>,
    codebooks: Vec<PackedCodebook>,
}

impl PackedVocabulary {
    fn of(vocabulary: &Vocabulary) -> &Self {
        vocabulary.packed.get_or_init(|| Self {
            projection: vocabulary.projection().map(PackedProjection::new),
            codebooks: vocabulary
                .codebooks()
                .iter()
                .map(|c| PackedCodebook::new(c.view()))
                .collect(),
        })
    }
}

pub fn aggregate(
    cpu: &Cpu,
    pages: &[Patches],
    vocabularies: &[Vocabulary],
    pooling: Pooling,
) -> Vec<Vec<Vec<Pooled>>> {
    pages.par_iter().map(|page| aggregate_page(cpu, page, vocabularies, pooling)).collect()
}

fn aggregate_page(
    cpu: &Cpu,
    page: &Patches,
    vocabularies: &[Vocabulary],
    pooling: Pooling,
) -> Vec<Vec<Pooled>> {
    let mut watch = Stopwatch { last: Instant::now(), spent: Default::default() };
    let descriptors: Vec<_> = vocabularies.iter().map(Vocabulary::descriptor).collect();
    let mut chains: Vec<_> = vocabularies.iter().map(|v| Chain::new(v, page, pooling)).collect();
    let mut part_of = Vec::with_capacity(page.points.len());
    for (part, &end) in (0..).zip(page.part_ends) {
        part_of.resize(end as usize, part);
    }
    let mut parts = Vec::new();
    describe::stream(cpu, page, &descriptors, &mut |index, points, rows| {
        watch.lap(Lap::Describe);
        parts.clear();
        parts.extend(points.iter().map(|&point| part_of[point as usize]));
        dispatch!(cpu.level, simd => chains[index].add(simd, &parts, rows, &mut watch));
    });
    let mut pooled = vec![Vec::new(); page.part_ends.len()];
    for chain in chains {
        for (pooled, pool) in pooled.iter_mut().zip(chain.pools) {
            pooled.push(pool.finish(chain.vocabulary));
        }
    }
    watch.lap(Lap::Aggregate);
    for (stage, spent) in ["describe", "project", "nearest", "aggregate"].iter().zip(watch.spent) {
        cpu.timings.add(stage, spent);
    }
    pooled
}

#[derive(Clone, Copy)]
enum Lap {
    Describe,
    Project,
    Nearest,
    Aggregate,
}

/// Divides a page's time among kernels that take turns.
struct Stopwatch {
    last: Instant,
    spent: [Duration; 4],
}

impl Stopwatch {
    fn lap(&mut self, lap: Lap) {
        let now = Instant::now();
        self.spent[lap as usize] += now - std::mem::replace(&mut self.last, now);
    }
}

/// The sums of one part. `Σ w (x - c)` is kept as `Σ w x` and `Σ w`, which may wrap round meanwhile.
struct Pool {
    pooled: Pooled,
    weights: Vec<i32>,
}

impl Pool {
    fn finish(mut self, vocabulary: &Vocabulary) -> Pooled {
        let words = vocabulary.codebooks().iter().flat_map(|codebook| codebook.outer_iter());
        let sums = self.pooled.sums.chunks_mut(vocabulary.dimension());
        for ((sums, word), weight) in sums.zip(words).zip(self.weights) {
            ndarray::aview_mut1(sums).zip_mut_with(&word, |sum, &value| {
                *sum = sum.wrapping_sub(weight.wrapping_mul(value.into()));
            });
        }
        self.pooled
    }
}

/// One vocabulary at work on one page.
struct Chain<'a> {
    vocabulary: &'a Vocabulary,
    pooling: Pooling,
    pools: Vec<Pool>,
    described: Block,
    projected: Projected,
    vectors: Vec<i8>,
}

impl<'a> Chain<'a> {
    fn new(vocabulary: &'a Vocabulary, page: &Patches, pooling: Pooling) -> Self {
        let pool = |_| Pool {
            pooled: Pooled::zeros(vocabulary, pooling),
            weights: vec![0; vocabulary.words()],
        };
        let pools = page.part_ends.iter().map(pool).collect();
        let (described, projected, vectors) = Default::default();
        Self { vocabulary, pooling, pools, described, projected, vectors }
    }

    /// Pools up to 64 descriptors, each into its part.
    #[simd]
    fn add<S: Simd>(&mut self, simd: S, parts: &[u32], rows: &[u8], watch: &mut Stopwatch) {
        let packed = PackedVocabulary::of(self.vocabulary);
        let (length, dimension) = (rows.len() / parts.len(), self.vocabulary.dimension());
        self.described.pack(simd, rows, length, 0..length);
        let mut block = &self.described;
        if let Some(projection) = &packed.projection {
            projection.apply(simd, block, &mut self.projected);
            block = &self.projected.block;
        }
        watch.lap(Lap::Project);
        let residuals = (self.pooling == Pooling::Residuals)
            .then(|| (squares(simd, block), block.unpack(simd, &mut self.vectors)));
        let mut first_word = 0;
        for (codebook, words) in packed.codebooks.iter().zip(self.vocabulary.codebooks()) {
            let assigned = codebook.assign(simd, block);
            watch.lap(Lap::Nearest);
            let targets = parts.iter().zip(assigned.words.as_flattened());
            let targets = targets.map(|(&part, &word)| (part as usize, first_word + word as usize));
            for (part, word) in targets.clone() {
                self.pools[part].pooled.counts[word] += 1;
            }
            if let Some((squares, stride)) = &residuals {
                let weights = weights(simd, squares, &assigned);
                let vectors = self.vectors.chunks_exact(*stride).zip(weights.as_flattened());
                for ((part, word), (vector, &weight)) in targets.zip(vectors) {
                    let pool = &mut self.pools[part];
                    pool.weights[word] = pool.weights[word].wrapping_add(weight);
                    add_scaled(
                        &mut pool.pooled.sums[word * dimension..][..dimension],
                        vector,
                        weight,
                    );
                }
            }
            first_word += words.nrows();
            watch.lap(Lap::Aggregate);
        }
    }
}

#[inline(always)]
fn add_scaled(sums: &mut [i32], vector: &[i8], weight: i32) {
    for (sum, &value) in sums.iter_mut().zip(vector) {
        *sum = sum.wrapping_add(i32::from(weight as i16) * i32::from(value));
    }
}

/// `|x|²` for each row of a block.
#[simd]
fn squares<S: Simd>(simd: S, block: &Block) -> [i32x16<S>; PANELS] {
    let zeros = [i32x16::splat(simd, 0); PANELS];
    let (mut shifted, mut shifts) = (zeros, zeros);
    for step in &block.steps {
        for panel in 0..PANELS {
            let bytes = u32x16::load_array_ref(simd, &step.0[panel]);
            let signed = bytes ^ SIGN_BITS;
            shifted[panel] = multiply_add(shifted[panel], bytes, signed);
            shifts[panel] = multiply_add(shifts[panel], u32x16::splat(simd, SIGN_BITS), signed);
        }
    }
    for (shifted, shift) in shifted.iter_mut().zip(shifts) {
        *shifted -= shift;
    }
    shifted
}

/// `round(16384 / |x - c|)` for each row of a block. Where `x = c`, any weight adds nothing.
#[inline(always)]
fn weights<S: Simd>(
    simd: S,
    squares: &[i32x16<S>; PANELS],
    assigned: &Assigned,
) -> [[i32; LANES]; PANELS] {
    let mut weights = [[0; LANES]; PANELS];
    for panel in 0..PANELS {
        let square =
            (squares[panel] - i32x16::load_array_ref(simd, &assigned.scores[panel])).max(1);
        let estimate = f32x16::splat(simd, 16384.0) / square.to_float::<f32x16<S>>().sqrt();
        // Whether to round up is settled in integers: (w + ½)² |x - c|² ≤ 16384².
        let floor: i32x16<S> = estimate.to_int();
        let odd = (floor << 1) + 1;
        let up = (odd * odd * square).cast_unsigned().simd_le(1 << 30);
        up.select(floor + 1, floor).store_array(&mut weights[panel]);
    }
    weights
}
