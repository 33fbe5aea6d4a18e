//! `npy concat`

mod joined;

use std::io::Write;

use anyhow::{Context, anyhow};
use ndnpy::{ByteOrder, Cast, DType, Header, Kind, WriteOptions};

use super::convert::Output;
use super::convert::plan::{Job, Source, real_input_path};
use crate::entry::Entry;
use crate::error::in_context;
use crate::formats::foreign::{Foreign, ForeignArrays};
use crate::formats::{Layout, is_regular_file, stem};
use crate::input::Input;
use crate::location::Location;
use crate::options::ReadOptions;
use crate::terminal::{self, tuple};
use crate::{Result, Status, dtypes, slice};
use joined::{Joined, Piece, Spool};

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
type Group = (String, Vec<Piece>);

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    args.output.check()?;
    let (mut groups, mut spool, mut warnings) = (Vec::<Group>::new(), Spool::default(), Vec::new());
    for path in &args.inputs {
        let mut input = args.reading.open(path)?;
        input.open_dicts(&args.members)?;
        if real_input_path(path).is_some_and(|path| Some(path) == args.output.real_path()) {
            check_replaceable(&input, args)?;
        }
        let entries = match &args.members[..] {
            names @ [_, ..] => names.iter().map(|name| input.entry(name)).collect::<Result<_>>()?,
            [] => input.arrays(),
        };
        let numbers = assign_groups(&input, &entries, &mut groups, args)?;
        for (entry, number) in entries.iter().zip(numbers) {
            groups[number].1.push(piece(&input, entry, &mut spool, args)?);
        }
        warnings.extend(input.warnings(&entries)?);
    }

    let mut arrays = Vec::new();
    for (name, pieces) in groups {
        arrays.push((name, Ok(join(pieces, &mut spool, args)?)));
    }
    let (path, layout) =
        (&args.output.path, if arrays.len() == 1 { Layout::Single } else { Layout::Named });
    let input =
        Input::of_arrays(path, ForeignArrays::new(arrays, layout, path, &args.reading.opening));
    let job =
        |entry: Entry| Job { name: entry.name.clone(), entry, is_selected: true, is_copied: false };
    let jobs = input.entries().into_iter().map(job).collect();
    let status = args.output.write(&[Source::new(input, jobs)], out)?;
    warnings.iter().for_each(terminal::warn);
    Ok(status)
}

fn check_replaceable(input: &Input, args: &Args) -> Result<()> {
    let has_others = !input.hidden().is_empty() || !input.all_entries().iter().all(Entry::is_array);
    if !args.members.is_empty() || input.selects_field() || has_others {
        let why = "all in it that is not joined would be lost; write to another file";
        return Err(in_context(input.path.display(), anyhow::anyhow!(why)));
    }
    input.check_replaceable()
}

/// The group of each entry. Members join those of the same name, and all the arrays of a series
/// join each other. The first input makes the groups.
fn assign_groups(
    input: &Input,
    entries: &[Entry],
    groups: &mut Vec<Group>,
    args: &Args,
) -> Result<Vec<usize>> {
    let has_names = input.layout() == Layout::Named;
    if groups.is_empty() && has_names {
        groups.extend(entries.iter().map(|entry| (entry.name.clone(), Vec::new())));
    } else if groups.is_empty() {
        groups.push((stem(&args.output.path), Vec::new()));
    }
    if groups.len() == 1 && (entries.len() == 1 || !has_names) {
        return Ok(vec![0; entries.len()]);
    }
    let mut by_name: std::collections::HashMap<&str, usize> =
        groups.iter().map(|group| &*group.0).zip(0..).collect();
    let numbers: Option<Vec<usize>> =
        entries.iter().map(|entry| by_name.remove(&*entry.name)).collect();
    numbers.filter(|numbers| has_names && !numbers.is_empty() && by_name.is_empty()).ok_or_else(
        || {
            let why = "the inputs must have arrays of the same names; choose some with `--member`";
            in_context(input.path.display(), anyhow::anyhow!(why))
        },
    )
}

fn piece(input: &Input, entry: &Entry, spool: &mut Spool, args: &Args) -> Result<Piece> {
    let label = input.label(entry);
    if entry.has_objects() && !input.selects_field() {
        let why = "object arrays cannot be joined; `npy convert --unpickle` makes plain ones";
        return Err(in_context(label, anyhow::anyhow!(why)));
    }
    let array = input.sliced(entry, None)?;
    let header = array.header()?;
    let is_npy_file = input.layout() == Layout::Single
        && !input.is_sequential(entry)
        && is_regular_file(&input.path);
    if is_npy_file && !header.fortran_order() && !input.selects_field() {
        args.reading.opening.limits.check(header.data_len())?;
        return Piece::in_file(&input.path, header, label);
    }
    spool.add(array, header.dtype().clone(), Cast::Exact, label)
}

