//! The arguments of `npy convert`.

use crate::location::Location;
use crate::options::ReadOptions;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "IN")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    pub inputs: Vec<Location>,
    #[command(flatten)]
    pub output: Output,
    /// Take only this member; may be repeated
    #[arg(long = "member", value_name = "NAME")]
    pub members: Vec<String>,
    /// Leave out what NumPy cannot reach either: members that a later one of the same name hides,
    /// and bytes before an archive
    #[arg(long)]
    pub drop_hidden: bool,
    /// Leave out the arrays that cannot be read, with a warning for each, and convert the others
    #[arg(long)]
    pub skip_unreadable: bool,
    /// Turn Python objects into arrays that load without allow_pickle
    #[arg(long)]
    pub unpickle: bool,
    #[command(flatten)]
    pub reading: ReadOptions,
}
