//! Deciding what goes to the output, before anything is written.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use ndnpy::{AnySparse, DType, Entry, ErrorKind, Kind, Layout, Loss, Unfold};

use super::args::Args;
use crate::error::{in_context, kind_of};
use crate::input::{Input, has_objects};
use crate::location::{Location, real_input_path, stem};
use crate::matrix;
use crate::output::{Action, Destination, Format, Job, Source};
use crate::terminal;

/// The inputs beyond this many are closed while others are in use, to stay within the limit on open files.
const MAX_OPEN_INPUTS: usize = 32;

/// Returns what to write, and notes on what is not written as the flags ask.
pub fn plan(args: &Args, destination: &Destination<'_>) -> Result<(Vec<Source>, Vec<String>)> {
    let unmatched = args.members.iter().collect();
    let mut planner =
        Planner { args, destination, format: destination.format, unmatched, notes: Vec::new() };
    let mut sources = Vec::new();
    for path in &args.inputs {
        let open =
            if sources.len() < MAX_OPEN_INPUTS { Input::open } else { Input::open_among_many };
        sources.push(planner.source(path, open(path, args.reading.clone())?)?);
    }
    match args.members.iter().find(|name| planner.unmatched.contains(name)) {
        Some(name) => Err(anyhow!("no input has a member named {name:?}; `npy info` lists them")),
        None => Ok((sources, planner.notes)),
    }
}

struct Planner<'a> {
    args: &'a Args,
    destination: &'a Destination<'a>,
    format: Format,
    /// The names of `--member` that no input has had so far.
    unmatched: HashSet<&'a String>,
    notes: Vec<String>,
}

/// What becomes of an input.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    /// The output takes its place, so nothing may be left out.
    Replaced,
}

/// How `--member` regards an entry.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    /// The user has given its name, or it is all that the file has.
    Named,
    /// It is among the others that are taken.
    Included,
    NotChosen,
}

/// What an entry is to this conversion.
enum Case {
    /// A folder or some other file in an archive.
    OtherFile,
    /// Its header is damaged, or its format has more than the reader knows.
    Unreadable(ndnpy::Error),
    /// It stays pickled.
    Pickle,
    /// It was to be unpickled, but is `None` or another single value that no dtype holds.
    LoneObject,
    /// It was to be unpickled, and may need a cast or have no dtype without objects.
    Objects,
    /// The class or an attribute of an instance, for a format that has no room for those.
    Attribute,
    /// Text or records, where `--dtype` asks for numbers.
    NoNumbers,
    /// The indices, shape or format of a sparse matrix.
    SparseStructure,
    Plain,
}

