//! `npy diff`

mod values;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::PathBuf;

use ndarray::{ArrayD, Order};
use ndnpy::Object;

use crate::array::{block_items, order_of};
use crate::input::{Assumptions, Entry, Input, is_standard_stream};
use crate::terminal::{escape, tuple};
use crate::{Result, Status};
use values::{Gap, Tolerance};

#[derive(clap::Args)]
pub struct Args {
    a: PathBuf,
    b: PathBuf,
    /// Numbers agree if |a - b| <= atol + rtol * |b|
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    #[command(flatten)]
    assumptions: Assumptions,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| *value >= 0.0).ok_or("expected a number that is not negative")
}

type Side<'a> = (&'a Input, &'a Entry);

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if is_standard_stream(&args.a) && is_standard_stream(&args.b) {
        return Err("only one of the two can be standard input".into());
    }
    let (a, b) = (args.assumptions.open(&args.a)?, args.assumptions.open(&args.b)?);
    let (entries_a, entries_b) = (a.entries(), b.entries());
    let tolerance = Tolerance { relative: args.rtol, absolute: args.atol };
    if !(a.is_archive() && b.is_archive()) {
        let ([entry_a], [entry_b]) = (&entries_a[..], &entries_b[..]) else {
            return Err("an NPY file can be compared only with an archive of one array".into());
        };
        let (status, line) = compare((&a, entry_a), (&b, entry_b), tolerance)?;
        writeln!(out, "{}", escape(line))?;
        return Ok(status);
    }

    let mut worst = Status::Success;
    let mut unmatched: HashMap<&str, &Entry> =
        entries_b.iter().map(|entry| (&*entry.name, entry)).collect();
    let only_in = |input: &Input| (Status::Mismatch, format!("only in {}", input.path.display()));
    let mut report = |entry: &Entry, (status, line): (Status, String)| {
        worst = worst.max(status);
        writeln!(out, "{}: {}", escape(&entry.name), escape(line)).and_then(|()| out.flush())
    };
    for entry in &entries_a {
        let other = unmatched.remove(&*entry.name);
        report(
            entry,
            other.map_or_else(
                || Ok(only_in(&a)),
                |other| compare((&a, entry), (&b, other), tolerance),
            )?,
        )?;
    }
    for entry in entries_b.iter().filter(|entry| unmatched.contains_key(&*entry.name)) {
        report(entry, only_in(&b))?;
    }
    Ok(worst)
}

fn compare(a: Side<'_>, b: Side<'_>, tolerance: Tolerance) -> Result<(Status, String)> {
    if !a.1.is_array() || !b.1.is_array() {
        return Ok(match same_bytes(a.0.bytes(a.1)?, b.0.bytes(b.1)?)? {
            true => (Status::Success, "same bytes".into()),
            false => (Status::Mismatch, "the bytes differ".into()),
        });
    }
    let (mut array_a, mut array_b) = (a.0.array(a.1)?, b.0.array(b.1)?);
    let (header, other) = (array_a.header()?, array_b.header()?);
    let dtypes = format!("dtypes {} and {}", header.dtype(), other.dtype());
    let other_shapes = |a: &[usize], b: &[usize]| {
        (Status::Mismatch, format!("the shapes differ: {} and {}", tuple(a), tuple(b)))
    };
    if header.shape() != other.shape() {
        return Ok(other_shapes(header.shape(), other.shape()));
    }

    let mut tally = Tally { order: order_of(&header), seen: 0, differing: 0, worst: None };
    if a.1.has_objects() || b.1.has_objects() {
        let (objects_a, objects_b) = (array_a.objects()?, array_b.objects()?);
        if objects_a.shape() != objects_b.shape() {
            return Ok(other_shapes(objects_a.shape(), objects_b.shape()));
        }
        // Only this can tell that two objects of an unknown class are equal.
        let is_copy = match (a.0.bytes(a.1), b.0.bytes(b.1)) {
            (Ok(a), Ok(b)) => same_bytes(a, b)?,
            _ => false,
        };
        let gaps = values::compare_objects(&objects_a, &objects_b, tolerance);
        tally.add(&gaps.mapv_into(|gap| if is_copy { Gap::NONE } else { gap }));
    } else if values::are_comparable(header.dtype(), other.dtype()) {
        let items = block_items(&header).min(block_items(&other));
        for (a, b) in array_a.blocks(tally.order, items, true)?.zip(array_b.blocks(
            tally.order,
            items,
            false,
        )?) {
            tally.add(&values::compare_arrays(&a?, &b?, tolerance)?);
        }
    } else {
        return Ok((Status::Mismatch, format!("the {dtypes} hold different things")));
    }
    let note = if header.dtype() == other.dtype() { String::new() } else { format!(" ({dtypes})") };
    let status = if tally.differing == 0 { Status::Success } else { Status::Mismatch };
    Ok((status, tally.summary(header.shape()) + &note))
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

struct Tally {
    order: Order,
    seen: usize,
    differing: usize,
    /// With its position in `order`.
    worst: Option<(Gap, usize)>,
}

impl Tally {
    fn add(&mut self, gaps: &ArrayD<Gap>) {
        let in_order = if self.order.is_column_major() { gaps.t() } else { gaps.view() };
        in_order.iter().for_each(|&gap| {
            if gap > self.worst.map_or(Gap::NONE, |(worst, _)| worst) {
                self.worst = Some((gap, self.seen));
            }
            self.differing += usize::from(gap.differs);
            self.seen += 1;
        });
    }

    fn summary(&self, shape: &[usize]) -> String {
        let Some((gap, mut position)) = self.worst else {
            return match self.seen {
                1 => "the one value is equal".into(),
                seen => format!("all {seen} values are equal"),
            };
        };
        let mut index = shape.to_vec();
        let place = |len: &mut usize| {
            (*len, position) = (position % (*len).max(1), position / (*len).max(1))
        };
        match self.order.is_column_major() {
            true => index.iter_mut().for_each(place),
            false => index.iter_mut().rev().for_each(place),
        }
        let which = match gap.error {
            _ if !gap.is_known => "an object whose class cannot be compared is".into(),
            0.0 => "the first is".into(),
            error => format!("the largest error is {}", Object::Float(error)),
        };
        format!("{} of {} values differ; {which} at {index:?}", self.differing, self.seen)
    }
}
