//! Stored vectors as plain numbers, for other programs.

use ndarray::{Array2, Axis, concatenate};

use super::similarity::channels;
use crate::learn::algebra;
use crate::method::{Layout, Model};

/// A row for each vector, with the model's channels end to end.
///
/// A lone whitened channel has unit length, so that the rows' inner products are their [similarities](super::similarities).
pub fn values(model: &Model, vectors: &[&[u8]]) -> Array2<f32> {
    let channels = channels(model, vectors);
    let views: Vec<_> = channels.iter().map(|channel| channel.view()).collect();
    let joined = concatenate(Axis(1), &views).expect("a row for each vector");
    let mut rows = joined.as_standard_layout().into_owned();
    if let Layout::Direction { .. } = model.layout {
        for mut row in rows.rows_mut() {
            algebra::normalise(row.as_slice_mut().expect("standard layout"));
        }
    }
    rows
}