impl Planner<'_> {
    fn source(&mut self, path: &Location, mut input: Input) -> Result<Source> {
        let fate = if self.destination.replaces(path) { Fate::Replaced } else { Fate::Stays };
        if fate == Fate::Replaced {
            input.check_replaceable()?;
        }
        // To choose members for another file is to ask that all else be left out.
        if let Some(hidden) = input.hidden()
            && !self.args.drop_hidden
            && (self.args.members.is_empty() || fate == Fate::Replaced)
        {
            bail!(
                "{}: {hidden}; that would be lost, which `--drop-hidden` allows; `npy repair` keeps it",
                path.display()
            );
        }
        self.unfold(&mut input, fate)?;
        let jobs = self.jobs(&input, fate)?;
        let skips_unreadable = self.args.skip_unreadable && fate == Fate::Stays;
        Ok(Source { input, real_path: real_input_path(path), jobs, skips_unreadable })
    }

    fn unpickles(&self) -> bool {
        self.args.unpickle || !self.format.is_numpys()
    }

    /// Takes pickles apart as far as the flags and the format ask.
    fn unfold(&mut self, input: &mut Input, fate: Fate) -> Result<()> {
        let (names, whole) = (&self.args.members, input.tree.clone());
        if self.unpickles() {
            input.unpickle(names)?;
            // A table that fell apart into columns has no place here, and as a whole it tells which cell is at fault.
            let is_table =
                input.saved_dict().is_some_and(|pickle| kind(pickle) == Some(Kind::Record));
            if is_table
                && names.is_empty()
                && self.format.holds_one_array()
                && input.entries().len() > 1
            {
                input.tree = whole;
            }
            return Ok(());
        }
        if !names.is_empty() {
            input.unfold_dicts(names)?;
            if let Some(pickle) = input
                .tree
                .entries()
                .iter()
                .find_map(Entry::pickle)
                .filter(|_| fate == Fate::Replaced)
            {
                bail!(
                    "{}: this would take the pickle {:?} apart; write to another file, or give `--unpickle`",
                    input.path.display(),
                    pickle.name()
                );
            }
            return Ok(());
        }
        if self.args.inputs.len() > 1 || input.has_members() || fate == Fate::Replaced {
            return Ok(());
        }
        // A lone saved value becomes what the output can hold of it, and is copied whole otherwise.
        let why_not = match input.tree.unfold(Unfold::Dicts, |_| true) {
            Err(error) => Some(terminal::message(&error.into())),
            Ok(()) => input
                .tree
                .losses()
                .iter()
                .find(|loss| matches!(loss, Loss::Class(_)))
                .map(|loss| format!("{loss}; `--unpickle` takes out the arrays")),
        };
        match why_not {
            _ if self.format == Format::Npy
                && input.has_members()
                && matrix::only(&input.tree, &input.entries()).is_none() =>
            {
                input.tree = whole
            }
            Some(why) => {
                self.notes.extend(
                    self.format
                        .holds_files()
                        .then(|| format!("{} is copied whole: {why}", input.path.display())),
                );
                input.tree = whole;
            }
            None => {}
        }
        Ok(())
    }

    fn choices<'a>(&mut self, input: &'a Input, fate: Fate) -> Vec<(&'a Entry, Choice)> {
        let (mut named, mut included) = (HashSet::new(), HashSet::new());
        for name in &self.args.members {
            for entry in input.tree.select(name) {
                self.unmatched.remove(name);
                let is_named = [entry.name(), entry.file_name()].contains(&name.as_str());
                if is_named { &mut named } else { &mut included }.insert(entry.file_name());
            }
        }
        let takes_all = self.args.members.is_empty();
        let choice = |entry: &Entry| match entry.file_name() {
            name if named.contains(name) || (takes_all && !input.has_members()) => Choice::Named,
            name if takes_all || included.contains(name) => Choice::Included,
            _ => Choice::NotChosen,
        };
        let entries = if fate == Fate::Replaced {
            input.tree.entries().iter().collect()
        } else {
            input.entries()
        };
        let choices = entries.into_iter().map(|entry| (entry, choice(entry)));
        choices
            .filter(|&(_, choice)| choice != Choice::NotChosen || fate == Fate::Replaced)
            .collect()
    }

    fn jobs(&mut self, input: &Input, fate: Fate) -> Result<Vec<Job>> {
        let choices = self.choices(input, fate);
        let entries: Vec<&Entry> = choices.iter().map(|&(entry, _)| entry).collect();
        if self.format.holds_one_array()
            && let Some(matrix) = matrix::only(&input.tree, &entries)
        {
            let entry = matrix::dense(&input.path, &matrix, self.args.reading.opening.limits)?;
            return Ok(vec![Job { name: entry.name().to_owned(), entry, action: Action::Convert }]);
        }
        let matrices = input.tree.sparse_matrices();
        if let Some(dtype) = &self.args.output.dtype
            && !suits_scipy(dtype)
            && matrices.iter().any(|own| {
                choices.iter().any(|&(entry, choice)| {
                    choice == Choice::Included && entry.name() == own.data().name()
                })
            })
        {
            bail!("{}: SciPy has no sparse matrices of {dtype}", input.path.display());
        }
        let structure: HashSet<&str> = matrices
            .iter()
            .flat_map(|matrix: &AnySparse| matrix.parts().skip(1))
            .map(Entry::file_name)
            .collect();
        // In an archive of mixed things, a cast is meant for the numbers.
        let is_mixed = self.format.holds_files()
            && self.args.output.slice.is_none()
            && entries.iter().any(|entry| kind(entry).is_some_and(Kind::is_number));
        // Every series has the same names, and dicts often do.
        let has_common_names =
            input.stored_layout == Layout::Series || input.saved_dict().is_some();
        let folder = if has_common_names && self.args.inputs.len() > 1 {
            stem(&input.path) + "/"
        } else {
            String::new()
        };

        let (mut jobs, notes_before) = (Vec::new(), self.notes.len());
        for (entry, choice) in choices {
            let case = self.case(input, entry, &structure);
            if let Some(action) = self.action(input, entry, (case, choice, fate), is_mixed)? {
                jobs.push(Job {
                    name: format!("{folder}{}", entry.name()),
                    entry: entry.clone(),
                    action,
                });
            }
        }
        if let [Job { entry, .. }] = &jobs[..]
            && self.format.holds_one_array()
            && self.args.members.is_empty()
            && input.saved_dict().is_some()
        {
            let loss = format!(
                "{}: the name {:?} has no place in the output",
                input.path.display(),
                entry.name()
            );
            if fate == Fate::Replaced {
                bail!("{loss}, and would be lost; write to another file");
            }
            self.notes.push(loss + ", and is left out");
        }
        if jobs.is_empty() && self.notes.len() > notes_before {
            bail!(
                "{}: nothing in it makes an array; {}",
                input.path.display(),
                self.notes[notes_before]
            );
        }
        Ok(jobs)
    }

    fn case(&self, input: &Input, entry: &Entry, sparse_structure: &HashSet<&str>) -> Case {
        let wants_numbers =
            self.args.output.dtype.as_ref().is_some_and(|dtype| dtype.kind().is_number());
        match entry.header() {
            Err(_) if !entry.is_array() => Case::OtherFile,
            // A member whose method is unknown can still be copied.
            Err(error) if entry.member().is_none() => Case::Unreadable(error),
            _ if entry.is_attribute() && !self.format.holds_files() => Case::Attribute,
            _ if input.selects_field() => Case::Plain,
            Ok(header)
                if self.unpickles()
                    && header.dtype().kind() == Kind::Object
                    && header.shape().is_empty() =>
            {
                Case::LoneObject
            }
            _ if has_objects(entry) && self.unpickles() => Case::Objects,
            _ if has_objects(entry) => Case::Pickle,
            _ if sparse_structure.contains(entry.file_name()) => Case::SparseStructure,
            _ if wants_numbers
                && (entry.is_attribute()
                    || matches!(kind(entry), Some(Kind::Text | Kind::Bytes | Kind::Record))) =>
            {
                Case::NoNumbers
            }
            _ => Case::Plain,
        }
    }

    /// `None` for an entry that is left out, which is then noted.
    fn action(
        &mut self,
        input: &Input,
        entry: &Entry,
        situation: (Case, Choice, Fate),
        is_mixed: bool,
    ) -> Result<Option<Action>> {
        use Choice::{Included, NotChosen};
        let (output, label) = (&self.args.output, input.label(entry));
        let (action, note) = match situation {
            (_, NotChosen, _) => (Some(Action::Keep), None),
            (Case::OtherFile, Included, Fate::Stays) if !self.format.holds_files() => {
                (None, input.passing_over(entry))
            }
            (Case::OtherFile, ..) => (Some(Action::Copy), None),
            (Case::Unreadable(error), Included, Fate::Stays) if self.args.skip_unreadable => {
                (None, Some(format!("left out: {}", terminal::message(&error.into()))))
            }
            (Case::Unreadable(error), Included, _) => {
                bail!(
                    "{}; `--skip-unreadable` converts the others",
                    terminal::message(&error.into())
                )
            }
            (Case::Unreadable(error), ..) => return Err(error.into()),
            (Case::Attribute, Included, Fate::Stays) => (
                None,
                Some(format!("{label}: left out, as this format has no room for attributes")),
            ),
            (Case::LoneObject, Included, Fate::Stays) => {
                (None, Some(format!("{label}: left out, as {} makes no array", describe(entry)?)))
            }
            (Case::LoneObject, ..) => bail!("{label}: {} makes no array", describe(entry)?),
            (Case::Objects, Included, Fate::Stays) => match input.plain(entry, None, output.cast())
            {
                Err(error)
                    if matches!(kind_of(&error), Some(ErrorKind::Value | ErrorKind::DType)) =>
                {
                    (
                        None,
                        Some(format!(
                            "left out, as it makes no array: {}",
                            terminal::message(&error)
                        )),
                    )
                }
                _ => (Some(Action::Convert), None),
            },
            (Case::Pickle, ..) if !output.changes(entry) => (Some(Action::Copy), None),
            (Case::Pickle | Case::NoNumbers, Included, _) if is_mixed => (
                Some(Action::Copy),
                Some(format!("{label}: copied as it is, since it is no array of numbers")),
            ),
            (Case::Pickle, ..) => {
                let advice = "`--unpickle` makes it a plain one, and `--member` chooses others";
                return Err(in_context(
                    label,
                    anyhow!("an object array can only be copied; {advice}"),
                ));
            }
            (Case::SparseStructure, Included, _) if output.slice.is_some() => {
                bail!(
                    "{label}: a slice of each member would break the sparse matrix; write the slice to an .npy file"
                )
            }
            (Case::SparseStructure, Included, _) if self.format.holds_files() => {
                (Some(Action::Copy), None)
            }
            _ => (Some(Action::Convert), None),
        };
        self.notes.extend(note);
        Ok(action)
    }
}

/// Names a value in a few words.
fn describe(entry: &Entry) -> Result<String> {
    Ok(console::truncate_str(&entry.value()?.to_string(), 60, "...").into_owned())
}

fn suits_scipy(dtype: &DType) -> bool {
    matches!(
        (dtype.kind(), dtype.item_size()),
        (Kind::Bool | Kind::Int | Kind::UInt, _) | (Kind::Float | Kind::Complex, 4..)
    ) && dtype.ml_dtypes_name().is_none()
}

fn kind(entry: &Entry) -> Option<Kind> {
    entry.header().ok().map(|header| header.dtype().kind())
}
