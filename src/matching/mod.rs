//! Ranking pages and writers.
