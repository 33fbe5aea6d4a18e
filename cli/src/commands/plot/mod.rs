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
use ndnpy::{Cast, Entry, Kind, numpy_slice};

use crate::input::Input;
use crate::location::{Location, extension};
use crate::options::ReadOptions;
use crate::replace::{MadeFrom, Saving, Written};
use crate::terminal::{Status, escape, tuple};
use crate::{Result, spool};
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
    #[command(flatten)]
    saving: Saving,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if let Some(path) = args.output.as_ref().filter(|path| extension(path) != "png") {
        bail!("{}: a plot is saved as PNG, so name it .png", path.display());
    }
    args.output
        .iter()
        .try_for_each(|path| args.saving.check(path, Written::Png, MadeFrom::OneInput))?;
    let mut input = Input::open(&args.file, args.reading.clone())?;
    input.unfold_dicts(args.member.as_slice())?;
    let entry = match &args.member {
        Some(name) => input.tree.find(name)?,
        None => match <[&Entry; 1]>::try_from(input.arrays()) {
            Ok([only]) => only.clone(),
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
            let mut file = args.saving.create(path)?;
            picture::write(&figure, &mut file)?;
            file.finish()?;
        }
        None => text::write(&figure, out).and_then(|()| out.flush())?,
    }
    input.warn([&entry])?;
    Ok(Status::Success)
}

fn figure(input: &Input, entry: &Entry, size: Resolution, args: &Args) -> Result<Figure> {
    let axes = axes(input.array(entry)?.shape(), args.slice.as_deref())?;
    let array = input.plain(entry, args.slice.as_deref(), Cast::Checked)?;
    let header = array.selected_header()?;
    let (dtype, shape) = (header.dtype(), tuple(header.shape()));
    if !matches!(dtype.kind(), Kind::Bool | Kind::Int | Kind::UInt | Kind::Float | Kind::BFloat16) {
        let advice = if dtype.fields().is_empty() { "" } else { "; choose one with `--field`" };
        bail!("a plot needs real numbers, but the dtype is {dtype}{advice}");
    }
    if header.item_count() == 0 {
        bail!("an array of the shape {shape} has nothing to plot");
    }
    let mut title = input.label(entry);
    args.reading.fields.iter().for_each(|field| title += &format!("[{field:?}]"));
    title.extend(args.slice.as_ref().map(|slice| format!("[{slice}]")));
    let title = escape(format_args!("{title}  {dtype} {shape}"));

    if args.histogram {
        // The values are read twice, first for their range.
        let array = if input.is_sequential(entry) { spool::copy_array(&array)? } else { array };
        return Figure::histogram(title, &array, dtype.kind());
    }
    match axes.iter().filter(|axis| axis.len != 1).copied().collect::<Vec<_>>()[..] {
        [] => Figure::line(title, &array, axes.first().copied().unwrap_or(ArrayAxis::LONE), size),
        [x] => Figure::line(title, &array, x, size),
        [y, x] => Figure::heat_map(title, &array, [x, y], size),
        [y, x, channels] if matches!(channels.len, 3 | 4) => {
            Figure::image(title, &array, [x, y, channels], size)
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
    for part in numpy_slice(text.unwrap_or("..."), shape)? {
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
