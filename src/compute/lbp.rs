//! Histograms of local binary patterns, exact in integers.
//!
//! A ring's points lie anticlockwise from the right, at whole 256ths of a pixel, and are interpolated bilinearly. With
//! `d` a point's value less the centre's, the sign pattern has a bit where `d >= 0`, and the magnitude pattern where
//! `|d|` reaches its mean over the page. Patterns with at most two changes round the ring are labelled in rising order;
//! the rest share the last label. A border as wide as the ring is left out.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use image::GrayImage;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::check::worst;
use super::device::Work;
use super::{Device, Kernel, Size, Workload, cpu, gpu, require, samples};
use crate::Result;

/// One pixel, as a position on a ring. An interpolated value is `ONE * ONE` times a grey level.
pub(super) const ONE: i32 = 256;
/// Bits dropped from `d` before its variance is taken, which leaves 16ths of a grey level.
pub(super) const VARIANCE_SHIFT: u32 = 12;

/// The points that a pixel is compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ring {
    /// How many there are.
    pub points: u32,
    /// How many pixels away they lie.
    pub radius: u32,
}

impl Default for Ring {
    fn default() -> Self {
        Self { points: 16, radius: 4 }
    }
}

impl Ring {
    /// The numbers of points that are possible.
    pub const POINTS: RangeInclusive<u32> = 4..=24;
    /// The radii that are possible.
    pub const RADII: RangeInclusive<u32> = 1..=24;

    /// The number of labels.
    pub fn labels(self) -> usize {
        (self.points * (self.points - 1) + 3) as usize
    }

    /// What 1 in a histogram of [`Patterns::Variance`] is worth, if black is 0 and white is 1.
    pub fn variance_unit(self) -> f64 {
        (f64::from(self.points) * f64::from((255 * ONE * ONE) >> VARIANCE_SHIFT)).powi(-2)
    }

    /// The label of the pattern with every bit, which even paper has.
    fn full_label(self) -> u32 {
        self.labels() as u32 - 2
    }

    /// Each point's offset to the right and down.
    pub(super) fn positions(self) -> impl DoubleEndedIterator<Item = [i32; 2]> {
        (0..self.points).map(move |point| {
            let (sine, cosine) = (TAU * f64::from(point) / f64::from(self.points)).sin_cos();
            [cosine, -sine]
                .map(|part| (part * f64::from(self.radius) * f64::from(ONE)).round() as i32)
        })
    }
}

/// What to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patterns {
    /// The sign labels.
    Signs(Ring),
    /// The sign labels, then the magnitude labels.
    Completed(Ring),
    /// For each sign label, the sum of `P sum(d^2) - sum(d)^2`.
    Variance(Ring),
    /// Pairs of sign labels, with the second ring's running fastest.
    Joint([Ring; 2]),
}

impl Patterns {
    /// The length of the histogram.
    pub fn bins(self) -> usize {
        match self {
            Self::Signs(ring) | Self::Variance(ring) => ring.labels(),
            Self::Completed(ring) => 2 * ring.labels(),
            Self::Joint([first, second]) => first.labels() * second.labels(),
        }
    }

    /// Both rings, or the one twice.
    pub(super) fn rings(self) -> [Ring; 2] {
        match self {
            Self::Signs(ring) | Self::Completed(ring) | Self::Variance(ring) => [ring; 2],
            Self::Joint(rings) => rings,
        }
    }

    pub(super) fn border(self) -> u32 {
        self.rings()[0].radius.max(self.rings()[1].radius)
    }

    /// The number of sums that a reading gives.
    pub(super) fn bins_of(self, reading: Reading) -> usize {
        match reading {
            Reading::Joint => self.bins(),
            _ => self.rings()[0].labels() + usize::from(reading == Reading::SignsAndTotal),
        }
    }

    /// The bin of even paper, which a reading of counts leaves empty.
    pub(super) fn even_bin(self, reading: Reading) -> u32 {
        let [first, second] = self.rings();
        match reading {
            Reading::Magnitudes => 0,
            Reading::Joint => first.full_label() * second.labels() as u32 + second.full_label(),
            Reading::Signs | Reading::SignsAndTotal | Reading::Variance => first.full_label(),
        }
    }

