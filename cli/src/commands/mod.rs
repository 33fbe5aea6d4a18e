//! One module for each subcommand.

pub mod check;
pub mod concat;
pub mod convert;
pub mod diff;
pub mod info;
pub mod plot;
pub mod repair;
pub mod show;
