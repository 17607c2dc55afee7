//! Files to grey pages.
//!
//! [`list`] turns folders, files and labels tables into [`Entry`]s, one a page or region, reading
//! little more than each file's first bytes. A [`Reader`] decodes an entry's [`Source`].
//!
//! Every format gives the same pixels for the same page: upright, 8 bits, Rec. 601 luma, and
//! transparency over white.

mod budget;
mod codec;
mod format;
mod layout;
mod listing;
mod paths;
mod reader;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod walk;

pub use budget::MAX_PIXELS;
pub(crate) use format::INSPECTION_MARK;
pub use listing::{LayoutUse, ListOptions, Listing, WriterRule, list};
pub use paths::canonical;
pub use reader::Reader;
pub use source::{Area, Entry, Rect, Source, Split};
pub use table::read_table;
