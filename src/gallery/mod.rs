//! A collection of pages on disk: searched through a [`Gallery`], changed through an [`Editor`].
//!
//! A gallery is a folder that holds one generation in use: a catalogue of pages, a model, and the
//! records made with that model. Records are only ever appended. A refit writes the next
//! generation beside the current one and switches atomically, so any number of readers work
//! alongside one editor, and a crash at any moment loses nothing that was committed.
//!
//! ```no_run
//! use scribal::gallery::{Editor, Gallery, IndexOptions};
//! use scribal::{compute::Device, input, method::Run, progress::Silent};
//!
//! let run = Run { device: &Device::cpu(), progress: &Silent, seed: 0 };
//! Editor::create("gallery")?.index(&["scans".into()], &IndexOptions::default(), &run)?;
//!
//! let query = input::list(&["letter.jpg".into()], &Default::default())?.entries.remove(0).source;
//! for answer in Gallery::open("gallery")?.search(&[query], 5, &run)? {
//!     for hit in answer.found {
//!         println!("{:.3} {}", hit.score, hit.page.source);
//!     }
//! }
//! # Ok::<(), scribal::Error>(())
//! ```

mod catalogue;
mod editor;
mod folder;
mod generation;
mod import;
mod index;
mod merge;
mod page;
mod query;
mod reader;
mod rebuild;
mod reconcile;
mod record;
mod scan;
mod schema;
mod scope;
mod shard;
mod sweep;
mod vectors;
mod verdicts;

pub use editor::{Changes, Editor};
pub use folder::FORMAT;
pub use index::IndexOptions;
pub use page::{Labels, Page, State};
pub use query::{Answer, Match, Probe};
pub use reader::{Gallery, Status};
pub use rebuild::Recipe;
pub use scope::Scope;
pub use shard::Shard;
pub use verdicts::{Comparison, Hands, Identification};
