//! The outlines of the ink: closed chains of its pixels, round each blot and round each hole.

use crate::page::Bitmap;
use crate::simd::set_bits;

/// A pixel's column and row.
pub(super) type Point = [i32; 2];

/// One step down, right, up and left. A walk keeps the paper on the side of the heading before its own.
const HEADINGS: [Point; 4] = [[0, 1], [1, 0], [0, -1], [-1, 0]];
const DOWN: usize = 0;

/// Calls `visit` with each outline of the 8-connected ink: the chains of Suzuki and Abe (1985).
pub(super) fn for_each_contour(ink: &Bitmap, mut visit: impl FnMut(&[Point])) {
    let (words, row_bits) = (ink.words(), ink.stride() * 64);
    let is_ink = |at: usize| words.get(at / 64).is_some_and(|word| word >> (at % 64) & 1 == 1);
    let offsets = HEADINGS.map(|[x, y]| x as isize + y as isize * row_bits as isize);
    // Every outline passes down the left side of some pixel, so these are the only sides to remember.
    let mut walked = vec![0u64; words.len()];
    let mut contour = Vec::new();

    for (index, &word) in words.iter().enumerate() {
        let carry = if index == 0 { 0 } else { words[index - 1] >> 63 };
        for bit in set_bits(word & !(word << 1 | carry) & !walked[index]) {
            if walked[index] >> bit & 1 == 1 {
                continue;
            }
            let start = index * 64 + bit as usize;
            let mut point = [(start % row_bits) as i32, (start / row_bits) as i32];
            let (mut at, mut heading) = (start, DOWN);
            contour.clear();
            loop {
                walked[at / 64] |= u64::from(heading == DOWN) << (at % 64);
                let side = (heading + 3) % 4;
                let ahead = at.wrapping_add_signed(offsets[heading]);
                let corner = ahead.wrapping_add_signed(offsets[side]);
                let [dx, dy] = HEADINGS[heading];
                if is_ink(corner) {
                    point = [point[0] + dx + HEADINGS[side][0], point[1] + dy + HEADINGS[side][1]];
                    (at, heading) = (corner, side);
                    contour.push(point);
                } else if is_ink(ahead) {
                    point = [point[0] + dx, point[1] + dy];
                    at = ahead;
                    contour.push(point);
                } else {
                    heading = (heading + 1) % 4;
                }
                if (at, heading) == (start, DOWN) {
                    break;
                }
            }
            if contour.is_empty() {
                contour.push(point);
            }
            visit(&contour);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::ink;
    use super::*;

    fn contours(picture: &[&str]) -> Vec<Vec<Point>> {
        let mut found = Vec::new();
        for_each_contour(&ink(picture), |contour| found.push(contour.to_vec()));
        found
    }

    #[test]
    fn a_ring_has_an_outer_and_an_inner_outline() {
        let outer = vec![[0, 1], [0, 2], [1, 2], [2, 2], [2, 1], [2, 0], [1, 0], [0, 0]];
        let inner = vec![[1, 2], [0, 1], [1, 0], [2, 1]];
        assert_eq!(contours(&["###", "#.#", "###"]), [outer, inner]);
    }

    #[test]
    fn a_thin_line_is_walked_there_and_back_and_a_dot_once() {
        assert_eq!(
            contours(&["#...#", ".#...", "..#.."]),
            [vec![[1, 1], [2, 2], [1, 1], [0, 0]], vec![[4, 0]]]
        );
    }
}
