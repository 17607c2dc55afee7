//! How alike the vectors of a model are, before any re-ranking.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use crate::compute::Device;
use crate::method::{Model, Stored};
use crate::{Error, Result};

/// The similarity of each vector of `a` to each of `b`, of shape (a, b). Higher is more alike.
pub fn similarities(
    model: &Model,
    device: &Device,
    a: &[&[u8]],
    b: &[&[u8]],
) -> Result<Array2<f32>> {
    match &model.layout.channels[..] {
        [(Stored::Bytes, place)] => {
            cosines(device, gather(a, place).view(), gather(b, place).view())
        }
        _ => Err(Error::Invalid("only a single whitened channel can be searched".into())),
    }
}

/// One channel of each vector, as the rows of a matrix.
pub(super) fn gather<T: bytemuck::Pod>(vectors: &[&[u8]], place: &Range<usize>) -> Array2<T> {
    let mut values = vec![T::zeroed(); vectors.len() * place.len() / size_of::<T>()];
    for (row, vector) in
        bytemuck::cast_slice_mut::<T, u8>(&mut values).chunks_exact_mut(place.len()).zip(vectors)
    {
        row.copy_from_slice(&vector[place.clone()]);
    }
    Array2::from_shape_vec((vectors.len(), place.len() / size_of::<T>()), values)
        .expect("sized to fit")
}

fn cosines(device: &Device, a: ArrayView2<i8>, b: ArrayView2<i8>) -> Result<Array2<f32>> {
    let inverse_lengths = |rows: ArrayView2<i8>| -> Vec<f32> {
        let squares = rows.outer_iter().map(|row| {
            row.fold(0, |sum, &value| sum + i32::from(i16::from(value) * i16::from(value)))
        });
        squares.map(|square| (square.max(1) as f32).sqrt().recip()).collect()
    };
    let (dots, of_a, of_b) = (device.dots(a, b)?, inverse_lengths(a), inverse_lengths(b));
    Ok(Array2::from_shape_fn(dots.dim(), |(i, j)| {
        (dots[[i, j]] as f32 * (of_a[i] * of_b[j])).min(1.0)
    }))
}
