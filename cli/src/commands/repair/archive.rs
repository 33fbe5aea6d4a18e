//! Repairing an archive: each member whose CRC holds is copied into a new one.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use ndnpy::{Compression, NpzReader, NpzWriter, ReadNpzError, Window};

use super::text::CHANGES;
use super::{Args, Report, counted};
use crate::Result;
use crate::error::in_context;
use crate::formats::detect::NPY_MAGIC;
use crate::formats::foreign::has_bytes;
use crate::location::extension;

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
        let why = lost.into_iter().next().map(|error| format!(" ({})", describe(error)));
        let why = format!("no member is whole, so nothing can be saved{}", why.unwrap_or_default());
        return Err(in_context(args.input.display(), anyhow::anyhow!(why)));
    }
    lost.into_iter().for_each(|error| report.lose(describe(error)));
    if directory.is_none() {
        report.lose("the directory, so any members that came after these are unknown".into());
    }
    save(&npz, directory.as_ref(), args, report)
}

fn describe(error: ReadNpzError) -> String {
    let error = ndnpy::Error::from(error);
    error.member().map(|name| format!("member {name:?}: ")).unwrap_or_default() + &error.message()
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
    let mut out =
        args.saving.sync().into_iter().fold(NpzWriter::create(&args.output)?, NpzWriter::sync);
    for member in npz.members() {
        if member.is_compressed() && !member.is_deflated() {
            // Python lacks some of the other methods, and is stricter about the ends of the rest.
            out = out.compression(Compression::deflate());
            out.add_file(member.file_name(), npz.open_member(member.file_name())?)?;
        } else {
            out.copy_member(npz, member.file_name())?;
        }
        let is_new = listed.as_ref().is_some_and(|listed| !listed.contains(member.file_name()));
        let note = if is_new { ", which NumPy could not reach" } else { "" };
        report.say(format!("kept: member {:?}{note}", member.name()));
    }
    out.set_comment(npz.comment())?;
    out.finish()?;
    report.say(format!("wrote {}", counted(npz.len() as u64, "member")));
    Ok(())
}
