//! A page's histogram, and the thresholds read from it.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u8x64};
use fearless_simd_macros::simd;
use image::GrayImage;

use super::{LANES, rows};
use crate::simd;

/// How many pixels have each grey level.
#[derive(Debug, Clone)]
pub struct Tones([u64; 256]);

impl Tones {
    /// Counts every `step`-th row.
    pub fn of(image: &GrayImage, step: usize) -> Self {
        dispatch!(simd::level(), simd => Self::count(simd, image, step))
    }

    #[simd]
    fn count<S: Simd>(simd: S, image: &GrayImage, step: usize) -> Self {
        // Paper repeats one value, so neighbours go to separate tables, and two tones are counted at once.
        let mut tables = [[0u32; 256]; 8];
        for row in rows(image).step_by(step) {
            let (stretches, rest) = row.as_chunks::<LANES>();
            for stretch in stretches {
                let pixels = u8x64::load_array_ref(simd, stretch);
                let (black, tone) =
                    (pixels.simd_eq(0), if stretch[0] == 0 { 255 } else { stretch[0] });
                if (black | pixels.simd_eq(tone)).all_true() {
                    let blacks = black.to_bitmask().count_ones();
                    tables[0][0] += blacks;
                    tables[1][usize::from(tone)] += LANES as u32 - blacks;
                    continue;
                }
                for eight in stretch.as_chunks::<8>().0 {
                    for (table, &pixel) in tables.iter_mut().zip(eight) {
                        table[usize::from(pixel)] += 1;
                    }
                }
            }
            for (place, &pixel) in rest.iter().enumerate() {
                tables[place % 8][usize::from(pixel)] += 1;
            }
        }
        Self(std::array::from_fn(|level| tables.iter().map(|table| u64::from(table[level])).sum()))
    }

    /// The same counts with nothing lighter than `level`.
    pub(super) fn up_to(&self, level: u8) -> Self {
        Self(std::array::from_fn(
            |other| if other <= usize::from(level) { self.0[other] } else { 0 },
        ))
    }

    /// The same counts with only what is lighter than `level`.
    pub(super) fn above(&self, level: u8) -> Self {
        let dark = self.up_to(level);
        Self(std::array::from_fn(|level| self.0[level] - dark.0[level]))
    }

    /// The darkest level that `share` of the pixels do not exceed.
    pub fn quantile(&self, share: f64) -> u8 {
        let wanted = (share * self.0.iter().sum::<u64>() as f64).max(1.0);
        let mut seen = 0;
        let level = self.0.iter().position(|count| {
            seen += count;
            seen as f64 >= wanted
        });
        level.unwrap_or(255) as u8
    }

    /// Otsu's threshold: the lightest level of the dark class. It is 0 for an even page.
    pub fn otsu(&self) -> u8 {
        let weighted = || {
            (0..=255u8)
                .zip(self.0)
                .map(|(level, count)| (level, count as f64, f64::from(level) * count as f64))
        };
        let (total, total_sum) =
            weighted().fold((0.0, 0.0), |(n, s), (_, count, sum)| (n + count, s + sum));
        let (mut dark, mut dark_sum, mut best) = (0.0, 0.0, (0, 0.0));
        for (level, count, sum) in weighted() {
            (dark, dark_sum) = (dark + count, dark_sum + sum);
            if dark > 0.0 && dark < total {
                let between =
                    (total_sum * dark - dark_sum * total).powi(2) / (dark * (total - dark));
                if between > best.1 {
                    best = (level, between);
                }
            }
        }
        best.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn otsu_splits_at_the_wide_gap() {
        let tones =
            Tones::of(&GrayImage::from_raw(7, 1, vec![10, 30, 40, 200, 210, 210, 250]).unwrap(), 1);
        assert_eq!(tones.otsu(), 40);
        assert_eq!([tones.quantile(0.0), tones.quantile(0.5), tones.quantile(1.0)], [10, 200, 250]);
    }
}
