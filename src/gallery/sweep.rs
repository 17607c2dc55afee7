//! Accounting for what a run's inputs should have held and did not.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::catalogue::{Catalogue, Edit};
use super::generation::Generation;
use super::scan::is_gone;
use super::{Changes, IndexOptions, Labels, Page, State};
use crate::input::{Area, Entry, Listing, Source, canonical};
use crate::progress::Progress;
use crate::{Error, Result};

/// The inputs of one run.
pub(super) struct Inputs {
    /// The folders, files and tables that were named.
    named: HashSet<PathBuf>,
    /// In the order of their sources.
    entries: Vec<Entry>,
    /// Why each of these paths could not be listed.
    failures: BTreeMap<PathBuf, Vec<String>>,
}

impl Inputs {
    pub fn new(named: &[PathBuf], listing: Listing) -> Self {
        let mut failures = BTreeMap::<_, Vec<_>>::new();
        for failure in listing.failures {
            let (path, cause) = match failure {
                Error::File { path, cause } => (canonical(&path), cause),
                other => (canonical(&named[0]), other.to_string()),
            };
            failures.entry(path).or_default().push(cause);
        }
        // A name that leads nowhere is listed as a page, but it may as well have been a folder.
        let named: HashSet<_> = named.iter().map(|path| canonical(path)).collect();
        let missing = named.iter().filter_map(|path| Some((path, path.metadata().err()?)));
        let missing: HashMap<_, _> = missing.collect();
        let mut entries = listing.entries;
        entries.retain(|entry| !missing.contains_key(&entry.source.path));
        entries.sort_by(|a, b| a.source.cmp(&b.source));
        failures
            .extend(missing.into_iter().map(|(path, why)| (path.clone(), vec![why.to_string()])));
        Self { named, entries, failures }
    }

    /// Each file with its entries. One that could not be listed has none.
    pub fn files(&self) -> Vec<(&Path, &[Entry])> {
        let listed = self.entries.chunk_by(|a, b| a.source.path == b.source.path);
        let listed = listed.map(|entries| (entries[0].source.path.as_path(), entries));
        let unlisted = self.failures.keys().filter(|path| !self.lists_under(path));
        listed.chain(unlisted.map(|path| (path.as_path(), &[][..]))).collect()
    }

    /// The files at or below `path` that have entries, once for each entry.
    fn listed_under(&self, path: &Path) -> impl Iterator<Item = &Path> {
        let first = self.entries.partition_point(|entry| entry.source.path.as_path() < path);
        let files = self.entries[first..].iter().map(|entry| entry.source.path.as_path());
        files.take_while(move |file| file.starts_with(path))
    }

    fn lists_under(&self, path: &Path) -> bool {
        self.listed_under(path).next().is_some()
    }

    /// Records the inputs that could not be listed, and deals with pages whose scans are gone.
    pub fn sweep(
        &self,
        generation: &mut Generation,
        options: &IndexOptions,
        progress: &dyn Progress,
        changes: &mut Changes,
    ) -> Result<()> {
        let catalogue = &generation.catalogue;
        let mut edits = Vec::new();
        for (path, causes) in &self.failures {
            // Every shard fails with a named input, lest it pass for a finished share of nothing.
            if self.named.contains(path) || options.shard.is_none_or(|shard| shard.owns(path)) {
                causes
                    .iter()
                    .for_each(|cause| progress.note(&Error::file(path, cause).to_string()));
                changes.failed += causes.len();
                edits.extend(self.stand_in(path, causes, catalogue)?.map(Edit::Put));
            }
        }

        let (mut kept, mut has_scans) = (Vec::new(), HashMap::new());
        for page in self.unlisted_pages(catalogue, options.prune)? {
            let path = &page.source.path;
            let gone = is_gone(path);
            if page.source.page == 0 && (!gone || options.prune) {
                edits.push(Edit::Remove(page.source));
            } else if gone && options.prune && self.saw_past(path, &mut has_scans) {
                edits.push(Edit::Remove(page.source));
                changes.removed += 1;
            } else if gone && page.source.page > 0 {
                kept.push(page.source.path);
            }
        }
        self.report_kept(&kept, options.prune, progress, changes);
        generation.commit(edits.into_iter().collect())
    }

    /// A failed page to stand for an input that could not be listed, unless it has real pages.
    fn stand_in(
        &self,
        path: &Path,
        causes: &[String],
        catalogue: &Catalogue,
    ) -> Result<Option<Page>> {
        let page = Page {
            source: Source { path: path.to_owned(), page: 0, area: Area::Whole },
            labels: Labels::default(),
            state: State::Failed(causes.join("; ")),
            stamp: None,
            digest: None,
            layout: None,
        };
        let known = catalogue.pages_under(path).next().transpose()?;
        let is_due = known.is_none_or(|known| known.source.page == 0 && known != page);
        Ok((is_due && !self.lists_under(path)).then_some(page))
    }

    /// The catalogue's pages in the named folders whose files this run did not come upon. For
    /// pruning after a table, the folders of the table's files count too.
    fn unlisted_pages(&self, catalogue: &Catalogue, prune: bool) -> Result<Vec<Page>> {
        let listed = self.entries.iter().filter(|_| prune);
        let beside: HashSet<_> = listed.filter_map(|entry| entry.source.path.parent()).collect();
        let in_scope = |path: &Path| {
            path.ancestors().any(|folder| self.named.contains(folder))
                || path.parent().is_some_and(|folder| beside.contains(folder))
        };
        let mut roots: Vec<_> = self.named.iter().map(PathBuf::as_path).collect();
        roots.extend(&beside);
        roots.sort();
        roots.dedup_by(|below, above| below.starts_with(above));

        let mut unlisted = Vec::new();
        for page in roots.into_iter().flat_map(|root| catalogue.pages_under(root)) {
            let page = page?;
            let path = &page.source.path;
            let seen = match page.source.page {
                0 => self.failures.contains_key(path),
                _ => self.lists_under(path),
            };
            if !seen && in_scope(path) {
                unlisted.push(page);
            }
        }
        Ok(unlisted)
    }

    /// Whether this run found scans where a missing file would have been. If not, the file may
    /// be on a share that is not mounted, which looks like an empty folder or like none.
    fn saw_past(&self, missing: &Path, has_scans: &mut HashMap<PathBuf, bool>) -> bool {
        if missing.ancestors().any(|path| self.failures.contains_key(path)) {
            return false;
        }
        missing.ancestors().skip(1).find(|folder| folder.exists()).is_some_and(|folder| {
            let look = || self.listed_under(folder).any(Path::exists);
            *has_scans.entry(folder.to_owned()).or_insert_with(look)
        })
    }

    fn report_kept(
        &self,
        kept: &[PathBuf],
        prune: bool,
        progress: &dyn Progress,
        changes: &mut Changes,
    ) {
        let Some(first) = kept.first() else { return };
        let named =
            kept.iter().flat_map(|path| path.ancestors()).filter(|path| self.named.contains(*path));
        let bare =
            named.filter(|path| !self.lists_under(path) && !self.failures.contains_key(*path));
        for folder in bare.collect::<HashSet<_>>() {
            progress
                .note(&Error::file(folder, "holds no scans any more; is it mounted?").to_string());
            changes.failed += 1;
        }
        let remedy = match prune {
            true => {
                "their folder has no scans, so check that it is mounted; if it is, `scribal remove`"
            }
            false => "--prune or `scribal remove`",
        };
        progress.note(&format!(
            "pages kept though their scans are gone: {}, the first being {}; {remedy} takes them out",
            kept.len(),
            first.display()
        ));
    }
}
