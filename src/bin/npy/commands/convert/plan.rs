//! Deciding what goes to the output, before anything is written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Args;
use crate::Result;
use crate::entry::Entry;
use crate::error::in_context;
use crate::formats::{self, Layout, is_regular_file, is_standard_stream};
use crate::input::Input;
use crate::options::ReadOptions;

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
}

/// An entry on its way to the output.
pub struct Job {
    pub entry: Entry,
    /// Its name in the output.
    pub name: String,
    /// False for a member that was not asked for, and is only kept because its archive is replaced.
    pub is_selected: bool,
}

pub fn plan(args: &Args) -> Result<Vec<Source>> {
    let output = args.output.real_path();
    let mut unmatched: HashSet<&str> = args.members.iter().map(String::as_str).collect();
    let wanted = unmatched.clone();
    let mut sources = Vec::new();
    for path in &args.inputs {
        let input = args.reading.open(path)?;
        let real_path = real_input_path(path);
        let is_replaced = real_path.is_some() && real_path == output;
        if is_replaced {
            input.check_replaceable()?;
        }
        // To choose members for another file is to ask that all else be left out.
        if let Some(hidden) = input.hidden().first()
            && !args.drop_hidden
            && (wanted.is_empty() || is_replaced)
        {
            let why = format!("{hidden}; that would be lost, which `--drop-hidden` allows");
            return Err(in_context(path.display(), why));
        }
        // Every series has the same names.
        let is_among_others = input.layout() == Layout::Series && args.inputs.len() > 1;
        let folder = if is_among_others { formats::stem(path) + "/" } else { String::new() };
        let mut jobs = Vec::new();
        for entry in input.entries() {
            let mut is_selected = wanted.is_empty();
            for name in [&*entry.name, entry.file_name()] {
                is_selected |= wanted.contains(name);
                unmatched.remove(name);
            }
            if let (Err(why), None, true) = (&entry.header, &entry.member, is_selected) {
                let why = format!("{why}; `--member` can choose others");
                return Err(in_context(input.label(&entry), why));
            }
            if is_selected || is_replaced {
                jobs.push(Job { name: format!("{folder}{}", entry.name), entry, is_selected });
            }
        }
        let mut source =
            Source { real_path, reading: args.reading.clone(), ..Source::new(input, jobs) };
        if sources.len() >= MAX_OPEN_INPUTS && is_regular_file(path) {
            source.open = None;
        }
        sources.push(source);
    }
    match args.members.iter().find(|name| unmatched.contains(name.as_str())) {
        Some(name) => {
            Err(format!("no input has a member named {name:?}; `npy info` lists them").into())
        }
        None => Ok(sources),
    }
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
        let (layout, reading) = (input.layout(), ReadOptions::default());
        Self { path: input.path.clone(), real_path: None, layout, jobs, open: Some(input), reading }
    }

    pub fn with_input<T>(&self, work: impl FnOnce(&Input) -> Result<T>) -> Result<T> {
        match &self.open {
            Some(input) => work(input),
            None => work(&self.reading.open(&self.path)?),
        }
    }

    pub fn warnings(&self) -> Result<Vec<String>> {
        self.with_input(|input| input.warnings(self.jobs.iter().map(|job| &job.entry)))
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
