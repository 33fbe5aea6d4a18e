//! `npy show`

mod sparse;
mod stats;

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use ndarray::Order;
use ndnpy::{AnyArray, Cast, Dataset, Entry, Object, PrintOptions, numpy_slice};

use crate::blocks::{block_items, blocks};
use crate::error::in_context;
use crate::input::{Input, has_objects};
use crate::location::Location;
use crate::options::ReadOptions;
use crate::terminal::{self, Status, escape, tuple};
use crate::{json, matrix};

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

impl Args {
    /// Whether something is asked of each array, beyond its values.
    fn looks_into_arrays(&self) -> bool {
        self.stats || self.slice.is_some() || !self.reading.fields.is_empty()
    }
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let mut input = Input::open(&args.file, args.reading.clone())?;
    // JSON keeps the nesting of a saved dict.
    if !args.json || args.member.is_some() || args.looks_into_arrays() {
        input.unfold_dicts(args.member.as_slice())?;
    }
    let entry = match &args.member {
        None if input.has_members() => return show_all(&input, input.arrays(), args, out),
        None => input.tree.entries()[0].clone(),
        Some(name) => match input.tree.select(name) {
            under
                if under.first().is_some_and(|first| {
                    first.pickle().is_none() && first.name().len() > name.len()
                }) =>
            {
                return show_all(
                    &input,
                    under.into_iter().filter(|entry| entry.is_array()).collect(),
                    args,
                    out,
                );
            }
            _ => input.tree.find(name)?,
        },
    };
    show(&input, &entry, args, out)?;
    writeln!(out)?;
    out.flush()?;
    input.warn([&entry])?;
    Ok(Status::Success)
}

fn show_all(
    input: &Input,
    mut entries: Vec<&Entry>,
    args: &Args,
    out: &mut dyn Write,
) -> Result<Status> {
    let lacks_stats =
        |entry: &Entry| input.array(entry).is_ok_and(|array| !stats::has_stats(array.dtype()));
    entries.retain(|entry| !(args.stats && lacks_stats(entry)));
    let (mut status, mut shown, mut separator) = (Status::Success, Vec::new(), "");
    // The other flags apply to each member, and so to the arrays that a sparse matrix is made of.
    let matrices = if args.json || args.looks_into_arrays() {
        Vec::new()
    } else {
        input.tree.sparse_matrices()
    };
    for matrix in matrices {
        if entries.iter().any(|entry| matrix::has_part(&matrix, entry))
            && let Some(values) = matrix::read_or_warn(&matrix)
        {
            write!(out, "{}", std::mem::replace(&mut separator, "\n\n"))?;
            sparse::show(&matrix, values, args, out)?;
            entries.retain(|entry| !matrix::has_part(&matrix, entry));
        }
    }
    write!(out, "{}", if args.json { "{" } else { "" })?;
    for entry in entries {
        match prepare(input, entry, args) {
            Ok(member) => {
                write!(
                    out,
                    "{}",
                    std::mem::replace(&mut separator, if args.json { ", " } else { "\n\n" })
                )?;
                out.write_all(&member.start)?;
                member.rest.map_or(Ok(()), |array| write_json(&array, out))?;
                shown.push(entry);
            }
            Err(error) => status = terminal::report(&error),
        }
    }
    writeln!(out, "{}", if args.json { "}" } else { "" })?;
    out.flush()?;
    input.warn(shown)?;
    Ok(status)
}

/// The output for one member among several. It is known to be sound before any of it is printed.
struct Prepared {
    start: Vec<u8>,
    /// An array whose JSON follows, which may be larger than memory.
    rest: Option<Dataset>,
}

fn prepare(input: &Input, entry: &Entry, args: &Args) -> Result<Prepared> {
    let (array, mut start) = (input.array(entry)?, Vec::new());
    if args.json {
        json::write(entry.unique_name(), &mut start)?;
        write!(start, ": ")?;
    } else {
        writeln!(
            start,
            "{}",
            escape(format!("{}: {} {}", entry.unique_name(), array.dtype(), tuple(array.shape())))
        )?;
    }
    if !args.json || args.stats || array.dtype().has_objects() {
        show(input, entry, args, &mut start)?;
        return Ok(Prepared { start, rest: None });
    }
    entry.check_len()?;
    if args.slice.is_none() {
        entry.verify()?;
    }
    Ok(Prepared { start, rest: Some(input.plain(entry, args.slice.as_deref(), Cast::Checked)?) })
}

