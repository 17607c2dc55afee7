//! One bit a pixel, and the runs and edges that fall out of it 64 pixels at a time.

use image::GrayImage;

use super::rows;

/// Set pixels side by side: `start..end` of row `y`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    /// The row.
    pub y: u32,
    /// The first column.
    pub start: u32,
    /// One past the last column.
    pub end: u32,
}

impl Run {
    /// The number of pixels.
    pub fn length(self) -> u32 {
        self.end - self.start
    }
}

/// The dark pixels of an image. Every row ends in at least one clear bit.
#[derive(Debug, Clone)]
pub struct Bitmap {
    words: Vec<u64>,
    stride: usize,
}

impl Bitmap {
    /// Sets the pixels that are `level` or darker.
    pub fn at_most(image: &GrayImage, level: u8) -> Self {
        /// Multiplying by this gathers the low bits of eight bytes in the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let stride = image.width() as usize / 64 + 1;
        let mut flags = vec![0u8; stride * 64];
        let mut words = Vec::with_capacity(stride * image.height() as usize);
        for row in rows(image) {
            for (flag, &pixel) in flags.iter_mut().zip(row) {
                *flag = u8::from(pixel <= level);
            }
            words.extend(flags.as_chunks::<64>().0.iter().map(|flags| {
                let eights = flags.as_chunks::<8>().0;
                u64::from_le_bytes(std::array::from_fn(|i| {
                    (u64::from_le_bytes(eights[i]).wrapping_mul(GATHER) >> 56) as u8
                }))
            }));
        }
        Self { words, stride }
    }

    /// The rows, one after another. Bit 0 of a word is its leftmost pixel.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The words in a row.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Every run, in reading order.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs = Vec::new();
        for (y, row) in (0..).zip(self.words.chunks_exact(self.stride)) {
            let (mut carry, mut open) = (0, None);
            for (left, &word) in (0..).step_by(64).zip(row) {
                for bit in set_bits(word ^ (word << 1 | carry)) {
                    match open.take() {
                        Some(start) => runs.push(Run { y, start, end: left + bit }),
                        None => open = Some(left + bit),
                    }
                }
                carry = word >> 63;
            }
        }
        runs
    }

    /// The set pixels that have a clear one beside, above or below them, as `[x, y]` in reading order.
    pub fn edge(&self) -> Vec<[u32; 2]> {
        let word = |index: usize| self.words.get(index).copied().unwrap_or(0);
        let mut points = Vec::new();
        for (index, &here) in self.words.iter().enumerate().filter(|(_, here)| **here != 0) {
            let left = here << 1 | word(index.wrapping_sub(1)) >> 63;
            let right = here >> 1 | word(index + 1) << 63;
            let inside =
                left & right & word(index.wrapping_sub(self.stride)) & word(index + self.stride);
            let (x, y) = ((index % self.stride * 64) as u32, (index / self.stride) as u32);
            points.extend(set_bits(here & !inside).map(|bit| [x + bit, y]));
        }
        points
    }
}

/// The places of a word's set bits, lowest first.
pub fn set_bits(mut word: u64) -> impl Iterator<Item = u32> {
    (0..word.count_ones()).map(move |_| {
        let bit = word.trailing_zeros();
        word &= word - 1;
        bit
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn runs_and_edges_match_a_pixel_by_pixel_reading() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        for (width, height) in [(1, 1), (63, 3), (64, 4), (65, 1), (200, 9)] {
            let image = GrayImage::from_fn(width, height, |_, _| [rng.random()].into());
            let dark =
                |x: u32, y: u32| image.get_pixel_checked(x, y).is_some_and(|pixel| pixel[0] <= 200);
            let pixels = || {
                (0..height)
                    .flat_map(|y| (0..width).map(move |x| [x, y]))
                    .filter(|&[x, y]| dark(x, y))
            };
            let bitmap = Bitmap::at_most(&image, 200);

            let runs = bitmap.runs();
            assert!(
                runs.iter().flat_map(|run| (run.start..run.end).map(|x| [x, run.y])).eq(pixels())
            );
            assert!(runs.iter().all(|run| !dark(run.end, run.y)));

            let inside = |x: u32, y: u32| {
                dark(x.wrapping_sub(1), y)
                    && dark(x + 1, y)
                    && dark(x, y.wrapping_sub(1))
                    && dark(x, y + 1)
            };
            assert!(bitmap.edge().into_iter().eq(pixels().filter(|&[x, y]| !inside(x, y))));
        }
    }
}
