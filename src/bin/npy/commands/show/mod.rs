//! `npy show`

mod stats;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use ndarray::Order;
use ndnpy::{Object, PrintOptions};

use crate::array::{Array, block_items};
use crate::entry::Entry;
use crate::error::in_context;
use crate::input::Input;
use crate::options::ReadOptions;
use crate::terminal::{escape, tuple};
use crate::{Result, Status, json, slice};

/// The text of `--all` is laid out in memory, where a value takes some hundred bytes.
const MAX_PRINTED: u64 = 10_000_000;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    /// One array of an archive, instead of all
    member: Option<String>,
    /// A slice with NumPy's meaning, such as '10:20, ::2'
    #[arg(long, allow_hyphen_values = true)]
    slice: Option<String>,
    /// Print the minimum, maximum, mean and standard deviation, which leave NaNs out, and the count of NaNs
    #[arg(long)]
    stats: bool,
    /// Take the statistics along this axis; a negative one counts from the end
    #[arg(long, requires = "stats", allow_negative_numbers = true)]
    axis: Option<isize>,
    /// Print every value, instead of the corners of a large array
    #[arg(long)]
    all: bool,
    /// Print at most this many digits after the point
    #[arg(long, value_name = "DIGITS", conflicts_with = "json")]
    precision: Option<u8>,
    /// Print every value, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let input = args.reading.open(&args.file)?;
    let mut entries = match &args.member {
        Some(name) => vec![input.entry(name)?],
        None => input.entries(),
    };
    if args.member.is_some() || !input.has_members() {
        entries.iter().try_for_each(|entry| show(&input, entry, args, out))?;
        writeln!(out)?;
        out.flush()?;
        input.warn(&entries)?;
        return Ok(Status::Success);
    }
    let lacks_stats = |entry: &Entry| {
        input
            .array(entry)
            .and_then(|array| array.header())
            .is_ok_and(|header| !stats::has_stats(header.dtype()))
    };
    entries.retain(|entry| entry.is_array() && !(args.stats && lacks_stats(entry)));
    write!(out, "{}", if args.json { "{" } else { "" })?;
    for (number, entry) in entries.iter().enumerate() {
        let header = input.array(entry)?.header()?;
        if args.json {
            write!(
                out,
                "{}{}: ",
                if number == 0 { "" } else { ", " },
                json::string(entry.title())
            )?;
        } else {
            let title = format!("{}: {} {}", entry.title(), header.dtype(), tuple(header.shape()));
            writeln!(out, "{}{}", if number == 0 { "" } else { "\n\n" }, escape(title))?;
        }
        show(&input, entry, args, out)?;
    }
    writeln!(out, "{}", if args.json { "}" } else { "" })?;
    out.flush()?;
    input.warn(&entries)?;
    Ok(Status::Success)
}

fn show(input: &Input, entry: &Entry, args: &Args, out: &mut dyn Write) -> Result<()> {
    let with_label = |error| in_context(input.label(entry), error);
    if entry.has_objects() && !args.stats {
        let mut objects = input.array(entry)?.objects()?;
        if let Some(text) = &args.slice {
            let slice = slice::parse(text, objects.shape()).map_err(with_label)?;
            objects = objects.slice_move(&slice[..]);
        }
        let objects = Object::Objects(Box::new(objects));
        if args.json {
            return json::write_object(&objects, out);
        }
        if args.all || args.precision.is_some() {
            let why =
                "`--all` and `--precision` are not for Python objects; `--json` prints them all";
            return Err(with_label(why.into()));
        }
        return Ok(write!(out, "{objects}")?);
    }
    let array = input.sliced(entry, args.slice.as_deref())?;
    match (args.stats, args.json) {
        (true, true) => json::write_object(&stats::of(array, args.axis)?, out),
        (true, false) => {
            let lines = stats_lines(&stats::of(array, args.axis)?, "", args)?;
            Ok(write!(out, "{}", lines.join("\n"))?)
        }
        (false, true) => write_json(array, out),
        (false, false) => Ok(write!(out, "{}", text(array, args)?)?),
    }
}

fn text(mut array: Array<'_>, args: &Args) -> Result<String> {
    let header = array.header()?;
    // An item may be a record of many values.
    if args.all && (header.len() as u64).max(header.data_len() / 16) > MAX_PRINTED {
        let advice = "use `--slice`, `--json`, or `npy convert` to CSV";
        return Err(format!("`--all` prints at most {MAX_PRINTED} values; {advice}").into());
    }
    let options = PrintOptions::new().all(args.all);
    array.print(&args.precision.map_or(options, |digits| options.precision(digits)))
}

fn stats_lines(stats: &Object, indent: &str, args: &Args) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for (key, value) in stats.as_dict().unwrap_or_default() {
        let key = escape(key.as_str().unwrap_or_default());
        if value.as_dict().is_some() {
            lines.push(format!("{indent}{key}:"));
            lines.extend(stats_lines(value, &format!("{indent}  "), args)?);
            continue;
        }
        let value = match value {
            Object::Array(values) => text(Array::new(values.reader()), args)?,
            Object::Float(value) => text(Array::new(ndnpy::AnyArray::new(value)?.reader()), args)?,
            _ => value.to_string(),
        };
        let value = value.replace('\n', &format!("\n{indent}      "));
        lines.push(format!("{indent}{key:4}  {value}"));
    }
    Ok(lines)
}

fn write_json(array: Array<'_>, out: &mut dyn Write) -> Result<()> {
    let header = array.header()?;
    let mut nested = json::Nested::begin(header.shape(), out)?;
    // On one terminal, the bar and the values would run into each other.
    for block in array.blocks(Order::C, block_items(&header), !io::stdout().is_terminal())? {
        block?.reader().read_objects()?.iter().try_for_each(|item| nested.item(item, out))?;
    }
    Ok(())
}
