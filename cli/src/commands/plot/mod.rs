//! `npy plot`

mod curves;
mod figure;
mod ink;
mod picture;
mod reduce;
mod text;
mod ticks;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{anyhow, bail};
use ndarray::{NewAxis, Slice, SliceInfoElem, s};
use ndnpy::{Cast, Dataset, Entry, Kind, numpy_slice};

use crate::input::Input;
use crate::location::{Location, extension};
use crate::options::ReadOptions;
use crate::replace::{MadeFrom, Saving, Written};
use crate::terminal::{Status, escape, tuple};
use crate::{Result, blocks, spool};
use curves::Curves;
use figure::{ArrayAxis, Figure, Resolution};

const MAX_LINES: usize = ink::COLOURS.len();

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
    /// Draw a matrix as a heat map, even if it is tall and narrow
    #[arg(long, conflicts_with = "histogram")]
    heat_map: bool,
    /// Draw lines against this column, field or member, instead of the index
    #[arg(long, value_name = "NUMBER|NAME", allow_negative_numbers = true)]
    #[arg(conflicts_with_all = ["histogram", "heat_map"])]
    x: Option<String>,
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
    check_is_real(&array)?;
    if header.item_count() == 0 {
        bail!("an array of the shape {shape} has nothing to plot");
    }
    let mut title = input.label(entry);
    args.reading.fields.iter().for_each(|field| title += &format!("[{field:?}]"));
    title.extend(args.slice.as_ref().map(|slice| format!("[{slice}]")));
    let title = escape(format_args!("{title}  {dtype} {shape}"));

    // These read the values twice, first for their range.
    let is_copied = (args.histogram || args.x.is_some()) && input.is_sequential(entry);
    let array = if is_copied { spool::copy_array(&array)? } else { array };
    if args.histogram {
        return Figure::histogram(title, &array, dtype.kind(), size);
    }
    let long_axes = Vec::from_iter(axes.iter().filter(|axis| axis.len != 1).copied());
    if let Some(x) = &args.x {
        return curves(input, entry, array, &long_axes, x)?.figure(title, size);
    }
    match long_axes[..] {
        [] => Figure::lines(
            title,
            &array,
            axes.first().copied().unwrap_or(ArrayAxis::LONE),
            None,
            size,
        ),
        [x] => Figure::lines(title, &array, x, None, size),
        [x, series] if series.len <= MAX_LINES && x.len >= 4 * series.len && !args.heat_map => {
            Figure::lines(title, &array, x, Some(series), size)
        }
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

fn check_is_real(array: &Dataset) -> Result<()> {
    let dtype = array.selected_header()?.dtype().clone();
    if !matches!(dtype.kind(), Kind::Bool | Kind::Int | Kind::UInt | Kind::Float | Kind::BFloat16) {
        let advice = if dtype.fields().is_empty() { "" } else { "; choose one with `--field`" };
        bail!("a plot needs real numbers, but the dtype is {dtype}{advice}");
    }
    Ok(())
}

/// The columns of `array` against `x`, which is the number of one of them, or names a field or a member.
fn curves(
    input: &Input,
    entry: &Entry,
    array: Dataset,
    axes: &[ArrayAxis],
    x: &str,
) -> Result<Curves> {
    let (rows, series) = match *axes {
        [rows] => (rows, None),
        [rows, series] => (rows, Some(series)),
        _ => bail!("`--x` needs a line or a matrix, but the shape is {}", tuple(array.shape())),
    };
    let kept = array.shape().iter().map(|&len| if len == 1 { 0.into() } else { (..).into() });
    let matrix: Vec<SliceInfoElem> =
        kept.chain(series.is_none().then_some(NewAxis.into())).collect();
    let y = array.slice(matrix);
    let names = series.map_or(vec![String::new()], ArrayAxis::names);
    let mut lines = Vec::from_iter(names.into_iter().enumerate());
    let (x, x_column, x_name) = match (x.parse(), series) {
        (Ok(number), Some(series)) => {
            let column = blocks::axis(number, series.len)
                .map_err(|_| anyhow!("there is no column {number} among {}", series.len))?;
            (y.clone(), column, lines.remove(column).1)
        }
        _ => (abscissa(input, entry, rows, x)?, 0, escape(x)),
    };
    if lines.len() > MAX_LINES {
        bail!(
            "{} lines are over the limit of {MAX_LINES}; choose columns with `--slice`",
            lines.len()
        );
    }
    Curves { x, x_column, x_name, x_origin: None, y, lines }.counting_from_first()
}

/// The field or member `name` as one column, with the rows that are plotted.
fn abscissa(input: &Input, entry: &Entry, rows: ArrayAxis, name: &str) -> Result<Dataset> {
    let is_field = entry.header()?.dtype().field(name).is_some();
    let owner = if is_field { entry.clone() } else { input.tree.find(name)? };
    let mut x = owner.dataset()?;
    if x.dtype().has_objects() {
        x = x.unpickle()?;
    }
    if is_field {
        x = x.field(name);
    }
    if x.dtype().has_objects() {
        x = x.read::<ndnpy::AnyArray>()?.into();
    }
    if !curves::is_time(&x) {
        check_is_real(&x)?;
    }
    let len = input.array(entry)?.shape()[rows.number];
    if x.shape() != [len] {
        bail!("{name:?} has the shape {}, but an abscissa needs ({len},)", tuple(x.shape()));
    }
    let last = rows.first + (rows.len - 1) as f64 * rows.step;
    let (low, high) = (rows.first.min(last) as isize, rows.first.max(last) as isize);
    let x = x.slice(s![Slice::new(low, Some(high + 1), rows.step as isize), NewAxis]);
    if input.is_sequential(&owner) { spool::copy_array(&x) } else { Ok(x) }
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
