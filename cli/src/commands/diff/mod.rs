//! `npy diff`

mod parts;
mod sparse;
mod tally;
mod tolerance;
mod values;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};

use anyhow::{anyhow, bail};
use serde_json::Value;

use crate::array::{Array, order_of};
use crate::entry::Entry;
use crate::formats::{Layout, is_standard_stream};
use crate::input::Input;
use crate::location::Location;
use crate::options::ReadOptions;
use crate::sparse::{Description, Matrix, is_part};
use crate::terminal::{self, escape, tuple};
use crate::{Result, Status, json};
use tally::Tally;
use tolerance::Tolerance;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    a: Location,
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    b: Location,
    /// Numbers agree if |a - b| <= atol + rtol * |b|
    #[arg(long, default_value_t = 0.0, value_parser = parse_tolerance)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, default_value_t = 0.0, value_parser = parse_tolerance)]
    atol: f64,
    /// Compare only this member; may be repeated
    #[arg(long = "member", value_name = "NAME")]
    members: Vec<String>,
    /// Print a JSON list with an object for each comparison
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadOptions,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| *value >= 0.0).ok_or("expected a number that is not negative")
}

/// One of the two things that are compared.
#[derive(Clone, Copy)]
struct Side<'a> {
    input: &'a Input,
    entry: &'a Entry,
}

impl<'a> Side<'a> {
    fn array(self) -> Result<Array<'a>> {
        self.input.array(self.entry)
    }

    fn bytes(self) -> Result<Box<dyn Read + 'a>> {
        self.input.bytes(self.entry)
    }
}

/// The outcome for one pair of arrays.
struct Verdict {
    is_equal: bool,
    /// The line of output that explains it.
    text: String,
    /// `None` if the values were not compared.
    tally: Option<Tally>,
}

impl Verdict {
    fn different(text: String) -> Self {
        Self { is_equal: false, text, tally: None }
    }

    fn of_values(tally: Tally, note: &str) -> Self {
        Self {
            is_equal: !tally.has_differences(),
            text: tally.summary() + note,
            tally: Some(tally),
        }
    }

    fn json(&self, name: Option<&str>) -> Value {
        let mut object = self.tally.as_ref().map(Tally::json).unwrap_or_default();
        object.insert("name".into(), name.into());
        object.insert("equal".into(), self.is_equal.into());
        object.insert("message".into(), self.text.as_str().into());
        object.into()
    }
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if is_standard_stream(&args.a) && is_standard_stream(&args.b) {
        bail!("only one of the two can be standard input");
    }
    let (mut a, mut b) = (args.reading.open(&args.a)?, args.reading.open(&args.b)?);
    a.open_dicts(&args.members)?;
    b.open_dicts(&args.members)?;
    let tolerance = Tolerance { relative: args.rtol, absolute: args.atol };
    let [mut entries_a, mut entries_b] = choose_entries([&a, &b], &args.members)?;
    let are_sparse = args.members.is_empty()
        && [&a, &b].iter().all(|input| !input.selects_field() && Description::of(input).is_some());
    let matrices = are_sparse.then(|| Some((Matrix::of(&a)?, Matrix::of(&b)?))).flatten();
    if matrices.is_some() {
        entries_a.retain(|entry| !is_part(entry));
        entries_b.retain(|entry| !is_part(entry));
    }
    let layouts = [a.layout(), b.layout()];
    // One array is a series of one.
    let dicts = [&a, &b].map(|input| input.saved_dict().is_some());
    let is_whole_dict = dicts.contains(&true) && args.members.is_empty();
    let is_lone = layouts.contains(&Layout::Single) && !is_whole_dict;
    let has_names = !is_lone || (layouts.contains(&Layout::Series) && args.members.is_empty());
    if !has_names && (entries_a.len(), entries_b.len()) != (1, 1) {
        let why = "one array can be compared only with one other; choose it with `--member`";
        bail!(why);
    }
    let mut partners = find_partners(&entries_a, &entries_b);
    if is_lone {
        partners = (0..entries_a.len()).map(|number| (number == 0).then_some(0)).collect();
    }

    let are_copies = match (entries_a.first(), entries_b.first(), dicts) {
        (Some(own), Some(other), [true, true]) => {
            same_bytes(a.stored_bytes(own)?, b.stored_bytes(other)?)?
        }
        _ => false,
    };

    let (has_differed, mut has_failed, mut objects) = (Cell::new(false), false, Vec::new());
    let mut report = |name: &str, verdict: Verdict| {
        has_differed.set(has_differed.get() || !verdict.is_equal);
        let name = has_names.then_some(name);
        if args.json {
            objects.push(verdict.json(name));
            return Ok(());
        }
        let prefix = name.map(|name| format!("{name}: ")).unwrap_or_default();
        writeln!(out, "{}", escape(prefix + &verdict.text)).and_then(|()| out.flush())
    };
    if let Some((matrix_a, matrix_b)) = &matrices {
        report("matrix", sparse::compare(matrix_a, matrix_b, tolerance)?)?;
    }
    let only_in = |input: &Input| Verdict::different(format!("only in {}", input.path.display()));
    for (entry, partner) in entries_a.iter().zip(&partners) {
        let Some(other) = partner.map(|partner| &entries_b[partner]) else {
            report(entry.title(), only_in(&a))?;
            continue;
        };
        let sides = (Side { input: &a, entry }, Side { input: &b, entry: other });
        match compare(sides.0, sides.1, tolerance, are_copies) {
            Ok(verdict) => report(if a.has_members() { entry } else { other }.title(), verdict)?,
            Err(error) if has_names => {
                terminal::report(&error);
                has_failed = true;
            }
            Err(error) => return Err(error),
        }
    }
    let matched: HashSet<usize> = partners.into_iter().flatten().collect();
    for (number, entry) in entries_b.iter().enumerate() {
        if !matched.contains(&number) {
            report(entry.title(), only_in(&b))?;
        }
    }
    // Members do not tell a list from a tuple or an array, or the key 1 from the key "1".
    if let (Some(dict_a), Some(dict_b)) = (a.saved_dict(), b.saved_dict())
        && is_whole_dict
        && !(are_copies
            || has_failed
            || has_differed.get()
            || a.selects_field()
            || args.reading.assumes())
        && values::compare_object(dict_a, dict_b, tolerance).counts
    {
        let text = "the members agree, but a container or a key has another type";
        report("the dicts", Verdict::different(text.into()))?;
    }
    if args.json {
        writeln!(out, "{}", json::text(&objects.into()))?;
    }
    if has_failed {
        return Ok(Status::Error);
    }
    a.warn(&entries_a)?;
    b.warn(&entries_b)?;
    Ok(if has_differed.get() { Status::Mismatch } else { Status::Success })
}

