//! Writing each entry to a file of its own in a folder.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{anyhow, bail};

use super::plan::{self, Job, Source};
use super::{Output, write_entry};
use crate::array::Target;
use crate::error::is_system_error;
use crate::formats::Layout;
use crate::input::Input;
use crate::{Result, Status, terminal};

/// Each file stands alone, so a damaged member does not keep the others from being written.
pub fn write(output: &Output, sources: &[Source]) -> Result<Status> {
    let mut status = Status::Success;
    let paths = choose_paths(output, sources)?;
    create_folder(&output.path)?;
    for (source, paths) in sources.iter().zip(paths) {
        source.with_input(|input| {
            for (job, path) in paths {
                create_folder(path.parent().unwrap_or(&path))?;
                match write_entry(output, input, job, Target::Path(&path)) {
                    // A full disk would fail every other file too.
                    Err(error) if is_system_error(&error) => return Err(error),
                    Err(error) => status = terminal::report(&error),
                    Ok(()) => {}
                }
            }
            Ok(())
        })?;
    }
    Ok(status)
}

fn create_folder(folder: &Path) -> Result<()> {
    Ok(fs::create_dir_all(folder).map_err(|error| anyhow!("{}: {error}", folder.display()))?)
}

/// The path for each job of each source. All are checked before anything is written.
fn choose_paths<'a>(
    output: &Output,
    sources: &'a [Source],
) -> Result<Vec<Vec<(&'a Job, PathBuf)>>> {
    let mut uses_as_input: HashMap<&PathBuf, usize> = HashMap::new();
    for path in sources.iter().flat_map(|source| &source.real_path) {
        *uses_as_input.entry(path).or_default() += 1;
    }
    let mut outputs = HashSet::new();
    let mut paths = Vec::new();
    for source in sources {
        let mut own_paths = Vec::new();
        // A name that ends in a slash is a folder, which is made when a file needs it.
        for job in source.jobs.iter().filter(|job| !job.file_name().ends_with('/')) {
            let path = path_for(&output.path, &job.file_name())?;
            let existing = plan::real_path(&path);
            let mut uses =
                existing.as_ref().and_then(|real| uses_as_input.get(real)).map_or(0, |n| *n);
            // An NPY file may be converted onto itself.
            if uses == 1 && existing == source.real_path && source.layout == Layout::Single {
                source.with_input(Input::check_replaceable)?;
                uses = 0;
            }
            if uses != 0 || !outputs.insert(path.clone()) {
                let why = "this would overwrite an input or another output";
                bail!("{}: {why}", path.display());
            }
            own_paths.push((job, path));
        }
        paths.push(own_paths);
    }
    Ok(paths)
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
