//! Repairing an archive: each member whose CRC holds is copied into a new one.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use ndnpy::{NpzReader, NpzWriter, ReadNpzError};

use super::text::CHANGES;
use super::{Args, Report, counted};
use crate::error::in_context;
use crate::formats::window::Window;
use crate::formats::{NPY_MAGIC, extension, has_bytes};
use crate::{Result, terminal};

/// Only its name or its directory can tell that such a file is an archive.
pub fn is_one_with_a_damaged_start(file: &Window, path: &Path, name: &Path) -> Result<bool> {
    let is_named = matches!(&*extension(name), "npz" | "zip");
    Ok(!has_bytes(file, 0, NPY_MAGIC)? && (is_named || NpzReader::open(path).is_ok()))
}

/// `file` is at `path`.
pub fn repair(file: &Window, path: &Path, args: &Args, report: &mut Report) -> Result<()> {
    let (npz, lost) = NpzReader::recover(path)?;
    let directory = NpzReader::open(path).ok();
    if !lost.is_empty() || directory.is_none() {
        for change in CHANGES {
            let Some(undone) = change.undo(file, &args.output)? else { continue };
            // The CRCs and the directory prove that this was the cause.
            if let (Ok((npz, lost)), Ok(directory)) =
                (NpzReader::recover(undone.path()), NpzReader::open(undone.path()))
                && lost.is_empty()
            {
                report.say(format!("undid {}", change.name()));
                return save(&npz, Some(&directory), args, report);
            }
        }
    }
    if npz.is_empty() && (!lost.is_empty() || directory.is_none()) {
        if !has_bytes(file, 0, b"PK")? {
            // It may be another kind of file altogether, which this error names.
            NpzReader::open(path)?;
        }
        let why = lost.first().map(|error| format!(" ({})", describe(error, path)));
        let why = format!("no member is whole, so nothing can be saved{}", why.unwrap_or_default());
        return Err(in_context(args.input.display(), anyhow::anyhow!(why)));
    }
    let mut lost: Vec<String> = lost.iter().map(|error| describe(error, path)).collect();
    match &directory {
        Some(directory) => {
            let told: HashSet<String> = lost.iter().map(|line| member_in(line).into()).collect();
            let kept = file_names(&npz);
            let unfound = directory.members().filter(|member| !kept.contains(member.file_name()));
            let unfound = unfound.map(|member| format!("member {:?}", member.name()));
            let untold = unfound.filter(|member| !told.contains(member));
            lost.extend(untold.map(|member| format!("{member}: only the directory has it")));
        }
        None => lost.push("the directory, so any members that came after these are unknown".into()),
    }
    lost.into_iter().for_each(|what| report.lose(what));
    save(&npz, directory.as_ref(), args, report)
}

/// The library's message, without the file's name and without advice to do what is being done.
fn describe(error: &ReadNpzError, path: &Path) -> String {
    let message = terminal::message(
        &ndnpy::Error::within(error).cloned().map_or(anyhow::anyhow!("{error}"), Into::into),
    );
    let message = message.strip_prefix(&terminal::escape(path.display())).unwrap_or(&message);
    let message = message.trim_start_matches([':', ',', ' ']);
    message.split("; `npy repair`").next().unwrap_or_default().to_owned()
}

/// The start of a line from [`describe`], which names the member if there is one.
fn member_in(line: &str) -> &str {
    line.find("\": ").map_or("", |end| &line[..=end])
}

/// A lookup would not do, since it takes `x.npy.npy` for an `x.npy` that is not there.
fn file_names(npz: &NpzReader<File>) -> HashSet<String> {
    npz.members().map(|member| member.file_name().to_owned()).collect()
}

fn save(
    npz: &NpzReader<File>,
    directory: Option<&NpzReader<File>>,
    args: &Args,
    report: &mut Report,
) -> Result<()> {
    let listed = directory.map(file_names);
    let mut out = NpzWriter::create(&args.output)?;
    for member in npz.members() {
        out.copy_member(npz, member.file_name())?;
        let is_new = listed.as_ref().is_some_and(|listed| !listed.contains(member.file_name()));
        let note = if is_new { ", which NumPy could not reach" } else { "" };
        report.say(format!("kept: member {:?}{note}", member.name()));
    }
    if let Some(comment) = directory.map(NpzReader::comment).filter(|comment| !comment.is_empty()) {
        out.set_comment(comment)?;
    }
    out.finish()?;
    report.say(format!("wrote {}", counted(npz.len() as u64, "member")));
    Ok(())
}
