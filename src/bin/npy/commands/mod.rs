//! One module for each subcommand.

pub mod check;
pub mod convert;
pub mod diff;
pub mod info;
pub mod show;
