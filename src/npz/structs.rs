//! Values that are a whole archive: structs with `#[derive(Npz)]`, and sparse matrices.

use std::io::{Read, Seek, Write};
use std::path::Path;

use super::{NpzReader, NpzWriter};
use crate::error::{ReadNpzError, WriteNpzError};

/// A value that can be read from the members of an archive. `#[derive(Npz)]` implements it.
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
}

/// A value that can be written as members of an archive. `#[derive(Npz)]` implements it.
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

/// Reads a whole archive as a struct or a [`SparseMatrix`](crate::SparseMatrix), which has an example.
/// To allow casts, open an [`NpzReader`] and call [`FromNpz::from_npz`].
///
/// # Errors
///
/// As [`NpzReader::open`] and [`FromNpz::from_npz`].
pub fn read_npz<P: AsRef<Path>, T: FromNpz>(path: P) -> Result<T, ReadNpzError> {
    T::from_npz(&NpzReader::open(path)?)
}

/// Saves a struct or a [`SparseMatrix`](crate::SparseMatrix) as an archive of stored members, all or
/// nothing. The latter has an example. To compress the members, create an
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

#[cfg(feature = "derive")]
pub use fields::{read_field, read_optional_field, write_field};

/// What the derived code calls for each field. `dtype` is that of the field's attribute.
#[cfg(feature = "derive")]
#[allow(missing_docs, clippy::missing_errors_doc)]
mod fields {
    use super::{NpzReader, NpzWriter, Read, ReadNpzError, Seek, Write, WriteNpzError};
    use crate::engine::WriteSettings;
    use crate::engine::plan::{Assume, Cast, Stated};
    use crate::error::Result;
    use crate::format::{DType, Kind};
    use crate::npy::read::Wanted;
    use crate::npy::{FromNpy, WriteNpyExt};

    fn parse(dtype: Option<&str>) -> Result<Option<DType>> {
        dtype.map(str::parse).transpose()
    }

    pub fn read_field<T: FromNpy, R: Read + Seek>(
        npz: &NpzReader<R>,
        name: &str,
        dtype: Option<&str>,
    ) -> Result<T, ReadNpzError> {
        // A lookup takes the exact name first, which for `a.npy` is the member of the field `a`.
        let file_name = format!("{name}.npy");
        let mut npy = npz.array(if npz.contains(&file_name) { &file_name } else { name })?;
        if let Some(stated) = parse(dtype)? {
            if stated.kind() == Kind::BFloat16 {
                npy = npy.assume(Assume::BFloat16);
            }
            let found = npy.dtype();
            if (stated.kind(), stated.item_size()) == (found.kind(), found.item_size()) {
                npy = npy.cast(npz.settings.rules.cast.max(Cast::Round));
            }
        }
        Ok(npy.get(Wanted::All)?)
    }

    pub fn read_optional_field<T: FromNpy, R: Read + Seek>(
        npz: &NpzReader<R>,
        name: &str,
        dtype: Option<&str>,
    ) -> Result<Option<T>, ReadNpzError> {
        let is_there =
            npz.contains(&format!("{name}.npy")) || (!name.ends_with(".npy") && npz.contains(name));
        is_there.then(|| read_field(npz, name, dtype)).transpose()
    }

    pub fn write_field<T: WriteNpyExt, W: Write>(
        npz: &mut NpzWriter<W>,
        name: &str,
        dtype: Option<&str>,
        value: Option<&T>,
    ) -> Result<(), WriteNpzError> {
        let (writer, archive) = npz.parts();
        let write = |dtype: Option<DType>| {
            // In an update, the member of an earlier `Some` must go.
            let Some(value) = value else {
                return archive.remove(&format!("{name}.npy")).map(drop);
            };
            let settings = WriteSettings { dtype: dtype.clone(), ..WriteSettings::default() };
            archive.add_array(writer, name.to_owned(), &settings, &|consume| {
                value.npy_values(&mut |mut values| {
                    values
                        .stated
                        .extend(dtype.clone().map(|dtype| Stated { field: Vec::new(), dtype }));
                    consume(values)
                })
            })
        };
        parse(dtype).and_then(write).map_err(WriteNpzError::from)
    }
}
