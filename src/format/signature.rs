//! Telling other kinds of file by their first bytes, so that an error can name the way out.

use super::MAGIC;

/// The first bytes that each kind may have, and what to say about it. A stream has given only ten
/// bytes when it is refused, so none is longer.
const SIGNATURES: &[(&[&[u8]], &str)] = &[
    (&[MAGIC], "this is an NPY file, not an NPZ archive; use `read_npy` or `NpyReader`"),
    (&[b"PK\x03\x04", b"PK\x05\x06"], "this is an NPZ archive, not an NPY file; use `NpzReader`"),
    (&[b"version ht"], "this is a Git LFS pointer, not the data; fetch that with `git lfs pull`"),
    (
        &[b"<!DOCTYPE", b"<!doctype", b"<html", b"<HTML", b"<head", b"<?xml"],
        "this is an HTML or XML page, as a failed download leaves; download the raw file again",
    ),
    (
        &[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"cnumpy.", b"(dp0\n", b"(lp0\n"],
        "this is a bare pickle, as `pickle.dump` writes; if you trust it, load it in Python and \
         save it with `np.save`",
    ),
    (&[b"\x1f\x8b\x08"], "this is a gzip file; unpack it first, with `gunzip`"),
    (&[b"\xfd7zXZ\0"], "this is an xz file; unpack it first, with `unxz`"),
    (&[b"BZh"], "this is a bzip2 file; unpack it first, with `bunzip2`"),
    (&[b"\x28\xb5\x2f\xfd"], "this is a Zstandard file; unpack it first, with `unzstd`"),
    (&[b"\x89HDF"], "this is an HDF5 file; read it with h5py or the hdf5-metno crate"),
    (
        &[b"\xc2\x93NUMPY"],
        "this NPY file passed through a text encoding: it was read as Latin-1 and saved as UTF-8; \
         `npy repair` undoes that",
    ),
    (
        &[b"\xef\xbf\xbdNUMPY", b"?NUMPY", b"NUMPY"],
        "this NPY file passed through a text encoding that replaced or dropped bytes, so its data \
         is lost; copy the original again, in binary mode",
    ),
    (
        &[
            b"\xe2\x80\x9cNUMPY",
            b"\xef\xbb\xbf\xc2\x93NUMPY",
            b"\xff\xfe\x93\0N\0",
            b"\xff\xfe\x1c\x20N\0",
        ],
        "this NPY file passed through a text encoding; copy the original again, in binary mode",
    ),
];

/// What a file that begins with `start` is, and what to do with it.
pub(crate) fn describe(start: &[u8]) -> Option<&'static str> {
    // A web page may begin with blank lines.
    let start =
        Some(start.trim_ascii_start()).filter(|text| text.starts_with(b"<")).unwrap_or(start);
    let matches = |signatures: &[&[u8]]| signatures.iter().any(|bytes| start.starts_with(bytes));
    SIGNATURES.iter().find(|(signatures, _)| matches(signatures)).map(|&(_, text)| text)
}
