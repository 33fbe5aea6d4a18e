//! Where in an output folder a member may go.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::Result;

/// The path for a member, which is sure to lie within `folder`.
pub fn path_for(folder: &Path, file_name: &str) -> Result<PathBuf> {
    let refuse = |why: &str| {
        format!("the member {file_name:?} {why}; take it out alone with `--member` and a file name")
    };
    let mut path = folder.to_owned();
    for component in Path::new(file_name).components() {
        match component {
            Component::CurDir => continue,
            // A colon names a stream or a drive on Windows.
            Component::Normal(name) if !(cfg!(windows) && file_name.contains(':')) => {
                path.push(name)
            }
            _ => return Err(refuse("would lead outside the folder").into()),
        }
        if path.is_symlink() {
            return Err(refuse("would go through a symbolic link").into());
        }
    }
    if path == folder {
        return Err(refuse("has no name").into());
    }
    Ok(path)
}

/// Saves bytes all or nothing, as the library saves arrays.
pub fn save(path: &Path, mut bytes: impl std::io::Read) -> Result<()> {
    let path = &path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let replaced = fs::metadata(path).ok();
    if replaced.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        std::io::copy(&mut bytes, &mut fs::File::create(path)?)?;
        return Ok(());
    }
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(path), |path| fs::File::create_new(path))?;
    if let Some(permissions) = replaced.map(|metadata| metadata.permissions()) {
        if permissions.readonly() {
            return Err(format!("{}: the file is read-only", path.display()).into());
        }
        file.as_file().set_permissions(permissions)?;
    }
    std::io::copy(&mut bytes, &mut file)?;
    file.persist(path).map_err(|error| error.error)?;
    Ok(())
}
