//! The block DCT on a GPU. The host only groups the points into the shader's segments.

use bytemuck::{Pod, Zeroable};

use super::job::{Buffer, Job};
use super::pieces::Piece;
use super::rows::{Rows, pitch};
use super::shader::shader;
use crate::compute::dct::{MAX_SIZE, cosine, zigzag};

/// The columns that a workgroup transforms.
const SPAN: u32 = 96;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Segment {
    origin: u32,
    size: [u32; 2],
    start: [u32; 2],
    points: [u32; 2],
}

/// Fills `spectra` with the descriptors of the piece's points.
pub fn describe(
    job: &mut Job,
    piece: &Piece,
    pixels: &Buffer,
    size: u32,
    count: u32,
    spectra: &Rows,
) {
    let (segments, offsets) = segments(piece, size);
    let kept = zigzag(size as usize, count as usize);
    // The shader takes frequencies in pairs.
    let [height, width] =
        [0, 1].map(|axis| kept.iter().fold(0, |most, at| most.max(at[axis] | 1)) + 1);
    let frequencies = height.max(width);
    let cosines: Vec<f32> = ndarray::indices((frequencies, MAX_SIZE / 2))
        .into_iter()
        .map(|(frequency, place)| cosine(size as usize, frequency, place) as f32)
        .collect();
    let mut order = vec![[[0u8; 4]; 2]; kept.len().div_ceil(4)];
    for (index, &[v, u]) in kept.iter().enumerate() {
        let [vertical, horizontal] = &mut order[index / 4];
        (vertical[index % 4], horizontal[index % 4]) = (v as u8, u as u8);
    }

    let [segment_buffer, offsets, cosines, order] =
        [job.upload(&segments), job.upload(&offsets), job.upload(&cosines), job.upload(&order)];
    let buffers = [pixels, &segment_buffer, &offsets, &cosines, &order, &spectra.buffer];
    let constants =
        [("SIZE", size), ("HEIGHT", height as u32), ("FREQUENCIES", frequencies as u32)];
    let params = [segments.len() as u32, count, pitch(count as usize) as u32 / 4];
    job.dispatch(shader!("dct").with(&constants), &params, &buffers, segments.len());
}

/// Runs of points that go rightwards along one row within a span, and each point's offset in its run.
fn segments(piece: &Piece, size: u32) -> (Vec<Segment>, Vec<u32>) {
    let (mut segments, mut offsets) = (Vec::new(), Vec::with_capacity(piece.points));
    let mut first_pixel = 0u32;
    for band in &piece.bands {
        let (width, height) = band.image.dimensions();
        let origin = first_pixel.wrapping_sub((band.rows.start as u32).wrapping_mul(width));
        for mut row in band.points.chunk_by(|a, b| a.at[1] == b.at[1] && a.at[0] < b.at[0]) {
            while let Some(first) = row.first() {
                let start = first.at.map(u32::from);
                let within = row.iter().map(|point| u32::from(point.at[0]) - start[0]);
                let before = offsets.len();
                offsets.extend(within.take_while(|offset| offset + size <= SPAN));
                row = &row[offsets.len() - before..];
                let points = [before, offsets.len()].map(|index| index as u32);
                segments.push(Segment { origin, size: [width, height], start, points });
            }
        }
        first_pixel += band.pixels().len() as u32;
    }
    (segments, offsets)
}
