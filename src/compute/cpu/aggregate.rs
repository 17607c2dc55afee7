//! The chain from pages to pooled words on the CPU, 64 points at a time.

use std::hint::select_unpredictable;
use std::time::{Duration, Instant};

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, i32x16, u32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::nearest::{Assigned, PackedCodebook};
use super::product::{Block, LANES, PANELS, SIGN_BITS, multiply_add};
use super::project::{PackedProjection, Projected};
use super::{Cpu, describe};
use crate::compute::describe::Corners;
use crate::compute::{Descriptor, Patches, Pooled, Pooling, Vocabulary};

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
) -> Vec<Vec<Pooled>> {
    pages.par_iter().map(|page| aggregate_page(cpu, page, vocabularies, pooling)).collect()
}

fn aggregate_page(
    cpu: &Cpu,
    page: &Patches,
    vocabularies: &[Vocabulary],
    pooling: Pooling,
) -> Vec<Pooled> {
    let mut watch = Stopwatch { last: Instant::now(), spent: Default::default() };
    let distinct: Vec<_> =
        vocabularies.iter().map(|v| Distinct::among(page, v.descriptor())).collect();
    let wanted: Vec<_> = vocabularies
        .iter()
        .zip(&distinct)
        .map(|(v, it)| (v.descriptor(), &it.points[..]))
        .collect();
    let mut chains: Vec<_> = vocabularies.iter().map(|v| Chain::new(v, pooling)).collect();
    let mut times = Vec::new();
    describe::stream(cpu, page.image, &wanted, &mut |index, points, rows| {
        watch.lap(Lap::Describe);
        times.clear();
        times.extend(points.iter().map(|&point| distinct[index].times[point as usize]));
        dispatch!(cpu.level, simd => chains[index].add(simd, &times, rows, &mut watch));
    });
    let pooled = chains.into_iter().map(Chain::finish).collect();
    watch.lap(Lap::Aggregate);
    for (stage, spent) in ["describe", "project", "nearest", "aggregate"].iter().zip(watch.spent) {
        cpu.timings.add(stage, spent);
    }
    pooled
}

/// Points that have the same descriptor, taken once. Along an edge, every other point repeats its neighbour's.
struct Distinct {
    points: Vec<[u16; 2]>,
    /// How many of the page's points each stands for.
    times: Vec<u32>,
}

impl Distinct {
    /// In reading order, it finds every repeat.
    fn among(page: &Patches, descriptor: Descriptor) -> Self {
        let (mut points, mut times) = (page.points.to_vec(), vec![0; page.points.len()]);
        let corners = Corners::new(page.image, descriptor.grain());
        // The row and the place of the latest point in each column of corners.
        let (mut latest, mut count) = (vec![(u32::MAX, 0); corners.columns], 0);
        for &point in page.points {
            let [x, y] = corners.nearest(point);
            let (row, place) = &mut latest[usize::from(x)];
            let is_new = std::mem::replace(row, y.into()) != u32::from(y);
            *place = select_unpredictable(is_new, count, *place);
            points[count] = point;
            times[*place] += 1;
            count += usize::from(is_new);
        }
        points.truncate(count);
        Self { points, times }
    }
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

/// One vocabulary at work on one page. `Σ w (x - c)` is kept as `Σ w x` and `Σ w`, which may wrap round meanwhile.
struct Chain<'a> {
    vocabulary: &'a Vocabulary,
    pooling: Pooling,
    pooled: Pooled,
    weights: Vec<i32>,
    described: Block,
    projected: Projected,
    vectors: Vec<i8>,
}

impl<'a> Chain<'a> {
    fn new(vocabulary: &'a Vocabulary, pooling: Pooling) -> Self {
        let (pooled, weights) = (Pooled::zeros(vocabulary, pooling), vec![0; vocabulary.words()]);
        let (described, projected, vectors) = Default::default();
        Self { vocabulary, pooling, pooled, weights, described, projected, vectors }
    }

    fn finish(mut self) -> Pooled {
        let words = self.vocabulary.codebooks().iter().flat_map(|codebook| codebook.outer_iter());
        let sums = self.pooled.sums.chunks_mut(self.vocabulary.dimension());
        for ((sums, word), weight) in sums.zip(words).zip(self.weights) {
            ndarray::aview_mut1(sums).zip_mut_with(&word, |sum, &value| {
                *sum = sum.wrapping_sub(weight.wrapping_mul(value.into()));
            });
        }
        self.pooled
    }

    /// Pools up to 64 descriptors, each so many `times`.
    #[simd]
    fn add<S: Simd>(&mut self, simd: S, times: &[u32], rows: &[u8], watch: &mut Stopwatch) {
        let packed = PackedVocabulary::of(self.vocabulary);
        let (length, dimension) = (rows.len() / times.len(), self.vocabulary.dimension());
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
            let targets = assigned.words.as_flattened().iter().zip(times);
            let targets = targets.map(|(&word, &times)| (first_word + word as usize, times));
            for (word, times) in targets.clone() {
                self.pooled.counts[word] += times;
            }
            if let Some((squares, stride)) = &residuals {
                let weights = weights(simd, squares, &assigned);
                let vectors = self.vectors.chunks_exact(*stride).zip(weights.as_flattened());
                for ((word, times), (vector, &weight)) in targets.zip(vectors) {
                    let weight = weight * times.cast_signed();
                    self.weights[word] = self.weights[word].wrapping_add(weight);
                    add_scaled(
                        simd,
                        &mut self.pooled.sums[word * dimension..][..dimension],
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
fn add_scaled<S: Simd>(simd: S, sums: &mut [i32], vector: &[i8], weight: i32) {
    let (whole, rest) = sums.as_chunks_mut::<LANES>();
    for (sums, values) in whole.iter_mut().zip(vector.as_chunks::<LANES>().0) {
        let values = i32x16::from_fn(simd, |lane| values[lane].into());
        (i32x16::load_array_ref(simd, sums) + values * weight).store_array(sums);
    }
    for (sum, &value) in rest.iter_mut().zip(&vector[LANES * whole.len()..]) {
        *sum = sum.wrapping_add(weight.wrapping_mul(value.into()));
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
