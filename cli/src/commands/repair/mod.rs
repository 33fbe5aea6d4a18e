//! `npy repair`

mod archive;
mod arrays;
mod relabel;
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::bail;
use ndnpy::DType;
use tempfile::NamedTempFile;

use crate::Result;
use crate::error::in_context;
use crate::formats::foreign::has_bytes;
use crate::input::open_window;
use crate::location::{Location, extension, is_regular_file, is_standard_stream};
use crate::output::{Format, OrderFlag};
use crate::replace::{MadeFrom, Saving};
use crate::terminal::{Status, escape};
use relabel::Shape;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("header").multiple(true))]
pub struct Args {
    /// A damaged .npy or .npz file, or raw data. It is never changed
    #[arg(value_name = "IN")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    input: Location,
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The dtype that the data really has, such as f4 or '>i2'. No value is converted
    #[arg(long, group = "header")]
    dtype: Option<DType>,
    /// The shape that the data really has, such as 100,3. One length may be -1, for as many as there are
    #[arg(long, group = "header", allow_hyphen_values = true)]
    shape: Option<Shape>,
    /// The order that the data really has
    #[arg(long, group = "header", value_enum, ignore_case = true)]
    order: Option<OrderFlag>,
    /// Where the data starts, in bytes
    #[arg(long, requires = "dtype", value_name = "BYTES")]
    offset: Option<u64>,
    #[command(flatten)]
    saving: Saving,
}

/// What was done and what was lost, a line for each.
#[derive(Default)]
struct Report {
    lines: Vec<String>,
    has_losses: bool,
}

impl Report {
    fn say(&mut self, line: String) {
        self.lines.push(line);
    }

    fn lose(&mut self, what: String) {
        self.lines.push(format!("lost: {what}"));
        self.has_losses = true;
    }
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let (input, output) = (&args.input, &args.output);
    if is_standard_stream(output)
        || is_standard_stream(input)
        || (input.exists() && !is_regular_file(input))
    {
        bail!("`npy repair` reads a regular file and writes another; it takes no pipe");
    }
    // A repair reads all of the file, and more than once.
    let download = input.url().map(|_| download(input)).transpose()?;
    let path = download.as_ref().map_or(&**input, NamedTempFile::path);
    let file = open_window(&path.into())?;
    if is_same_file(input, output) {
        return Err(in_context(
            input.display(),
            anyhow::anyhow!("a repair never changes IN; give OUT another name"),
        ));
    }
    let is_archive = args.offset.is_none() && has_bytes(&file, 0, b"PK\x03\x04")?;
    let is_relabelled = args.dtype.is_some() || args.shape.is_some() || args.order.is_some();
    if is_archive && is_relabelled {
        let why = "`--dtype`, `--shape` and `--order` are for one array, but this is an archive";
        return Err(in_context(input.display(), anyhow::anyhow!(why)));
    }
    let mut report = Report::default();
    if is_relabelled {
        check_output(args, Format::Npy)?;
        relabel::repair(&file, args, &mut report)
            .map_err(|error| in_context(input.display(), error))?;
    } else if is_archive || archive::is_one_with_a_damaged_start(&file, path, input)? {
        check_output(args, Format::Npz)?;
        archive::repair(&file, path, args, &mut report)?;
    } else {
        check_output(args, Format::Npy)?;
        arrays::repair(&file, args, &mut report)
            .map_err(|error| in_context(input.display(), error))?;
    }
    if !report.has_losses {
        report.say("nothing in the file was lost".into());
    }
    report.lines.iter().try_for_each(|line| writeln!(out, "{}", escape(line)))?;
    Ok(Status::Success)
}

fn download(url: &Location) -> Result<NamedTempFile> {
    let mut copy = NamedTempFile::new()?;
    std::io::copy(&mut open_window(url)?, &mut copy)?;
    Ok(copy)
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    // Two names may also be hard links, or one may be `/dev/fd/N`.
    #[cfg(unix)]
    let identity = |path: &Path| {
        use std::os::unix::fs::MetadataExt;
        path.metadata().ok().map(|found| (found.dev(), found.ino()))
    };
    #[cfg(not(unix))]
    let identity = |path: &Path| path.canonicalize().ok();
    identity(a).is_some_and(|own| Some(own) == identity(b))
}

/// A repair keeps the format, so the name of the output must not promise another.
fn check_output(Args { output, saving, .. }: &Args, format: Format) -> Result<()> {
    let is_stated = matches!(&*extension(output), "npy" | "npz" | "zip");
    let fits = match Format::of(output) {
        Ok(Format::Npy | Format::Npz) if !is_stated => true,
        named => named.is_ok_and(|named| named == format),
    };
    let wanted = if format == Format::Npz {
        "an archive, so name it .npz"
    } else {
        "an array, so name it .npy"
    };
    if fits {
        format.written().map_or(Ok(()), |written| saving.check(output, written, MadeFrom::OneInput))
    } else {
        Err(in_context(output.display(), anyhow::anyhow!("the result is {wanted}")))
    }
}

/// Such as "1 row" and "2 rows".
fn counted(count: u64, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
