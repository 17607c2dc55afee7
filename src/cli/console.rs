//! Messages and progress on stderr: a bar on a terminal, occasional plain lines in a log.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::compute::Device;
use crate::progress::Progress;
use crate::text::printable;
use crate::{Error, Result};

/// A stage shorter than this shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(250);
/// A log's first line of a stage comes after this long, and each later gap is twice the last.
const FIRST_LOG_GAP: Duration = Duration::from_secs(2);
const LONGEST_LOG_GAP: Duration = Duration::from_secs(300);
/// Signals this close together are one: `timeout` sends its own to the process and to its group.
const SIGNAL_ECHO: Duration = Duration::from_millis(250);

/// Writes a message to stderr. If that is closed, there is nobody to tell.
pub fn say(message: &str) {
    let lines = message.lines().map(|line| printable(line) + "\n");
    let _ = io::stderr().write_all(lines.collect::<Vec<_>>().join("    ").as_bytes());
}

/// Shows the progress of a run, and stops it on a signal.
pub struct Console {
    stage: Mutex<Option<Stage>>,
    stop: Arc<AtomicBool>,
    /// Its notes are passed on as they come.
    device: Option<Device>,
}

struct Stage {
    /// Keeps the count and the estimates, even while it is hidden.
    bar: ProgressBar,
    /// When to show the bar or log a line next, and how long the wait for that is.
    due: Option<Instant>,
    gap: Duration,
}

impl Console {
    pub fn new(device: Option<Device>) -> Self {
        Self { stage: Mutex::default(), stop: Arc::default(), device }
    }

    /// From now on SIGINT and SIGTERM let the pages in hand finish. A later SIGINT does not wait.
    pub fn catch_signals(&self) -> Result<()> {
        let stop = || Arc::clone(&self.stop);
        let impatient = Arc::new(AtomicBool::new(false));
        let (stopping, armed) = (stop(), Arc::clone(&impatient));
        std::thread::spawn(move || {
            while !stopping.load(Relaxed) {
                std::thread::sleep(SIGNAL_ECHO);
            }
            std::thread::sleep(SIGNAL_ECHO);
            armed.store(true, Relaxed);
        });
        flag::register_conditional_default(SIGINT, impatient)
            .and_then(|_| flag::register(SIGINT, stop()))
            .and_then(|_| flag::register(SIGTERM, stop()))
            .map(drop)
            .map_err(|error| Error::Invalid(format!("cannot catch signals: {error}")))
    }

    fn stage(&self) -> MutexGuard<'_, Option<Stage>> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pass_on_device_notes(&self) {
        self.device.iter().flat_map(Device::take_notes).for_each(|note| self.note(&note));
    }
}

impl Progress for Console {
    fn begin(&self, stage: &str, total: usize) {
        self.finish();
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} pages, {msg}");
        let bar = ProgressBar::with_draw_target(Some(total as u64), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid"))
            .with_prefix(stage.to_owned());
        let gap = if io::stderr().is_terminal() { BAR_DELAY } else { FIRST_LOG_GAP };
        *self.stage() = Some(Stage { bar, due: Some(Instant::now() + gap), gap });
    }

    fn advance(&self, pages: usize) {
        self.pass_on_device_notes();
        if let Some(stage) = self.stage().as_mut() {
            stage.advance(pages);
        }
    }

    fn finish(&self) {
        if let Some(stage) = self.stage().take() {
            stage.bar.finish_and_clear();
        }
        self.pass_on_device_notes();
    }

    fn note(&self, message: &str) {
        match self.stage().as_ref() {
            Some(stage) => stage.bar.suspend(|| say(message)),
            None => say(message),
        }
    }

    fn should_stop(&self) -> bool {
        self.stop.load(Relaxed)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.finish();
    }
}

impl Stage {
    fn advance(&mut self, pages: usize) {
        let bar = &self.bar;
        bar.inc(pages as u64);
        let pace = || format!("{:.1} a second, {} left", bar.per_sec(), HumanDuration(bar.eta()));
        match self.due {
            None => bar.set_message(pace()),
            Some(due) if Instant::now() < due => {}
            Some(_) if io::stderr().is_terminal() => {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.set_message(pace());
                self.due = None;
            }
            Some(_) => {
                let (done, total) = (bar.position(), bar.length().unwrap_or_default());
                say(&format!("{}: {done}/{total} pages, {}", bar.prefix(), pace()));
                self.gap = LONGEST_LOG_GAP.min(2 * self.gap);
                self.due = Some(Instant::now() + self.gap);
            }
        }
    }
}
