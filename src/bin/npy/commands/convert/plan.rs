//! Deciding what goes to the output, before anything is written.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Args;
use crate::Result;
use crate::input::{Entry, Input, is_standard_stream};

/// The inputs beyond this many are closed and opened again, to stay within the limit on open files.
const MAX_OPEN_INPUTS: usize = 32;

/// What is taken from one input.
pub struct Source {
    pub path: PathBuf,
    /// The regular file that the input is, without any links.
    pub real_path: Option<PathBuf>,
    pub is_archive: bool,
    pub jobs: Vec<Job>,
    open: Option<Input>,
}

/// An entry on its way to the output.
pub struct Job {
    pub entry: Entry,
    /// False for a member that was not asked for, and is only kept because its archive is replaced.
    pub is_selected: bool,
}

pub fn plan(args: &Args) -> Result<Vec<Source>> {
    let output = real_path(&args.output).filter(|_| !is_standard_stream(&args.output));
    let mut unmatched: HashSet<&str> = args.members.iter().map(String::as_str).collect();
    let wanted = unmatched.clone();
    let mut sources = Vec::new();
    for path in &args.inputs {
        let input = args.reading.open(path)?;
        let real_path =
            real_path(if is_standard_stream(path) { Path::new("/dev/stdin") } else { path });
        let is_replaced = real_path.is_some() && real_path == output;
        if is_replaced {
            check_replaceable(&input)?;
        }
        let mut jobs = Vec::new();
        for entry in input.entries() {
            let mut is_selected = wanted.is_empty();
            for name in [&*entry.name, entry.file_name()] {
                is_selected |= wanted.contains(name);
                unmatched.remove(name);
            }
            if is_selected || is_replaced {
                jobs.push(Job { entry, is_selected });
            }
        }
        let is_archive = input.is_archive();
        let stays_open = sources.len() < MAX_OPEN_INPUTS || input.is_from_pipe();
        let open = stays_open.then_some(input);
        sources.push(Source { path: path.clone(), real_path, is_archive, jobs, open });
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

/// Fails if writing the input's arrays over the input would lose other bytes.
pub fn check_replaceable(input: &Input) -> Result<()> {
    if is_standard_stream(&input.path) {
        return Err("to convert a file onto itself, give its name in place of `-`".into());
    }
    for entry in input.entries() {
        if entry.header.is_ok() && !entry.has_objects() && input.trailing_len(&entry)? != 0 {
            let why = "bytes follow an array and would be lost; convert to another file";
            return Err(format!("{}: {why}", input.path.display()).into());
        }
    }
    Ok(())
}

impl Source {
    pub fn with_input<T>(&self, args: &Args, work: impl FnOnce(&Input) -> Result<T>) -> Result<T> {
        match &self.open {
            Some(input) => work(input),
            None => work(&args.reading.open(&self.path)?),
        }
    }
}

impl Job {
    /// The name of the entry in the output archive or folder.
    pub fn file_name(&self) -> String {
        if self.entry.is_array() {
            format!("{}.npy", self.entry.name)
        } else {
            self.entry.file_name().to_owned()
        }
    }
}
