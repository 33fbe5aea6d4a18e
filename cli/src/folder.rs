//! A folder as an input: the files in it, at any depth.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ndnpy::{NpzWriter, Tree};
use walkdir::{DirEntry, WalkDir};

use crate::formats::packed::inner_name;
use crate::input::Input;
use crate::location::{Location, extension, is_standard_stream};
use crate::options::ReadOptions;
use crate::spool;
use crate::terminal::{self, Status};

const EXTENSIONS: &str = "npy npz pkl pickle safetensors csv tsv h5 hdf5 he5 nc nc4 cdf fits fit fts grib grib1 grib2 grb grb2";

pub fn is_folder(path: &Location) -> bool {
    path.url().is_none() && !is_standard_stream(path) && path.is_dir()
}

/// A folder holds all sorts of files, so here the name decides which are opened.
pub fn holds_arrays(path: &Path) -> bool {
    EXTENSIONS.split(' ').any(|known| extension(&inner_name(path)) == known)
}

/// The files in order, by their paths within the folder. What Finder adds is left out.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_finders = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with("._") || name == ".DS_Store" || name == "__MACOSX"
    };
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_finders(entry)) {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) => match error.path() {
                // A link that leads nowhere is a file that cannot be read, and hides no others.
                Some(path) if path.is_symlink() && !path.exists() => path.to_owned(),
                _ => bail!("{error}"),
            },
        };
        files.push(path.strip_prefix(folder)?.to_owned());
    }
    Ok(files)
}

/// Opening a FIFO would wait for a writer.
pub fn check_is_regular(path: &Path) -> Result<()> {
    if !path.is_file() {
        bail!("{}: this is no regular file", path.display());
    }
    Ok(())
}

/// A path within a folder as the name of a member, with slashes on any system.
pub fn member_name(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/")
}

/// Those of [`files`] that hold arrays. It warns of the others.
fn array_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let (known, others): (Vec<_>, Vec<_>) =
        files(folder)?.into_iter().partition(|file| holds_arrays(file));
    if known.is_empty() {
        bail!("{}: no file in this folder is named as one that holds arrays", folder.display());
    }
    if let [first, rest @ ..] = &others[..] {
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        let first = folder.join(first);
        terminal::warn(terminal::escape(format_args!(
            "passed over, for its name: {}{more}",
            first.display()
        )));
    }
    Ok(known)
}

/// The paths, with its files in place of each folder. One that cannot be listed is reported.
pub fn expand(paths: &[Location]) -> (Vec<Location>, Status) {
    let (mut all, mut status) = (Vec::new(), Status::Success);
    for path in paths {
        match is_folder(path).then(|| array_files(path)) {
            None => all.push(path.clone()),
            Some(Ok(files)) => {
                for file in files.iter().map(|file| path.join(file)) {
                    match check_is_regular(&file) {
                        Ok(()) => all.push(Location::from(&*file)),
                        Err(error) => status = terminal::report(&error),
                    }
                }
            }
            Some(Err(error)) => status = terminal::report(&error),
        }
    }
    (all, status)
}

/// The archive that the folder could have been unpacked from, in a temporary file.
pub fn as_archive(folder: &Path, options: &ReadOptions) -> Result<Input> {
    let archive = spool::keep(|out| {
        let mut npz = NpzWriter::new(out);
        for file in files(folder)? {
            let path = folder.join(&file);
            check_is_regular(&path)?;
            npz.add_file(
                member_name(&file),
                File::open(&path).with_context(|| path.display().to_string())?,
            )?;
        }
        Ok(npz.finish().map(drop)?)
    })?;
    Ok(Input::of_tree(folder, Tree::from_source(folder, archive)?).with_options(options.clone()))
}
