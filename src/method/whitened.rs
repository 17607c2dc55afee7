//! A whitened channel: what its model stores, and its vector as signed bytes with a short code.

use super::tensors::{TensorReader, TensorWriter};
use crate::Result;
use crate::compute::{self, VALUES_A_BYTE};
use crate::learn::algebra::{self, Quantised, round_into};
use crate::learn::whitening::Whitening;

/// The values in a short code.
const CODE: usize = 768;
pub(super) const CODE_BYTES: usize = CODE / VALUES_A_BYTE;
/// The root mean square of stored bytes: four of them still fit.
const BYTE_SIZE: f32 = 30.0;

pub(super) fn write(whitening: &Whitening, tensors: &mut TensorWriter, name: &str) {
    tensors.add(&format!("{name}.mean"), whitening.mean.view());
    tensors.add(&format!("{name}.axes"), whitening.axes.bytes.view());
    tensors.add(&format!("{name}.scales"), ndarray::aview1(&whitening.axes.scales));
}

pub(super) fn read(tensors: &TensorReader, name: &str) -> Result<Whitening> {
    let axes = Quantised {
        bytes: tensors.array(&format!("{name}.axes"))?,
        scales: tensors.values(&format!("{name}.scales"))?,
    };
    Ok(Whitening::new(tensors.array(&format!("{name}.mean"))?, axes))
}

/// The size of the vector of a direction with `length` values.
pub(super) fn vector_bytes(length: usize) -> usize {
    length.next_multiple_of(4)
}

/// The vector of a direction.
pub(super) fn pack(values: &[f32]) -> Vec<u8> {
    let mut vector = vec![0; vector_bytes(values.len())];
    write_direction(bytemuck::cast_slice_mut(&mut vector), values);
    vector
}

/// The short code of a vector, as a gallery stores it.
pub(super) fn code(vector: &[u8]) -> Vec<u8> {
    compute::code(&folded(vector))
}

/// The same values in bytes, as a query scans with them.
pub(super) fn fine_code(vector: &[u8]) -> [i8; CODE] {
    let mut code = [0; CODE];
    write_direction(&mut code, &folded(vector));
    code
}

fn write_direction(bytes: &mut [i8], values: &[f32]) {
    let size = (algebra::sum_of(values, |value| value * value) / values.len() as f32).sqrt();
    round_into(bytes, values, BYTE_SIZE / size.max(1e-20));
}

/// A sparse random projection: each value is added, with a fixed random sign, to one value of the code.
fn folded(vector: &[u8]) -> [f32; CODE] {
    let mut code = [0; CODE];
    for (start, chunk) in (0u32..).step_by(CODE).zip(vector.chunks(CODE)) {
        for ((sum, value), index) in code.iter_mut().zip(chunk).zip(start..) {
            let mixed = index.wrapping_mul(0x9e37_79b1);
            let sign = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b).cast_signed() >> 31;
            *sum += (i32::from(value.cast_signed()) ^ sign) - sign;
        }
    }
    code.map(|sum| sum as f32)
}
