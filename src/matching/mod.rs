//! Ranking stored pages, and the writers behind them, for a query.

mod classify;
mod direction;
mod identify;
mod pooled;
mod records;
mod rerank;
mod search;
mod similarity;

pub use identify::{Candidate, identify};
pub use records::{InMemory, Records};
pub use search::{Hit, Query, search};
pub use similarity::similarities;
