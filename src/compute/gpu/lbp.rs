//! Local binary patterns on a GPU.

use image::GrayImage;

use super::shader::shader;
use super::tile::Tiling;
use super::{Fault, Gpu};
use crate::compute::lbp::{Patterns, Reading};

/// Operations on each pixel for each point of a ring.
const WORK_A_POINT: usize = 16;

/// Each page's histogram.
pub fn histograms(
    gpu: &Gpu,
    pages: &[&GrayImage],
    patterns: Patterns,
) -> Result<Vec<Vec<u64>>, Fault> {
    let (reach, [first, second]) = (patterns.border() as usize, patterns.rings());
    let room = gpu.items_a_job(1, WORK_A_POINT * (first.points + second.points) as usize);
    let mut tiling = Tiling::new(pages, reach, reach, patterns.bins(), room);
    let samples: Vec<[i32; 2]> = first.positions().chain(second.positions()).collect();
    patterns.histograms(pages, |reading: Reading, thresholds| {
        let (bins, even) = (patterns.bins_of(reading), patterns.even_bin(reading));
        tiling.sum(gpu, bins, |job, regions, uploaded, sums| {
            let thresholds: Vec<u32> =
                regions.iter().map(|region| thresholds[region.page]).collect();
            job.dispatch(
                shader!("lbp").with(&[("READING", reading as u32)]),
                &[
                    uploaded.tile_count as u32,
                    reach as u32,
                    first.points,
                    second.points,
                    bins as u32,
                    even,
                ],
                &[
                    &uploaded.pixels,
                    &uploaded.tiles,
                    &job.upload(&samples),
                    &job.upload(&thresholds),
                    sums,
                ],
                uploaded.tile_count,
            );
        })
    })
}
