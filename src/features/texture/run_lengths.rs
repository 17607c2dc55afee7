//! Run lengths (Djeddi and others 2013): how long the unbroken stretches of ink and of paper are.
//!
//! Runs are read at 0, 45, 90 and 135 degrees. Those past the longest length are left out, as is paper that reaches the
//! edge of the page. The four histograms of ink come first; each histogram is divided by its own sum.

use serde::{Deserialize, Serialize};

use super::{Trace, frequencies, within};
use crate::features::Fault;
use crate::page::Bitmap;
use crate::simd::set_bits;

/// Settings of the run lengths.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunLengths {
    /// The longest run of ink, or 0 to leave ink out.
    pub ink: u32,
    /// The longest run of paper, or 0 to leave paper out.
    pub paper: u32,
}

impl Default for RunLengths {
    fn default() -> Self {
        Self { ink: 100, paper: 50 }
    }
}

/// The step from a pixel to the next of its run, each forwards in reading order.
const STEPS: [[isize; 2]; 4] = [[1, 0], [-1, 1], [0, 1], [1, 1]];

impl Trace for RunLengths {
    fn validate(&self) -> Result<(), Fault> {
        within("ink", self.ink, 0..=1000)?;
        within("paper", self.paper, u32::from(self.ink == 0)..=1000)
    }

    fn length(&self) -> usize {
        STEPS.len() * (self.ink + self.paper) as usize
    }

    fn trace(&self, ink: &Bitmap, _: u32) -> Vec<f32> {
        let runs = STEPS.map(|step| self.count(ink, step));
        (0..2)
            .flat_map(|colour| runs.iter().flat_map(move |counts| frequencies(&counts[colour])))
            .collect()
    }
}

impl RunLengths {
    /// Counts of ink runs and of paper runs, visiting only the pixels at which a run ends.
    fn count(&self, ink: &Bitmap, [dx, dy]: [isize; 2]) -> [Vec<u64>; 2] {
        let (words, stride) = (ink.words(), ink.stride());
        let (columns, rows) = (stride as isize * 64, (words.len() / stride) as isize);
        let mut counts = [self.ink, self.paper].map(|longest| vec![0; longest as usize]);
        let mut run_starts = vec![None; (columns + rows + 2) as usize];
        // One row and one word past the page end the runs that reach its foot.
        for index in 0..words.len() + stride + 1 {
            let before = ink.word_from(index, -(dy * columns + dx));
            let (left, y) = ((index % stride * 64) as isize, (index / stride) as isize);
            for bit in set_bits(before ^ words.get(index).unwrap_or(&0)) {
                // A step to the left of the first column lands in the clear last column of the row above.
                let x = left + bit as isize;
                let (x, y) = if dx < 0 && x == columns - 1 && before >> bit & 1 == 1 {
                    (-1, y + 1)
                } else {
                    (x, y)
                };
                let (line, place) = match (dx, dy) {
                    (_, 0) => (y, x),
                    (1, _) => (x - y + rows + 1, y),
                    _ => (x - dx * y, y),
                };
                if let Some(start) = run_starts[line as usize].replace(place) {
                    let was_paper = before >> bit & 1 == 0;
                    if let Some(count) =
                        counts[usize::from(was_paper)].get_mut((place - start - 1) as usize)
                    {
                        *count += 1;
                    }
                }
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::ink;
    use super::*;

    #[test]
    fn runs_are_counted_in_four_directions() {
        let page = ink(&["##.#", "##..", "..##"]);
        let runs = STEPS.map(|step| RunLengths { ink: 3, paper: 2 }.count(&page, step));
        assert_eq!(runs[0], [vec![1, 3, 0], vec![1, 0]], "along the rows");
        assert_eq!(runs[1], [vec![5, 1, 0], vec![0, 0]], "rising");
        assert_eq!(runs[2], [vec![3, 2, 0], vec![1, 0]], "down the columns");
        assert_eq!(runs[3], [vec![4, 0, 1], vec![1, 0]], "falling");
        assert_eq!(RunLengths { ink: 2, paper: 0 }.trace(&page, 4)[..2], [0.25, 0.75]);
    }

    #[test]
    fn a_run_does_not_wrap_from_one_side_of_the_page_to_the_other() {
        let page = ink(&["#".repeat(63).as_str(); 2]);
        let runs = STEPS.map(|step| RunLengths { ink: 2, paper: 2 }.count(&page, step));
        assert_eq!(runs.map(|[ink, _]| ink), [[0, 0], [2, 62], [0, 63], [2, 62]]);
    }
}
