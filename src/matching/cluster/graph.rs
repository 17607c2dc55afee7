//! The neighbour graph: each page's few strongest links.

use rayon::prelude::*;

use super::Pages;
use super::linkage::Link;
use crate::compute::Device;
use crate::matching::similarity::gather;
use crate::method::fine_codes;
use crate::progress::Progress;
use crate::{Error, Result};

/// The most links that a page proposes.
pub const NEIGHBOURS: usize = 16;
/// Among more pages than this, short codes pick a shortlist and only that is scored.
const MOST_SCORED: usize = 8192;
const SHORTLIST: usize = 48;
/// The side of a block of scores.
const BLOCK: usize = 1024;

/// Finds links among the pages.
pub struct Graph<'a> {
    pub pages: &'a Pages<'a>,
    /// Scores the shortlists, which are too small for a GPU.
    pub cpu: &'a Device,
    /// A weaker link is of no use.
    pub least: f32,
    pub progress: &'a dyn Progress,
}

impl Graph<'_> {
    /// The links from each page of `asked` to its neighbours in `among`.
    pub fn links(&self, asked: &[usize], among: &[usize]) -> Result<Vec<Link>> {
        let calibration = self.pages.calibration;
        let (codes, length) = (calibration.records.codes()?, calibration.model.code_bytes());
        let stored = (length > 0 && among.len() > MOST_SCORED).then(|| {
            let code = |&page: &usize| &codes[self.pages.rows[page] * length..][..length];
            gather::<i8>(&among.iter().map(code).collect::<Vec<_>>(), length)
        });
        let _resident = stored.as_ref().map(|codes| calibration.device.keep_resident(codes.view()));

        let mut links = Vec::new();
        self.progress.begin("linking", asked.len());
        for asked in asked.chunks(BLOCK) {
            if self.progress.should_stop() {
                return Err(Error::Interrupted);
            }
            if let Some(stored) = &stored {
                let vectors: Vec<_> = asked.iter().map(|&page| self.pages.vectors[page]).collect();
                let shortlists = calibration.device.scan(
                    fine_codes(&vectors).view(),
                    stored.view(),
                    &[],
                    SHORTLIST,
                )?;
                let scored = asked.par_iter().zip(shortlists).map(|(&page, shortlist)| {
                    let near: Vec<_> = shortlist.iter().map(|it| among[it.row as usize]).collect();
                    self.strongest(self.cpu, &[page], &near)
                });
                links.extend(scored.collect::<Result<Vec<_>>>()?.concat());
            } else {
                links.extend(self.strongest(calibration.device, asked, among)?);
            }
            self.progress.advance(asked.len());
        }
        self.progress.finish();
        Ok(links)
    }

    /// As [`Self::links`], with every pair scored.
    fn strongest(&self, device: &Device, asked: &[usize], among: &[usize]) -> Result<Vec<Link>> {
        let mut links = vec![Vec::new(); asked.len()];
        for among in among.chunks(BLOCK) {
            let strengths = self.pages.strengths(device, asked, among)?;
            for ((links, &page), strengths) in links.iter_mut().zip(asked).zip(strengths.rows()) {
                let strong = among.iter().zip(strengths);
                let strong = strong.filter(|&(&other, &it)| other != page && it >= self.least);
                links.extend(strong.map(|(&other, &strength)| Link::new(page, other, strength)));
                links.sort_unstable_by(|a, b| b.cmp(a));
                links.truncate(NEIGHBOURS);
            }
        }
        Ok(links.concat())
    }
}
