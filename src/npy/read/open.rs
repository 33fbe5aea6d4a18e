//! The ways to make a [`Dataset`] that is known to hold a whole array.

use std::path::Path;

use super::{Dataset, Query, Whole};
use crate::engine::ReadSettings;
use crate::error::{Hint, Place, ReadNpyError, Result, error};
use crate::format::{DType, Header};
use crate::source::{PooledFile, ReadAt};

impl Dataset {
    /// Opens an NPY file.
    ///
    /// Datasets together keep at most a quarter of the process's limit of files open, and open the
    /// others again as needed. If the file is changed or replaced meanwhile, a read gives either
    /// the old values or an error.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, is no regular file, is cut short, or holds objects.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpyError> {
        Ok(at_path(path.as_ref(), |place| {
            let file = PooledFile::open(path.as_ref())?;
            let len = file.size()?;
            Self::start_file(file, len, place)
        })?)
    }

    /// Maps an NPY file into memory, which serves cached rows faster than [`open`](Self::open). It
    /// keeps no file open.
    ///
    /// ```
    /// // SAFETY: nothing writes to this file.
    /// let rows = unsafe { ndnpy::Dataset::map("fixtures/example.npy")? };
    /// assert_eq!(rows.len(), 4);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Safety
    ///
    /// As [`MappedArray::open`](crate::MappedArray::open): nothing may write to the file or shorten
    /// it while it is mapped.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub unsafe fn map<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpyError> {
        Ok(at_path(path.as_ref(), |place| {
            let file = crate::source::open_regular(path.as_ref())?;
            // SAFETY: the caller has promised what a mapping needs.
            let mapping = unsafe { crate::sys::map::Mapping::new(&file, false) }?;
            let len = mapping.size()?;
            Self::start_file(mapping, len, place)
        })?)
    }

    /// Opens an NPY file in any source that is read by offset. As for
    /// [`NpyReader::from_source`](crate::NpyReader::from_source), the source must not change.
    ///
    /// ```
    /// let bytes = std::fs::read("fixtures/example.npy")?;
    /// assert_eq!(ndnpy::Dataset::from_source(bytes)?.shape(), [4, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the source fails, or holds no whole array without objects.
    pub fn from_source<S: ReadAt + Send + Sync + 'static>(source: S) -> Result<Self, ReadNpyError> {
        let dataset =
            Dataset::start(Whole::watched(source)?, Place::default(), ReadSettings::default());
        Ok(dataset?.into_shared().whole()?)
    }

    /// Opens a file that has no header, as `tofile` and `np.memmap` write it: rows of this dtype and
    /// shape in C order, as many as there are. The file is kept open as by [`open`](Self::open).
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("train.bin");
    /// std::fs::write(&path, [7, 0, 8, 0, 9, 0])?;
    /// let tokens = ndnpy::Dataset::open_raw(&path, "<u2".parse()?, &[])?;
    /// assert_eq!(tokens.read::<Vec<u16>>()?, [7, 8, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, its length is no whole number of rows, or it is an NPY file.
    pub fn open_raw<P: AsRef<Path>>(path: P, dtype: DType, row_shape: &[usize]) -> Result<Self> {
        at_path(path.as_ref(), |place| {
            let file = PooledFile::open(path.as_ref())?;
            let (len, row) = (file.size()?, Header::checked(dtype, row_shape.to_vec(), false)?);
            if super::NpyReader::from_source(&file).is_ok() {
                return Err(error!(Header, "this is an NPY file, whose header is no data")
                    .with_hint(Hint::Call("use `Dataset::open`")));
            }
            let mut start = [0; 4];
            let extension = path.as_ref().extension().and_then(|extension| extension.to_str());
            // Raw data may start with any bytes, so the name must agree.
            if file.fill_at(&mut start, 0).is_ok()
                && matches!(
                    (&start, extension),
                    (b"PK\x03\x04", Some("npz" | "zip")) | ([0x1f, 0x8b, 8, _], Some("gz"))
                )
            {
                return Err(error!(Header, "this file is packed, so its bytes are not the data"));
            }
            let row_len = row.data_len();
            if len.checked_rem(row_len) != Some(0) {
                return Err(error!(
                    Shape,
                    "{len} bytes are no whole number of rows of {row_len} bytes"
                ));
            }
            let rows = usize::try_from(len / row_len).unwrap_or(usize::MAX);
            let header =
                Header::checked(row.dtype().clone(), [&[rows], row.shape()].concat(), false)?;
            let query = Query::new(header, 0, place, ReadSettings::default());
            Ok(Dataset::new(Whole::new(file, len), query).into_shared())
        })
    }

    /// The array that `header` describes, with its data at the start of `source`: NumPy's
    /// `np.ndarray(shape, dtype, buffer)`.
    ///
    /// ```
    /// use ndnpy::{Dataset, Header, Order};
    ///
    /// let header = Header::new("u1".parse()?, &[2, 2], Order::F)?;
    /// let matrix = Dataset::from_raw(header, vec![1, 2, 3, 4])?;
    /// assert_eq!(matrix.read_slice::<Vec<u8>>(ndarray::s![0, ..])?, [1, 3]);
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the source fails or is too short, or the dtype holds objects.
    pub fn from_raw<S: ReadAt + Send + Sync + 'static>(header: Header, source: S) -> Result<Self> {
        let query = Query::new(header, 0, Place::default(), ReadSettings::default());
        Dataset::new(Whole::watched(source)?, query).into_shared().whole()
    }

    /// A file that no read could get right is refused here, before hours of training depend on it.
    pub(crate) fn whole(self) -> Result<Self> {
        self.check_len().map(|()| self)
    }
}

fn at_path(path: &Path, start: impl FnOnce(Place) -> Result<Dataset>) -> Result<Dataset> {
    let dataset = start(Place { path: Some(path.to_owned()), member: None });
    dataset.and_then(Dataset::whole).map_err(|error| error.at_path(path))
}
