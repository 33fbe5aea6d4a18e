//! Telling the format of a file: by its content, and by its name only where a format has no signature.

use std::io;
use std::path::Path;

use ndnpy::Window;

use super::foreign::has_bytes;
use super::{csv, scientific};
use crate::location::extension;

pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";

#[derive(Clone, Copy, PartialEq)]
pub enum Detected {
    Npy,
    Npz,
    Table,
    Scientific(scientific::Format),
    /// It may still be a pickle. If not, the library says what it is.
    Unknown,
}

/// With `is_table`, the user has said that a file without a signature is a table.
pub fn detect(file: &Window, path: &Path, is_table: bool) -> io::Result<Detected> {
    let is_table = is_table || matches!(&*extension(path), "csv" | "tsv");
    let may_be_table = is_table || csv::has_table_name(path);
    // These few letters could also begin a table.
    let zip_magic: &[u8] = if may_be_table { b"PK\x03\x04" } else { b"PK" };
    Ok(match scientific::detect(file, path)? {
        _ if has_bytes(file, 0, NPY_MAGIC)? => Detected::Npy,
        _ if has_bytes(file, 0, zip_magic)? => Detected::Npz,
        Some(scientific::Format::Grib) if is_table => Detected::Table,
        Some(format) => Detected::Scientific(format),
        None if may_be_table => Detected::Table,
        None => Detected::Unknown,
    })
}
