//! How alike the vectors of a model are, before any re-ranking.

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::direction::cosines;
use crate::Result;
use crate::compute::Device;
use crate::compute::distances::Part;
use crate::method::{Layout, Model};

/// The similarity of each vector of `a` to each of `b`, of shape (a, b). Higher is more alike.
///
/// For a lone whitened channel it is the cosine. For any other method it is the fused distance, negated.
pub fn similarities(
    model: &Model,
    device: &Device,
    a: &[&[u8]],
    b: &[&[u8]],
) -> Result<Array2<f32>> {
    let bytes = model.vector_bytes();
    match &model.layout {
        Layout::Direction { .. } => {
            cosines(device, gather(a, bytes).view(), gather(b, bytes).view())
        }
        Layout::Channels(measure) => Ok(device
            .distances(gather(a, bytes).view(), gather(b, bytes).view(), measure)?
            .mapv_into(score)),
    }
}

/// The score of a distance.
pub(super) fn score(distance: f32) -> f32 {
    0.0 - distance
}

/// Each channel of some vectors, with a row for each vector.
pub(super) fn channels(model: &Model, vectors: &[&[u8]]) -> Vec<Array2<f32>> {
    match &model.layout {
        &Layout::Direction { length } => {
            vec![
                gather::<i8>(vectors, model.vector_bytes()).slice(s![.., ..length]).mapv(f32::from),
            ]
        }
        Layout::Channels(measure) => {
            let channel = |part: &Part| {
                let values: Vec<&[u8]> =
                    vectors.iter().map(|vector| &vector[4 * part.start..]).collect();
                gather(&values, 4 * part.length)
            };
            measure.parts().iter().map(channel).collect()
        }
    }
}

/// The first `bytes` of each vector, as the rows of a matrix.
pub(super) fn gather<T: bytemuck::Pod>(vectors: &[&[u8]], bytes: usize) -> Array2<T> {
    /// Fewer bytes than this do not repay a thread.
    const BYTES_A_THREAD: usize = 1 << 20;
    let length = bytes / size_of::<T>();
    let mut values = bytemuck::zeroed_vec(vectors.len() * length);
    let rows =
        bytemuck::cast_slice_mut::<T, u8>(&mut values).par_chunks_exact_mut(bytes).zip(vectors);
    rows.with_min_len(BYTES_A_THREAD / bytes + 1)
        .for_each(|(row, vector)| row.copy_from_slice(&vector[..bytes]));
    Array2::from_shape_vec((vectors.len(), length), values).expect("sized to fit")
}
