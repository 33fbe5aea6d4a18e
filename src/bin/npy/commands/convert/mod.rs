//! `npy convert`

mod folder;
mod format;
mod plan;

use std::io::{self, Read, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use ndarray::Order;
use ndnpy::{AtomicFile, Cast, Compression, DType, NpzWriter, WriteOptions};

use crate::array::{Archive, Target};
use crate::input::{Entry, Input, is_standard_stream};
use crate::options::ReadOptions;
use crate::{Result, Status, slice};
use format::Format;
use plan::{Job, Source};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "IN")]
    inputs: Vec<PathBuf>,
    /// An .npy file, an .npz archive, a folder (one that exists, or a name that ends in /), or -
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// Store this dtype, such as f4, '>i2' or U12
    #[arg(long)]
    dtype: Option<DType>,
    /// How values may change on the way to --dtype
    #[arg(long, value_enum, default_value_t = CastFlag::Checked, requires = "dtype")]
    cast: CastFlag,
    /// Store in C or Fortran order
    #[arg(long, value_enum, ignore_case = true)]
    order: Option<OrderFlag>,
    /// Take a slice, with NumPy's meaning, such as '10:20, ::2'
    #[arg(long, allow_hyphen_values = true)]
    slice: Option<String>,
    /// Take only this member; may be repeated
    #[arg(long = "member", value_name = "NAME")]
    members: Vec<String>,
    /// Deflate every member, at a level from 0 to 9 if one is given
    #[arg(long, value_name = "LEVEL", require_equals = true, value_parser = clap::value_parser!(u8).range(..=9))]
    compress: Option<Option<u8>>,
    /// Store every member without compression
    #[arg(long, conflicts_with = "compress")]
    store: bool,
    /// What OUT is, where its name does not tell
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    reading: ReadOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum CastFlag {
    Lossless,
    Checked,
    Lossy,
}

#[derive(Clone, Copy, ValueEnum)]
enum OrderFlag {
    C,
    F,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let format = args.format.map_or_else(|| Format::of(&args.output), Ok)?;
    if args.compress.is_some() && format != Format::Npz {
        return Err("only an archive can be compressed; give OUT the extension .npz".into());
    }
    let sources = plan::plan(args)?;
    match format {
        Format::Npy => write_npy(args, &sources, out)?,
        Format::Npz => write_archive(args, &sources, out)?,
        Format::Folder => folder::write(args, &sources)?,
    }
    Ok(Status::Success)
}

fn write_npy(args: &Args, sources: &[Source], out: &mut dyn Write) -> Result<()> {
    let jobs: Vec<(&Source, &Job)> = sources
        .iter()
        .flat_map(|source| source.jobs.iter().map(move |job| (source, job)))
        .collect();
    let [(source, job)] = jobs[..] else {
        let advice = "choose one with `--member`, or write to an .npz file or a folder";
        let count = jobs.len();
        return Err(format!("an NPY file holds one array, but there are {count}; {advice}").into());
    };
    let target = if is_standard_stream(&args.output) {
        Target::Stream(out)
    } else {
        Target::Path(&args.output)
    };
    source.with_input(args, |input| write_entry(args, input, job, target))
}

fn write_archive(args: &Args, sources: &[Source], out: &mut dyn Write) -> Result<()> {
    let mut archive = if is_standard_stream(&args.output) {
        Archive::Stream(NpzWriter::new(out))
    } else {
        Archive::File(NpzWriter::create(&args.output)?)
    };
    for source in sources {
        archive = source.with_input(args, |input| {
            for job in &source.jobs {
                archive = archive.compression(args.compression(&job.entry));
                write_entry(args, input, job, Target::Member(&mut archive, &job.entry.name))?;
            }
            Ok(archive)
        })?;
    }
    archive.finish()
}

fn write_entry(args: &Args, input: &Input, job: &Job, target: Target<'_, '_>) -> Result<()> {
    let entry = &job.entry;
    if job.is_selected && entry.has_objects() && args.changes(entry) {
        let why = "an object array can only be copied; choose others with `--member`";
        return Err(format!("{}: {why}", input.label(entry)).into());
    }
    if !job.is_selected || !entry.is_array() || entry.has_objects() {
        return copy_bytes(input.bytes(entry)?, job, target);
    }
    let mut array = input.array(entry)?;
    if let Some(text) = &args.slice {
        // Reading a slice skips the CRC, so damage would end up in a file that looks sound.
        if input.is_archive() {
            io::copy(&mut input.bytes(entry)?, &mut io::sink())?;
        }
        let slice = slice::parse(text, array.header()?.shape());
        array = array.slice(&slice.map_err(|error| format!("{}: {error}", input.label(entry)))?);
    }
    array.copy(target, &args.options())
}

fn copy_bytes(mut bytes: impl Read, job: &Job, target: Target<'_, '_>) -> Result<()> {
    match target {
        Target::Path(path) => {
            let mut file = AtomicFile::create(path)?;
            io::copy(&mut bytes, &mut file)?;
            file.finish()?;
        }
        Target::Stream(out) => {
            io::copy(&mut bytes, out)?;
        }
        Target::Member(Archive::File(npz), _) => npz.add_file(job.file_name(), bytes)?,
        Target::Member(Archive::Stream(npz), _) => npz.add_file(job.file_name(), bytes)?,
    }
    Ok(())
}

impl Args {
    /// Whether the flags ask for anything but a copy of this entry.
    fn changes(&self, entry: &Entry) -> bool {
        let reorders = match (&entry.header, self.order) {
            (Ok(header), Some(order)) => {
                header.shape().len() > 1 && matches!(order, OrderFlag::F) != header.fortran_order()
            }
            _ => false,
        };
        self.dtype.is_some() || self.slice.is_some() || reorders
    }

    /// Without a flag, a member is compressed if it was before.
    fn compression(&self, entry: &Entry) -> Compression {
        match self.compress {
            Some(Some(level)) => Compression::deflate_level(level),
            Some(None) => Compression::deflate(),
            None if entry.is_compressed() && !self.store => Compression::deflate(),
            None => Compression::stored(),
        }
    }

    fn options(&self) -> WriteOptions {
        let mut options = WriteOptions::new().cast(match self.cast {
            CastFlag::Lossless => Cast::Lossless,
            CastFlag::Checked => Cast::Checked,
            CastFlag::Lossy => Cast::Lossy,
        });
        if let Some(dtype) = &self.dtype {
            options = options.dtype(dtype.clone());
        }
        if let Some(order) = self.order {
            options = options.order(Order::column_major(matches!(order, OrderFlag::F)));
        }
        options
    }
}
