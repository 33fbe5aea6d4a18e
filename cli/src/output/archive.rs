//! Writing the members of an NPZ archive.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::{Result, bail};
use ndnpy::NpzWriter;

use super::flags::Output;
use super::job::{ATTRIBUTES, Action, Job, Source, attributes_file};
use crate::blocks::lazy;
use crate::input::{Input, has_objects, stored};

/// `updated` is the number of the source that `npz` is an update of.
pub fn fill<W: Write>(
    mut npz: NpzWriter<W>,
    output: &Output,
    sources: &[Source],
    updated: Option<usize>,
) -> Result<NpzWriter<W>> {
    check_names(sources)?;
    let comments = sources.iter().filter_map(|source| Some(source.input.tree.archive()?.comment()));
    let own_comment = updated
        .and_then(|own| sources[own].input.tree.archive())
        .is_some_and(|own| !own.comment().is_empty());
    if let Some(comment) = comments.into_iter().find(|comment| !comment.is_empty() && !own_comment)
    {
        npz.set_comment(comment)?;
    }
    if let Some(own) = updated {
        remove_renamed(&mut npz, output, &sources[own])?;
    }
    for (number, source @ Source { input, jobs, .. }) in sources.iter().enumerate() {
        for job in jobs {
            npz = npz.compression(output.compression(&job.entry));
            let outcome = match input.tree.archive().filter(|_| is_untouched(output, input, job)) {
                // What an update leaves alone stays as the archive has it when the update ends.
                Some(_) if updated == Some(number) => check_before_copy(input, job),
                Some(from) => check_before_copy(input, job)
                    .and_then(|()| Ok(npz.copy_member(from, job.entry.file_name())?)),
                None => add(&mut npz, output, input, job),
            };
            source.unless_skipped(outcome)?;
        }
    }
    if let Some(text) = attributes_file(sources)? {
        npz.add_file(ATTRIBUTES, &text[..])?;
    }
    Ok(npz)
}

/// In an update, the later of two arrays with one name would silently replace the other.
fn check_names(sources: &[Source]) -> Result<()> {
    let mut owners = HashMap::new();
    for (number, source) in sources.iter().enumerate() {
        for job in source.jobs.iter().filter(|job| !job.file_name().ends_with('/')) {
            let owner: usize = *owners.entry(&job.name).or_insert(number);
            if owner != number {
                let [first, second] = [owner, number].map(|own| sources[own].input.path.display());
                bail!(
                    "{first} and {second} both have the name {:?}; rename one, or choose with `--member`",
                    job.name
                );
            }
        }
    }
    if sources.iter().any(|source| !source.attributes().is_empty())
        && owners.keys().any(|name| *name == ATTRIBUTES)
    {
        bail!(
            "an input has a member {ATTRIBUTES:?}, which is where the attributes of another would go"
        );
    }
    Ok(())
}

/// Removes the members whose contents are written under other names, such as an unpickled dict.
fn remove_renamed(
    npz: &mut NpzWriter<impl Write>,
    output: &Output,
    Source { input, jobs, .. }: &Source,
) -> Result<()> {
    let mut settled: HashSet<String> = jobs.iter().map(Job::file_name).collect();
    for job in jobs.iter().filter(|job| !is_untouched(output, input, job)) {
        let file_name = stored(&job.entry).file_name();
        if settled.insert(file_name.to_owned()) {
            npz.remove(file_name)?;
        }
    }
    Ok(())
}

fn add(npz: &mut NpzWriter<impl Write>, output: &Output, input: &Input, job: &Job) -> Result<()> {
    if job.action != Action::Convert {
        return Ok(npz.add_file(job.file_name(), job.entry.bytes()?)?);
    }
    let (array, dtype) = output.select(input, &job.entry)?;
    Ok(npz.add_array_with(&job.name, &lazy(array)?, &output.options(dtype))?)
}

fn is_untouched(output: &Output, input: &Input, Job { entry, action, .. }: &Job) -> bool {
    let Some(member) = entry.member() else { return false };
    let changes_values = *action == Action::Convert
        && (output.changes(entry) || input.selects_field() || has_objects(entry));
    let changes_compression = output.compress.is_some() || (output.store && member.is_compressed());
    !changes_values && !changes_compression
}

/// A chosen member that is damaged fails the conversion, as it would if its values changed. One whose
/// method cannot be read is copied with its CRC, for whoever can read it.
fn check_before_copy(input: &Input, job: &Job) -> Result<()> {
    if job.action != Action::Keep && job.entry.bytes().is_ok() {
        if job.entry.is_array() {
            input.array(&job.entry)?;
        }
        job.entry.verify()?;
    }
    Ok(())
}
