//! Writing each entry to a file of its own in a folder.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use ndnpy::{AtomicFile, Layout};

use super::flags::Output;
use super::job::{ATTRIBUTES, Job, Source, attributes_file};
use crate::blocks::same_bytes;
use crate::error::{in_context, is_system_error};
use crate::location::real_path;
use crate::replace::{MadeFrom, Written};
use crate::terminal::{self, Status};

/// Each file stands alone, so a damaged member does not keep the others from being written.
pub fn write(output: &Output, sources: &[Source], made_from: MadeFrom) -> Result<Status> {
    let files = choose_paths(output, sources, made_from)?;
    let attributes = attributes_file(sources)?.map(|text| (output.path.join(ATTRIBUTES), text));
    if let Some((path, _)) = &attributes {
        if files.iter().any(|(.., own)| own == path) {
            bail!("{}: this would overwrite an input or another output", path.display());
        }
        output.saving.check(path, Written::Json, MadeFrom::OneInput)?;
    }
    create_folder(&output.path)?;
    let fill = |source: &Source, job: &Job, path: &Path| {
        create_folder(path.parent().unwrap_or(path))?;
        let mut file = output.saving.create(path)?;
        job.write(&source.input, output, &mut file).map(|()| file)
    };
    let (mut status, mut failure) = (Status::Success, Ok(()));
    let filled = files.iter().map_while(|(source, job, path)| match fill(source, job, path) {
        Ok(file) => Some(Some(file)),
        // A full disk would fail every other file too.
        Err(error) if is_system_error(&error) => {
            failure = Err(error);
            None
        }
        Err(error) => {
            status = source
                .unless_skipped(Err(error))
                .map_or_else(|error| terminal::report(&error), |()| status);
            Some(None)
        }
    });
    // Files that are finished together wait for the disk together.
    AtomicFile::finish_all(filled.flatten())?;
    failure?;
    if let Some((path, text)) = attributes {
        let mut file = output.saving.create(&path)?;
        file.write_all(&text)?;
        file.finish()?;
    }
    Ok(status)
}

fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| in_context(folder.display(), error))
}

/// The path for each job. All are checked before anything is written.
fn choose_paths<'a>(
    output: &Output,
    sources: &'a [Source],
    made_from: MadeFrom,
) -> Result<Vec<(&'a Source, &'a Job, PathBuf)>> {
    let mut uses_as_input: HashMap<&PathBuf, usize> = HashMap::new();
    for path in sources.iter().flat_map(|source| &source.real_path) {
        *uses_as_input.entry(path).or_default() += 1;
    }
    let (mut outputs, mut files) = (HashSet::new(), Vec::new());
    for source in sources {
        // A name that ends in a slash is a folder, which is made when a file needs it.
        for job in source.jobs.iter().filter(|job| !job.file_name().ends_with('/')) {
            let path = path_for(&output.path, &job.file_name())?;
            let existing = real_path(&path);
            let uses =
                existing.as_ref().and_then(|real| uses_as_input.get(real)).map_or(0, |uses| *uses);
            // An NPY file may be converted onto itself.
            let is_itself = uses == 1
                && existing == source.real_path
                && source.input.tree.layout() == Layout::Single;
            if (uses != 0 && !is_itself) || !outputs.insert(path.clone()) {
                bail!("{}: this would overwrite an input or another output", path.display());
            }
            if is_itself {
                source.input.check_replaceable()?;
            }
            if job.entry.is_array() {
                output.saving.check(&path, Written::Npy, made_from)?;
            } else if existing.is_some() && !same_bytes(fs::File::open(&path)?, job.entry.bytes()?)?
            {
                output.saving.check(&path, Written::Other, made_from)?;
            }
            files.push((source, job, path));
        }
    }
    Ok(files)
}

/// The path for a member, which is sure to lie within `folder`.
fn path_for(folder: &Path, file_name: &str) -> Result<PathBuf> {
    let refuse = |why: &str| {
        anyhow!("the member {file_name:?} {why}; take it out alone with `--member` and a file name")
    };
    let mut path = folder.to_owned();
    for component in Path::new(file_name).components() {
        match component {
            // Keys that were paths in HDF5 or in a model begin with a slash.
            Component::CurDir | Component::RootDir => continue,
            // A colon names a stream or a drive on Windows.
            Component::Normal(name) if !(cfg!(windows) && file_name.contains(':')) => {
                path.push(name)
            }
            _ => return Err(refuse("would lead outside the folder")),
        }
        if path.is_symlink() {
            return Err(refuse("would go through a symbolic link"));
        }
    }
    if path == folder {
        return Err(refuse("has no name"));
    }
    Ok(path)
}
