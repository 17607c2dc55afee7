//! Gradient patches on a GPU. The host only sorts the points into the shader's tiles.

use bytemuck::{Pod, Zeroable};

use super::job::{Buffer, Job};
use super::pieces::{Band, Piece};
use super::rows::Rows;
use super::shader::shader;
use crate::compute::describe::{Corners, sort_by_key};

/// The block corners along a tile's side.
const TILE_SIDE: usize = 12;
/// Bounds a workgroup's loop, however many points share a place.
const POINTS_A_TILE: usize = 1024;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tile {
    origin: u32,
    size: [u32; 2],
    rows: [u32; 2],
    corner: [u32; 2],
    points: [u32; 2],
}

/// Fills `patches` with the descriptors of the piece's points.
pub fn describe(job: &mut Job, piece: &Piece, pixels: &Buffer, block: u32, patches: &Rows) {
    let (mut tiles, mut points) = (Vec::new(), Vec::with_capacity(piece.points));
    let mut first_pixel = 0;
    for band in &piece.bands {
        add_band(band, first_pixel, block as usize, &mut tiles, &mut points);
        first_pixel += band.pixels().len();
    }
    let buffers = [pixels, &job.upload(&tiles), &job.upload(&points), &patches.buffer];
    let constants = [("BLOCK", block)];
    let shader = shader!("gradient_patches").with(&constants);
    job.dispatch(shader, &(tiles.len() as u32), &buffers, tiles.len());
}

fn add_band(
    band: &Band,
    first_pixel: usize,
    block: usize,
    tiles: &mut Vec<Tile>,
    points: &mut Vec<u32>,
) {
    let corners = Corners::new(band.image, block);
    let across = corners.columns.div_ceil(TILE_SIDE);
    let placed = (points.len()..).zip(&band.points).map(|(index, point)| {
        let [x, y] = corners.nearest(point.at).map(usize::from);
        let tile = y / TILE_SIDE * across + x / TILE_SIDE;
        [tile as u32, (index << 8 | (y % TILE_SIDE) << 4 | (x % TILE_SIDE)) as u32]
    });
    let placed = sort_by_key(&placed.collect::<Vec<_>>(), |&[tile, _]| tile as usize);
    let (width, height) = band.image.dimensions();
    let rows = [band.rows.start as u32, band.rows.end as u32];
    for members in placed.chunk_by(|a, b| a[0] == b[0]).flat_map(|all| all.chunks(POINTS_A_TILE)) {
        let tile = members[0][0] as usize;
        tiles.push(Tile {
            origin: (first_pixel as u32).wrapping_sub(rows[0].wrapping_mul(width)),
            size: [width, height],
            rows,
            corner: [tile % across, tile / across].map(|at| (at * TILE_SIDE) as u32),
            points: [points.len(), points.len() + members.len()].map(|at| at as u32),
        });
        points.extend(members.iter().map(|&[_, point]| point));
    }
}