/// The members with these names, or all if there is no name. A lone array is always taken.
fn choose_entries(inputs: [&Input; 2], names: &[String]) -> Result<[Vec<Entry>; 2]> {
    let mut unmatched: HashSet<&str> = names.iter().map(String::as_str).collect();
    let entries = inputs.map(|input| {
        let mut entries = input.entries();
        if input.has_members() && !names.is_empty() {
            entries.retain(|entry| names.iter().any(|name| entry.is_named(name)));
            unmatched.retain(|name| !entries.iter().any(|entry| entry.is_named(name)));
        }
        entries
    });
    match names.iter().find(|name| unmatched.contains(name.as_str())) {
        Some(name) => Err(anyhow!("neither file has a member named {name:?}")),
        None => Ok(entries),
    }
}

/// For each member of `a`, the index of its partner in `b`. Members match by their whole names
/// first, because an archive may have both `x` and `x.npy`, and then by their names without `.npy`.
fn find_partners(a: &[Entry], b: &[Entry]) -> Vec<Option<usize>> {
    let mut by_file_name: HashMap<_, _> = b.iter().map(Entry::file_name).zip(0..).collect();
    let mut partners: Vec<Option<usize>> =
        a.iter().map(|entry| by_file_name.remove(entry.file_name())).collect();
    let mut by_name: HashMap<&str, usize> =
        by_file_name.into_values().map(|number| (&*b[number].name, number)).collect();
    for (entry, partner) in a.iter().zip(&mut partners) {
        *partner = partner.or_else(|| by_name.remove(&*entry.name));
    }
    partners
}

/// With `are_copies`, both lie in saved dicts that have the same bytes.
fn compare(a: Side<'_>, b: Side<'_>, tolerance: Tolerance, are_copies: bool) -> Result<Verdict> {
    if !a.entry.is_array() || !b.entry.is_array() {
        let is_equal = same_bytes(a.bytes()?, b.bytes()?)?;
        let text = if is_equal { "same bytes" } else { "the bytes differ" };
        return Ok(Verdict { is_equal, text: text.into(), tally: None });
    }
    let (header, other) = (a.array()?.header()?, b.array()?.header()?);
    let dtypes = format!("dtypes {} and {}", header.dtype(), other.dtype());
    if header.shape() != other.shape() {
        return Ok(shapes_differ(header.shape(), other.shape()));
    }

    let mut tally;
    if header.dtype().has_objects() || other.dtype().has_objects() {
        // A pickle has a shape of its own, which need not be that of the header.
        let (objects_a, objects_b) = (a.array()?.objects()?, b.array()?.objects()?);
        if objects_a.shape() != objects_b.shape() {
            return Ok(shapes_differ(objects_a.shape(), objects_b.shape()));
        }
        tally = Tally::new(objects_a.shape(), order_of(&header));
        // Equal bytes are the only proof that two opaque objects are equal.
        let are_pickles =
            [a, b].iter().all(|side| side.entry.has_objects() && side.entry.location.is_none());
        if !(are_copies || are_pickles && same_bytes(a.bytes()?, b.bytes()?)?) {
            let differences = values::compare_objects(&objects_a, &objects_b, tolerance);
            tally.add(&differences, &vec![0; differences.ndim()]);
        }
    } else if values::are_comparable(header.dtype(), other.dtype()) {
        tally = Tally::new(header.shape(), order_of(&header));
        parts::for_each(a, b, [&header, &other], &mut |a, b, origin| {
            if a != b {
                tally.add(&values::compare_arrays(a, b, tolerance)?, origin);
            }
            Ok(())
        })?;
    } else {
        return Ok(Verdict::different(format!("the {dtypes} hold different things")));
    }
    let note = if header.dtype() == other.dtype() { String::new() } else { format!(" ({dtypes})") };
    Ok(Verdict::of_values(tally, &note))
}

fn shapes_differ(a: &[usize], b: &[usize]) -> Verdict {
    Verdict::different(format!("the shapes differ: {} and {}", tuple(a), tuple(b)))
}

fn same_bytes(mut a: impl Read, mut b: impl Read) -> Result<bool> {
    loop {
        let (mut block_a, mut block_b) = (Vec::new(), Vec::new());
        a.by_ref().take(1 << 20).read_to_end(&mut block_a)?;
        b.by_ref().take(1 << 20).read_to_end(&mut block_b)?;
        if block_a != block_b || block_a.is_empty() {
            return Ok(block_a == block_b);
        }
    }
}
