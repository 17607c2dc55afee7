//! Synthetic handwriting, for tests, examples and benchmarks of any size.
//!
//! A [`Hand`] is a set of letter shapes, a slant, a pen and an amount of jitter. Its pages differ
//! in their text and their paper, so only the writing tells whose they are. They are far easier to
//! tell apart than real hands, and say nothing about accuracy on real pages.
//!
//! ```
//! let page = scribal::synthetic::Hand::new(7).write(1, 640, 400);
//! assert_eq!(page.dimensions(), (640, 400));
//! ```

mod alphabet;
mod sheet;

use std::f32::consts::PI;

use image::GrayImage;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use self::alphabet::Letter;
use self::sheet::{Pen, Point, Sheet};

/// One writer's way of writing.
#[derive(Debug, Clone)]
pub struct Hand {
    seed: u64,
    letters: Vec<Letter>,
    pen: Pen,
    /// The height of an `x`, in pixels. The lengths below are in multiples of it.
    size: f32,
    letter_gap: f32,
    word_gap: f32,
    line_pitch: f32,
    /// How far each point of a letter strays from its place.
    jitter: f32,
    /// Steps to the right for each step up.
    slant: f32,
    /// The chance that the pen stays down between two letters.
    joining: f64,
}

impl Hand {
    /// The hand for `seed`, which is always the same one.
    pub fn new(seed: u64) -> Self {
        let mut rng = Pcg32::seed_from_u64(seed);
        Self {
            seed,
            letters: alphabet::draw(&mut rng),
            pen: Pen {
                width: rng.random_range(2.0..3.2),
                contrast: rng.random_range(0.0..0.4),
                nib_angle: rng.random_range(0.1..0.4) * PI,
                roundness: rng.random_range(0.3..0.62),
            },
            size: rng.random_range(13.0..17.0),
            letter_gap: rng.random_range(0.2..0.5),
            word_gap: rng.random_range(0.8..1.4),
            line_pitch: rng.random_range(3.2..3.7),
            jitter: rng.random_range(0.02..0.05),
            slant: rng.random_range(-0.3..0.7),
            joining: rng.random_range(0.55..1.0),
        }
    }

    /// A page of `width` x `height` pixels, filled with the text for `text_seed`.
    ///
    /// The writing has the same size on any page: a line takes about 50 pixels.
    pub fn write(&self, text_seed: u64, width: u32, height: u32) -> GrayImage {
        let mut rng = Pcg32::seed_from_u64(self.seed.rotate_left(32) ^ !text_seed);
        let mut sheet = Sheet::new(width, height);
        let margin = 0.03 * width.min(height) as f32;
        let mut baseline = margin + 2.0 * self.size;
        while baseline + self.size < height as f32 - margin {
            let mut at = [margin + rng.random_range(0.5..1.5) * self.size, baseline];
            while at[0] + 4.0 * self.size < width as f32 - margin {
                at[0] = self.write_word(&mut sheet, at, width as f32 - margin, &mut rng);
                at[0] += self.word_gap * self.size * rng.random_range(0.8..1.2);
                at[1] += 0.3 * (baseline - at[1]) + self.size * rng.random_range(-0.1..0.1);
            }
            baseline += self.line_pitch * self.size;
        }
        sheet.finish(&mut rng)
    }

    /// Writes a word that starts at `origin` and stays left of `limit`, and returns where it ends.
    fn write_word(&self, sheet: &mut Sheet, origin: Point, limit: f32, rng: &mut Pcg32) -> f32 {
        let slant = self.slant + rng.random_range(-0.04..0.04);
        let (mut left, mut stroke) = (origin[0], Vec::new());
        for index in alphabet::word(rng) {
            let (letter, size) = (&self.letters[index], self.size * rng.random_range(0.94..1.06));
            if left + (letter.width + 1.0) * size > limit {
                break;
            }
            let mut place = |&[x, y]: &Point| {
                let [x, y] = [x, y].map(|at| at + self.jitter * rng.random_range(-1.0..1.0));
                [left + (x + slant * y) * size, origin[1] - y * size]
            };
            stroke.extend(letter.body.iter().map(&mut place));
            let mark: Vec<Point> = letter.mark.iter().map(place).collect();
            sheet.draw(&mark, &self.pen);
            if !(letter.can_join && rng.random_bool(self.joining)) {
                sheet.draw(&stroke, &self.pen);
                stroke.clear();
            }
            left += (letter.width + self.letter_gap) * size;
        }
        sheet.draw(&stroke, &self.pen);
        left
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_depends_on_its_hand_and_its_text_alone() {
        let page = |hand, text| Hand::new(hand).write(text, 300, 200);
        assert_eq!(page(1, 2), page(1, 2));
        assert_ne!(page(1, 2), page(1, 3));
        assert_ne!(page(1, 2), page(2, 2));
    }

    #[test]
    fn every_hand_covers_a_plausible_share_of_the_paper() {
        for seed in 0..20 {
            let page = Hand::new(seed).write(0, 500, 300);
            let share = page.iter().filter(|&&grey| grey < 128).count() as f32 / page.len() as f32;
            assert!((0.03..0.2).contains(&share), "hand {seed} covers {share}");
        }
    }

    #[test]
    fn any_size_works() {
        for size in [(0, 0), (1, 1), (1, 300), (300, 1), (90, 60)] {
            assert_eq!(Hand::new(0).write(0, size.0, size.1).dimensions(), size);
        }
    }
}
