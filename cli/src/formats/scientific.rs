//! Telling HDF5, NetCDF, FITS, GRIB and safetensors apart, and handing a file to its reader.

use std::io;
use std::path::Path;

use serde_json::{Map, Value};

use super::foreign::Contents;
use super::{fits, grib, hdf5, netcdf, safetensors};
use crate::Result;
pub(super) use crate::formats::foreign::UniqueNames;
use crate::location::extension;
use crate::options::OpenOptions;
use ndnpy::Window;

/// The attributes of one array, group or file.
pub type Attributes = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Safetensors,
    /// NetCDF-4 is a kind of HDF5.
    Hdf5,
    NetCdfClassic,
    Fits,
    Grib,
}

/// Goes by the signature, and by the name where there is none.
pub fn detect(file: &Window, path: &Path) -> io::Result<Option<Format>> {
    let start = file.read_range(0, file.len().min(4096 + 8))?;
    let has = |offset: usize, bytes: &[u8]| start.get(offset..offset + bytes.len()) == Some(bytes);
    // HDF5 may follow a block of the user's own, but so does the first member of a tar archive.
    let hdf5_offsets: &[usize] =
        if has(257, b"ustar") { &[0] } else { &[0, 512, 1024, 2048, 4096] };
    Ok(Some(match &start[..] {
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => Format::NetCdfClassic,
        _ if has(0, b"SIMPLE  =") => Format::Fits,
        // The upper half of the length of the JSON header, and then its start.
        _ if has(4, b"\0\0\0\0{") => Format::Safetensors,
        _ if hdf5_offsets.iter().any(|&offset| has(offset, hdf5::MAGIC)) => Format::Hdf5,
        // A weather service puts the few lines of a bulletin's header before a message.
        _ if grib::find_signature(&start[..start.len().min(256)]).is_some() => Format::Grib,
        _ => match &*extension(path) {
            "safetensors" => Format::Safetensors,
            "h5" | "hdf5" | "he5" | "nc" | "nc4" => Format::Hdf5,
            "fits" | "fit" | "fts" | "fz" => Format::Fits,
            "grib" | "grib1" | "grib2" | "grb" | "grb1" | "grb2" => Format::Grib,
            _ => return Ok(None),
        },
    }))
}

pub fn read(format: Format, file: &Window, path: &Path, options: &OpenOptions) -> Result<Contents> {
    match format {
        Format::Safetensors => safetensors::read(file),
        Format::NetCdfClassic => netcdf::read_classic(file, options),
        Format::Fits => fits::read(file, options),
        Format::Grib => grib::read(file),
        Format::Hdf5 => {
            let tree = hdf5::Tree::open(file, options.limits)?;
            if matches!(&*extension(path), "nc" | "nc4" | "cdf") || netcdf::has_written(&tree) {
                Ok(netcdf::read_four(&tree, options))
            } else {
                hdf5::read(&tree, file)
            }
        }
    }
}

impl Contents {
    /// Keeps the attributes of an array or a group, unless it has none.
    pub(super) fn describe(&mut self, name: &str, attributes: Attributes) {
        if !attributes.is_empty() {
            self.attributes.insert(name.to_owned(), attributes.into());
        }
    }

    pub(super) fn note(&mut self, name: &str, text: impl Into<String>) {
        self.notes.push((name.to_owned(), text.into()));
    }
}
