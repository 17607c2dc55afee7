//! Descriptions of a page's writing.
