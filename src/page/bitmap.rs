//! One bit a pixel, and the runs and edges that fall out of it 64 pixels at a time.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::LANES;
use crate::simd::{self, load};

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
        let mut bitmap = Self::clear_of(image);
        dispatch!(simd::level(), simd => bitmap.set_dark(simd, image, level));
        bitmap
    }

    /// A bitmap for `image` with nothing set.
    pub(super) fn clear_of(image: &GrayImage) -> Self {
        let stride = image.width() as usize / LANES + 1;
        Self { words: vec![0; stride * image.height() as usize], stride }
    }

    /// Sets the pixels of `runs` that are clear, and clears those that are set.
    pub(super) fn flip(&mut self, runs: &[Run]) {
        for &Run { y, start, end } in runs {
            let row = &mut self.words[y as usize * self.stride..];
            let (mut word, mut bits) = (start as usize / LANES, u64::MAX << (start % 64));
            while word < end as usize / LANES {
                row[word] ^= bits;
                (word, bits) = (word + 1, u64::MAX);
            }
            row[word] ^= bits & !(u64::MAX << (end % 64));
        }
    }

    #[simd]
    fn set_dark<S: Simd>(&mut self, simd: S, image: &GrayImage, level: u8) {
        let (pixels, width) = (&image.as_raw()[..], image.width() as usize);
        for (y, row) in self.words.chunks_exact_mut(self.stride).enumerate() {
            for (index, word) in row.iter_mut().enumerate() {
                *word = load(simd, pixels, y * width + index * LANES).simd_le(level).to_bitmask();
            }
            row[self.stride - 1] &= !(u64::MAX << (width % LANES));
        }
    }

    /// The rows, one after another. Bit 0 of a word is its leftmost pixel.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The words in a row.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// The 64 bits that begin `offset` bits after word `index`. All is clear outside the bitmap.
    #[inline(always)]
    pub fn word_from(&self, index: usize, offset: isize) -> u64 {
        let first = index.wrapping_add_signed(offset.div_euclid(64));
        let word = |index: usize| u128::from(self.words.get(index).copied().unwrap_or(0));
        ((word(first.wrapping_add(1)) << 64 | word(first)) >> offset.rem_euclid(64)) as u64
    }

    /// Every run, in reading order.
    pub fn runs(&self) -> Vec<Run> {
        self.borders().runs()
    }

    /// The set pixels that have a clear one beside, above or below them.
    pub fn edge(&self) -> Self {
        self.combined(|[left, right, above, below], here| here & !(left & right & above & below))
    }

    /// At most `most` of the set pixels, evenly spread, as `[x, y]` in reading order. None lies past 65,535.
    pub fn points(&self, most: usize) -> Vec<[u16; 2]> {
        let count = self.count();
        let (mut points, mut passed) = (Vec::with_capacity(count.min(most)), 0);
        let mut wanted = spread(count, most).peekable();
        self.for_each_row(|y, columns| {
            while let Some(place) = wanted.next_if(|&place| place < passed + columns.len()) {
                if let [Ok(x), Ok(y)] = [columns[place - passed], y].map(u16::try_from) {
                    points.push([x, y]);
                }
            }
            passed += columns.len();
        });
        points
    }

    /// With the eight neighbours of every set pixel set too, perhaps beyond the end of its row.
    pub fn grown(&self) -> Self {
        let wide = self.combined(|[left, right, ..], here| here | left | right);
        wide.combined(|[.., above, below], here| here | above | below)
    }

    /// Only the pixels whose eight neighbours are set too.
    pub fn shrunk(&self) -> Self {
        let narrow = self.combined(|[left, right, ..], here| here & left & right);
        narrow.combined(|[.., above, below], here| here & above & below)
    }

    pub(super) fn borders(&self) -> Borders {
        Borders(self.combined(|[left, ..], here| here ^ left))
    }

    /// `combine` of each word and of its pixels' neighbours: left, right, above and below.
    fn combined(&self, combine: impl Fn([u64; 4], u64) -> u64) -> Self {
        let Self { words, stride } = self;
        let word = |[above, before, here, after, below]: [u64; 5]| {
            combine([here << 1 | before >> 63, here >> 1 | after << 63, above, below], here)
        };
        let outer = |at: usize| {
            let places = [at.wrapping_sub(*stride), at.wrapping_sub(1), at, at + 1, at + stride];
            word(places.map(|place| words.get(place).copied().unwrap_or(0)))
        };
        let mut combined = Vec::with_capacity(words.len());
        combined.extend((0..words.len().min(*stride)).map(outer));
        if let Some(inner) = words.len().checked_sub(2 * stride) {
            let [a, b, c, d, e] =
                [0, stride - 1, *stride, stride + 1, 2 * stride].map(|at| &words[at..][..inner]);
            combined.extend((0..inner).map(|at| word([a[at], b[at], c[at], d[at], e[at]])));
        }
        combined.extend((combined.len()..words.len()).map(outer));
        Self { words: combined, stride: *stride }
    }

    fn count(&self) -> usize {
        dispatch!(simd::level(), _ => self.words.iter().map(|word| word.count_ones() as usize).sum())
    }

    /// Calls `visit` with each row's number and the columns of its set pixels.
    fn for_each_row(&self, mut visit: impl FnMut(u32, &[u32])) {
        let mut columns = vec![0; self.stride * LANES];
        for (y, row) in (0..).zip(self.words.chunks_exact(self.stride)) {
            let count = dispatch!(simd::level(), simd => list_columns(simd, row, &mut columns));
            visit(y, &columns[..count]);
        }
    }
}

