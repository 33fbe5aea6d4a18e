//! Telling other kinds of file by their first bytes, so that an error can name the way out.

use std::path::Path;

use super::MAGIC;
use super::literal::repr_bytes;
use crate::error::{Error, Hint, error};

/// Protocols 0 and 1 have no signature, so these are only their usual starts.
const PICKLES: &[&[u8]] = &[
    b"\x80\x02",
    b"\x80\x03",
    b"\x80\x04",
    b"\x80\x05",
    b"cnum",
    b"(dp0",
    b"(dp1",
    b"(lp0",
    b"(lp1",
    b"}q\0(",
    b"}q\x01(",
    b"]q\0(",
    b"]q\x01(",
];

/// The bytes that tell a pickle.
pub(crate) const PICKLE_LEN: usize = 4;

/// Goes by the name too, for a pickle of an old protocol.
pub(crate) fn is_pickle(start: &[u8], path: Option<&Path>) -> bool {
    let extension = path.and_then(Path::extension).unwrap_or_default();
    let is_named = ["pkl", "pickle"].iter().any(|known| extension.eq_ignore_ascii_case(known));
    PICKLES.iter().any(|bytes| start.starts_with(bytes))
        || is_named && start.first().is_some_and(|opcode| b"(c}])FGIJKLMNSTUVX".contains(opcode))
}

/// A tar file has its signature after the name and attributes of its first member.
pub(crate) const TAR_LEN: usize = 262;

/// The first bytes that a kind of file may have, and what to say about it.
type Signature = (&'static [&'static [u8]], &'static str, Option<Hint>);

/// A stream has given only ten bytes when it is refused, so no signature here is longer.
const SIGNATURES: &[Signature] = &[
    (
        &[MAGIC],
        "this is an NPY file, not an NPZ archive",
        Some(Hint::Call("use `read_npy` or `NpyReader`")),
    ),
    (
        &[b"PK\x03\x04", b"PK\x05\x06"],
        "this is an NPZ archive, not an NPY file",
        Some(Hint::Archive),
    ),
    (
        &[b"version ht"],
        "this is a Git LFS pointer, not the data; fetch that with `git lfs pull`",
        None,
    ),
    (
        &[b"<!DOCTYPE", b"<!doctype", b"<html", b"<HTML", b"<head", b"<?xml"],
        "this is an HTML or XML page, as a failed download leaves; download the raw file again",
        None,
    ),
    (
        PICKLES,
        "this is a bare pickle, as `pickle.dump` writes",
        Some(Hint::Call("`NpyReader::open` and `read_object` read it (feature `pickle`)")),
    ),
    (&[b"\x1f\x8b\x08"], "this is a gzip file; unpack it first, with `gunzip`", None),
    (&[b"\xfd7zXZ\0"], "this is an xz file; unpack it first, with `unxz`", None),
    (&[b"BZh"], "this is a bzip2 file; unpack it first, with `bunzip2`", None),
    (&[b"\x28\xb5\x2f\xfd"], "this is a Zstandard file; unpack it first, with `unzstd`", None),
    (&[b"\x04\x22\x4d\x18"], "this is an lz4 file; unpack it first, with `unlz4`", None),
    (&[b"MATLAB 5.0"], "this is a MATLAB 5 file; read it with `scipy.io.loadmat`", None),
    (&[b"\x89HDF"], "this is an HDF5 file; read it with h5py or the hdf5-metno crate", None),
    (
        &[b"\xc2\x93NUMPY"],
        "this NPY file passed through a text encoding: it was read as Latin-1 and saved as UTF-8",
        Some(Hint::Repair),
    ),
    (
        &[b"\xef\xbf\xbdNUMPY", b"?NUMPY", b"NUMPY"],
        "this NPY file passed through a text encoding that replaced or dropped bytes, so its data \
         is lost; copy the original again, in binary mode",
        None,
    ),
    (
        &[
            b"\xe2\x80\x9cNUMPY",
            b"\xef\xbb\xbf\xc2\x93NUMPY",
            b"\xff\xfe\x93\0N\0",
            b"\xff\xfe\x1c\x20N\0",
        ],
        "this NPY file passed through a text encoding; copy the original again, in binary mode",
        None,
    ),
];

/// What a file that begins with `start` is, and what to do with it.
pub(crate) fn describe(start: &[u8]) -> Option<Error> {
    if start.get(..TAR_LEN).is_some_and(|front| front.ends_with(b"ustar"))
        && !start.starts_with(MAGIC)
    {
        return Some(error!(NotNpy, "this is a tar file; unpack it first, with `tar -xf`"));
    }
    // A web page may begin with blank lines.
    let start =
        Some(start.trim_ascii_start()).filter(|text| text.starts_with(b"<")).unwrap_or(start);
    let matches = |signatures: &[&[u8]]| signatures.iter().any(|bytes| start.starts_with(bytes));
    let &(_, text, hint) = SIGNATURES.iter().find(|(signatures, ..)| matches(signatures))?;
    Some(error!(NotNpy, "{text}").with_hint(hint))
}

/// The error for a file that begins with no signature.
pub(crate) fn unknown(start: &[u8]) -> Error {
    // The last character may be cut in two.
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let is_text = start.len() - text.len() < 4.min(start.len())
        && text.chars().all(|c| !c.is_control() || c.is_whitespace());
    let error = error!(
        NotNpy,
        "not an NPY file: it starts with {}",
        repr_bytes(&start[..start.len().min(10)])
    );
    error.with_hint(if is_text { Hint::Csv } else { Hint::RawData })
}
