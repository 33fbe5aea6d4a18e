//! `npy convert`

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use ndarray::Order;
use ndnpy::{Cast, Compression, DType, Header, Member, NpzWriter, WriteOptions};

use crate::array::{Archive, Target};
use crate::input::{Assumptions, Entry, Input, is_standard_stream, starts_as_archive};
use crate::{Result, Status, folder, slice};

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
    assumptions: Assumptions,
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Npy,
    Npz,
    Folder,
}

/// An entry on its way to the output.
struct Job<'a> {
    input: &'a Input,
    entry: Entry,
    /// False for a member that is only kept, because its archive is being replaced.
    selected: bool,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let inputs: Vec<Input> =
        args.inputs.iter().map(|path| args.assumptions.open(path)).collect::<Result<_>>()?;
    let format = args.format.unwrap_or_else(|| format_of(&args.output));
    if args.compress.is_some() && format != Format::Npz {
        return Err("only an archive can be compressed; give OUT the extension .npz".into());
    }
    let jobs = plan(args, &inputs)?;
    match (format, &jobs[..]) {
        (Format::Npz, _) => pack(args, &jobs, out)?,
        (Format::Folder, _) => unpack(args, &jobs)?,
        (Format::Npy, [job]) if is_standard_stream(&args.output) => {
            job.write(args, Target::Stream(out))?
        }
        (Format::Npy, [job]) => job.write(args, Target::Path(&args.output))?,
        (Format::Npy, _) => {
            let advice = "choose one with `--member`, or write to an .npz file or a folder";
            return Err(format!(
                "an NPY file holds one array, but there are {}; {advice}",
                jobs.len()
            )
            .into());
        }
    }
    Ok(Status::Success)
}

fn format_of(output: &Path) -> Format {
    let is_archive = || {
        output.is_file()
            && File::open(output)
                .and_then(|file| starts_as_archive(file, &mut Vec::new()))
                .unwrap_or(false)
    };
    match output.extension().map(|extension| extension.to_ascii_lowercase()) {
        _ if is_standard_stream(output) => Format::Npy,
        _ if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) => {
            Format::Folder
        }
        Some(extension) if extension == "npz" => Format::Npz,
        Some(extension) if extension == "npy" => Format::Npy,
        _ if is_archive() => Format::Npz,
        _ => Format::Npy,
    }
}

fn plan<'a>(args: &Args, inputs: &'a [Input]) -> Result<Vec<Job<'a>>> {
    let mut jobs = Vec::new();
    for input in inputs {
        let is_replaced = input.is_replaced_by(&args.output)?;
        for entry in input.entries() {
            let selected =
                args.members.is_empty() || args.members.iter().any(|name| is_named(&entry, name));
            jobs.extend((selected || is_replaced).then_some(Job { input, entry, selected }));
        }
    }
    match args.members.iter().find(|name| !jobs.iter().any(|job| is_named(&job.entry, name))) {
        Some(name) => {
            Err(format!("no input has a member named {name:?}; `npy info` lists them").into())
        }
        None => Ok(jobs),
    }
}

fn is_named(entry: &Entry, name: &str) -> bool {
    entry.name == name || entry.member.as_ref().map(Member::file_name) == Some(name)
}

fn pack(args: &Args, jobs: &[Job<'_>], out: &mut dyn Write) -> Result<()> {
    let mut archive = match is_standard_stream(&args.output) {
        true => Archive::Stream(NpzWriter::new(out)),
        false => Archive::File(NpzWriter::create(&args.output)?),
    };
    for job in jobs {
        let compression = match args.compress {
            Some(Some(level)) => Compression::deflate_level(level),
            Some(None) => Compression::deflate(),
            None if job.entry.is_compressed() && !args.store => Compression::deflate(),
            None => Compression::stored(),
        };
        archive = match archive {
            Archive::File(npz) => Archive::File(npz.compression(compression)),
            Archive::Stream(npz) => Archive::Stream(npz.compression(compression)),
        };
        job.write(args, Target::Member(&mut archive, &job.entry.name))?;
    }
    match archive {
        Archive::File(npz) => npz.finish().map(drop)?,
        Archive::Stream(npz) => npz.finish().map(drop)?,
    }
    Ok(())
}

fn unpack(args: &Args, jobs: &[Job<'_>]) -> Result<()> {
    // Every name is checked before anything is written.
    let jobs: Vec<&Job<'_>> = jobs.iter().filter(|job| !job.file_name().ends_with('/')).collect();
    let paths: Vec<PathBuf> = jobs
        .iter()
        .map(|job| folder::path_for(&args.output, &job.file_name()))
        .collect::<Result<_>>()?;
    let mut inputs: Vec<&Input> = jobs.iter().map(|job| job.input).collect();
    inputs.dedup_by_key(|input| &input.path);
    let mut taken = HashSet::new();
    for (job, path) in jobs.iter().zip(&paths) {
        let mut is_free = taken.insert(path);
        for &input in inputs.iter().filter(|_| path.exists()) {
            is_free &= !input.is_replaced_by(path)?
                || (std::ptr::eq(input, job.input) && !input.is_archive());
        }
        if !is_free {
            return Err(format!(
                "{}: this would overwrite an input or another output",
                path.display()
            )
            .into());
        }
    }
    let make = |folder: &Path| {
        fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))
    };
    make(&args.output)?;
    jobs.iter().zip(&paths).try_for_each(|(job, path)| {
        make(path.parent().unwrap_or(path))?;
        job.write(args, Target::Path(path))
    })
}

impl Job<'_> {
    fn file_name(&self) -> String {
        match &self.entry.member {
            Some(member) if !member.is_array() => member.file_name().to_owned(),
            _ => format!("{}.npy", self.entry.name),
        }
    }

    fn write(&self, args: &Args, target: Target<'_, '_>) -> Result<()> {
        let Self { input, entry, selected } = self;
        let is_fortran = entry.header.as_ref().is_ok_and(Header::fortran_order);
        let reorders = args.order.is_some_and(|order| matches!(order, OrderFlag::F) != is_fortran);
        let has_order = entry.header.as_ref().is_ok_and(|header| header.shape().len() > 1);
        let changes = args.dtype.is_some() || args.slice.is_some() || (reorders && has_order);
        if *selected && entry.has_objects() && changes {
            return Err(format!(
                "{}: an object array can only be copied; choose others with `--member`",
                input.label(entry)
            )
            .into());
        }
        if !selected || !entry.is_array() || entry.has_objects() {
            let mut bytes = input.bytes(entry)?;
            match target {
                Target::Path(path) => folder::save(path, bytes)?,
                Target::Stream(out) => io::copy(&mut bytes, out).map(drop)?,
                Target::Member(Archive::File(npz), _) => npz.add_file(self.file_name(), bytes)?,
                Target::Member(Archive::Stream(npz), _) => npz.add_file(self.file_name(), bytes)?,
            }
            return Ok(());
        }
        let mut array = input.array(entry)?;
        if let Some(text) = &args.slice {
            // Reading a slice skips the CRC, and the output would pass for sound.
            if input.is_archive() {
                io::copy(&mut input.bytes(entry)?, &mut io::sink())?;
            }
            let slice = slice::parse(text, array.header()?.shape());
            array =
                array.slice(&slice.map_err(|error| format!("{}: {error}", input.label(entry)))?);
        }
        array.copy(target, &args.options())
    }
}

impl Args {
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
