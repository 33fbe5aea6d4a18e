//! `npy diff`

mod folders;
mod pair;
mod parts;
mod report;
mod sparse;
mod tally;
mod tolerance;
mod values;
mod verdict;

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::{Result, bail};
use ndnpy::{Entry, Layout};

use crate::blocks::same_bytes;
use crate::input::Input;
use crate::location::{Location, is_standard_stream};
use crate::options::ReadOptions;
use crate::terminal::{self, Status};
use crate::{folder, matrix};
use parts::Side;
use report::Report;
use tolerance::Tolerance;
use verdict::Verdict;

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

/// How the entries of two files find their partners.
#[derive(Clone, Copy, PartialEq)]
enum Pairing {
    /// One file is a lone array, and the other must offer one too.
    Lone,
    /// One array is a series of one, so it goes with the first of the other file's.
    First,
    ByName,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if is_standard_stream(&args.a) && is_standard_stream(&args.b) {
        bail!("only one of the two can be standard input");
    }
    let mut report = Report::new(out, args.json);
    let compare =
        |a: &Location, b: &Location, report: &mut Report<'_>| compare_files(a, b, args, report);
    if folder::is_folder(&args.a) && folder::is_folder(&args.b) {
        folders::compare([&args.a, &args.b], &mut report, compare)?;
    } else {
        compare(&args.a, &args.b, &mut report)?;
    }
    report.finish()
}

fn compare_files(a: &Location, b: &Location, args: &Args, report: &mut Report<'_>) -> Result<()> {
    let open = |path| {
        let mut input = match folder::is_folder(path) {
            true => folder::as_archive(path, &args.reading)?,
            false => Input::open(path, args.reading.clone())?,
        };
        input.unfold_dicts(&args.members).map(|()| input)
    };
    let inputs @ [a, b] = [&open(a)?, &open(b)?];
    let tolerance = Tolerance { relative: args.rtol, absolute: args.atol };
    let mut entries = choose_entries(inputs, &args.members)?;
    let pairing = choose_pairing(inputs, &mut entries, args)?;
    report.shows_names = pairing != Pairing::Lone;
    if !a.selects_field() {
        compare_matrices(inputs, &mut entries, tolerance, report)?;
    }
    // Equal bytes are the only proof that two opaque objects are equal.
    let are_copies = match (a.saved_dict(), b.saved_dict()) {
        (Some(own), Some(other)) => same_bytes(own.bytes()?, other.bytes()?)?,
        _ => false,
    };

    let [entries_a, entries_b] = &entries;
    let partners = match pairing {
        Pairing::ByName => find_partners(entries_a, entries_b),
        Pairing::Lone | Pairing::First => {
            (0..entries_a.len()).map(|number| (number == 0).then_some(0)).collect()
        }
    };
    let only_in = |input: &Input| Verdict::different(format!("only in {}", input.path.display()));
    for (entry, partner) in entries_a.iter().zip(&partners) {
        let Some(other) = partner.map(|partner| &entries_b[partner]) else {
            report.add(entry.unique_name(), only_in(a))?;
            continue;
        };
        match pair::compare(
            Side { input: a, entry },
            Side { input: b, entry: other },
            tolerance,
            are_copies,
        ) {
            Ok(verdict) => {
                report.add(if a.has_members() { entry } else { other }.unique_name(), verdict)?
            }
            Err(error) if pairing == Pairing::Lone => return Err(error),
            Err(error) => report.status = terminal::report(&error),
        }
    }
    let matched: HashSet<usize> = partners.into_iter().flatten().collect();
    for (_, entry) in entries_b.iter().enumerate().filter(|(number, _)| !matched.contains(number)) {
        report.add(entry.unique_name(), only_in(b))?;
    }
    if report.status == Status::Success && !are_copies && !args.reading.reinterprets() {
        compare_containers(inputs, &args.members, tolerance, report)?;
    }
    if report.status != Status::Error {
        a.warn(entries_a)?;
        b.warn(entries_b)?;
    }
    Ok(())
}

/// The members with these names, or all if there is no name. A lone array is always taken.
fn choose_entries(inputs: [&Input; 2], names: &[String]) -> Result<[Vec<Entry>; 2]> {
    let mut unmatched: HashSet<&String> = names.iter().collect();
    let entries = inputs.map(|input| {
        let mut entries = input.entries();
        if input.has_members() && !names.is_empty() {
            let mut chosen = HashSet::new();
            for (name, entry) in names.iter().flat_map(|name| {
                input.tree.select(name).into_iter().map(move |entry| (name, entry))
            }) {
                unmatched.remove(name);
                chosen.insert(entry.file_name());
            }
            entries.retain(|entry| chosen.contains(entry.file_name()));
        }
        entries.into_iter().cloned().collect()
    });
    match names.iter().find(|name| unmatched.contains(name)) {
        Some(name) => bail!("neither file has a member named {name:?}"),
        None => Ok(entries),
    }
}

