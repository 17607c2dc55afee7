//! What the LBP and oBIF shaders share: pages cut into regions that fit the budget, and those into tiles.
//!
//! A region goes up with its halo filled in, so a shader never asks where the page ends.

use bytemuck::{Pod, Zeroable};
use image::GrayImage;

use super::job::{Buffer, Job};
use super::{Fault, Gpu};

/// The columns and rows of a workgroup's tile.
const TILE: [usize; 2] = [32, 64];
/// The pixels of a tile.
pub const TILE_PIXELS: usize = TILE[0] * TILE[1];
/// Wider pages are cut, so that one row of tiles always fits.
const MOST_COLUMNS: usize = 4096;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    /// The word that holds its first pixel.
    corner: u32,
    /// Words from one row to the next.
    stride: u32,
    size: [u16; 2],
    region: u32,
}

/// A rectangle of one page.
#[derive(Clone, Copy)]
pub struct Region {
    pub page: usize,
    corner: [usize; 2],
    size: [usize; 2],
}

/// Regions on the device.
pub struct Uploaded {
    pub pixels: Buffer,
    pub tiles: Buffer,
    pub tile_count: usize,
}

/// A batch of pages, cut into the regions of each job.
pub struct Tiling<'a> {
    pages: &'a [&'a GrayImage],
    /// How far a filter reads from its pixel.
    reach: usize,
    jobs: Vec<Vec<Region>>,
    /// A lone job's regions stay on the device for a second pass.
    kept: Option<Uploaded>,
}

impl<'a> Tiling<'a> {
    /// Covers `pages`, less a `border`, with jobs of at most `room` bytes of pixels or of histograms with `bins`.
    pub fn new(
        pages: &'a [&'a GrayImage],
        border: usize,
        reach: usize,
        bins: usize,
        room: usize,
    ) -> Self {
        let mut tiling = Self { pages, reach, jobs: Vec::new(), kept: None };
        let mut left_over = 0;
        for (page, image) in pages.iter().enumerate() {
            let [right, bottom] =
                [image.width(), image.height()].map(|side| (side as usize).saturating_sub(border));
            for left in (border..right).step_by(MOST_COLUMNS) {
                let columns = MOST_COLUMNS.min(right - left);
                let (stride, halo) = (tiling.stride(columns), 2 * (reach + 1));
                let most_rows = ((room / stride).saturating_sub(halo) / TILE[1]).max(1) * TILE[1];
                for top in (border..bottom).step_by(most_rows) {
                    let rows = most_rows.min(bottom - top);
                    let bytes = (stride * (rows.next_multiple_of(TILE[1]) + halo))
                        .max(size_of::<u64>() * bins);
                    let region = Region { page, corner: [left, top], size: [columns, rows] };
                    match tiling.jobs.last_mut().filter(|_| bytes <= left_over) {
                        Some(regions) => regions.push(region),
                        None => {
                            tiling.jobs.push(vec![region]);
                            left_over = room;
                        }
                    }
                    left_over = left_over.saturating_sub(bytes);
                }
            }
        }
        tiling
    }

    /// The halo at the sides, in whole words and with one to spare.
    fn side(&self) -> usize {
        (self.reach + 1).next_multiple_of(4) + 4
    }

    fn stride(&self, columns: usize) -> usize {
        columns.next_multiple_of(TILE[0]) + 2 * self.side()
    }

    /// Each page's sum over its regions. `record` fills the last buffer with `bins` sums of 64 bits for each region.
    pub fn sum(
        &mut self,
        gpu: &Gpu,
        bins: usize,
        record: impl Fn(&mut Job, &[Region], &Uploaded, &Buffer),
    ) -> Result<Vec<Vec<u64>>, Fault> {
        let mut totals = vec![vec![0; bins]; self.pages.len()];
        let mut kept = self.kept.take();
        gpu.stream(
            &self.jobs,
            |job, regions| {
                let uploaded = kept.take().unwrap_or_else(|| self.upload(job, regions));
                let sums = job.zeros::<u64>(regions.len() * bins);
                record(job, regions, &uploaded, &sums);
                job.read::<u64>(&sums, regions.len() * bins);
                kept = (self.jobs.len() == 1).then_some(uploaded);
            },
            |regions, sums: &[[u32; 2]]| {
                for (region, sums) in regions.iter().zip(sums.chunks(bins)) {
                    for (total, &[low, high]) in totals[region.page].iter_mut().zip(sums) {
                        *total += u64::from(high) << 32 | u64::from(low);
                    }
                }
            },
        )?;
        self.kept = kept;
        Ok(totals)
    }

    fn upload(&self, job: &Job, regions: &[Region]) -> Uploaded {
        let (side, halo) = (self.side(), self.reach + 1);
        let bytes =
            regions.iter().map(|region| self.stride(region.size[0]) * (region.size[1] + 2 * halo));
        let (mut pixels, mut tiles) = (Vec::with_capacity(bytes.sum()), Vec::new());
        for (region, &Region { page, corner: [left, top], size: [columns, rows] }) in
            (0..).zip(regions)
        {
            let (image, stride) = (self.pages[page], self.stride(columns));
            for y in (0..rows).step_by(TILE[1]) {
                tiles.extend((0..columns).step_by(TILE[0]).map(|x| Tile {
                    corner: ((pixels.len() + (halo + y) * stride + side + x) / 4) as u32,
                    stride: (stride / 4) as u32,
                    size: [TILE[0].min(columns - x) as u16, TILE[1].min(rows - y) as u16],
                    region,
                }));
            }
            let (width, height) = (image.width() as usize, image.height() as usize);
            let inside = left.saturating_sub(side)..width.min(left + stride - side);
            for y in top..top + rows + 2 * halo {
                let row = &image.as_raw()[y.saturating_sub(halo).min(height - 1) * width..]
                    [inside.clone()];
                let start = pixels.len();
                pixels.resize(start + side.saturating_sub(left), row[0]);
                pixels.extend_from_slice(row);
                pixels.resize(start + stride, row[row.len() - 1]);
            }
        }
        Uploaded { pixels: job.upload(&pixels), tiles: job.upload(&tiles), tile_count: tiles.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::gpu::tests::adapter;
    use crate::compute::lbp::{Patterns, Ring};
    use crate::compute::samples;

    #[test]
    fn a_batch_goes_up_once_for_both_passes_of_completed_patterns() {
        let Some(device) = adapter() else { return };
        let pages: Vec<_> = (0..6).map(|seed| samples::scribbles(seed, 300, 200)).collect();
        device
            .lbp(&pages.iter().collect::<Vec<_>>(), Patterns::Completed(Ring::default()))
            .unwrap();
        let traffic = device.traffic();
        assert_eq!((traffic.submissions, traffic.downloaded), (2, 6 * 8 * (244 + 243)));
        assert!(traffic.uploaded < 6 * 300 * 200 * 5 / 4, "{traffic:?}");
    }

    #[test]
    fn regions_cover_a_large_page_once_and_each_job_fits_its_room() {
        let (page, room) = (GrayImage::new(9000, 1500), 2 << 20);
        let pages = [&page];
        let tiling = Tiling::new(&pages, 8, 80, 529, room);
        let area: usize =
            tiling.jobs.iter().flatten().map(|region| region.size[0] * region.size[1]).sum();
        assert_eq!(area, (9000 - 16) * (1500 - 16));
        let bytes = |region: &Region| tiling.stride(region.size[0]) * (region.size[1] + 2 * 81);
        assert!(tiling.jobs.iter().all(|regions| regions.iter().map(bytes).sum::<usize>() <= room));
    }
}
