//! The chain from pages to pooled words on a GPU. Only pixels and points go up, and only sums return.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::job::{Buffer, Job};
use super::nearest::Codebook;
use super::pieces::{self, Limits, Piece};
use super::project::Projector;
use super::rows::pitch;
use super::shader::shader;
use super::{Fault, Gpu, describe};
use crate::compute::{Patches, Pooled, Pooling, Vocabulary, lock};

/// The points that one workgroup pools.
const POINTS_A_WORKGROUP: usize = 16;

/// A vocabulary's copy on the device that last used it.
#[derive(Debug, Default)]
pub struct ResidentVocabulary(Mutex<Option<Arc<Uploaded>>>);

#[derive(Debug)]
struct Uploaded {
    epoch: usize,
    projector: Option<Projector>,
    codebooks: Vec<Codebook>,
}

fn upload_once(job: &Job, vocabulary: &Vocabulary) -> Arc<Uploaded> {
    let epoch = job.gpu.epoch.load(Relaxed);
    let mut resident = lock(&vocabulary.resident.0);
    resident.take_if(|uploaded| uploaded.epoch != epoch);
    Arc::clone(resident.get_or_insert_with(|| {
        let projector =
            vocabulary.projection().map(|projection| Projector::upload(job, projection));
        let codebooks = vocabulary.codebooks().iter().map(|c| Codebook::upload(job, c.view()));
        Arc::new(Uploaded { epoch, projector, codebooks: codebooks.collect() })
    }))
}

pub fn aggregate(
    gpu: &Gpu,
    pages: &[Patches],
    vocabularies: &[Vocabulary],
    pooling: Pooling,
) -> Result<Vec<Vec<Pooled>>, Fault> {
    let total = |of: &dyn Fn(&Vocabulary) -> usize| vocabularies.iter().map(of).sum();
    let point_bytes = total(&|v| pitch(v.descriptor().length()).max(v.dimension()));
    let limits = Limits {
        pixels: gpu.budget(),
        points: gpu.items_a_job(point_bytes, total(&|v| v.words() * v.dimension())),
        bands: gpu.items_a_job(total(&|v| 4 * v.words() * (v.sums_a_word(pooling) + 1)), 0),
    };
    let zeros: Vec<_> = vocabularies.iter().map(|v| Pooled::zeros(v, pooling)).collect();
    let mut pooled = vec![zeros; pages.len()];
    gpu.stream(
        pieces::cut(pages, limits),
        |job, piece| {
            let (pixels, bands) = (piece.upload_pixels(job), job.upload(&bands_of_points(piece)));
            for vocabulary in vocabularies {
                record(job, piece, [&pixels, &bands], vocabulary, pooling);
            }
        },
        |piece, pools| add_pools(&piece, pools, vocabularies, pooling, &mut pooled),
    )?;
    Ok(pooled)
}

/// For each point, the place of its band in the piece.
fn bands_of_points(piece: &Piece) -> Vec<u32> {
    let mut places = Vec::with_capacity(piece.points);
    for (place, band) in (0..).zip(&piece.bands) {
        places.resize(places.len() + band.points.len(), place);
    }
    places
}

fn record(
    job: &mut Job,
    piece: &Piece,
    [pixels, bands]: [&Buffer; 2],
    vocabulary: &Vocabulary,
    pooling: Pooling,
) {
    let uploaded = upload_once(job, vocabulary);
    let mut vectors = describe::record(job, piece, pixels, vocabulary.descriptor());
    if let Some(projector) = &uploaded.projector {
        vectors = projector.apply(job, &vectors);
    }
    let nearest = job.zeros::<u32>(piece.points);
    let dimension = vocabulary.sums_a_word(pooling);
    for codebook in &uploaded.codebooks {
        codebook.assign(job, &vectors, &nearest);
        let words = codebook.centroids.count;
        let values = piece.bands.len() * words * (dimension + 1);
        let pools = job.zeros::<i32>(values);
        job.dispatch(
            shader!("aggregate"),
            &[piece.points, words, dimension, pitch(vectors.length) / 4].map(|n| n as u32),
            &[&vectors.buffer, &codebook.centroids.buffer, &nearest, bands, &pools],
            piece.points.div_ceil(POINTS_A_WORKGROUP),
        );
        job.read::<i32>(&pools, values);
    }
}

/// Adds a job's `pools`, (vocabulary, codebook, band, word, sums and count), to the batch's `pages`.
fn add_pools(
    piece: &Piece,
    mut pools: &[i32],
    vocabularies: &[Vocabulary],
    pooling: Pooling,
    pages: &mut [Vec<Pooled>],
) {
    for (index, vocabulary) in vocabularies.iter().enumerate() {
        let dimension = vocabulary.sums_a_word(pooling);
        let mut words = 0..0;
        for codebook in vocabulary.codebooks() {
            words = words.end..words.end + codebook.nrows();
            for band in &piece.bands {
                let pooled = &mut pages[band.page][index];
                for word in words.clone() {
                    let (pool, rest) = pools.split_at(dimension + 1);
                    let sums = &mut pooled.sums[word * dimension..][..dimension];
                    sums.iter_mut().zip(pool).for_each(|(sum, value)| *sum += value);
                    pooled.counts[word] += pool[dimension].cast_unsigned();
                    pools = rest;
                }
            }
        }
    }
}
