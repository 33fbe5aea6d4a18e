//! Making a file of zeros, to be filled later.

use std::fs::File;
use std::io::{Seek, Write};

use ndarray::{Dimension, IntoDimension};

use crate::element::{Wire, WritableElement};
use crate::error::{Result, WriteNpyError};
use crate::format::Header;

/// Writes an array of zeros in C order at the file's position, without writing the zeros where the
/// file system can leave a hole: the first half of NumPy's `open_memmap(mode="w+")`. Whatever the
/// file held from there on is cut off.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("zeros.npy");
/// ndnpy::write_zeroed_npy::<f64, _>(&std::fs::File::create(&path)?, (1000, 1000))?;
/// assert_eq!(std::fs::metadata(&path)?.len(), 128 + 8_000_000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the shape overflows, or the file cannot be written or grown.
pub fn write_zeroed_npy<A, D>(file: &File, shape: D) -> Result<(), WriteNpyError>
where
    A: WritableElement,
    D: IntoDimension,
{
    let shape = shape.into_dimension();
    let write = || {
        let (wire, stored) = Wire::for_writing(&A::npy_form(), &[])?;
        let axes = (0..shape.ndim()).map(|axis| shape[axis]).chain(wire.inner);
        write_zeros(file, &Header::checked(stored, axes.collect(), false)?)
    };
    write().map_err(WriteNpyError::from)
}

pub(in crate::npy) fn write_zeros(mut file: &File, header: &Header) -> Result<()> {
    file.write_all(&header.encode()?)?;
    let data_offset = file.stream_position()?;
    file.set_len(data_offset)?;
    Ok(file.set_len(data_offset + header.data_len())?)
}
