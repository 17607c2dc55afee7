//! Joining galleries that share a model, without reading any scan.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::catalogue::Edit;
use super::generation::Batch;
use super::page::Task;

use super::{Changes, Editor, Gallery, Page, Shard};
use crate::input::Source;
use crate::method::Model;
use crate::progress::Progress;
use crate::{Error, Result};

/// How many shards a message names before it only counts them.
const MOST_NAMED: usize = 50;

impl Editor {
    /// Copies in the pages of `shards`, which must all be there, finished and of one model.
    ///
    /// What is in the gallery already is not copied again, so the same call carries on after an
    /// interruption, or takes in what the shards have gained. With `prune`, pages that are in
    /// none of the shards are removed.
    pub fn merge(
        &mut self,
        shards: &[PathBuf],
        prune: bool,
        progress: &dyn Progress,
    ) -> Result<Changes> {
        let (model, pages) = self.survey(shards).inspect_err(|_| self.folder.abandon())?;
        self.adopt_model(&model)?;

        let mut changes = Changes::default();
        let mut merged = HashSet::new();
        progress.begin("merging", pages);
        // One shard is open at a time, however many there are.
        for path in shards {
            let shard = Gallery::open(path)?;
            if shard.head.model != Some(model.id()) {
                return Err(Error::file(path, "was rebuilt during the merge; merge again"));
            }
            let mut pages = shard.pages().peekable();
            while pages.peek().is_some() {
                if progress.should_stop() {
                    return Err(Error::Interrupted);
                }
                let pages = pages.by_ref().take(Batch::MOST_PAGES).collect::<Result<Vec<_>>>()?;
                merged.extend(pages.iter().filter(|_| prune).map(|page| page.source.clone()));
                progress.advance(pages.len());
                self.copy(&shard, pages, &mut changes)?;
            }
        }
        progress.finish();

        let removals = if prune { self.removals_but_for(&merged)? } else { Batch::default() };
        changes.removed = removals.edits.len();
        self.current.commit_with(removals, |head| head.unfinished = false)?;
        Ok(changes)
    }

    /// Spares whatever lies under an input that a shard could not list: it may not have been mounted.
    fn removals_but_for(&self, merged: &HashSet<Source>) -> Result<Batch> {
        let unlisted = merged.iter().filter(|source| source.page == 0);
        let unlisted: HashSet<_> = unlisted.map(|source| source.path.as_path()).collect();
        let mut removals = Batch::default();
        for page in self.current.catalogue.pages() {
            let source = page?.source;
            let spared = source.path.ancestors().any(|folder| unlisted.contains(folder));
            if !spared && !merged.contains(&source) {
                removals.edits.push(Edit::Remove(source));
            }
        }
        Ok(removals)
    }

    /// The shards' model and their number of pages, or everything that is wrong with them.
    fn survey(&self, shards: &[PathBuf]) -> Result<(Model, usize)> {
        let mut first: Option<(&PathBuf, Model)> = None;
        let (mut faults, mut shares, mut pages) = (Vec::new(), Vec::new(), 0);
        for path in shards {
            let opened = Gallery::open(path).and_then(|shard| {
                shard.catalogue.check_structure()?;
                Ok((shard.status()?, shard))
            });
            let (status, shard) = match opened {
                Ok(opened) => opened,
                Err(error) => {
                    faults.push(error.to_string());
                    continue;
                }
            };
            pages += status.indexed + status.blank + status.failed;
            shares.extend(shard.head.shard);
            let mut fault = |cause: &str| faults.push(Error::file(path, cause).to_string());
            match (shard.fitted, &first) {
                _ if !status.finished => fault("is unfinished; run its `scribal index` again"),
                (None, _) => fault("has no model; index it with --model"),
                (Some((model, _)), None) => first = Some((path, model)),
                (Some((model, _)), Some((other, theirs))) if model.id() != theirs.id() => {
                    fault(&format!("has another model than {}", other.display()));
                }
                _ => {}
            }
        }
        faults.extend(missing_shares(&shares));
        match first {
            Some((_, model)) if faults.is_empty() => Ok((model, pages)),
            None if faults.is_empty() => Err(Error::Invalid("no shards to merge".into())),
            _ => Err(Error::Invalid(format!("nothing was merged: {}", faults.join("; ")))),
        }
    }

    fn copy(&mut self, shard: &Gallery, pages: Vec<Page>, changes: &mut Changes) -> Result<()> {
        let mut batch = Batch::default();
        let transaction = self.current.catalogue.transaction()?;
        for page in pages {
            match self.current.catalogue.find(&page.source)? {
                Some(ours) if is_outdated(&page, &ours) => changes.unchanged += 1,
                Some(ours) if is_same_reading(&page, &ours) => {
                    if page.labels == ours.labels {
                        changes.unchanged += 1;
                    } else {
                        changes.relabelled += 1;
                        batch.edits.push(Edit::Put(Page { state: ours.state, ..page }));
                    }
                }
                _ => {
                    changes.stored += 1;
                    match (page.row(), shard.row_of(&page)) {
                        (None, _) => batch.edits.push(Edit::Put(page)),
                        (_, Some(row)) => {
                            let Page { source, labels, stamp, digest, layout, .. } = page;
                            batch.encoded.push((
                                Task { source, labels, stamp, layout },
                                digest,
                                shard.record(row)?,
                            ));
                        }
                        (Some(_), None) => {
                            return Err(Error::file(
                                shard.path(),
                                "grew during the merge; merge again",
                            ));
                        }
                    }
                }
            }
        }
        drop(transaction);
        let adds = !batch.encoded.is_empty();
        self.current.commit_with(batch, |head| head.unfinished |= adds)
    }
}

/// Whether `theirs` was read from an older file than `ours`, or from none.
fn is_outdated(theirs: &Page, ours: &Page) -> bool {
    theirs.digest != ours.digest && theirs.stamp < ours.stamp
}

fn is_same_reading(theirs: &Page, ours: &Page) -> bool {
    let same_file =
        theirs.stamp == ours.stamp || (ours.digest.is_some() && theirs.digest == ours.digest);
    same_file && theirs.layout == ours.layout && theirs.state.name() == ours.state.name()
}

/// For each way that the inputs were divided, a message that names the shares that are not here.
fn missing_shares(shares: &[Shard]) -> Vec<String> {
    let counts: BTreeSet<_> = shares.iter().map(|share| share.count).collect();
    let message = |count| {
        let here: HashSet<_> =
            shares.iter().filter(|s| s.count == count).map(|s| s.index).collect();
        let missing = (0..count).filter(|index| !here.contains(index));
        let named: Vec<_> =
            missing.take(MOST_NAMED).map(|index| Shard { index, count }.to_string()).collect();
        match count as usize - here.len() - named.len() {
            _ if named.is_empty() => None,
            0 => Some(format!("missing shard {}", named.join(", "))),
            more => Some(format!("missing shard {} and {more} more", named.join(", "))),
        }
    };
    counts.into_iter().filter_map(message).collect()
}
