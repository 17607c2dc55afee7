//! Scribal's side of `benches/peers.sh`: times one kernel on the arrays that the peers are given.
//!
//! `peers KERNEL DEVICE FOLDER` reads `a.npy` and `b.npy`, writes `result.npy`, and prints its times.
//! The settings here are those of `contests.py`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use image::GrayImage;
use ndarray::{Array, Array1, Array2, ArrayView2, Axis, Dimension, Ix2, Ix3};
use ndarray_npy::{ReadableElement, WritableElement, read_npy, write_npy};
use rayon::prelude::*;
use scribal::bench::time;
use scribal::compute::lbp::{Patterns, Ring};
use scribal::compute::obif::{Column, Scale};
use scribal::compute::{Descriptor, Device, Patches, Projection};
use scribal::synthetic::Hand;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The rows that the 8-bit scan lists, and the rows that are kept once those are rescored.
const SHORTLIST: usize = 24;
const TOP: usize = 10;

struct Contest {
    device: Device,
    folder: PathBuf,
}

impl Contest {
    fn read<T: ReadableElement, D: Dimension>(&self, name: &str) -> Result<Array<T, D>> {
        Ok(read_npy(self.folder.join(name).with_extension("npy"))?)
    }

    fn pages(&self) -> Result<Vec<GrayImage>> {
        let pages = self.read::<u8, Ix3>("a")?;
        let (_, height, width) = pages.dim();
        let image = |page: ArrayView2<u8>| {
            GrayImage::from_raw(width as u32, height as u32, page.iter().copied().collect())
        };
        Ok(pages.outer_iter().filter_map(image).collect())
    }

    fn time<T: WritableElement, D: Dimension>(
        &self,
        run: impl Fn(&Device) -> scribal::Result<Array<T, D>>,
    ) -> Result<()> {
        write_npy(self.folder.join("result.npy"), &run(&self.device)?)?;
        let times = time(&self.device, Duration::from_millis(500), || run(&self.device).map(drop))?;
        println!("{}", serde_json::to_string(&times)?);
        Ok(())
    }

    fn run(&self, kernel: &str) -> Result<()> {
        match kernel {
            "pages" => {
                let pixels =
                    (0..8).flat_map(|seed| Hand::new(seed).write(0, 1500, 1000).into_raw());
                let pages = Array::from_shape_vec((8, 1000, 1500), pixels.collect())?;
                Ok(write_npy(self.folder.join("result.npy"), &pages)?)
            }
            "nearest" => {
                let (a, b) = (self.read("a")?, self.read("b")?);
                self.time(|device| device.nearest(a.view(), b.view()).map(Array1::from))
            }
            "dots" => {
                let (a, b) = (self.read("a")?, self.read("b")?);
                self.time(|device| device.dots(a.view(), b.view()))
            }
            "project" => {
                let (a, weights) = (self.read("a")?, self.read::<i8, Ix2>("b")?);
                let (scales, biases) = (vec![1.0; weights.nrows()], vec![0.0; weights.nrows()]);
                let projection = Projection { weights, scales, biases, length: 256.0 };
                self.time(|device| device.project(a.view(), &projection))
            }
            "kernel_matrix" => {
                let (a, b) = (self.read::<f32, Ix2>("a")?, self.read("b")?);
                let width = (a.ncols() as f32).sqrt();
                self.time(|device| device.kernel_matrix(a.view(), b.view(), width))
            }
            "scan" => self.scan(),
            "lbp" => {
                let patterns = Patterns::Signs(Ring { points: 16, radius: 4 });
                self.count(|device, pages| device.lbp(pages, patterns))
            }
            "obif" => {
                let scales = [2.0, 4.0].map(|sigma| Scale { sigma, epsilon: 0.01 });
                self.count(|device, pages| {
                    Ok(device.obif(pages, &[Column { scales, flat: false }])?.concat())
                })
            }
            "dct" => self.describe(Descriptor::Dct { size: 32, coefficients: 96 }),
            "gradient_patches" => self.describe(Descriptor::Gradient { block: 2 }),
            _ => bail!("there is no kernel {kernel:?}"),
        }
    }

    fn count(
        &self,
        run: impl Fn(&Device, &[&GrayImage]) -> scribal::Result<Vec<Vec<u64>>>,
    ) -> Result<()> {
        let pages = self.pages()?;
        let pages: Vec<_> = pages.iter().collect();
        self.time(|device| Ok(Array1::from(run(device, &pages)?.concat())))
    }

    /// `b` is (page, point, x or y).
    fn describe(&self, descriptor: Descriptor) -> Result<()> {
        let (images, points) = (self.pages()?, self.read::<u16, Ix3>("b")?);
        let each = points.len_of(Axis(1));
        let (points, _) = points.into_raw_vec_and_offset();
        let points = points.as_chunks().0.chunks(each);
        let pages = images.iter().zip(points).map(|(image, points)| Patches { image, points });
        let pages: Vec<_> = pages.collect();
        self.time(|device| device.describe(&pages, descriptor))
    }

    /// Scans 8-bit codes of `b`, made beforehand as an index is, and rescores with the floats.
    fn scan(&self) -> Result<()> {
        let (queries, rows) = (self.read::<f32, Ix2>("a")?, self.read::<f32, Ix2>("b")?);
        let codes = quantise(&rows);
        let _resident = self.device.keep_resident(codes.view());
        self.time(|device| {
            let shortlists =
                device.scan(quantise(&queries).view(), codes.view(), &[], SHORTLIST)?;
            let best =
                shortlists.into_par_iter().enumerate().flat_map_iter(|(query, shortlist)| {
                    let rescore = |row: u32| (queries.row(query).dot(&rows.row(row as usize)), row);
                    let mut scored: Vec<_> =
                        shortlist.iter().map(|found| rescore(found.row)).collect();
                    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
                    scored.into_iter().take(TOP).map(|(_, row)| row)
                });
            Ok(Array1::from(best.collect::<Vec<_>>()))
        })
    }
}

fn quantise(values: &Array2<f32>) -> Array2<i8> {
    let scale = 127.0 / values.fold(0.0_f32, |largest, value| largest.max(value.abs()));
    values.mapv(|value| (value * scale + 0.5_f32.copysign(value)) as i8)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [kernel, device, folder] = &arguments[..] else {
        bail!("this is run by benches/peers.sh");
    };
    Contest { device: Device::open_strictly(&device.parse()?)?, folder: folder.into() }.run(kernel)
}
