//! The block DCT on the CPU, as two passes of one transform.
//!
//! The first pass goes down strips of 16 columns, one column a lane, and serves every block of that
//! row of points that overlaps the strip. Its result is transposed, so that the second pass goes
//! along a block with one vertical frequency a lane. Both stop at the highest frequency kept.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, u8x64, u32x16};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::Cpu;
use super::describe::Sink;
use super::product::{BLOCK_ROWS, LANES};
use crate::compute::Patches;
use crate::compute::dct::{MAX_SIZE, cosine, zigzag};
use crate::simd::riffle;

/// The frequencies that are summed together.
const GROUP: usize = 4;
/// The strips kept: more than a block can overlap.
const STRIPS: usize = 4;
/// The vectors that hold every vertical frequency of a column.
const BANDS: usize = MAX_SIZE / LANES;

/// Describes the points of `page`, in order, as the descriptor numbered `index`.
pub fn stream(cpu: &Cpu, page: &Patches, index: usize, size: u32, count: u32, sink: &mut Sink) {
    let plan = Plan::new(size as usize, count as usize);
    let mut strips = Strips::new(page.image);
    let (mut numbers, mut rows) = (Vec::new(), vec![0; BLOCK_ROWS * plan.order.len()]);
    for (first, points) in (0..).step_by(BLOCK_ROWS).zip(page.points.chunks(BLOCK_ROWS)) {
        numbers.clear();
        numbers.extend((first..).take(points.len()));
        let rows = &mut rows[..points.len() * plan.order.len()];
        dispatch!(cpu.level, simd => describe(simd, &plan, &mut strips, points, rows));
        sink(index, &numbers, rows);
    }
}

/// What a block size and a number of coefficients call for.
struct Plan {
    size: usize,
    /// (group of frequencies, place in the first half of a block).
    cosines: Vec<[[f32; GROUP]; MAX_SIZE / 2]>,
    /// The groups of vertical frequencies that are kept.
    vertical_groups: usize,
    /// For each band of 16 vertical frequencies, the groups of horizontal ones that are kept.
    horizontal_groups: Vec<usize>,
    /// Where each coefficient lies in a spectrum of (band, horizontal frequency, lane).
    order: Vec<u16>,
}

impl Plan {
    fn new(size: usize, count: usize) -> Self {
        let kept = zigzag(size, count);
        let height = kept.iter().fold(0, |height, [v, _]| height.max(v + 1));
        let width = |band| {
            let within = kept.iter().filter(|[v, _]| v / LANES == band);
            within.fold(0, |width, [_, u]| width.max(u + 1))
        };
        let cosines = |first: usize| {
            std::array::from_fn(|at| std::array::from_fn(|f| cosine(size, first + f, at) as f32))
        };
        let place = |&[v, u]: &[usize; 2]| (v / LANES * MAX_SIZE + u) * LANES + v % LANES;
        Self {
            size,
            cosines: (0..height.max(width(0))).step_by(GROUP).map(cosines).collect(),
            vertical_groups: height.div_ceil(GROUP),
            horizontal_groups: (0..height.div_ceil(LANES))
                .map(|band| width(band).div_ceil(GROUP))
                .collect(),
            order: kept.iter().map(|frequencies| place(frequencies) as u16).collect(),
        }
    }

    /// One group of frequencies of the block's `inputs`, lane by lane, added to `start`.
    ///
    /// Even cosines are symmetric and odd ones antisymmetric, which halves the products.
    #[inline(always)]
    fn transform<S: Simd>(&self, start: f32x16<S>, inputs: &[Lanes], group: usize) -> Group<S> {
        let (simd, mut sums) = (start.simd, [start; GROUP]);
        let (front, back) = inputs.split_at(inputs.len() / 2);
        for ((a, b), cosines) in front.iter().zip(back.iter().rev()).zip(&self.cosines[group]) {
            let (a, b) = (f32x16::load_array_ref(simd, &a.0), f32x16::load_array_ref(simd, &b.0));
            let folded = [a + b, a - b];
            for (frequency, sum) in sums.iter_mut().enumerate() {
                *sum = folded[frequency % 2].mul_add(cosines[frequency], *sum);
            }
        }
        sums
    }
}

type Group<S> = [f32x16<S>; GROUP];

