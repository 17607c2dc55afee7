//! `bench`, `check` and `devices`.
