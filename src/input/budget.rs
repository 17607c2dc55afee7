//! Bounds the size of a page, and the memory of all pages in flight.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use anyhow::{Result, ensure};

/// The most pixels that a page may have.
pub const MAX_PIXELS: u64 = 800_000_000;
/// The longest side that a page may have.
const MAX_SIDE: u32 = 1 << 18;
/// The most memory that one page's decoder may ask for.
const MAX_DECODER_BYTES: u64 = 8 << 30;
/// Pages wait while those in flight hold this much. One that needs more runs alone.
const SHARED_BYTES: u64 = 2 << 30;
/// The grey page, and the two bytes a pixel that its user may allocate.
const BYTES_A_PIXEL_IN_USE: u64 = 3;

/// The memory that all threads' pages share.
#[derive(Debug, Default)]
pub struct Budget {
    holders: Mutex<Vec<(ThreadId, u64)>>,
    released: Condvar,
}

impl Budget {
    /// An empty claim, to be filled once a header has told the page's size.
    pub fn claim(&self) -> Claim<'_> {
        Claim { budget: self, held: None }
    }

    fn holders(&self) -> MutexGuard<'_, Vec<(ThreadId, u64)>> {
        self.holders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One page's share of a [`Budget`], given back when dropped.
#[derive(Debug)]
pub struct Claim<'a> {
    budget: &'a Budget,
    held: Option<(ThreadId, u64)>,
}

impl Claim<'_> {
    /// Refuses a page past the limits, or waits until there is room for it and for the
    /// `scratch_bytes` that its decoder needs beside the grey pixels.
    pub fn reserve(&mut self, width: u32, height: u32, scratch_bytes: u64) -> Result<()> {
        let pixels = checked_pixels(width, height)?;
        ensure!(
            scratch_bytes <= MAX_DECODER_BYTES,
            "decoding would take {} GiB of memory, and the limit is {} GiB",
            scratch_bytes.div_ceil(1 << 30),
            MAX_DECODER_BYTES >> 30
        );
        self.release();
        let bytes = (pixels + scratch_bytes).max(pixels * BYTES_A_PIXEL_IN_USE);
        let me = thread::current().id();
        // A thread that holds a page already (rayon lets it steal another) would wait for itself.
        let must_wait = |holders: &mut Vec<(ThreadId, u64)>| {
            let in_flight: u64 = holders.iter().map(|(_, bytes)| bytes).sum();
            in_flight > 0
                && in_flight + bytes > SHARED_BYTES
                && holders.iter().all(|&(thread, _)| thread != me)
        };
        let holders = self.budget.released.wait_while(self.budget.holders(), must_wait);
        holders.unwrap_or_else(PoisonError::into_inner).push((me, bytes));
        self.held = Some((me, bytes));
        Ok(())
    }

    fn release(&mut self) {
        let Some(held) = self.held.take() else { return };
        let mut holders = self.budget.holders();
        if let Some(index) = holders.iter().position(|&holder| holder == held) {
            holders.swap_remove(index);
        }
        self.budget.released.notify_all();
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

/// The number of pixels of an image that is within the limits.
pub fn checked_pixels(width: u32, height: u32) -> Result<u64> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels > 0, "the image has no pixels");
    ensure!(
        pixels <= MAX_PIXELS && width.max(height) <= MAX_SIDE,
        "the image claims {width} x {height} pixels, and the limit is {} megapixels and \
         {MAX_SIDE} a side",
        MAX_PIXELS / 1_000_000
    );
    Ok(pixels)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use super::*;

    #[test]
    fn masters_take_turns() {
        let (budget, in_flight) = (Budget::default(), AtomicU32::new(0));
        let read_masters = || {
            for _ in 0..200 {
                let mut claim = budget.claim();
                claim.reserve(20_000, 20_000, 0).unwrap();
                assert_eq!(in_flight.fetch_add(1, SeqCst), 0);
                thread::yield_now();
                in_flight.fetch_sub(1, SeqCst);
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(read_masters))));
        assert!(budget.holders().is_empty());
    }

    #[test]
    fn a_thread_never_waits_for_itself() {
        let budget = Budget::default();
        let (mut outer, mut inner) = (budget.claim(), budget.claim());
        outer.reserve(20_000, 20_000, 0).unwrap();
        inner.reserve(20_000, 20_000, 0).unwrap();
        assert_eq!(budget.holders().len(), 2);
    }
}
