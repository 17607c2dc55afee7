//! Small filters on bytes, written a row at a time so that they vectorise. Edges are replicated.

use image::GrayImage;

use super::{rows, rows_mut};

/// Makes pixels of `level` or darker 0 and the rest 255.
pub fn threshold(mut image: GrayImage, level: u8) -> GrayImage {
    image.iter_mut().for_each(|pixel| *pixel = if *pixel <= level { 0 } else { 255 });
    image
}

/// A table that moves `level` to the middle grey and multiplies differences from it by `gain`.
pub fn contrast(level: f32, gain: f32) -> [u8; 256] {
    std::array::from_fn(|pixel| (128.0 + (pixel as f32 - level) * gain) as u8)
}

/// The median of each 3 x 3 neighbourhood.
pub fn median(image: &GrayImage) -> GrayImage {
    let middle = |a: u8, b: u8, c: u8| a.min(b).max(a.max(b).min(c));
    let (width, last) = (image.width() as usize, image.height().saturating_sub(1) as usize);
    let mut result = GrayImage::new(image.width(), image.height());
    let [mut low, mut mid, mut high] = std::array::from_fn(|_| vec![0; width + 2]);
    for (y, out) in rows_mut(&mut result).enumerate() {
        let [a, b, c] = [y.saturating_sub(1), y, (y + 1).min(last)]
            .map(|y| &image.as_raw()[y * width..][..width]);
        let columns = || a.iter().zip(b).zip(c).map(|((&a, &b), &c)| (a, b, c));
        fill_padded(&mut low, 1, columns().map(|(a, b, c)| a.min(b).min(c)));
        fill_padded(&mut mid, 1, columns().map(|(a, b, c)| middle(a, b, c)));
        fill_padded(&mut high, 1, columns().map(|(a, b, c)| a.max(b).max(c)));
        for (((out, low), mid), high) in
            out.iter_mut().zip(low.windows(3)).zip(mid.windows(3)).zip(high.windows(3))
        {
            *out = middle(
                low[0].max(low[1]).max(low[2]),
                middle(mid[0], mid[1], mid[2]),
                high[0].min(high[1]).min(high[2]),
            );
        }
    }
    result
}

/// Fills in whatever is dark and narrower than a square of `2 * radius + 1` pixels.
pub(super) fn close(image: &GrayImage, radius: usize) -> GrayImage {
    square(&square(image, radius, u8::max, |value| value), radius, u8::min, |value| value)
}

/// The mean of each square of `2 * radius + 1` pixels, for a radius of at most 7.
pub(super) fn mean(image: &GrayImage, radius: usize) -> GrayImage {
    let reciprocal = 65_536u32.div_ceil((2 * radius as u32 + 1).pow(2));
    square(image, radius, |a: u16, b| a + b, |sum| ((u32::from(sum) * reciprocal) >> 16) as u8)
}

/// Folds each square with `combine`, down the columns and then along the rows.
fn square<T: Copy + From<u8>>(
    image: &GrayImage,
    radius: usize,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(T) -> u8,
) -> GrayImage {
    let (width, last) = (image.width() as usize, image.height().saturating_sub(1) as usize);
    let mut result = GrayImage::new(image.width(), image.height());
    let (mut along, mut padded) = (vec![T::from(0); width], vec![T::from(0); width + 2 * radius]);
    for (y, (out, here)) in rows_mut(&mut result).zip(rows(image)).enumerate() {
        along.iter_mut().zip(here).for_each(|(value, &pixel)| *value = pixel.into());
        for other in (1..=radius).flat_map(|step| [y.saturating_sub(step), (y + step).min(last)]) {
            let other = &image.as_raw()[other * width..];
            along
                .iter_mut()
                .zip(other)
                .for_each(|(value, &pixel)| *value = combine(*value, pixel.into()));
        }
        fill_padded(&mut padded, radius, along.iter().copied());
        for shift in (0..=2 * radius).filter(|&shift| shift != radius) {
            along
                .iter_mut()
                .zip(&padded[shift..])
                .for_each(|(value, &other)| *value = combine(*value, other));
        }
        out.iter_mut().zip(&along).for_each(|(out, &value)| *out = finish(value));
    }
    result
}

/// Writes `values` between margins that repeat the first and the last of them.
fn fill_padded<T: Copy>(padded: &mut [T], margin: usize, values: impl Iterator<Item = T>) {
    let end = padded.len() - margin;
    padded[margin..end].iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    let (first, last) = (padded[margin], padded[end - 1]);
    padded[..margin].fill(first);
    padded[end..].fill(last);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn plainly(image: &GrayImage, radius: i64, pick: impl Fn(&[u8]) -> u8) -> GrayImage {
        let clamp = |at: u32, step: i64, size: u32| {
            (i64::from(at) + step).clamp(0, i64::from(size) - 1) as u32
        };
        GrayImage::from_fn(image.width(), image.height(), |x, y| {
            let steps =
                (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| (dx, dy)));
            let mut around: Vec<u8> = steps
                .map(|(dx, dy)| {
                    image[(clamp(x, dx, image.width()), clamp(y, dy, image.height()))][0]
                })
                .collect();
            around.sort_unstable();
            [pick(&around)].into()
        })
    }

    #[test]
    fn filters_match_their_definitions() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(2);
        for (width, height) in [(1, 1), (1, 7), (40, 1), (37, 12)] {
            let image = GrayImage::from_fn(width, height, |_, _| [rng.random()].into());
            assert_eq!(median(&image), plainly(&image, 1, |sorted| sorted[4]));
            assert_eq!(
                close(&image, 2),
                plainly(&plainly(&image, 2, |sorted| sorted[24]), 2, |sorted| sorted[0])
            );
            let exact = plainly(&image, 2, |all| {
                (all.iter().map(|&value| u32::from(value)).sum::<u32>() / 25) as u8
            });
            assert!(mean(&image, 2).iter().zip(exact.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
        }
    }
}
