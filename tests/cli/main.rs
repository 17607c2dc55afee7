//! End-to-end tests, which drive the real binary.

mod accuracy;
mod answers;
mod bad_input;
mod bdct;
mod bench;
mod damage;
mod format;
mod incremental;
mod inputs;
mod rebuild;
mod reports;
mod resume;
mod search;
mod shards;
mod support;
mod textures;
mod verdicts;
