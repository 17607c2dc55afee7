//! A bitmap read 64 pixels at a time, from any pixel on.

/// The 64 bits that begin `offset` bits after word `index`. All is clear outside `words`.
#[inline(always)]
pub(super) fn shifted_word(words: &[u64], index: usize, offset: isize) -> u64 {
    let first = index.wrapping_add_signed(offset.div_euclid(64));
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    ((word(first.wrapping_add(1)) << 64 | word(first)) >> offset.rem_euclid(64)) as u64
}
