//! `npy convert`

mod args;
mod plan;

use std::io::Write;

use anyhow::Result;
pub use args::Args;

use crate::output::Destination;
use crate::terminal::{self, Status};

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let destination = Destination::of_conversion(&args.output, &args.inputs)?;
    let (sources, notes) = plan::plan(args, &destination)?;
    let status = destination.write(&sources, out)?;
    notes.iter().for_each(terminal::warn);
    for source in &sources {
        source.input.warn(source.jobs.iter().map(|job| &job.entry))?;
    }
    Ok(status)
}
