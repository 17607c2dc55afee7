//! Scribal tells which scanned pages are by the same hand.
//!
//! A page travels through the modules in this order:
//! [`input`] decodes it to grey, [`page`] finds its ink, [`features`] describes the writing,
//! a [`method`] turns that into a vector, a [`gallery`] stores it and [`matching`] ranks it.
//! The hot loops are the kernels of [`compute`], which run on a GPU or on the CPU.

pub mod bench;
pub mod cli;
pub mod compute;
mod error;
pub mod evaluate;
pub mod features;
mod files;
pub mod filter;
pub mod gallery;
pub mod input;
pub mod learn;
pub mod matching;
pub mod method;
pub mod page;
pub mod progress;
pub mod report;
pub mod setting;
mod simd;
pub mod synthetic;
mod text;

pub use error::{AtPath, Error, Result};