fn join(pieces: Vec<Piece>, spool: &mut Spool, args: &Args) -> Result<Foreign> {
    let first = pieces.first().context("there is nothing to join")?;
    let mut shape = first.header.shape().to_vec();
    if shape.is_empty() && !args.stack {
        return Err(in_context(
            &first.label,
            anyhow::anyhow!("a 0-d array has no axis to join along; use `--stack`"),
        ));
    }
    let axis = slice::axis(args.axis, shape.len() + usize::from(args.stack))?;
    let others = |header: &Header| -> Vec<usize> {
        let lens = header.shape().iter().enumerate();
        lens.map(|(own, &len)| if own == axis && !args.stack { 0 } else { len }).collect()
    };
    if let Some(odd) = pieces.iter().find(|piece| others(&piece.header) != others(&first.header)) {
        let [own, wanted] = [odd, first].map(|piece| tuple(piece.header.shape()));
        let why = format!("the shape {own} does not go with the {wanted} of {}", first.label);
        return Err(in_context(&odd.label, anyhow::anyhow!(why)));
    }
    let rows = shape[..axis].iter().fold(1u64, |rows, &len| rows.saturating_mul(len as u64));
    if args.stack {
        shape.insert(axis, pieces.len());
    } else {
        let lens = pieces.iter().map(|piece| piece.header.shape()[axis]);
        shape[axis] = lens.fold(0, usize::saturating_add);
    }

    let common = common_dtype(&pieces);
    let dtype = match (&args.output.dtype, common) {
        (Some(wanted), common) => {
            dtypes::complete(wanted, common.as_ref().unwrap_or(first.header.dtype()))?
        }
        (None, common) => common?,
    };
    let convert = |piece: Piece| match *piece.header.dtype() == dtype {
        true => Ok(piece),
        false => spool.add(piece.array()?, dtype.clone(), args.output.cast(), piece.label.clone()),
    };
    let joined = Joined::new(pieces.into_iter().map(convert).collect::<Result<_>>()?, rows);
    Foreign::new(&dtype, &shape, move || Ok(joined.clone()))
}

/// Much as NumPy's `result_type`: the first dtype that holds every value of all the others.
fn common_dtype(pieces: &[Piece]) -> Result<DType> {
    let mut own: Vec<&Piece> = Vec::new();
    for piece in pieces {
        if !own.iter().any(|other| other.header.dtype() == piece.header.dtype()) {
            own.push(piece);
        }
    }
    if let [only] = own[..] {
        return Ok(only.header.dtype().clone());
    }
    let mut candidates: Vec<DType> =
        own.iter().map(|piece| piece.header.dtype().with_byte_order(ByteOrder::NATIVE)).collect();
    // Any width of text passes for lossless until a value is too long.
    candidates.sort_by_key(|dtype| std::cmp::Reverse(dtype.item_size()));
    let is_number = |dtype: &DType| crate::number::is_number(dtype.kind());
    // 64-bit integers join floats as in NumPy, but each value is then checked.
    let has_complex = candidates.iter().any(|dtype| dtype.kind() == Kind::Complex);
    let last_resort =
        candidates.iter().all(is_number).then_some(if has_complex { "c16" } else { "f8" });
    let wider = if has_complex { &["c8"][..] } else { &["i2", "i4", "i8", "f4"] };
    candidates.extend(wider.iter().filter_map(|text| text.parse().ok()));
    let holds_all = |dtype: &DType| {
        let options = WriteOptions::new().dtype(dtype.clone()).cast(Cast::Lossless);
        own.iter().all(|piece| can_write(piece.header.dtype(), &options))
    };
    candidates.into_iter().find(holds_all).or_else(|| last_resort?.parse().ok()).ok_or_else(|| {
        let dtypes: Vec<String> =
            own.iter().map(|piece| piece.header.dtype().to_string()).collect();
        anyhow!("no dtype holds all of {}; choose one with `--dtype`", dtypes.join(" and "))
    })
}

/// Asks the library, with an array that has no items.
fn can_write(dtype: &DType, options: &WriteOptions) -> bool {
    let empty = Foreign::new(dtype, &[0], || Ok(Vec::new())).and_then(|empty| empty.reader());
    empty.is_ok_and(|empty| options.write(std::io::sink(), &empty.into_lazy()).is_ok())
}