/// Prints Python's values as they are, whatever array they would make.
fn show_objects(input: &Input, entry: &Entry, args: &Args, out: &mut dyn Write) -> Result<()> {
    if entry.pickle().is_some() && !args.looks_into_arrays() {
        let value = entry.value()?;
        return if args.json {
            json::write_object(&value, out)
        } else {
            Ok(write!(out, "{value}")?)
        };
    }
    let mut objects = input.objects(entry)?;
    if let Some(text) = &args.slice {
        let slice = numpy_slice(text, objects.shape())
            .map_err(|error| in_context(input.label(entry), error))?;
        objects = objects.slice_move(&slice[..]);
    }
    if args.json {
        let shape = objects.shape().to_vec();
        return json::write_items(&shape, objects.into_iter().map(Ok), out);
    }
    Ok(write!(out, "{}", Object::from(objects))?)
}

fn show(input: &Input, entry: &Entry, args: &Args, out: &mut dyn Write) -> Result<()> {
    if args.json && !args.looks_into_arrays() && entry.pickle().is_some() {
        return show_objects(input, entry, args, out);
    }
    // One field of a table may have no objects, and is then printed as any array is.
    if has_objects(entry)
        && !args.stats
        && (!input.selects_field() || input.array(entry)?.dtype().has_objects())
    {
        // Among the members of a dict, these flags are meant for the arrays.
        let is_one_of_many = entry.pickle().is_some() && args.member.is_none();
        if args.json || is_one_of_many || (!args.all && args.precision.is_none()) {
            return show_objects(input, entry, args, out);
        }
        bail!(
            "{}: `--all` and `--precision` are not for Python objects; `--json` prints them all",
            input.label(entry)
        );
    }
    let array = input.plain(entry, args.slice.as_deref(), Cast::Checked)?;
    match (args.stats, args.json) {
        (true, true) => json::write_object(&stats::of(&array, args.axis)?, out),
        (true, false) => Ok(write!(
            out,
            "{}",
            stats_lines(&stats::of(&array, args.axis)?, "", args)?.join("\n")
        )?),
        (false, true) => write_json(&array, out),
        (false, false) => Ok(write!(out, "{}", text(&array, args)?)?),
    }
}

fn text(array: &Dataset<impl ndnpy::Input + ?Sized>, args: &Args) -> Result<String> {
    let header = array.selected_header()?;
    // An item may be a record of many values.
    if args.all && (header.item_count() as u64).max(header.data_len() / 16) > MAX_PRINTED {
        let advice = "use `--slice`, `--json`, or `npy convert` to CSV";
        bail!("`--all` prints at most {MAX_PRINTED} values; {advice}");
    }
    let options = PrintOptions::new().all(args.all);
    Ok(args.precision.map_or(options, |digits| options.precision(digits)).print(array)?)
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
            Object::Array(values) => text(&values.reader(), args)?,
            Object::Float(value) => text(&AnyArray::new(value)?.reader(), args)?,
            _ => value.to_string(),
        };
        let value = value.replace('\n', &format!("\n{indent}      "));
        lines.push(format!("{indent}{key:4}  {value}"));
    }
    Ok(lines)
}

fn write_json(array: &Dataset, out: &mut dyn Write) -> Result<()> {
    let header = array.selected_header()?;
    // On one terminal, the bar and the values would run into each other.
    let mut blocks = blocks(array, Order::C, block_items(&header), !io::stdout().is_terminal())?;
    let items = blocks.by_ref().flat_map(|block| {
        match block.and_then(|block| Ok(block.reader().read_objects()?)) {
            Ok(objects) => objects.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }
    });
    json::write_items(header.shape(), items, out)?;
    // The end of the blocks is what checks a CRC.
    blocks.try_for_each(|block| block.map(drop))
}
