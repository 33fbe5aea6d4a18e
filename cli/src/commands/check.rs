//! `npy check`

use std::io::Write;

use anyhow::Result;
use ndnpy::Entry;

use crate::blocks::for_each_block;
use crate::error::is_system_error;
use crate::folder;
use crate::input::{Input, has_objects};
use crate::location::Location;
use crate::options::OpenOptions;
use crate::terminal::{self, Status, escape};

#[derive(clap::Args)]
pub struct Args {
    /// Files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<Location>,
    #[command(flatten)]
    opening: OpenOptions,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let (files, mut worst) = folder::expand(&args.files);
    for path in &files {
        worst = worst.max(check_file(path, &args.opening, out)?);
        out.flush()?;
    }
    Ok(worst)
}

fn check_file(path: &Location, opening: &OpenOptions, out: &mut dyn Write) -> Result<Status> {
    let input = match Input::open(path, opening) {
        Ok(input) => input,
        Err(error) => return fail(&error, out),
    };
    let mut worst = Status::Success;
    let mut sound = Vec::new();
    for entry in input.tree.entries() {
        match read_all(entry) {
            Ok(()) => sound.push(entry),
            Err(error) => worst = worst.max(fail(&error, out)?),
        }
    }
    match input.warnings(sound) {
        Ok(warnings) => warnings.iter().try_for_each(|text| writeln!(out, "warning: {text}"))?,
        Err(error) => worst = terminal::report(&error),
    }
    if worst == Status::Success {
        writeln!(out, "ok: {}", escape(path.display()))?;
    }
    Ok(worst)
}

/// A damaged file fails the check. One that cannot be read at all is an error.
fn fail(error: &anyhow::Error, out: &mut dyn Write) -> Result<Status> {
    if is_system_error(error) {
        return Ok(terminal::report(error));
    }
    writeln!(out, "failed: {}", terminal::message(error))?;
    Ok(Status::Mismatch)
}

fn read_all(entry: &Entry) -> Result<()> {
    if !entry.is_array() {
        Ok(entry.verify()?)
    } else if has_objects(entry) {
        Ok(entry.value().map(drop)?)
    } else {
        for_each_block(&entry.dataset()?, |_, _| Ok(()))
    }
}
