//! `npy show`

mod stats;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use ndarray::Order;
use ndnpy::Object;

use crate::array::{Array, block_items};
use crate::input::{Entry, Input};
use crate::options::ReadOptions;
use crate::terminal::{escape, tuple};
use crate::{Result, Status, json, slice};

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    /// One array of an archive, instead of all
    member: Option<String>,
    /// A slice with NumPy's meaning, such as '10:20, ::2'
    #[arg(long, allow_hyphen_values = true)]
    slice: Option<String>,
    /// Print the minimum, maximum and mean, which leave NaNs out, and the count of NaNs
    #[arg(long)]
    stats: bool,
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
    if args.member.is_some() || !input.is_archive() {
        entries.iter().try_for_each(|entry| show(&input, entry, args, out))?;
        writeln!(out)?;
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
        let header = entry.header.as_ref().map_err(String::as_str)?;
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
    Ok(Status::Success)
}

fn show(input: &Input, entry: &Entry, args: &Args, out: &mut dyn Write) -> Result<()> {
    let mut array = input.array(entry)?;
    let slice = |shape: &[usize]| {
        let slice = args.slice.as_ref().map(|text| slice::parse(text, shape)).transpose();
        slice.map_err(|error| format!("{}: {error}", input.label(entry)))
    };
    if entry.has_objects() && !args.stats {
        let mut objects = array.objects()?;
        if let Some(slice) = slice(objects.shape())? {
            objects = objects.slice_move(&slice[..]);
        }
        return print(&Object::Objects(Box::new(objects)), args, out);
    }
    if let Some(slice) = slice(array.header()?.shape())? {
        array = array.slice(&slice);
    }
    match (args.stats, args.json) {
        (true, true) => print(&stats::of(array)?, args, out),
        (true, false) => Ok(write!(out, "{}", stats_lines(&stats::of(array)?, "").join("\n"))?),
        (false, true) => write_json(array, out),
        (false, false) => Ok(write!(out, "{}", array.preview()?)?),
    }
}

fn print(object: &Object, args: &Args, out: &mut dyn Write) -> Result<()> {
    if args.json { json::write_object(object, out) } else { Ok(write!(out, "{object}")?) }
}

fn stats_lines(stats: &Object, indent: &str) -> Vec<String> {
    let Object::Dict(entries) = stats else { return Vec::new() };
    let lines = entries.iter().flat_map(|(key, value)| {
        let key = escape(key.as_str().unwrap_or_default());
        match value {
            Object::Dict(_) => {
                [vec![format!("{indent}{key}:")], stats_lines(value, &format!("{indent}  "))]
                    .concat()
            }
            _ => vec![format!("{indent}{key:4}  {value}")],
        }
    });
    lines.collect()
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