    /// Each page's histogram, from the sums that `read` finds for each page, given their thresholds of magnitude.
    pub(super) fn histograms<E>(
        self,
        pages: &[&GrayImage],
        mut read: impl FnMut(Reading, &[u32]) -> Result<Vec<Vec<u64>>, E>,
    ) -> Result<Vec<Vec<u64>>, E> {
        let filled = |mut counts: Vec<u64>, page: &GrayImage, reading: Reading| {
            let mut speckled = samples::noise(5, 4130, 7);
            speckled.iter_mut().for_each(|pixel| *pixel = if *pixel < 40 { 0 } else { 255 });
            let even = self.even_bin(reading) as usize;
            counts[even] += self.pixels(page) - counts.iter().sum::<u64>();
            counts
        };
        let no_thresholds = vec![0; pages.len()];
        let reading = match self {
            Self::Signs(_) => Reading::Signs,
            Self::Completed(_) => Reading::SignsAndTotal,
            Self::Joint(_) => Reading::Joint,
            Self::Variance(_) => return read(Reading::Variance, &no_thresholds),
        };
        let (mut histograms, mut thresholds) = (Vec::new(), Vec::new());
        for (mut sums, page) in read(reading, &no_thresholds)?.into_iter().zip(pages) {
            if let Self::Completed(ring) = self {
                let terms = self.pixels(page) * u64::from(ring.points);
                thresholds.extend(sums.pop().map(|total| total.div_ceil(terms.max(1)) as u32));
            }
            histograms.push(filled(sums, page, reading));
        }
        if let Self::Completed(_) = self {
            for (index, counts) in read(Reading::Magnitudes, &thresholds)?.into_iter().enumerate() {
                // On an even page every magnitude reaches the mean of 0, just as every sign does.
                let like =
                    if thresholds[index] == 0 { Reading::Signs } else { Reading::Magnitudes };
                histograms[index].extend(filled(counts, pages[index], like));
            }
        }
        Ok(histograms)
    }

    /// The pixels of a page that are counted.
    fn pixels(self, page: &GrayImage) -> u64 {
        [page.width(), page.height()]
            .map(|side| u64::from(side.saturating_sub(2 * self.border())))
            .iter()
            .product()
    }
}

/// One pass over a page, numbered as the shader knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Signs = 0,
    /// Also sums the magnitudes, in one more bin.
    SignsAndTotal = 1,
    Magnitudes = 2,
    Variance = 3,
    Joint = 4,
}

impl Device {
    /// Each page's histogram.
    pub fn lbp(&self, pages: &[&GrayImage], patterns: Patterns) -> Result<Vec<Vec<u64>>> {
        for ring in patterns.rings() {
            require(
                Ring::POINTS.contains(&ring.points) && Ring::RADII.contains(&ring.radius),
                || {
                    format!(
                        "lbp takes {:?} points and radii of {:?}, not {ring:?}",
                        Ring::POINTS,
                        Ring::RADII
                    )
                },
            )?;
        }
        self.run(
            Work::Pages,
            |gpu| gpu::lbp::histograms(gpu, pages, patterns),
            |cpu| {
                pages
                    .par_iter()
                    .with_max_len(1)
                    .map(|page| cpu::lbp::histogram(cpu, page, patterns))
                    .collect()
            },
        )
    }
}

fn formula(page: &GrayImage, patterns: Patterns) -> Vec<u64> {
    let (border, [first, second]) = (patterns.border(), patterns.rings());
    let grey = |x: f64, y: f64| {
        page.get_pixel_checked(x as u32, y as u32).map_or(0.0, |pixel| f64::from(pixel[0]))
    };
    let differences = |ring: Ring| -> Vec<Vec<f64>> {
        let positions: Vec<_> = ring
            .positions()
            .map(|position| position.map(|part| f64::from(part) / f64::from(ONE)))
            .collect();
        let at = |x: f64, y: f64| {
            let row = |y: f64| grey(x, y) * (1.0 - x.fract()) + grey(x + 1.0, y) * x.fract();
            row(y) * (1.0 - y.fract()) + row(y + 1.0) * y.fract()
        };
        let inside = |side: u32| (border..side.saturating_sub(border)).map(f64::from);
        let pixels = inside(page.height()).flat_map(|y| inside(page.width()).map(move |x| (x, y)));
        pixels
            .map(|(x, y)| {
                positions.iter().map(|[dx, dy]| at(x + dx, y + dy) - grey(x, y)).collect()
            })
            .collect()
    };
    let (sign, minor_sign) = (labeller(first.points), labeller(second.points));
    let (rings, minor_rings) = (differences(first), differences(second));
    let total: f64 = rings.iter().flatten().map(|d| d.abs()).sum();
    let terms = rings.len() as f64 * f64::from(first.points);

    let mut histogram = vec![0; patterns.bins()];
    for (ring, minor) in rings.iter().zip(&minor_rings) {
        let label = sign(ring, &|d| d >= 0.0);
        match patterns {
            Patterns::Signs(_) => histogram[label] += 1,
            Patterns::Joint(_) => {
                histogram[label * second.labels() + minor_sign(minor, &|d| d >= 0.0)] += 1
            }
            Patterns::Completed(_) => {
                histogram[label] += 1;
                histogram[first.labels() + sign(ring, &|d| d.abs() * terms >= total)] += 1;
            }
            Patterns::Variance(_) => {
                let power =
                    |power| ring.iter().map(|d| (d * 16.0).floor().powi(power)).sum::<f64>();
                histogram[label] += (f64::from(first.points) * power(2) - power(1).powi(2)) as u64;
            }
        }
    }
    histogram
}

