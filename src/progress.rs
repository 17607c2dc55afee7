//! How long work tells its caller where it stands, and learns that it should stop.

/// Receives the progress of long work. Every method defaults to doing nothing.
pub trait Progress: Send + Sync {
    /// A stage of `total` pages begins, and the one before it is over.
    fn begin(&self, _stage: &str, _total: usize) {}

    /// `pages` more pages of the current stage are done.
    fn advance(&self, _pages: usize) {}

    /// The current stage is over.
    fn finish(&self) {}

    /// Something happened that the user should know.
    fn note(&self, _message: &str) {}

    /// Whether the work should finish the pages in hand and stop.
    fn should_stop(&self) -> bool {
        false
    }
}

/// Reports nothing and never stops the work.
#[derive(Debug, Clone, Copy, Default)]
pub struct Silent;

impl Progress for Silent {}
