//! The `npy` command: look at, compare, convert and check NumPy files without starting Python.

mod blocks;
mod commands;
mod dtypes;
mod error;
mod folder;
mod formats;
mod input;
mod json;
mod location;
mod matrix;
mod number;
mod options;
mod output;
mod replace;
mod spool;
mod terminal;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Error as Failure, Result};
use clap::{CommandFactory, Parser};

use commands::{check, concat, convert, diff, info, plot, repair, show};
use terminal::Status;

/// Look at, compare, convert and check NumPy's .npy and .npz files.
///
/// It also reads and writes safetensors, CSV and TSV. It reads pickles, HDF5, NetCDF, FITS and GRIB,
/// and any of these packed with gzip, bzip2, xz or Zstandard.
///
/// `-` is standard input. Built with the feature `remote`, it also reads URLs. The exit status is 0 for
/// success, 1 for a difference or a failed check, and 2 for an error.
#[derive(Parser)]
#[command(name = "npy", version)]
enum Command {
    /// List each array's dtype, shape, order, size and compression, from headers alone
    Info(info::Args),
    /// Print the values of an array, or of every array in an archive
    Show(show::Args),
    /// Compare the values of two files
    Diff(diff::Args),
    /// Change format, dtype, order or compression, take a slice, pack files or take members out
    Convert(convert::Args),
    /// Read everything, verify CRCs, and warn of bytes after the data
    Check(check::Args),
    /// Save what can be saved of a damaged file, or give raw data a header
    Repair(repair::Args),
    /// Draw a line, a heat map, an image or a histogram, in the terminal or as a PNG picture
    Plot(plot::Args),
    /// Join arrays along an axis
    Concat(concat::Args),
    /// Print the script with which a shell completes commands and flags
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    error::silence_caught_panics();
    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = match Command::parse() {
        Command::Info(args) => info::run(&args, &mut out),
        Command::Show(args) => show::run(&args, &mut out),
        Command::Diff(args) => diff::run(&args, &mut out),
        Command::Convert(args) => convert::run(&args, &mut out),
        Command::Check(args) => check::run(&args, &mut out),
        Command::Repair(args) => repair::run(&args, &mut out),
        Command::Plot(args) => plot::run(&args, &mut out),
        Command::Concat(args) => concat::run(&args, &mut out),
        Command::Completions { shell } => write_completions(shell, &mut out),
    };
    let status = match (outcome, out.flush()) {
        (Ok(status), Ok(())) => status,
        (Ok(status), Err(error)) if error.kind() == io::ErrorKind::BrokenPipe => status,
        (Err(error), _) if is_closed_pipe(&error) => Status::Success,
        (Ok(_), Err(error)) => terminal::report(&error.into()),
        (Err(error), _) => terminal::report(&error),
    };
    ExitCode::from(status as u8)
}

fn write_completions(shell: clap_complete::Shell, out: &mut dyn Write) -> Result<Status> {
    // The generator panics if its writer fails, which a vector never does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "npy", &mut script);
    out.write_all(&script)?;
    Ok(Status::Success)
}

/// A reader such as `head` may close the pipe early, and that is no error.
fn is_closed_pipe(error: &Failure) -> bool {
    error::io_kind(error) == Some(io::ErrorKind::BrokenPipe)
}
