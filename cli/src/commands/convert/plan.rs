//! Deciding what goes to the output, before anything is written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use ndnpy::{Cast, Kind};

use super::Args;
use super::format::Format;
use crate::entry::Entry;
use crate::error::in_context;
use crate::formats::{self, Layout, is_regular_file, is_standard_stream};
use crate::input::Input;
use crate::location::Location;
use crate::number::is_number;
use crate::options::ReadOptions;
use crate::values::{self, has_unknown_class};
use crate::{Result, terminal};

/// The inputs beyond this many are closed and opened again, to stay within the limit on open files.
const MAX_OPEN_INPUTS: usize = 32;

/// What is taken from one input.
pub struct Source {
    path: PathBuf,
    /// The regular file that the input is, without any links.
    pub real_path: Option<PathBuf>,
    pub layout: Layout,
    pub jobs: Vec<Job>,
    open: Option<Input>,
    reading: ReadOptions,
    pickles: Pickles,
    /// What is not written as the flags ask, and why.
    notes: Vec<String>,
}

/// What becomes of the pickles in an input. The names are those of `--member`.
#[derive(Default)]
enum Pickles {
    #[default]
    Copied,
    /// A saved dict is an archive.
    Opened(Vec<String>),
    /// Nothing is written as a pickle.
    Unpickled(Vec<String>),
}

impl Pickles {
    fn choose(args: &Args, format: Format) -> Self {
        let is_unpacked = args.inputs.len() == 1 && format != Format::Npy;
        if args.unpickle || !matches!(format, Format::Npy | Format::Npz | Format::Folder) {
            Self::Unpickled(args.members.clone())
        } else if is_unpacked || !args.members.is_empty() {
            Self::Opened(args.members.clone())
        } else {
            Self::Copied
        }
    }

    fn apply(&self, input: &mut Input) -> Result<()> {
        match self {
            Self::Copied => Ok(()),
            Self::Opened(names) => input.open_dicts(names),
            Self::Unpickled(names) => input.open_pickles(names),
        }
    }
}

/// An entry on its way to the output.
pub struct Job {
    pub entry: Entry,
    /// Its name in the output.
    pub name: String,
    /// False for a member that was not asked for, and is only kept because its archive is replaced.
    pub is_selected: bool,
    /// Whether its bytes are copied as they are, whatever the flags say.
    pub is_copied: bool,
}

pub fn plan(args: &Args) -> Result<Vec<Source>> {
    let wanted: HashSet<&str> = args.members.iter().map(String::as_str).collect();
    let mut planner =
        Planner { args, format: args.output.format()?, unmatched: wanted.clone(), wanted };
    let (output, mut sources) = (args.output.real_path(), Vec::new());
    for path in &args.inputs {
        let mut source = planner.source(path, output.as_deref())?;
        if sources.len() >= MAX_OPEN_INPUTS && is_regular_file(path) {
            source.open = None;
        }
        sources.push(source);
    }
    match args.members.iter().find(|name| planner.unmatched.contains(name.as_str())) {
        Some(name) => Err(anyhow!("no input has a member named {name:?}; `npy info` lists them")),
        None => Ok(sources),
    }
}

struct Planner<'a> {
    args: &'a Args,
    format: Format,
    wanted: HashSet<&'a str>,
    unmatched: HashSet<&'a str>,
}

