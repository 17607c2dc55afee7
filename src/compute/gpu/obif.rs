//! Oriented basic image features on a GPU. A byte a pixel for each scale is all that is stored between the two shaders.

use image::GrayImage;

use super::job::{Buffer, Job};
use super::shader::shader;
use super::tile::{TILE_PIXELS, Tiling, Uploaded};
use super::{Fault, Gpu};
use crate::compute::obif::{Bank, CELLS, Filter};

/// Multiply-adds on each pixel for each tap on one side of a filter, with those in the halo of a tile.
const WORK_A_TAP: usize = 32;

/// Each page's 23 x 23 counts for each pair of the bank, end to end, without the pixels that are flat at both scales.
pub fn histograms(gpu: &Gpu, pages: &[&GrayImage], bank: &Bank) -> Result<Vec<Vec<u64>>, Fault> {
    let bins = bank.pairs.len() * CELLS;
    let room = gpu.items_a_job(
        bank.filters.len(),
        WORK_A_TAP * bank.filters.iter().map(Filter::reach).sum::<usize>(),
    );
    Tiling::new(pages, 0, bank.reach(), bins, room).sum(gpu, bins, |job, _, uploaded, counts| {
        let labels: Vec<Buffer> =
            bank.filters.iter().map(|filter| label(job, uploaded, filter)).collect();
        for (index, pair) in bank.pairs.iter().enumerate() {
            job.dispatch(
                shader!("obif_columns"),
                &[uploaded.tile_count, bins, index * CELLS].map(|n| n as u32),
                &[&labels[pair.scales[0]], &labels[pair.scales[1]], &uploaded.tiles, counts],
                uploaded.tile_count,
            );
        }
    })
}

fn label(job: &mut Job, uploaded: &Uploaded, filter: &Filter) -> Buffer {
    let middle = (filter.reach() + 1).next_multiple_of(4);
    let mut taps = vec![[0.0; 4]; 2 * middle + 1];
    for (distance, &[smooth, slope, curve]) in filter.taps.iter().enumerate() {
        taps[middle - distance] = [smooth, -slope, curve, 0.0];
        taps[middle + distance] = [smooth, slope, curve, 0.0];
    }
    let labels = job.zeros::<u8>(uploaded.tile_count * TILE_PIXELS);
    job.dispatch(
        shader!("obif"),
        &[
            uploaded.tile_count as u32,
            filter.reach() as u32,
            middle as u32,
            filter.epsilon.to_bits(),
        ],
        &[&uploaded.pixels, &uploaded.tiles, &job.upload(&taps), &labels],
        uploaded.tile_count,
    );
    labels
}
