//! Scribal's side of `benches/peers.sh`: times one kernel on the arrays that the peers are given.
//!
//! `peers KERNEL DEVICE FOLDER` reads `a.npy` and `b.npy`, writes `result.npy`, and prints its times.
//! The settings here are those of `contests.py`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use image::GrayImage;
use ndarray::{Array, Array1, Array2, ArrayView2, Axis, Dimension, Ix2, Ix3, s};
use ndarray_npy::{ReadableElement, WritableElement, read_npy, write_npy};
use rayon::prelude::*;
use scribal::bench::time;
use scribal::compute::lbp::{Patterns, Ring};
use scribal::compute::obif::{Column, Scale};
use scribal::compute::{Descriptor, Device, Neighbour, Patches, Projection, VALUES_A_BYTE, code};
use scribal::synthetic::Hand;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The scan lists this many times the root of the rows' number, which keeps a recall of 0.999 once they are rescored.
const SHORTLIST: usize = 3;
const RESCORED_AT_ONCE: usize = 256;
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

    /// Scans codes of `b`, made beforehand as an index is, and rescores with bytes and then with the floats.
    fn scan(&self) -> Result<()> {
        let (queries, rows) = (self.read::<f32, Ix2>("a")?, self.read::<f32, Ix2>("b")?);
        let codes = rows.outer_iter().flat_map(|row| code(&row.to_vec())).map(u8::cast_signed);
        let codes =
            Array2::from_shape_vec((rows.nrows(), rows.ncols() / VALUES_A_BYTE), codes.collect())?;
        let (bytes, _resident) = (quantise(&rows), self.device.keep_resident(codes.view()));
        let cpu = Device::cpu();
        self.time(|device| {
            let asked = quantise(&queries);
            let lists =
                device.scan(asked.view(), codes.view(), &[], SHORTLIST * rows.nrows().isqrt())?;
            let best = lists.par_iter().enumerate().flat_map_iter(|(query, list)| {
                let asked = asked.slice(s![query..=query, ..]);
                let near = list
                    .par_chunks(RESCORED_AT_ONCE)
                    .flat_map_iter(|part| rescored(&cpu, asked, &bytes, part));
                let near = best(near.collect(), 3 * TOP);
                best(near.map(|row| (queries.row(query).dot(&rows.row(row)), row)).collect(), TOP)
            });
            Ok(Array1::from(best.map(|row| row as u32).collect::<Vec<_>>()))
        })
    }
}

/// The product of one query with each of the `listed` rows.
fn rescored(
    cpu: &Device,
    query: ArrayView2<i8>,
    rows: &Array2<i8>,
    listed: &[Neighbour],
) -> Vec<(f32, usize)> {
    let listed = listed.iter().map(|found| found.row as usize);
    let gathered: Vec<_> = listed.clone().filter_map(|row| rows.row(row).to_slice()).collect();
    let gathered = Array2::from_shape_vec((gathered.len(), rows.ncols()), gathered.concat());
    let dots = cpu.dots(query, gathered.expect("whole rows").view()).expect("rows of one length");
    dots.iter().map(|&dot| dot as f32).zip(listed).collect()
}

/// The `count` rows with the highest scores, in no order.
fn best(mut scored: Vec<(f32, usize)>, count: usize) -> impl Iterator<Item = usize> {
    scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, row)| row)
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
