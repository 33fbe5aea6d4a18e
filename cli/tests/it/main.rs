//! The built `npy` command, end to end, a file for each topic.

mod shell;
// The library's tests use the rest of it.
#[allow(dead_code, unused_macros)]
#[path = "../../../tests/it/support.rs"]
mod support;

mod basics;
mod concat;
mod convert;
mod csv;
mod csv_answers;
mod csv_invariants;
mod csv_size;
mod csv_write;
mod diff;
mod folders;
mod formats;
mod interface;
mod limits;
mod packed;
mod plot;
mod repair;
mod replacing;
mod series;
mod show;
mod sparse;
mod tables;
mod values;
