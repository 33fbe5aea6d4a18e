//! `npy concat`

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Context, Result, anyhow, bail};
use ndnpy::{DType, Dataset, Entry, Layout, Tree};

use crate::dtypes;
use crate::error::in_context;
use crate::input::{Input, has_objects};
use crate::location::{Location, stem};
use crate::options::ReadOptions;
use crate::output::{Action, Destination, Job, Output, Source};
use crate::terminal::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "IN")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    inputs: Vec<Location>,
    #[command(flatten)]
    output: Output,
    /// The axis to join along; a negative one counts from the end
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    axis: isize,
    /// Join along a new axis, which goes where --axis says
    #[arg(long)]
    stack: bool,
    /// Join only this member of each input; may be repeated
    #[arg(long = "member", value_name = "NAME")]
    members: Vec<String>,
    #[command(flatten)]
    reading: ReadOptions,
}

/// The arrays that become one, and its name.
type Group = (String, Vec<Dataset>);

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let destination = Destination::of_join(&args.output, &args.inputs)?;
    let (mut groups, mut inputs) = (Vec::<Group>::new(), Vec::new());
    for path in &args.inputs {
        let mut input = Input::open_among_many(path, args.reading.clone())?;
        input.unfold_dicts(&args.members)?;
        if destination.replaces(path) {
            check_replaceable(&input, args)?;
        }
        let entries = chosen_entries(&input, &args.members)?;
        for (entry, number) in
            entries.iter().zip(assign_groups(&input, &entries, &mut groups, args)?)
        {
            groups[number].1.push(piece(&input, entry, args)?);
        }
        inputs.push((input, entries));
    }

    let mut joined = Vec::new();
    for (name, pieces) in groups {
        let array = join(pieces, args)?;
        joined.push(Entry::new(name, array.selected_header()?, move || Ok(array.clone())));
    }
    let (path, layout) =
        (&args.output.path, if joined.len() == 1 { Layout::Single } else { Layout::Named });
    let input = Input::of_tree(path, Tree::new(path, layout, joined));
    let job = |entry: &Entry| Job {
        name: entry.name().to_owned(),
        entry: entry.clone(),
        action: Action::Convert,
    };
    let jobs = input.tree.entries().iter().map(job).collect();
    let status = destination
        .write(&[Source { input, real_path: None, jobs, skips_unreadable: false }], out)?;
    inputs.iter().try_for_each(|(input, entries)| input.warn(entries))?;
    if inputs.iter().any(|(input, _)| !input.attributes.is_empty()) {
        terminal::warn("the attributes of the inputs are left out; `npy info --attrs` shows them");
    }
    Ok(status)
}

fn check_replaceable(input: &Input, args: &Args) -> Result<()> {
    let has_others =
        !input.tree.losses().is_empty() || !input.tree.entries().iter().all(Entry::is_array);
    if !args.members.is_empty() || input.selects_field() || has_others {
        bail!(
            "{}: all in it that is not joined would be lost; write to another file",
            input.path.display()
        );
    }
    input.check_replaceable()
}

fn chosen_entries(input: &Input, names: &[String]) -> Result<Vec<Entry>> {
    if names.is_empty() {
        if !input.tree.sparse_matrices().is_empty() {
            bail!(
                "{}: sparse matrices cannot be joined; `npy convert` makes a dense .npy file of one",
                input.path.display()
            );
        }
        return Ok(input.arrays().into_iter().cloned().collect());
    }
    let mut entries = Vec::new();
    for name in names {
        match input.tree.select(name) {
            under if !under.is_empty() && under[0].name().len() > name.len() => {
                entries.extend(under.into_iter().cloned())
            }
            _ => entries.push(input.tree.find(name)?),
        }
    }
    Ok(entries)
}

/// The group of each entry. Members join those of the same name, and all the arrays of a series
/// join each other. The first input makes the groups.
fn assign_groups(
    input: &Input,
    entries: &[Entry],
    groups: &mut Vec<Group>,
    args: &Args,
) -> Result<Vec<usize>> {
    let has_names = input.tree.layout() == Layout::Named;
    if groups.is_empty() && has_names {
        groups.extend(entries.iter().map(|entry| (entry.name().to_owned(), Vec::new())));
    } else if groups.is_empty() {
        groups.push((stem(&args.output.path), Vec::new()));
    }
    if groups.len() == 1 && (entries.len() == 1 || !has_names) {
        return Ok(vec![0; entries.len()]);
    }
    let mut by_name: HashMap<&str, usize> = groups.iter().map(|group| &*group.0).zip(0..).collect();
    let numbers: Option<Vec<usize>> =
        entries.iter().map(|entry| by_name.remove(entry.name())).collect();
    numbers.filter(|numbers| has_names && !numbers.is_empty() && by_name.is_empty()).ok_or_else(
        || {
            let why = "the inputs must have arrays of the same names; choose some with `--member`";
            in_context(input.path.display(), anyhow!(why))
        },
    )
}

fn piece(input: &Input, entry: &Entry, args: &Args) -> Result<Dataset> {
    if has_objects(entry) && !input.selects_field() {
        bail!(
            "{}: object arrays cannot be joined; `npy convert --unpickle` makes plain ones",
            input.label(entry)
        );
    }
    let array = input.plain(entry, None, ndnpy::Cast::Checked)?;
    if array.shape().is_empty() && !args.stack {
        bail!("{}: a 0-d array has no axis to join along; use `--stack`", input.label(entry));
    }
    let within_limit = args.reading.opening.limits.check(array.selected_header()?.data_len());
    within_limit.map_err(|error| in_context(input.label(entry), error))?;
    entry.check_len()?;
    // A slice of the join would skip the CRC.
    if args.output.slice.is_some() && !input.is_remote() {
        entry.verify()?;
    }
    Ok(array.cast(args.output.cast()))
}

fn join(mut pieces: Vec<Dataset>, args: &Args) -> Result<Dataset> {
    let first = pieces.first().context("there is nothing to join")?.dtype();
    let common = DType::promote(pieces.iter().map(Dataset::dtype));
    let dtype = match (&args.output.dtype, common) {
        (Some(wanted), common) => dtypes::complete(wanted, common.as_ref().unwrap_or(first))?,
        (None, Some(common)) => common,
        (None, None) => {
            let odd = pieces
                .iter()
                .map(Dataset::dtype)
                .find(|own| DType::promote([first, own]).is_none());
            bail!(
                "no dtype holds all of {first} and {}; choose one with `--dtype`",
                odd.unwrap_or(first)
            );
        }
    };
    if args.output.dtype.is_some() {
        pieces = pieces
            .into_iter()
            .map(|piece| piece.astype(dtype.clone()))
            .collect::<Result<_, _>>()?;
    }
    Ok(if args.stack {
        Dataset::stack_along(args.axis, pieces)?
    } else {
        Dataset::concat_along(args.axis, pieces)?
    })
}
