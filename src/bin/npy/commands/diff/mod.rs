//! `npy diff`

mod parts;
mod tally;
mod tolerance;
mod values;

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};
use std::path::PathBuf;

use crate::array::{Array, order_of};
use crate::input::{Entry, Input, is_standard_stream};
use crate::options::ReadOptions;
use crate::terminal::{escape, tuple};
use crate::{Result, Status};
use tally::Tally;
use tolerance::Tolerance;

#[derive(clap::Args)]
pub struct Args {
    a: PathBuf,
    b: PathBuf,
    /// Numbers agree if |a - b| <= atol + rtol * |b|
    #[arg(long, default_value_t = 0.0, value_parser = parse_tolerance)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, default_value_t = 0.0, value_parser = parse_tolerance)]
    atol: f64,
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

/// A status, and the line of output that explains it.
type Verdict = (Status, String);

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if is_standard_stream(&args.a) && is_standard_stream(&args.b) {
        return Err("only one of the two can be standard input".into());
    }
    let (a, b) = (args.reading.open(&args.a)?, args.reading.open(&args.b)?);
    let tolerance = Tolerance { relative: args.rtol, absolute: args.atol };
    if a.is_archive() && b.is_archive() {
        return compare_archives(&a, &b, tolerance, out);
    }
    let ([entry_a], [entry_b]) = (&a.entries()[..], &b.entries()[..]) else {
        return Err("an NPY file can be compared only with an archive of one array".into());
    };
    let (a, b) = (Side { input: &a, entry: entry_a }, Side { input: &b, entry: entry_b });
    let (status, line) = compare(a, b, tolerance)?;
    writeln!(out, "{}", escape(line))?;
    Ok(status)
}

fn compare_archives(
    a: &Input,
    b: &Input,
    tolerance: Tolerance,
    out: &mut dyn Write,
) -> Result<Status> {
    let (entries_a, entries_b) = (a.entries(), b.entries());
    let only_in = |input: &Input| (Status::Mismatch, format!("only in {}", input.path.display()));
    let mut worst = Status::Success;
    let mut report = |entry: &Entry, (status, line): Verdict| {
        worst = worst.max(status);
        writeln!(out, "{}: {}", escape(entry.title()), escape(line)).and_then(|()| out.flush())
    };
    let partners = find_partners(&entries_a, &entries_b);
    for (entry, partner) in entries_a.iter().zip(&partners) {
        let verdict = match *partner {
            Some(partner) => {
                let other = Side { input: b, entry: &entries_b[partner] };
                compare(Side { input: a, entry }, other, tolerance)?
            }
            None => only_in(a),
        };
        report(entry, verdict)?;
    }
    let matched: HashSet<usize> = partners.into_iter().flatten().collect();
    for (number, entry) in entries_b.iter().enumerate() {
        if !matched.contains(&number) {
            report(entry, only_in(b))?;
        }
    }
    Ok(worst)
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

fn compare(a: Side<'_>, b: Side<'_>, tolerance: Tolerance) -> Result<Verdict> {
    if !a.entry.is_array() || !b.entry.is_array() {
        return Ok(if same_bytes(a.bytes()?, b.bytes()?)? {
            (Status::Success, "same bytes".into())
        } else {
            (Status::Mismatch, "the bytes differ".into())
        });
    }
    let (header, other) = (a.array()?.header()?, b.array()?.header()?);
    let dtypes = format!("dtypes {} and {}", header.dtype(), other.dtype());
    if header.shape() != other.shape() {
        return Ok(shapes_differ(header.shape(), other.shape()));
    }

    let mut tally;
    if a.entry.has_objects() || b.entry.has_objects() {
        // A pickle has a shape of its own, which need not be that of the header.
        let (objects_a, objects_b) = (a.array()?.objects()?, b.array()?.objects()?);
        if objects_a.shape() != objects_b.shape() {
            return Ok(shapes_differ(objects_a.shape(), objects_b.shape()));
        }
        tally = Tally::new(objects_a.shape(), order_of(&header));
        // Equal bytes are the only proof that two objects of an unknown class are equal.
        let is_copy = match (a.bytes(), b.bytes()) {
            (Ok(a), Ok(b)) => same_bytes(a, b)?,
            _ => false,
        };
        if !is_copy {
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
        return Ok((Status::Mismatch, format!("the {dtypes} hold different things")));
    }
    let note = if header.dtype() == other.dtype() { String::new() } else { format!(" ({dtypes})") };
    let status = if tally.has_differences() { Status::Mismatch } else { Status::Success };
    Ok((status, tally.summary() + &note))
}

fn shapes_differ(a: &[usize], b: &[usize]) -> Verdict {
    (Status::Mismatch, format!("the shapes differ: {} and {}", tuple(a), tuple(b)))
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