impl Planner<'_> {
    fn source(&mut self, path: &Location, output: Option<&Path>) -> Result<Source> {
        let args = self.args;
        let mut input = args.reading.open(path)?;
        let real_path = real_input_path(path);
        let is_replaced = real_path.is_some() && real_path.as_deref() == output;
        if is_replaced {
            input.check_replaceable()?;
        }
        // To choose members for another file is to ask that all else be left out.
        if let Some(hidden) = input.hidden().first()
            && !args.drop_hidden
            && (self.wanted.is_empty() || is_replaced)
        {
            let advice = "which `--drop-hidden` allows; `npy repair` keeps it";
            return Err(in_context(
                path.display(),
                anyhow::anyhow!("{hidden}; that would be lost, {advice}"),
            ));
        }
        let (mut pickles, mut notes) = (Pickles::choose(args, self.format), Vec::new());
        let opened = pickles.apply(&mut input);
        let is_only_unpacked = matches!(&pickles, Pickles::Opened(names) if names.is_empty());
        if is_only_unpacked
            && (opened.is_err() || input.saved_dict().is_some_and(has_unknown_class))
        {
            let why =
                "it holds a value that cannot be saved again; `--unpickle` takes out the arrays";
            let why = opened.err().map_or(why.into(), |error| terminal::message(&error));
            notes.push(format!("{} is copied whole: {why}", path.display()));
            pickles = Pickles::Copied;
            input.close_pickles();
        } else {
            opened?;
        }
        let jobs = self.jobs(&input, &pickles, is_replaced, &mut notes)?;
        let reading = args.reading.clone();
        Ok(Source { real_path, reading, pickles, notes, ..Source::new(input, jobs) })
    }

    fn jobs(
        &mut self,
        input: &Input,
        pickles: &Pickles,
        is_replaced: bool,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Job>> {
        let (output, is_unpickled) = (&self.args.output, matches!(pickles, Pickles::Unpickled(_)));
        // Every series has the same names, and dicts often do.
        let has_common_names = input.layout() == Layout::Series || input.saved_dict().is_some();
        let is_among_others = has_common_names && self.args.inputs.len() > 1;
        let folder = if is_among_others { formats::stem(&input.path) + "/" } else { String::new() };
        let holds_files = matches!(self.format, Format::Npz | Format::Folder);
        let entries = if is_replaced { input.all_entries() } else { input.entries() };
        let has_numbers = entries.iter().any(|entry| kind_of(entry).is_some_and(is_number));
        let mut jobs = Vec::new();
        for entry in entries {
            let is_named = entry.names().any(|name| self.wanted.contains(name));
            entry.names().for_each(|name| _ = self.unmatched.remove(name));
            let is_selected = is_named || self.wanted.is_empty();
            if !is_selected && !is_replaced {
                continue;
            }
            let label = input.label(&entry);
            if let (Err(why), None, true) = (&entry.header, &entry.member, is_selected) {
                return Err(in_context(
                    label,
                    anyhow::anyhow!("{why}; `--member` can choose others"),
                ));
            }
            if !entry.is_array() && !holds_files && !is_named && !is_replaced {
                input.warn_of_passing_over(&entry);
                continue;
            }
            let value = input.value(&entry).filter(|_| entry.has_objects());
            let fits_if_lossy = is_unpickled && value.is_some_and(values::fits_if_lossy);
            if let Some(value) = value.filter(|_| is_unpickled && is_selected)
                && !(fits_if_lossy && output.cast() == Cast::Lossy)
            {
                let unless = if fits_if_lossy { " without `--cast lossy`" } else { "" };
                let why = format!("{} makes no array{unless}", values::describe(value));
                if is_replaced || !input.has_members() || self.wanted.contains(&*entry.name) {
                    return Err(in_context(label, anyhow::anyhow!(why)));
                }
                notes.push(format!("{label}: left out, as {why}"));
                continue;
            }
            let stays_pickled = entry.has_objects() && !is_unpickled && !input.selects_field();
            let is_no_number = output.dtype.as_ref().is_some_and(|dtype| is_number(dtype.kind()))
                && matches!(kind_of(&entry), Some(Kind::Text | Kind::Bytes | Kind::Record))
                && !entry.has_objects()
                && !input.selects_field();
            let is_in_the_way =
                is_selected && (is_no_number || stays_pickled && output.changes(&entry));
            // In an archive of mixed things, a cast is meant for the numbers.
            let is_spared =
                is_in_the_way && holds_files && has_numbers && !is_named && output.slice.is_none();
            if is_spared {
                notes.push(format!("{label}: copied as it is, since it is no array of numbers"));
            } else if is_in_the_way && stays_pickled {
                let advice = "`--unpickle` makes it a plain one, and `--member` chooses others";
                return Err(in_context(
                    label,
                    anyhow::anyhow!("an object array can only be copied; {advice}"),
                ));
            }
            let is_copied = !is_selected || !entry.is_array() || stays_pickled || is_spared;
            jobs.push(Job {
                name: format!("{folder}{}", entry.name),
                entry,
                is_selected,
                is_copied,
            });
        }
        if jobs.is_empty() && is_unpickled && !notes.is_empty() {
            return Err(in_context(
                input.path.display(),
                anyhow::anyhow!("nothing in it makes an array"),
            ));
        }
        Ok(jobs)
    }
}

fn kind_of(entry: &Entry) -> Option<Kind> {
    entry.header.as_ref().ok().map(|header| header.dtype().kind())
}

/// `None` unless the path leads to a regular file.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|path| path.is_file())
}

/// As [`real_path`], where `-` is standard input.
pub fn real_input_path(path: &Path) -> Option<PathBuf> {
    real_path(if is_standard_stream(path) { Path::new("/dev/stdin") } else { path })
}

impl Source {
    pub fn new(input: Input, jobs: Vec<Job>) -> Self {
        let (path, layout) = (input.path.clone(), input.layout());
        let (reading, pickles, notes) = Default::default();
        Self { path, real_path: None, layout, jobs, open: Some(input), reading, pickles, notes }
    }

    pub fn with_input<T>(&self, work: impl FnOnce(&Input) -> Result<T>) -> Result<T> {
        match &self.open {
            Some(input) => work(input),
            None => {
                let mut input = self.reading.open(&self.path.as_path().into())?;
                self.pickles.apply(&mut input)?;
                work(&input)
            }
        }
    }

    pub fn warnings(&self) -> Result<Vec<String>> {
        let entries = self.jobs.iter().map(|job| &job.entry);
        Ok([self.notes.clone(), self.with_input(|input| input.warnings(entries))?].concat())
    }
}

impl Job {
    /// The name of the entry in the output archive or folder.
    pub fn file_name(&self) -> String {
        if self.entry.is_array() {
            format!("{}.npy", self.name)
        } else {
            self.entry.file_name().to_owned()
        }
    }
}
