//! Descriptors on the CPU, handed on a block at a time so that they never leave the cache.

use fearless_simd::dispatch;
use image::GrayImage;
use ndarray::Array2;
use rayon::prelude::*;

use super::Cpu;
use super::gradient_patches::{self, Grid};
use crate::compute::{Descriptor, Patches};

/// Takes the index of a descriptor, the indices of up to 64 points, and their bytes row by row.
pub type Sink<'a> = dyn FnMut(usize, &[u32], &[u8]) + 'a;

/// A descriptor, and the points at which it is wanted.
pub type Wanted<'a> = (Descriptor, &'a [[u16; 2]]);

/// Gives `sink` each descriptor of each of its points once, in no particular order.
pub fn stream(cpu: &Cpu, image: &GrayImage, wanted: &[Wanted], sink: &mut Sink) {
    let mut grids = Vec::new();
    for (index, &(descriptor, points)) in wanted.iter().enumerate() {
        let page = &Patches { image, points };
        match descriptor {
            _ if points.is_empty() => {}
            Descriptor::Gradient { block } => grids.push(Grid::new(page, index, block as usize)),
            Descriptor::Dct { size, coefficients } => {
                super::dct::stream(cpu, page, index, size, coefficients, sink);
            }
        }
    }
    if !grids.is_empty() {
        dispatch!(cpu.level, simd => gradient_patches::stream(simd, image, &mut grids, sink));
    }
}

pub fn describe(cpu: &Cpu, pages: &[Patches], descriptor: Descriptor) -> Array2<u8> {
    let length = descriptor.length();
    let count = pages.iter().map(|page| page.points.len()).sum();
    let mut result = vec![0; count * length];
    let mut rest = result.as_mut_slice();
    let shares = pages.iter().map(|page| rest.split_off_mut(..page.points.len() * length));
    shares.flatten().collect::<Vec<_>>().into_par_iter().zip(pages).for_each(|(result, page)| {
        stream(cpu, page.image, &[(descriptor, page.points)], &mut |_, points, rows| {
            for (&point, row) in points.iter().zip(rows.chunks_exact(length)) {
                result[point as usize * length..][..length].copy_from_slice(row);
            }
        });
    });
    Array2::from_shape_vec((count, length), result).expect("one descriptor a point")
}
