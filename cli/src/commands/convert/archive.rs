//! Writing an NPZ archive.

use std::io::{self, Write};

use ndnpy::NpzWriter;

use super::plan::{Job, Source};
use super::{Output, write_entry};
use crate::Result;
use crate::array::{Archive, Target};
use crate::formats::is_standard_stream;
use crate::input::Input;

pub fn write(output: &Output, sources: &[Source], out: &mut dyn Write) -> Result<()> {
    // Whether the comment is settled. An update keeps the one that the archive has.
    let mut has_comment = is_update(output, sources)?;
    let mut archive = if is_standard_stream(&output.path) {
        Archive::Stream(NpzWriter::new(out))
    } else if has_comment {
        Archive::File(NpzWriter::update(&output.path)?)
    } else {
        Archive::File(NpzWriter::create(&output.path)?)
    };
    for source in sources {
        archive = source.with_input(|input| {
            if let Some(npz) =
                input.archive().filter(|npz| !has_comment && !npz.comment().is_empty())
            {
                archive.set_comment(npz.comment())?;
                has_comment = true;
            }
            for job in &source.jobs {
                if let Some(npz) = input.archive().filter(|_| is_untouched(output, input, job)) {
                    check_before_copy(input, job)?;
                    archive.copy_member(npz, job.entry.file_name())?;
                } else {
                    archive = archive.compression(output.compression(&job.entry));
                    write_entry(output, input, job, Target::Member(&mut archive, &job.name))?;
                }
            }
            Ok(archive)
        })?;
    }
    archive.finish()
}

/// Whether the output is one of the input archives, and all in it stays under its name. As an update,
/// the conversion loses nothing that another process adds meanwhile.
fn is_update(output: &Output, sources: &[Source]) -> Result<bool> {
    let path = output.real_path();
    let Some(source) = sources.iter().find(|source| path.is_some() && source.real_path == path)
    else {
        return Ok(false);
    };
    let keeps_name =
        |job: &Job| job.entry.location.is_none() && job.file_name() == job.entry.file_name();
    source.with_input(|input| {
        Ok(input.archive().is_some()
            && input.hidden().is_empty()
            && source.jobs.iter().all(keeps_name))
    })
}

fn is_untouched(output: &Output, input: &Input, job: &Job) -> bool {
    let entry = &job.entry;
    let changes_values =
        !job.is_copied && (output.changes(entry) || input.selects_field() || entry.has_objects());
    let changes_compression = output.compress.is_some() || (output.store && entry.is_compressed());
    entry.member.is_some() && !changes_values && !changes_compression
}

/// A chosen member that is damaged fails the conversion, as it would if its values changed. One whose
/// method cannot be read is copied with its CRC, for whoever can read it.
fn check_before_copy(input: &Input, job: &Job) -> Result<()> {
    if job.is_selected
        && let Ok(mut bytes) = input.bytes(&job.entry)
    {
        if job.entry.is_array() {
            input.array(&job.entry)?;
        }
        io::copy(&mut bytes, &mut io::sink())?;
    }
    Ok(())
}
