//! `npy show`

mod sparse;
mod stats;

use std::io::{self, IsTerminal, Write};

use anyhow::bail;
use ndarray::Order;
use ndnpy::{Object, PrintOptions};

use crate::array::{Array, block_items};
use crate::entry::Entry;
use crate::error::in_context;
use crate::input::Input;
use crate::location::Location;
use crate::options::ReadOptions;
use crate::sparse::{Matrix, is_part};
use crate::terminal::{self, escape, tuple};
use crate::{Result, Status, json, slice};

/// The text of `--all` is laid out in memory, where a value takes some hundred bytes.
const MAX_PRINTED: u64 = 10_000_000;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    file: Location,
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
    let mut input = args.reading.open(&args.file)?;
    // JSON keeps the nesting of a saved dict, unless something is asked of each array in it.
    if !args.json
        || args.member.is_some()
        || args.stats
        || args.slice.is_some()
        || input.selects_field()
    {
        input.open_dicts(args.member.as_slice())?;
    }
    let mut entries = match &args.member {
        Some(name) => vec![input.entry(name)?],
        None => input.arrays(),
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
    entries.retain(|entry| !(args.stats && lacks_stats(entry)));
    let (mut status, mut shown) = (Status::Success, Vec::new());
    // Scripts read the members of a sparse matrix with these flags.
    let is_by_member = args.json || args.stats || args.slice.is_some() || input.selects_field();
    if !is_by_member && let Some(matrix) = Matrix::of(&input) {
        sparse::show(&matrix, args, out)?;
        entries.retain(|entry| !is_part(entry));
        write!(out, "{}", if entries.is_empty() { "" } else { "\n\n" })?;
    }
    write!(out, "{}", if args.json { "{" } else { "" })?;
    for entry in &entries {
        let member = match prepare(&input, entry, args) {
            Ok(member) => member,
            Err(error) => {
                status = terminal::report(&error);
                continue;
            }
        };
        if !shown.is_empty() {
            write!(out, "{}", if args.json { ", " } else { "\n\n" })?;
        }
        out.write_all(&member.start)?;
        member.rest.map_or(Ok(()), |array| write_json(array, out))?;
        shown.push(entry);
    }
    writeln!(out, "{}", if args.json { "}" } else { "" })?;
    out.flush()?;
    input.warn(shown)?;
    Ok(status)
}

/// The output for one member among several. It is known to be sound before any of it is printed.
struct Prepared<'a> {
    start: Vec<u8>,
    /// An array whose JSON follows, which may be larger than memory.
    rest: Option<Array<'a>>,
}

fn prepare<'a>(input: &'a Input, entry: &Entry, args: &Args) -> Result<Prepared<'a>> {
    let header = input.array(entry)?.header()?;
    let mut start = Vec::new();
    if args.json {
        write!(start, "{}: ", json::string(entry.title()))?;
    } else {
        let title = format!("{}: {} {}", entry.title(), header.dtype(), tuple(header.shape()));
        writeln!(start, "{}", escape(title))?;
    }
    if !args.json || args.stats || header.dtype().has_objects() {
        show(input, entry, args, &mut start)?;
        return Ok(Prepared { start, rest: None });
    }
    input.check_whole(entry)?;
    if args.slice.is_none() {
        input.verify(entry)?;
    }
    Ok(Prepared { start, rest: Some(input.sliced(entry, args.slice.as_deref())?) })
}

/// Prints Python's values as they are, whatever array they would make.
fn show_objects(input: &Input, entry: &Entry, args: &Args, out: &mut dyn Write) -> Result<()> {
    let read;
    let value = match input.value(entry) {
        Some(value) if args.slice.is_none() && !input.selects_field() => value,
        _ => {
            let mut objects = input.array(entry)?.objects()?;
            if let Some(text) = &args.slice {
                let slice = slice::parse(text, objects.shape());
                objects = objects
                    .slice_move(&slice.map_err(|error| in_context(input.label(entry), error))?[..]);
            }
            read = Object::from(objects);
            &read
        }
    };
    if args.json { json::write_object(value, out) } else { Ok(write!(out, "{value}")?) }
}

fn show(input: &Input, entry: &Entry, args: &Args, out: &mut dyn Write) -> Result<()> {
    let is_whole = !args.stats && args.slice.is_none() && !input.selects_field();
    if args.json && is_whole && entry.location.is_some() {
        return show_objects(input, entry, args, out);
    }
    // One field of a table may have no objects, and is then printed as any array is.
    if entry.has_objects() && !args.stats && input.array(entry)?.header()?.dtype().has_objects() {
        // Among the members of a dict, these flags are meant for the arrays.
        let is_one_of_many = entry.location.is_some() && args.member.is_none();
        if args.json || is_one_of_many || (!args.all && args.precision.is_none()) {
            return show_objects(input, entry, args, out);
        }
        let why = "`--all` and `--precision` are not for Python objects; `--json` prints them all";
        return Err(in_context(input.label(entry), anyhow::anyhow!(why)));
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
        bail!("`--all` prints at most {MAX_PRINTED} values; {advice}");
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
