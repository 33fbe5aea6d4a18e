//! The one rule for when a command may replace a file.
//!
//! A shell's pattern with OUT forgotten makes the last input the output. So a file is replaced only if it
//! already has the format that is being written, and either it is among the inputs or the new one is
//! made from a single input.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};
use ndnpy::{AtomicFile, NpzReader, Window};

use crate::formats::detect::{Detected, detect};
use crate::formats::foreign::has_bytes;
use crate::formats::scientific;
use crate::location::{extension, is_standard_stream, real_path};

#[derive(Clone, Copy, clap::Args)]
pub struct Saving {
    /// Replace OUT even if it has another format, or is made of several inputs and is none of them
    #[arg(long)]
    force: bool,
    /// Do not wait for the disk before a file is replaced. A power cut may then lose the old and the new
    #[arg(long)]
    no_sync: bool,
}

/// The format of a file that is written.
#[derive(Clone, Copy)]
pub enum Written {
    Npy,
    Npz,
    Safetensors,
    Table,
    Png,
    Json,
    /// Some other member of an archive.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MadeFrom {
    /// The file that is replaced, and perhaps others.
    Itself,
    OneInput,
    /// Several inputs, or a join.
    Others,
}

impl Saving {
    pub fn check(self, path: &Path, written: Written, made_from: MadeFrom) -> Result<()> {
        // A device or a FIFO is written into, not replaced.
        let holds_data = !is_standard_stream(path)
            && path.metadata().is_ok_and(|own| own.is_file() && own.len() != 0);
        if self.force || !holds_data {
            return Ok(());
        }
        let why = match made_from {
            _ if !has_format(path, written).unwrap_or(false) => {
                "has another format than would be written"
            }
            MadeFrom::Others => "is none of the inputs",
            MadeFrom::Itself | MadeFrom::OneInput => return Ok(()),
        };
        bail!(
            "{}: this file exists and {why}; name another as OUT, which comes last, or replace it with `--force`",
            path.display()
        )
    }

    /// `None` leaves it to the library, which waits for the disk only where a file is replaced.
    pub fn sync(self) -> Option<bool> {
        self.no_sync.then_some(false)
    }

    pub fn create(self, path: &Path) -> Result<AtomicFile> {
        Ok(self.sync().into_iter().fold(AtomicFile::create(path)?, AtomicFile::sync))
    }
}

pub fn has_format(path: &Path, written: Written) -> Result<bool> {
    let file = Window::new(File::open(path)?)?;
    Ok(match (written, detect(&file, path, false)?) {
        (Written::Npy, Detected::Npy) => true,
        // Many documents are ZIP files too. Of one that is damaged, only the name can tell.
        (Written::Npz, Detected::Npz) => match NpzReader::from_source(file) {
            Ok(zip) => zip.is_empty() || zip.members().any(|member| member.is_array()),
            Err(_) => extension(path) == "npz",
        },
        (Written::Safetensors, Detected::Scientific(scientific::Format::Safetensors)) => {
            has_bytes(&file, 8, b"{")?
        }
        (Written::Table, Detected::Table) => {
            let start = file.read_range(0, file.len().min(4096))?;
            !start.contains(&0) || encoding_rs::Encoding::for_bom(&start).is_some()
        }
        (Written::Png, _) => has_bytes(&file, 0, b"\x89PNG")?,
        (Written::Json, Detected::Unknown) => has_bytes(&file, 0, b"{")?,
        _ => false,
    })
}

/// Which version of a file a command has read, for one that is about to replace it.
pub struct Version {
    path: PathBuf,
    stamp: Option<(u64, Option<SystemTime>, Option<u64>)>,
}

impl Version {
    pub fn of(path: &Path) -> Self {
        let stamp = |own: Metadata| (own.len(), own.modified().ok(), identity(&own));
        Self {
            path: path.to_owned(),
            stamp: real_path(path).and_then(|path| path.metadata().ok()).map(stamp),
        }
    }

    pub fn check_unchanged(&self) -> Result<()> {
        if Self::of(&self.path).stamp != self.stamp {
            bail!(
                "{}: someone else changed the file meanwhile, so it was not replaced; start again",
                self.path.display()
            );
        }
        Ok(())
    }
}

#[cfg(unix)]
fn identity(file: &Metadata) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::ino(file))
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<u64> {
    None
}
