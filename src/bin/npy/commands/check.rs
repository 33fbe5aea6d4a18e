//! `npy check`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ndnpy::{ReadNpyError, ReadNpzError};

use crate::array::{block_items, order_of};
use crate::input::{Entry, Input};
use crate::options::Limits;
use crate::terminal::{self, escape};
use crate::{Failure, Result, Status};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let mut worst = Status::Success;
    for path in &args.files {
        worst = worst.max(check_file(path, args.limits, out)?);
        out.flush()?;
    }
    Ok(worst)
}

fn check_file(path: &Path, limits: Limits, out: &mut dyn Write) -> Result<Status> {
    let input = match limits.open(path) {
        Ok(input) => input,
        Err(error) => return fail(&error, out),
    };
    let mut worst = Status::Success;
    for entry in input.entries() {
        match read_all(&input, &entry) {
            Ok(0) => {}
            Ok(extra) => writeln!(
                out,
                "warning: {}: {extra} bytes follow the data; is the header right?",
                input.label(&entry)
            )?,
            Err(error) => worst = worst.max(fail(&error, out)?),
        }
    }
    if worst == Status::Success {
        writeln!(out, "ok: {}", escape(path.display()))?;
    }
    Ok(worst)
}

/// A damaged file fails the check. One that cannot be read at all is an error.
fn fail(error: &Failure, out: &mut dyn Write) -> Result<Status> {
    let unreadable = matches!(error.downcast_ref(), Some(ReadNpyError::Io(_)))
        || matches!(error.downcast_ref(), Some(ReadNpzError::Io(_)))
        || error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() != io::ErrorKind::InvalidData);
    if unreadable {
        return Ok(terminal::report(&**error));
    }
    writeln!(out, "failed: {}", terminal::message(&**error))?;
    Ok(Status::Mismatch)
}

/// Returns how many bytes follow the data.
fn read_all(input: &Input, entry: &Entry) -> Result<u64> {
    if !entry.is_array() {
        io::copy(&mut input.bytes(entry)?, &mut io::sink())?;
        return Ok(0);
    }
    let mut array = input.array(entry)?;
    if entry.has_objects() {
        return array.objects().map(|_| 0);
    }
    let header = array.header()?;
    array
        .blocks(order_of(&header), block_items(&header), true)?
        .try_for_each(|block| block.map(drop))?;
    input.trailing_len(entry)
}