/// Labels the pattern of the points for which a test holds.
fn labeller(points: u32) -> impl Fn(&[f64], &dyn Fn(f64) -> bool) -> usize {
    let run = move |start: u32, length: u32| {
        (0..length).map(|bit| 1u32 << ((start + bit) % points)).sum::<u32>()
    };
    let mut uniform: Vec<u32> =
        (0..points).flat_map(|start| (0..=points).map(move |length| run(start, length))).collect();
    uniform.sort_unstable();
    uniform.dedup();
    move |ring, test| {
        let code = ring.iter().rev().fold(0, |code, &d| 2 * code + u32::from(test(d)));
        uniform.binary_search(&code).unwrap_or(uniform.len())
    }
}

/// Pages that are empty, smaller than a filter, even, noisy, two-toned and larger than a tile.
pub(super) fn awkward_pages() -> Vec<GrayImage> {
    let mut blots = samples::scribbles(4, 150, 70);
    blots.iter_mut().for_each(|pixel| *pixel = if *pixel < 255 { 0 } else { 255 });
    let mut speckled = samples::noise(5, 4130, 7);
    speckled.iter_mut().for_each(|pixel| *pixel = if *pixel < 40 { 0 } else { 255 });
    let even = GrayImage::from_pixel(20, 19, [200].into());
    vec![
        samples::noise(1, 1, 1),
        GrayImage::new(0, 0),
        samples::noise(2, 71, 67),
        even,
        blots,
        speckled,
        samples::scribbles(3, 21, 535),
    ]
}

/// The error is 1 if any count differs from the formula's.
fn check(device: &Device) -> Result<f64> {
    let ring = |points, radius| Ring { points, radius };
    let requests = [
        Patterns::Signs(ring(5, 1)),
        Patterns::Completed(ring(16, 4)),
        Patterns::Completed(ring(24, 24)),
        Patterns::Variance(ring(16, 8)),
        Patterns::Variance(ring(24, 3)),
        Patterns::Joint([ring(16, 2), ring(8, 3)]),
        Patterns::Joint([ring(4, 2), ring(8, 1)]),
    ];
    let pages = awkward_pages();
    worst(requests, |patterns| {
        let found = device.lbp(&pages.iter().collect::<Vec<_>>(), patterns)?;
        Ok(f64::from(!found.into_iter().eq(pages.iter().map(|page| formula(page, patterns)))))
    })
}

/// Pages to time, as shape, pixels and images. The last is small enough to hold to a formula.
pub(super) fn timed_pages(size: Size) -> (String, usize, Vec<GrayImage>) {
    let count = size.pick(1, 16);
    let mut pages: Vec<_> = (0..count).map(|seed| samples::scribbles(seed, 1650, 1210)).collect();
    pages.push(samples::scribbles(count, 200, 100));
    (format!("{count} x 2 MP"), pages.iter().map(|page| page.len()).sum(), pages)
}

fn workload(size: Size) -> Workload {
    const SIGNS: Patterns = Patterns::Signs(Ring { points: 16, radius: 4 });
    let (shape, pixels, pages) = timed_pages(size);
    Workload::new(
        format!("{shape}, 16 points at radius 4"),
        (pixels, "pixels"),
        pages,
        |device, pages| device.lbp(&pages.iter().collect::<Vec<_>>(), SIGNS),
        |pages, found| f64::from(found[pages.len() - 1] != formula(&pages[pages.len() - 1], SIGNS)),
    )
    .costing(0, pixels)
}

pub(super) const KERNELS: &[Kernel] = &[Kernel { name: "lbp", tolerance: 0.0, check, workload }];
