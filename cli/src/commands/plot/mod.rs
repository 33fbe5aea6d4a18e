//! `npy plot`

mod figure;
mod picture;
mod reduce;
mod text;
mod ticks;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use ndarray::SliceInfoElem;
use ndnpy::{AtomicFile, Cast, Kind};

use crate::entry::Entry;
use crate::formats::extension;
use crate::input::{Input, TemporaryCopy};
use crate::location::Location;
use crate::options::ReadOptions;
use crate::terminal::{escape, tuple};
use crate::{Result, Status, slice};
use figure::{ArrayAxis, Figure, Resolution};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    file: Location,
    /// One array of a file that has several
    member: Option<String>,
    /// A slice with NumPy's meaning, such as '0, ::2'
    #[arg(long, allow_hyphen_values = true)]
    slice: Option<String>,
    /// Draw how often each value occurs, for an array of any shape
    #[arg(long)]
    histogram: bool,
    /// Save a PNG picture, instead of drawing in the terminal
    #[arg(long, short, value_name = "PNG")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadOptions,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if let Some(path) = args.output.as_ref().filter(|path| extension(path) != "png") {
        bail!("{}: a plot is saved as PNG, so name it .png", path.display());
    }
    let mut input = args.reading.open(&args.file)?;
    input.open_dicts(args.member.as_slice())?;
    let entry = match &args.member {
        Some(name) => input.entry(name)?,
        None => match <[Entry; 1]>::try_from(input.arrays()) {
            Ok([only]) => only,
            Err(all) => {
                let (path, count) = (args.file.display(), all.len());
                bail!("{path} has {count} arrays; name one that `npy info` lists");
            }
        },
    };
    let size = if args.output.is_some() { picture::RESOLUTION } else { text::resolution() };
    let figure = figure(&input, &entry, size, args)?;
    match &args.output {
        Some(path) => {
            let mut file = AtomicFile::create(path)?;
            picture::write(&figure, &mut file)?;
            file.finish()?;
        }
        None => text::write(&figure, out).and_then(|()| out.flush())?,
    }
    input.warn([&entry])?;
    Ok(Status::Success)
}

fn figure(input: &Input, entry: &Entry, size: Resolution, args: &Args) -> Result<Figure> {
    let axes = axes(input.array(entry)?.header()?.shape(), args.slice.as_deref())?;
    let array = input.sliced(entry, args.slice.as_deref())?;
    let header = array.header()?;
    let (dtype, shape) = (header.dtype(), tuple(header.shape()));
    if !matches!(dtype.kind(), Kind::Bool | Kind::Int | Kind::UInt | Kind::Float | Kind::BFloat16) {
        let advice = if dtype.fields().is_empty() { "" } else { "; choose one with `--field`" };
        bail!("a plot needs real numbers, but the dtype is {dtype}{advice}");
    }
    if header.is_empty() {
        bail!("an array of the shape {shape} has nothing to plot");
    }
    let mut title = input.label(entry);
    args.reading.fields.iter().for_each(|field| title += &format!("[{field:?}]"));
    title.extend(args.slice.as_ref().map(|slice| format!("[{slice}]")));
    let title = escape(format_args!("{title}  {dtype} {shape}"));

    if args.histogram {
        // The values are read twice, first for their range.
        let copy = input
            .is_sequential(entry)
            .then(|| TemporaryCopy::new(array, None, Cast::Exact))
            .transpose()?;
        let open = || {
            copy.as_ref()
                .map_or_else(|| input.sliced(entry, args.slice.as_deref()), TemporaryCopy::array)
        };
        return Figure::histogram(title, open, dtype.kind());
    }
    match axes.iter().filter(|axis| axis.len != 1).copied().collect::<Vec<_>>()[..] {
        [] => Figure::line(title, array, axes.first().copied().unwrap_or(ArrayAxis::LONE), size),
        [x] => Figure::line(title, array, x, size),
        [y, x] => Figure::heat_map(title, array, [x, y], size),
        [y, x, channels] if matches!(channels.len, 3 | 4) => {
            Figure::image(title, array, [x, y, channels], size)
        }
        _ => {
            let advice = "choose a part with `--slice`, or use `--histogram`";
            Err(anyhow!("the shape {shape} is no line, heat map or image; {advice}"))
        }
    }
}

/// The axes that a slice leaves, each with the indices that it has in the whole array.
fn axes(shape: &[usize], text: Option<&str>) -> Result<Vec<ArrayAxis>> {
    let (mut axes, mut whole) = (Vec::new(), shape.iter().enumerate());
    for part in slice::parse(text.unwrap_or("..."), shape)? {
        let position = axes.len();
        if part == SliceInfoElem::NewAxis {
            axes.push(ArrayAxis { position, ..ArrayAxis::LONE });
        } else if let (Some((number, &len)), SliceInfoElem::Slice { start, end, step }) =
            (whole.next(), part)
        {
            let end = end.unwrap_or(len as isize);
            let len = end.abs_diff(start).div_ceil(step.unsigned_abs());
            let first = if step > 0 { start } else { end - 1 };
            axes.push(ArrayAxis { position, number, len, first: first as f64, step: step as f64 });
        }
    }
    Ok(axes)
}
