//! Values that are a whole archive: structs with `#[derive(Npz)]`, maps, and sparse matrices.

use std::io::{Read, Seek, Write};
use std::path::Path;

use crate::error::{Error, ErrorKind, Place, ReadNpzError, WriteNpzError};
use crate::npz::{NpzReader, NpzWriter};

/// A value that can be read from the members of an archive. `#[derive(Npz)]` implements it, and so does a
/// `HashMap` or `BTreeMap` from names to arrays.
///
/// Call it in place of [`read_npz`] to allow a cast, or for an archive that is not at a path:
///
/// ```
/// use ndnpy::{Cast, FromNpz, NpzReader, NpzWriter, SparseMatrix, SparseParts, ToNpz};
///
/// let parts = SparseParts::Coo { coords: vec![vec![1].into(), vec![2].into()], data: vec![0.5f64] };
/// let mut out = NpzWriter::new(Vec::new());
/// SparseMatrix::new(&[2, 3], parts)?.to_npz(&mut out)?;
///
/// let npz = NpzReader::from_bytes(out.finish()?)?.cast(Cast::Round);
/// assert_eq!(SparseMatrix::<f32>::from_npz(&npz)?.triplets()?, [(1, 2, 0.5)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "an NPZ archive cannot be read as `{Self}`",
    note = "a struct needs `#[derive(Npz)]`; `NpzReader` reads single members"
)]
pub trait FromNpz: Sized {
    /// Reads the value, under the reader's `cast` and `max_bytes`.
    ///
    /// # Errors
    ///
    /// If a member is missing, damaged or of another type. The error names it.
    fn from_npz<R: Read + Seek>(npz: &NpzReader<R>) -> Result<Self, ReadNpzError>;

    #[doc(hidden)]
    fn npy_read_path(path: &Path) -> Result<Self, ReadNpzError> {
        Self::from_npz(&NpzReader::open(path)?)
    }
}

impl<R: Read + Seek> NpzReader<R> {
    /// The error for a member whose value your program cannot take, as in an impl of [`FromNpz`]. It has
    /// the kind [`ErrorKind::Value`], and names the file and the member.
    ///
    /// ```
    /// use std::io::{Read, Seek};
    /// use ndnpy::{FromNpz, NpzReader, ReadNpzError};
    ///
    /// struct Rate(f64);
    ///
    /// impl FromNpz for Rate {
    ///     fn from_npz<R: Read + Seek>(npz: &NpzReader<R>) -> Result<Self, ReadNpzError> {
    ///         match npz.read("rate")? {
    ///             rate @ 0.0..=1.0 => Ok(Self(rate)),
    ///             rate => Err(npz.bad_value("rate", format_args!("{rate} is not between 0 and 1"))),
    ///         }
    ///     }
    /// }
    /// ```
    pub fn bad_value(&self, name: &str, message: impl std::fmt::Display) -> ReadNpzError {
        let place = Place { path: self.path.clone(), member: Some(name.to_owned()) };
        Error::new(ErrorKind::Value, message).at(&place).into()
    }
}

/// A value that can be written as members of an archive. `#[derive(Npz)]` implements it, and so does a
/// `HashMap` or `BTreeMap` from names to arrays.
///
/// Call it in place of [`write_npz`] to compress, to sync, or to add other members. [`FromNpz`] has
/// an example.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written as an NPZ archive",
    note = "a struct needs `#[derive(Npz)]`; `NpzWriter` writes single members"
)]
pub trait ToNpz {
    /// Adds the value's members, with the writer's compression.
    ///
    /// # Errors
    ///
    /// As [`NpzWriter::add_array`]. The members before the one that failed have been added.
    fn to_npz<W: Write>(&self, npz: &mut NpzWriter<W>) -> Result<(), WriteNpzError>;
}

/// Reads a whole archive as a struct, a map or a [`SparseMatrix`](crate::SparseMatrix). To allow casts,
/// open an [`NpzReader`] and call [`FromNpz::from_npz`].
///
/// With the feature `pickle`, a derived struct or a map also reads from a dict that `np.save` or
/// `pickle.dump` wrote. No code from it runs.
///
/// ```
/// use std::collections::HashMap;
/// use ndarray::{ArrayD, array};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("weights.npz");
///
/// let weights = HashMap::from([("w", array![[1f32, 2.0]].into_dyn()), ("b", array![3.0].into_dyn())]);
/// ndnpy::write_npz(&path, &weights)?;
/// let all: HashMap<String, ArrayD<f32>> = ndnpy::read_npz(&path)?;
/// assert_eq!(all["w"], weights["w"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`NpzReader::open`] and [`FromNpz::from_npz`].
pub fn read_npz<P: AsRef<Path>, T: FromNpz>(path: P) -> Result<T, ReadNpzError> {
    let path = path.as_ref();
    // An impl by hand may give an error of its own, which has no path yet.
    T::npy_read_path(path).map_err(|error| Error::from(error).at_path(path).into())
}

/// Saves a struct, a map or a [`SparseMatrix`](crate::SparseMatrix) as an archive of stored members, all or
/// nothing. To compress the members, create an
/// [`NpzWriter`] and call [`ToNpz::to_npz`].
///
/// # Errors
///
/// As [`NpzWriter::create`] and [`ToNpz::to_npz`].
pub fn write_npz<P: AsRef<Path>, T: ToNpz + ?Sized>(
    path: P,
    value: &T,
) -> Result<(), WriteNpzError> {
    let mut npz = NpzWriter::create(path)?;
    value.to_npz(&mut npz)?;
    npz.finish().map(drop)
}
