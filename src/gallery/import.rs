//! Adding records that the caller has made.

use super::Editor;
use super::generation::{Batch, Generation};
use super::page::{Labels, Task};
use super::schema::Head;
use crate::input::Entry;
use crate::method::{Model, Record};
use crate::{Error, Result};

impl Editor {
    /// Stores records that `model` made elsewhere, as [`Model::encode_pages`] does of pages in
    /// memory. The model must be the gallery's, or becomes it if the gallery is new. No file is
    /// read, and an entry's path, which must be absolute, need not exist.
    pub fn import(
        &mut self,
        model: &Model,
        pages: impl IntoIterator<Item = (Entry, Record)>,
    ) -> Result<()> {
        self.adopt_model(model)?;
        let mut batch = Batch::default();
        for (entry, record) in pages {
            if !entry.source.path.is_absolute() {
                return Err(Error::file(&entry.source.path, "a page's path must be absolute"));
            }
            let labels = Labels::default().updated(&entry);
            batch.encoded.push((
                Task { source: entry.source, labels, stamp: None, layout: None },
                None,
                record,
            ));
            if batch.is_full() {
                self.current.commit(std::mem::take(&mut batch))?;
            }
        }
        self.current.commit_with(batch, |head| head.unfinished = false)
    }

    /// Gets ready for records that `model` made.
    pub(super) fn adopt_model(&mut self, model: &Model) -> Result<()> {
        if self.number == 0 {
            let head =
                Head { fit: None, ..self.current.head().clone() }.with_method(model.method());
            return self.switch_to(Generation::create(
                self.folder.generation(1),
                Some(model),
                head,
            )?);
        }
        if self.current.head().model != Some(model.id()) {
            let cause = "has another model than the pages to be added; name a new folder";
            return Err(Error::file(self.folder.path(), cause));
        }
        self.current.load().map(drop)
    }
}
