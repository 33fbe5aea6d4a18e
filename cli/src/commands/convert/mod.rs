//! `npy convert`

mod archive;
mod folder;
pub mod format;
mod other_formats;
pub mod plan;

use std::io::{self, Read, Write};
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use clap::ValueEnum;
use ndarray::Order;
use ndnpy::{AtomicFile, Cast, Compression, DType, WriteOptions};

use crate::array::{Archive, Array, Target};
use crate::entry::Entry;
use crate::formats::{Layout, is_standard_stream};
use crate::input::Input;
use crate::location::{Location, is_url};
use crate::options::ReadOptions;
use crate::{Result, Status, dtypes, terminal};
use format::Format;
use plan::{Job, Source};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "IN")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    inputs: Vec<Location>,
    #[command(flatten)]
    output: Output,
    /// Take only this member; may be repeated
    #[arg(long = "member", value_name = "NAME")]
    members: Vec<String>,
    /// Leave out what NumPy cannot reach either: members that a later one of the same name hides,
    /// and bytes before an archive
    #[arg(long)]
    drop_hidden: bool,
    /// Turn Python objects into arrays that load without allow_pickle
    #[arg(long, group = "conversion")]
    unpickle: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

/// Where arrays are written, and how.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("conversion").multiple(true))]
pub struct Output {
    /// An .npy, .npz, .safetensors, .csv or .tsv file, a folder (one that exists, or a name that ends
    /// in /), or -
    #[arg(value_name = "OUT")]
    pub path: PathBuf,
    /// Store this dtype, such as f4, '>i2' or U12. U, S and M8 keep the width or the unit
    #[arg(long, group = "conversion")]
    pub dtype: Option<DType>,
    /// How values may change on the way to --dtype
    #[arg(long, value_enum, default_value_t = CastFlag::Checked, requires = "conversion")]
    cast: CastFlag,
    /// Store in C or Fortran order
    #[arg(long, value_enum, ignore_case = true)]
    order: Option<OrderFlag>,
    /// Take a slice, with NumPy's meaning, such as '10:20, ::2'
    #[arg(long, allow_hyphen_values = true)]
    slice: Option<String>,
    /// Deflate every member, at a level from 0 to 9 if one is given
    #[arg(long, value_name = "LEVEL", require_equals = true, value_parser = clap::value_parser!(u8).range(..=9))]
    compress: Option<Option<u8>>,
    /// Store every member without compression
    #[arg(long, conflicts_with = "compress")]
    store: bool,
    /// What OUT is, where its name does not tell
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum CastFlag {
    Lossless,
    Checked,
    Lossy,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OrderFlag {
    C,
    F,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    args.output.check()?;
    let sources = plan::plan(args)?;
    let status = args.output.write(&sources, out)?;
    for source in &sources {
        source.warnings()?.iter().for_each(terminal::warn);
    }
    Ok(status)
}

/// For a format that holds one array.
fn only_job<'a>(sources: &'a [Source], format: &str) -> Result<(&'a Source, &'a Job)> {
    let jobs = sources.iter().flat_map(|source| source.jobs.iter().map(move |job| (source, job)));
    match jobs.collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref jobs => {
            let advice = "choose one with `--member`, or write to an .npz file or a folder";
            Err(anyhow!("{format} holds one array, but there are {}; {advice}", jobs.len()))
        }
    }
}

fn write_npy(output: &Output, sources: &[Source], out: &mut dyn Write) -> Result<()> {
    if let [series @ Source { layout: Layout::Series, .. }] = sources {
        return series.with_input(|input| {
            output.write_file(out, |file| {
                let mut jobs = series.jobs.iter();
                jobs.try_for_each(|job| write_entry(output, input, job, Target::Stream(file)))
            })
        });
    }
    let (source, job) = only_job(sources, "an NPY file")?;
    let target = if is_standard_stream(&output.path) {
        Target::Stream(out)
    } else {
        Target::Path(&output.path)
    };
    source.with_input(|input| write_entry(output, input, job, target))
}

fn write_entry(output: &Output, input: &Input, job: &Job, target: Target<'_, '_>) -> Result<()> {
    let entry = &job.entry;
    if job.is_copied {
        return copy_bytes(input.bytes(entry)?, job, target);
    }
    let (array, dtype) = output.select(input, entry)?;
    let mut options = WriteOptions::new().dtype(dtype).cast(output.cast());
    if let Some(order) = output.order {
        options = options.order(Order::column_major(matches!(order, OrderFlag::F)));
    }
    array.copy(target, &options)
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

impl Output {
    fn format(&self) -> Result<Format> {
        self.format.map_or_else(|| Format::of(&self.path), Ok)
    }

    /// Finds the mistakes that need no input to be read.
    pub fn check(&self) -> Result<()> {
        if is_url(&self.path) {
            bail!("a URL can only be read; write to a file, and upload that");
        }
        let format = self.format()?;
        if self.compress.is_some() && format != Format::Npz {
            bail!("only an archive can be compressed; give OUT the extension .npz");
        }
        let has_orders = matches!(format, Format::Npy | Format::Npz | Format::Folder);
        if matches!(self.order, Some(OrderFlag::F)) && !has_orders {
            bail!("only NumPy's formats have Fortran order");
        }
        Ok(())
    }

    pub fn write(&self, sources: &[Source], out: &mut dyn Write) -> Result<Status> {
        match self.format()? {
            Format::Npy => write_npy(self, sources, out)?,
            Format::Npz => archive::write(self, sources, out)?,
            Format::Folder => return folder::write(self, sources),
            Format::Safetensors => other_formats::write_safetensors(self, sources, out)?,
            Format::Csv => other_formats::write_table(self, sources, b',', out)?,
            Format::Tsv => other_formats::write_table(self, sources, b'\t', out)?,
        }
        Ok(Status::Success)
    }

    /// The regular file that would be replaced, without any links.
    pub fn real_path(&self) -> Option<PathBuf> {
        plan::real_path(&self.path).filter(|_| !is_standard_stream(&self.path))
    }

    /// Has `fill` write to standard output, or to a file that is saved all or nothing.
    fn write_file(
        &self,
        out: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        if is_standard_stream(&self.path) {
            return fill(out);
        }
        let mut file = AtomicFile::create(&self.path)?;
        fill(&mut file)?;
        Ok(file.finish()?)
    }

    /// What is written of an entry, and the dtype that it is stored as.
    fn select<'a>(&self, input: &'a Input, entry: &Entry) -> Result<(Array<'a>, DType)> {
        // Damage would otherwise end up in a file that looks sound.
        if self.slice.is_some() {
            input.verify(entry)?;
        }
        let array = input.sliced_with(entry, self.slice.as_deref(), self.cast())?;
        let own = array.header()?.dtype().clone();
        let dtype = self.dtype.as_ref().map(|wanted| dtypes::complete(wanted, &own)).transpose()?;
        Ok((array, dtype.unwrap_or(own)))
    }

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

    pub fn cast(&self) -> Cast {
        match self.cast {
            CastFlag::Lossless => Cast::Lossless,
            CastFlag::Checked => Cast::Checked,
            CastFlag::Lossy => Cast::Lossy,
        }
    }
}
