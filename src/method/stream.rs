//! Decodes and stages the next batch of pages while the device works on this one.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use image::GrayImage;
use rayon::prelude::*;

use super::{Method, Outcome, Pages, Run};
use crate::features::Staged;
use crate::page::{Page, Prepare};
use crate::{Error, Result};

/// Bounds a batch of tiny, blank or failed pages, so that results keep coming.
const MOST_PAGES_A_THREAD: usize = 32;
/// A batch keeps every thread busy for some pages, even on a device that would take them one by one.
const LEAST_BYTES_A_THREAD: usize = 16 << 20;
/// Laying a page out for a card takes a fifth as long as decoding and preparing it, so one thread in four does that, each for a
/// share of the batch. More shares would only crowd the card's memory.
const THREADS_A_SHARE: usize = 4;
const MOST_SHARES: usize = 6;

/// A page that waits for the device, once for each channel.
pub(super) struct Waiting {
    pub index: usize,
    pub channels: Vec<Staged>,
}

impl Waiting {
    pub fn bytes(&self) -> usize {
        self.channels.iter().map(Staged::bytes).sum()
    }
}

/// Pages that were read together, in the order asked for.
#[derive(Default)]
pub(super) struct Batch {
    pub waiting: Vec<Waiting>,
    /// The pages that were blank or failed.
    pub settled: Vec<(usize, Outcome)>,
}

impl Batch {
    /// Its pages in about `count` batches, in order.
    fn shares(mut self, count: usize) -> Vec<Self> {
        let pages = self.waiting.len().div_ceil(count);
        let mut shares = Vec::new();
        while self.waiting.len() > pages {
            shares
                .push(Self { waiting: self.waiting.drain(..pages).collect(), settled: Vec::new() });
        }
        shares.push(self);
        shares
    }
}

/// Reads pages for one method.
pub(super) struct Stream<'a> {
    pub method: &'a Method,
    pub pages: &'a dyn Pages,
    pub run: &'a Run<'a>,
}

impl Stream<'_> {
    /// Runs `work` on the pool for each batch of `indices`, and `finish` on this thread with what it gave.
    pub fn for_each<T: Send>(
        &self,
        mut indices: &[usize],
        work: impl Fn(Batch) -> Result<T> + Sync,
        mut finish: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let shares = rayon::current_num_threads().div_ceil(THREADS_A_SHARE).min(MOST_SHARES);
        let work =
            |batch: Batch| batch.shares(shares).into_par_iter().map(&work).collect::<Vec<_>>();
        let mut in_hand = self.next_batch(&mut indices);
        while let Some(batch) = in_hand {
            let done;
            (done, in_hand) = rayon::join(|| work(batch), || self.next_batch(&mut indices));
            self.run.device.take_notes().iter().for_each(|note| self.run.progress.note(note));
            done.into_iter().try_for_each(|share| finish(share?))?;
        }
        if indices.is_empty() { Ok(()) } else { Err(Error::Interrupted) }
    }

    /// Stages pages from the front of `indices` until the device has enough. `None` at the end, or when told to stop.
    pub fn next_batch(&self, indices: &mut &[usize]) -> Option<Batch> {
        let bytes = AtomicUsize::new(0);
        let room =
            self.run.device.batch_bytes().max(LEAST_BYTES_A_THREAD * rayon::current_num_threads());
        let has_room = || bytes.load(Relaxed) < room && !self.run.progress.should_stop();
        let wanted = indices
            .iter()
            .take(MOST_PAGES_A_THREAD * rayon::current_num_threads())
            .take_while(|_| has_room())
            .fuse();
        let stage = |(place, &index)| {
            let staged =
                self.stage(index).inspect(|page| _ = bytes.fetch_add(page.bytes(), Relaxed));
            (place, staged.map_err(|outcome| (index, outcome)))
        };
        let mut read: Vec<(usize, _)> = wanted.enumerate().par_bridge().map(stage).collect();
        read.sort_unstable_by_key(|(place, _)| *place);
        *indices = &indices[read.len()..];

        (!read.is_empty()).then(|| {
            let mut batch = Batch::default();
            for (_, page) in read {
                match page {
                    Ok(waiting) => batch.waiting.push(waiting),
                    Err(settled) => batch.settled.push(settled),
                }
            }
            batch
        })
    }

    fn stage(&self, index: usize) -> Result<Waiting, Outcome> {
        let mut channels = None;
        let (timings, start) = (self.run.device.timings(), Instant::now());
        let read = self.pages.read(index, &mut |grey| {
            timings.add("decode", start.elapsed());
            channels = timings.time("prepare", || stage_channels(self.method, &Page::new(grey)?));
        });
        read.map_err(Outcome::Failed)?;
        channels.map(|channels| Waiting { index, channels }).ok_or(Outcome::Blank)
    }
}

/// Stages a page for every channel, unless it is blank. Channels that prepare it alike share the image.
fn stage_channels(method: &Method, page: &Page) -> Option<Vec<Staged>> {
    let mut forms: HashMap<Prepare, Arc<GrayImage>> = HashMap::new();
    let staged = method.channels.iter().map(|channel| {
        let form = match forms.entry(channel.prepare) {
            Entry::Occupied(form) => form.into_mut(),
            Entry::Vacant(slot) => slot.insert(Arc::new(page.prepared(channel.prepare)?)),
        };
        Some(channel.feature.stage(form.clone()))
    });
    staged.collect()
}

/// One channel of each of `pages`.
pub(super) fn channel_of(pages: &[Waiting], channel: usize) -> Vec<&Staged> {
    pages.iter().map(|page| &page.channels[channel]).collect()
}
