//! Cuts polygons out of a page.

use image::{GenericImageView, GrayImage};

use super::Point;

/// The box round `outlines`, with the paper's tone wherever none of them is. White there would
/// make an edge that passes for ink. None if they hold no pixel of the page.
pub fn cut(page: &GrayImage, outlines: &[Vec<Point>]) -> Option<GrayImage> {
    let [(left, width), (top, height)] =
        [(0, page.width()), (1, page.height())].map(|(axis, size)| {
            let indices = || outlines.iter().flatten().map(|point| first_centre(point[axis], size));
            let start = indices().min().unwrap_or(0);
            (start, indices().max().unwrap_or(0) - start)
        });
    if width == 0 || height == 0 {
        return None;
    }
    let mut part = page.view(left, top, width, height).to_image();
    let mut inside = vec![false; part.len()];
    let mut crossings = Vec::new();
    for (y, row) in (top..).zip(inside.chunks_mut(width as usize)) {
        for outline in outlines {
            crossings.clear();
            let column = |x| (first_centre(x, left + width).max(left) - left) as usize;
            crossings.extend(crossings_at(outline, f64::from(y) + 0.5).map(column));
            crossings.sort_unstable();
            crossings.as_chunks().0.iter().for_each(|&[from, to]| row[from..to].fill(true));
        }
    }
    let paper =
        median(part.iter().zip(&inside).filter_map(|(&grey, &inside)| inside.then_some(grey)))?;
    for (grey, &inside) in part.iter_mut().zip(&inside) {
        *grey = if inside { *grey } else { paper };
    }
    Some(part)
}

/// The first of `size` pixels whose centre is not before `position`.
fn first_centre(position: f64, size: u32) -> u32 {
    ((position - 0.5).ceil() as u32).min(size)
}

/// Where the edges of `outline` cross the line at height `y`.
fn crossings_at(outline: &[Point], y: f64) -> impl Iterator<Item = f64> {
    let edges = outline.iter().zip(outline.iter().cycle().skip(1));
    edges
        .filter(move |(a, b)| (a[1] <= y) != (b[1] <= y))
        .map(move |(a, b)| a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]))
}

fn median(greys: impl Iterator<Item = u8>) -> Option<u8> {
    let mut counts = [0_u64; 256];
    greys.for_each(|grey| counts[usize::from(grey)] += 1);
    let (total, mut so_far) = (counts.iter().sum::<u64>(), 0);
    (0..=u8::MAX).find(|&grey| {
        so_far += counts[usize::from(grey)];
        2 * so_far > total
    })
}
