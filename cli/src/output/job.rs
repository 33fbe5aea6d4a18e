//! What is written from each input.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use ndnpy::Entry;
use serde_json::{Map, Value};

use super::flags::Output;
use crate::blocks::lazy;
use crate::error::is_system_error;
use crate::input::Input;
use crate::terminal;

/// The file in an archive or a folder that keeps the attributes of another format.
pub const ATTRIBUTES: &str = "attributes.json";

/// What is taken from one input.
pub struct Source {
    pub input: Input,
    /// The regular file that the input is, without any links.
    pub real_path: Option<PathBuf>,
    pub jobs: Vec<Job>,
    /// Whether an array that turns out to be unreadable is left out, and fails nothing.
    pub skips_unreadable: bool,
}

/// An entry on its way to the output.
pub struct Job {
    pub entry: Entry,
    /// Its name in the output.
    pub name: String,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Write it as the flags say.
    Convert,
    /// Copy its bytes, whatever the flags say.
    Copy,
    /// It was not asked for, and is only copied because its archive is replaced.
    Keep,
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

    /// Writes it as a file of its own.
    pub fn write(&self, input: &Input, output: &Output, out: &mut dyn Write) -> Result<()> {
        if self.action != Action::Convert {
            return Ok(io::copy(&mut self.entry.bytes()?, out).map(drop)?);
        }
        let (array, dtype) = output.select(input, &self.entry)?;
        Ok(output.options(dtype).write(out, &lazy(array)?)?)
    }
}

impl Source {
    /// Turns the failure of one job into a warning, if the user has asked for that.
    pub fn unless_skipped(&self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if self.skips_unreadable && !is_system_error(&error) => {
                terminal::warn(format_args!("left out: {}", terminal::message(&error)));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The attributes of the file, of its groups, and of the arrays that are written.
    pub fn attributes(&self) -> Map<String, Value> {
        if self.input.attributes.is_empty() {
            return Map::new();
        }
        let mut left_out: HashSet<&str> =
            self.input.tree.entries().iter().map(Entry::name).collect();
        self.jobs.iter().for_each(|job| _ = left_out.remove(job.entry.name()));
        let kept =
            self.input.attributes.iter().filter(|(name, _)| !left_out.contains(name.as_str()));
        kept.map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

/// The text of [`ATTRIBUTES`], unless there are none. Several inputs each get a key.
pub fn attributes_file(sources: &[Source]) -> Result<Option<Vec<u8>>> {
    let attributes = match sources {
        [only] => only.attributes(),
        _ => {
            let by_file = sources
                .iter()
                .map(|source| (source.input.path.display().to_string(), source.attributes()));
            by_file
                .filter(|(_, own)| !own.is_empty())
                .map(|(path, own)| (path, own.into()))
                .collect()
        }
    };
    Ok((!attributes.is_empty()).then(|| serde_json::to_vec_pretty(&attributes)).transpose()?)
}

/// For a format that holds one array.
pub fn only_job<'a>(sources: &'a [Source], format: &str) -> Result<(&'a Input, &'a Job)> {
    let jobs = sources.iter().flat_map(|source| source.jobs.iter().map(|job| (&source.input, job)));
    match jobs.collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        ref jobs => {
            let advice = "choose one with `--member`, or write to an .npz file or a folder";
            Err(anyhow!("{format} holds one array, but there are {}; {advice}", jobs.len()))
        }
    }
}