/// A sparse matrix that meets a lone array is made dense.
fn choose_pairing(
    inputs: [&Input; 2],
    entries: &mut [Vec<Entry>; 2],
    args: &Args,
) -> Result<Pairing> {
    let layouts = inputs.map(|input| input.tree.layout());
    if !layouts.contains(&Layout::Single) {
        return Ok(Pairing::ByName);
    }
    for (input, entries) in inputs.into_iter().zip(&mut *entries) {
        if let Some(matrix) = matrix::only(&input.tree, &entries.iter().collect::<Vec<_>>()) {
            *entries = vec![matrix::dense(&input.path, &matrix, args.reading.opening.limits)?];
            return Ok(Pairing::Lone);
        }
    }
    match (args.members.is_empty(), entries.each_ref().map(Vec::len)) {
        (true, _) if inputs.iter().any(|input| input.saved_dict().is_some()) => Ok(Pairing::ByName),
        (true, _) if layouts.contains(&Layout::Series) => Ok(Pairing::First),
        (_, [1, 1]) => Ok(Pairing::Lone),
        _ => bail!("one array can be compared only with one other; choose it with `--member`"),
    }
}

/// Compares the sparse matrices that both files have, and takes their parts out of `entries`.
fn compare_matrices(
    inputs: [&Input; 2],
    entries: &mut [Vec<Entry>; 2],
    tolerance: Tolerance,
    report: &mut Report<'_>,
) -> Result<()> {
    let [own, others] = [0, 1].map(|side| {
        let chosen: HashSet<&str> = entries[side].iter().map(Entry::file_name).collect();
        let mut matrices = inputs[side].tree.sparse_matrices();
        matrices.retain(|matrix| matrix.parts().all(|part| chosen.contains(part.file_name())));
        matrices
    });
    for a in &own {
        if let Some(b) = others.iter().find(|b| b.name() == a.name())
            && let Some(values_a) = matrix::read_or_warn(a)
            && let Some(values_b) = matrix::read_or_warn(b)
        {
            let name = if a.name().is_empty() { "matrix" } else { a.name() };
            report.add(name, sparse::compare([a, b], [&values_a, &values_b], tolerance)?)?;
            entries[0].retain(|entry| !matrix::has_part(a, entry));
            entries[1].retain(|entry| !matrix::has_part(b, entry));
        }
    }
    Ok(())
}

/// Members do not tell a list from a tuple or an array, or the key 1 from the key "1". So where both
/// files have pickled what was compared, its values are compared as a whole too.
fn compare_containers(
    inputs: [&Input; 2],
    names: &[String],
    tolerance: Tolerance,
    report: &mut Report<'_>,
) -> Result<()> {
    let mut containers = Vec::new();
    if let (Some(a), Some(b), []) = (inputs[0].saved_dict(), inputs[1].saved_dict(), names) {
        containers.push(("the dicts", a.clone(), b.clone()));
    }
    for name in names {
        let is_pickled = |input: &&Input| {
            input.tree.select(name).first().is_some_and(|entry| entry.pickle().is_some())
        };
        if inputs.iter().all(is_pickled)
            && let [Ok(a), Ok(b)] = inputs.map(|input| input.tree.find(name))
        {
            containers.push((name, a, b));
        }
    }
    for (name, a, b) in containers {
        if values::compare_object(&*a.value()?, &*b.value()?, tolerance).counts {
            report.add(
                name,
                Verdict::different(
                    "the members agree, but a container or a key has another type".into(),
                ),
            )?;
        }
    }
    Ok(())
}

/// For each member of `a`, the index of its partner in `b`. Members match by their whole names
/// first, because an archive may have both `x` and `x.npy`, and then by their names without `.npy`.
fn find_partners(a: &[Entry], b: &[Entry]) -> Vec<Option<usize>> {
    let mut by_file_name: HashMap<_, _> = b.iter().map(Entry::file_name).zip(0..).collect();
    let mut partners: Vec<Option<usize>> =
        a.iter().map(|entry| by_file_name.remove(entry.file_name())).collect();
    let mut by_name: HashMap<&str, usize> =
        by_file_name.into_values().map(|number| (b[number].name(), number)).collect();
    for (entry, partner) in a.iter().zip(&mut partners) {
        *partner = partner.or_else(|| by_name.remove(entry.name()));
    }
    partners
}
