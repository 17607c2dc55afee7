//! Matrices of signed bytes as the product shaders read them.

use ndarray::{Array2, ArrayView2, s};

use super::job::{Buffer, Job};

/// The rows and columns of results that one workgroup of a product makes.
pub const TILE: usize = 64;

/// The bytes that a row of `length` takes on the device.
pub fn pitch(length: usize) -> usize {
    length.next_multiple_of(16)
}

/// Rows on the device, each padded to a multiple of 16 bytes.
#[derive(Debug, Clone)]
pub struct Rows {
    pub buffer: Buffer,
    pub count: usize,
    pub length: usize,
}

impl Rows {
    pub fn zeros(job: &Job, count: usize, length: usize) -> Self {
        Self { buffer: job.zeros::<i8>(count * pitch(length)), count, length }
    }

    /// Uploads `rows`, unless they are resident.
    pub fn upload(job: &Job, rows: ArrayView2<i8>) -> Self {
        let (count, length) = rows.dim();
        let upload = || match rows.to_slice() {
            Some(values) if length == pitch(length) => job.upload(values),
            _ => {
                let mut padded = Array2::zeros((count, pitch(length)));
                padded.slice_mut(s![.., ..length]).assign(&rows);
                job.upload(&padded.into_raw_vec_and_offset().0)
            }
        };
        let buffer = match rows.to_slice() {
            Some(values) => job.gpu.residence.get(values, length, upload),
            None => upload(),
        };
        Self { buffer, count, length }
    }

    /// The vectors of 16 bytes in a row.
    pub fn depth(&self) -> u32 {
        (pitch(self.length) / 16) as u32
    }
}
