//! Ranking stored pages, and the writers behind them, for a query.

mod calibration;
mod classify;
mod cluster;
mod compare;
mod direction;
mod identify;
mod pooled;
mod records;
mod rerank;
mod search;
mod similarity;
mod values;
mod verdict;

pub use calibration::{Calibration, ENOUGH_PAGES};
pub use compare::Backed;
pub use identify::{Candidate, identify};
pub(crate) use records::Narrowed;
pub use records::{InMemory, Records};
pub use search::{Hit, Query, search};
pub use similarity::similarities;
pub use values::values;
pub use verdict::{Evidence, RIVALS, Standing, Verdict, Withheld, nearest, writing_length};