/// Writes the places of a row's set bits and counts them, with no branch that depends on one bit.
#[simd]
fn list_columns<S: Simd>(simd: S, row: &[u64], columns: &mut [u32]) -> usize {
    const AT_ONCE: usize = 16;
    const PLACES: [u8; LANES] = {
        let (mut places, mut place) = ([0; LANES], 0);
        while place < LANES {
            (places[place], place) = (place as u8, place + 1);
        }
        places
    };
    let places = u8x64::load_array(simd, PLACES);
    let mut count = 0;
    for (index, &word) in row.iter().enumerate() {
        // Where one instruction packs a whole word, passing over an empty one costs more than it saves.
        if S::u8s::LEN < LANES && word == 0 {
            continue;
        }
        let places = places.compress(SimdMask::from_bitmask(simd, word)).to_array();
        let (found, room) = (word.count_ones() as usize, &mut columns[count..][..LANES]);
        for first in (0..LANES).step_by(AT_ONCE) {
            for lane in first..first + AT_ONCE {
                room[lane] = (index * LANES) as u32 + u32::from(places[lane]);
            }
            if found <= first + AT_ONCE {
                break;
            }
        }
        count += found;
    }
    count
}

/// The places at which runs start and end.
pub(super) struct Borders(Bitmap);

impl Borders {
    /// The runs, in reading order.
    pub fn runs(&self) -> Vec<Run> {
        let mut runs = Vec::with_capacity(self.0.count() / 2);
        self.0.for_each_row(|y, borders| {
            runs.extend(borders.as_chunks().0.iter().map(|&[start, end]| Run { y, start, end }));
        });
        runs
    }

    /// A function that counts the runs that end before column `x` of row `y`, earlier rows included.
    #[inline(always)]
    pub fn counter(&self) -> impl Fn(u32, u32) -> usize {
        let Bitmap { words, stride } = &self.0;
        let (mut before, mut count) = (vec![0; words.len()], 0);
        for (before, word) in before.iter_mut().zip(words) {
            (*before, count) = (count, count + word.count_ones());
        }
        #[inline(always)]
        move |x, y| {
            let index = y as usize * stride + x as usize / LANES;
            (before[index] + (words[index] & !(u64::MAX << (x % 64))).count_ones()) as usize / 2
        }
    }
}

/// At most `most` of the places below `count`, evenly spread.
pub fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    // In 2^-32ths of a place.
    let step = ((count as u64) << 32) / count.min(most).max(1) as u64;
    (0..count.min(most) as u64).map(move |index| ((index * step + step / 2) >> 32) as usize)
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
            assert!(
                bitmap
                    .edge()
                    .points(usize::MAX)
                    .into_iter()
                    .map(|it| it.map(u32::from))
                    .eq(pixels().filter(|&[x, y]| !inside(x, y)))
            );
        }
    }
}