/// A vector in memory.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// The vertical frequencies of the columns that were last needed.
struct Strips<'a> {
    image: &'a GrayImage,
    /// The rows of the strip being transformed.
    pixels: [Lanes; MAX_SIZE],
    /// The row of points and the number of the strip in each slot.
    held: [Option<(u16, usize)>; STRIPS],
    /// (band, column). The ring of strips is stored twice over, so that no block wraps round.
    columns: [[Lanes; 2 * STRIPS * LANES]; BANDS],
}

impl<'a> Strips<'a> {
    fn new(image: &'a GrayImage) -> Self {
        let zero = Lanes::default();
        Self { image, pixels: [zero; _], held: [None; _], columns: [[zero; _]; _] }
    }

    /// Transforms the columns of a strip, which starts half a block left of `16 * strip`.
    #[simd]
    fn fill<S: Simd>(&mut self, simd: S, plan: &Plan, y: u16, strip: usize) {
        let pixels = &mut self.pixels[..plan.size];
        read_strip(self.image, usize::from(y), strip * LANES, pixels);
        let zero = f32x16::splat(simd, 0.0);
        for (band, columns) in self.columns[..plan.horizontal_groups.len()].iter_mut().enumerate() {
            let mut square = [zero; LANES];
            for (group, rows) in (band * LANES / GROUP..).zip(square.as_chunks_mut().0) {
                if group < plan.vertical_groups {
                    *rows = plan.transform(zero, pixels, group);
                }
            }
            for (lane, column) in riffle(riffle(riffle(riffle(square)))).iter().enumerate() {
                column.store_array(&mut columns[strip % STRIPS * LANES + lane].0);
                column.store_array(&mut columns[(STRIPS + strip % STRIPS) * LANES + lane].0);
            }
        }
    }
}

/// Fills `rows`, as many as a block has, with 16 columns from the corner of the block at `(x, y)`.
#[inline(always)]
fn read_strip(image: &GrayImage, y: usize, x: usize, rows: &mut [Lanes]) {
    let (width, height, half) = (image.width() as usize, image.height() as usize, rows.len() / 2);
    let inside = |at: usize, side: usize| at.saturating_sub(half).min(side - 1);
    let starts = (y..).map(|y| inside(y, height) * width);
    if x >= half && x - half + LANES <= width {
        for (row, start) in rows.iter_mut().zip(starts) {
            let bytes = &image.as_raw()[start + x - half..][..LANES];
            row.0 = std::array::from_fn(|lane| bytes[lane].into());
        }
    } else {
        for (row, start) in rows.iter_mut().zip(starts) {
            row.0 =
                std::array::from_fn(|lane| image.as_raw()[start + inside(x + lane, width)].into());
        }
    }
}

#[simd]
fn describe<S: Simd>(
    simd: S,
    plan: &Plan,
    strips: &mut Strips,
    points: &[[u16; 2]],
    rows: &mut [u8],
) {
    let mut spectrum = [0; MAX_SIZE * MAX_SIZE];
    for (&[x, y], row) in points.iter().zip(rows.chunks_exact_mut(plan.order.len())) {
        let x = usize::from(x);
        for strip in x / LANES..(x + plan.size).div_ceil(LANES) {
            if strips.held[strip % STRIPS].replace((y, strip)) != Some((y, strip)) {
                strips.fill(simd, plan, y, strip);
            }
        }
        for (band, &groups) in plan.horizontal_groups.iter().enumerate() {
            let columns = &strips.columns[band][x % (STRIPS * LANES)..][..plan.size];
            let bytes = spectrum[band * MAX_SIZE * LANES..].as_chunks_mut().0;
            for (group, bytes) in bytes[..groups].iter_mut().enumerate() {
                // The half makes truncation round.
                let mut sums = plan.transform(f32x16::splat(simd, 128.5), columns, group);
                if band + group == 0 {
                    sums[0] -= f32x16::from_fn(simd, |lane| if lane == 0 { 128.0 } else { 0.0 });
                }
                truncate(sums).store_array(bytes);
            }
        }
        for (byte, &place) in row.iter_mut().zip(&plan.order) {
            *byte = spectrum[usize::from(place) % spectrum.len()];
        }
    }
}

#[inline(always)]
fn truncate<S: Simd>([a, b, c, d]: Group<S>) -> u8x64<S> {
    let [a, b, c, d]: [u32x16<S>; GROUP] = [a.to_int(), b.to_int(), c.to_int(), d.to_int()];
    a.relaxed_narrow(b).saturating_narrow(c.relaxed_narrow(d))
}
