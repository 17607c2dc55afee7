//! Reading pages into a generation, with a commit every second.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use super::catalogue::Edit;
use super::generation::{Batch, Generation};
use super::page::Task;
use super::scan::digest;
use super::{Changes, State};
use crate::input::{Area, Source};
use crate::method::{Model, Outcome, Run};
use crate::{Error, Result};

/// The most work that a crash can cost.
const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

/// Pages that may wait while a commit is on its way to the disk.
const QUEUE: usize = 1024;

/// Stores an outcome for every task: the one in `ready`, or else what `model` makes of the page.
/// Whatever stops the work, the pages that were finished are committed.
pub(super) fn record(
    generation: &mut Generation,
    model: Option<&Model>,
    tasks: Vec<Task>,
    ready: Vec<(usize, Outcome)>,
    run: &Run,
    changes: &mut Changes,
) -> Result<()> {
    let mut tasks: Vec<_> = tasks.into_iter().map(Some).collect();
    let (queue, finished) = sync_channel(QUEUE);
    let mut recorder = Recorder { generation, digests: HashMap::new(), run, changes };
    std::thread::scope(|scope| {
        let committer = scope.spawn(move || recorder.commit_all(&finished));
        let encode = move || {
            let send = |task: &mut Option<Task>, outcome| {
                let task = task.take().expect("a page has one outcome");
                // The committer hangs up only on an error of its own, which is the one reported.
                queue.send((task, outcome)).map_err(|_| Error::Interrupted)
            };
            ready.into_iter().try_for_each(|(task, outcome)| send(&mut tasks[task], outcome))?;
            tasks.retain(Option::is_some);
            let sources: Vec<Source> =
                tasks.iter().flatten().map(|task| task.source.clone()).collect();
            let Some(model) = model.filter(|_| !sources.is_empty()) else { return Ok(()) };
            model.encode(&sources, run, |task, outcome| send(&mut tasks[task], outcome))
        };
        let encoded = encode();
        committer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(encoded)
    })
}

struct Recorder<'a> {
    generation: &'a mut Generation,
    /// Of the files that may have several pages or regions, so that each is hashed about once.
    digests: HashMap<PathBuf, Option<u64>>,
    run: &'a Run<'a>,
    changes: &'a mut Changes,
}

impl Recorder<'_> {
    fn commit_all(&mut self, finished: &Receiver<(Task, Outcome)>) -> Result<()> {
        while let Ok((task, outcome)) = finished.recv() {
            let due = Instant::now() + COMMIT_INTERVAL;
            let mut batch = Batch::default();
            self.add(task, outcome, &mut batch);
            while let Some(wait) = due.checked_duration_since(Instant::now())
                && !batch.is_full()
            {
                match finished.recv_timeout(wait) {
                    Ok((task, outcome)) => self.add(task, outcome, &mut batch),
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => break,
                }
            }
            self.run.device.timings().time("store", || self.generation.commit(batch))?;
        }
        Ok(())
    }

    fn add(&mut self, task: Task, outcome: Outcome, batch: &mut Batch) {
        let digest = self.digest(&task);
        let state = match outcome {
            Outcome::Encoded(record) => {
                self.changes.stored += 1;
                return batch.encoded.push((task, digest, record));
            }
            Outcome::Blank => {
                self.changes.stored += 1;
                State::Blank
            }
            Outcome::Failed(error) => {
                self.changes.failed += 1;
                self.run.progress.note(&error.to_string());
                State::Failed(match error {
                    Error::File { cause, .. } => cause,
                    other => other.to_string(),
                })
            }
        };
        batch.edits.push(Edit::Put(task.into_page(state, digest)));
    }

    fn digest(&mut self, task: &Task) -> Option<u64> {
        let Source { path, page, area } = &task.source;
        if let Some(known) = self.digests.get(path) {
            return *known;
        }
        let digest = digest(path, task.stamp?).ok();
        if *page > 1 || *area != Area::Whole {
            self.digests.insert(path.clone(), digest);
        }
        digest
    }
}
