//! Files to grey pages: formats, folders, labels tables and regions.
