//! Descriptors on a GPU.

use ndarray::Array2;

use super::job::{Buffer, Job};
use super::pieces::{self, Limits, Piece};
use super::rows::{Rows, pitch};
use super::{Fault, Gpu, dct, gradient_patches};
use crate::compute::{Descriptor, Patches};

/// The descriptors of the piece's points, as bytes less 128.
pub fn record(job: &mut Job, piece: &Piece, pixels: &Buffer, descriptor: Descriptor) -> Rows {
    let rows = Rows::zeros(job, piece.points, descriptor.length());
    match descriptor {
        Descriptor::Gradient { block } => {
            gradient_patches::describe(job, piece, pixels, block, &rows)
        }
        Descriptor::Dct { size, coefficients } => {
            dct::describe(job, piece, pixels, size, coefficients, &rows)
        }
    }
    rows
}

pub fn describe(gpu: &Gpu, pages: &[Patches], descriptor: Descriptor) -> Result<Array2<u8>, Fault> {
    let (length, pitch) = (descriptor.length(), pitch(descriptor.length()));
    let limits =
        Limits { pixels: gpu.budget(), points: gpu.items_a_job(pitch, 0), bands: usize::MAX };
    let mut result = Array2::zeros((pages.iter().map(|page| page.points.len()).sum(), length));
    gpu.stream(
        pieces::cut(pages, limits),
        |job, piece| {
            let pixels = piece.upload_pixels(job);
            let rows = record(job, piece, &pixels, descriptor);
            job.read::<u8>(&rows.buffer, rows.count * pitch);
        },
        |piece, rows: &[u8]| {
            let points = piece.bands.iter().flat_map(|band| &band.points);
            for (point, row) in points.zip(rows.chunks(pitch)) {
                let mut target = result.row_mut(point.index as usize);
                target.zip_mut_with(&ndarray::aview1(&row[..length]), |to, byte| *to = byte ^ 0x80);
            }
        },
    )?;
    Ok(result)
}
