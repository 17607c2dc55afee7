//! Matrices that stay on the device between calls.
//!
//! A matrix is known by its address, which is sound only while its owner holds it unchanged. So
//! only matrices inside a span that has been [admitted](Residence::admit) are kept.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use super::job::Buffer;
use crate::compute::lock;

/// wgpu cannot tell how much memory a card has. Past this, or less once it has run out, rows stream.
const CAPACITY: u64 = 2 << 30;

/// The addresses of a matrix's bytes, and the length of its rows.
type Key = (Range<usize>, usize);

#[derive(Debug, Default)]
pub struct Residence(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    admitted: Vec<Range<usize>>,
    buffers: HashMap<Key, Buffer>,
    evictions: u32,
}

impl State {
    fn covers(&self, span: &Range<usize>) -> bool {
        self.admitted.iter().any(|held| held.start <= span.start && span.end <= held.end)
    }
}

fn addresses(values: &[i8]) -> Range<usize> {
    values.as_ptr().addr()..values.as_ptr().addr() + values.len()
}

impl Residence {
    /// Allows parts of `values` to stay until they are [dismissed](Self::dismiss).
    pub fn admit(&self, values: &[i8]) {
        lock(&self.0).admitted.push(addresses(values));
    }

    pub fn dismiss(&self, values: &[i8]) {
        let mut state = lock(&self.0);
        if let Some(index) = state.admitted.iter().position(|held| *held == addresses(values)) {
            state.admitted.swap_remove(index);
        }
        let mut buffers = std::mem::take(&mut state.buffers);
        buffers.retain(|(span, _), _| state.covers(span));
        state.buffers = buffers;
    }

    pub(super) fn evict(&self) {
        let mut state = lock(&self.0);
        state.buffers.clear();
        state.evictions += 1;
    }

    /// The resident copy of `values`, or else the result of `upload`.
    pub(super) fn get(
        &self,
        values: &[i8],
        length: usize,
        upload: impl FnOnce() -> Buffer,
    ) -> Buffer {
        let key = (addresses(values), length);
        if let Some(buffer) = lock(&self.0).buffers.get(&key) {
            return buffer.clone();
        }
        let buffer = upload();
        let mut state = lock(&self.0);
        let held: u64 = state.buffers.values().chain([&buffer]).map(Buffer::size).sum();
        if state.covers(&key.0) && held <= CAPACITY.unbounded_shr(2 * state.evictions) {
            state.buffers.insert(key, buffer.clone());
        }
        buffer
    }
}
