//! How an array is stored.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ndarray::Order;

use super::WriteNpyExt;
use super::sink::WriterSink;
use crate::engine::plan::Cast;
use crate::engine::{Produce, WriteSettings};
use crate::error::{Result, WriteNpyError};
use crate::format::{ByteOrder, DType};
use crate::sys::{Existing, PendingFile, Wait};
use crate::threads::Threads;

/// Stores an array as another dtype, byte order or memory order, without a second array: NumPy's
/// `np.save(file, a.astype(dtype, order))`.
///
/// The same options serve for archives and appenders.
///
/// ```
/// use ndarray::{Order, array};
/// use ndnpy::{Cast, NpyReader, WriteOptions};
///
/// let options = WriteOptions::new().dtype(">f4".parse()?).cast(Cast::Round).order(Order::F);
/// let mut bytes = Vec::new();
/// options.write(&mut bytes, &array![[0.1f64, 0.2], [0.3, 0.4]])?;
///
/// let npy = NpyReader::from_bytes(&bytes)?;
/// assert_eq!(npy.header().dtype().to_string(), ">f4");
/// assert!(npy.header().fortran_order());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct WriteOptions {
    pub(crate) settings: WriteSettings,
    pub(super) wait: Wait,
}

impl WriteOptions {
    /// Options that store an array as `np.save` would.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores this dtype. For text, it states the width; the fields of records match by name.
    pub fn dtype(mut self, dtype: DType) -> Self {
        self.settings.dtype = Some(dtype);
        self
    }

    /// How values may change on the way to [`dtype`](Self::dtype). The default, [`Cast::Checked`],
    /// lets none change, so rounding floats takes [`Cast::Round`].
    pub fn cast(mut self, cast: Cast) -> Self {
        self.settings.rules.cast = cast;
        self
    }

    /// Stores every number in this byte order, whatever the dtype says.
    pub fn byte_order(mut self, order: ByteOrder) -> Self {
        self.settings.byte_order = Some(order);
        self
    }

    /// Stores the items in this order. By default, as in NumPy, an array that is contiguous in
    /// Fortran order keeps it, and any other is stored in C order.
    pub fn order(mut self, order: Order) -> Self {
        self.settings.fortran = Some(order.is_column_major());
        self
    }

    /// Sets the most threads that gather and convert. Zero, the default, means one for each core,
    /// up to 16. Small arrays start none.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Threads(threads);
        self
    }

    /// Sets whether [`save`](Self::save) waits for the disk.
    ///
    /// | | The save waits | After a power cut |
    /// |---|---|---|
    /// | by default | if it replaces a file | A replaced file is the old one or the new one. A file with a new name may be missing or incomplete. |
    /// | `true` | always, and for the name too | A save that has returned is there. |
    /// | `false` | never | Both the old file and the new one may be lost. |
    ///
    /// This also applies where [`NpyAppender`](crate::NpyAppender) or
    /// [`SliceWriter`](crate::SliceWriter) makes a file, and to an appender's `truncate` and `finish`.
    /// An archive is one file, so it takes the setting from `NpzWriter::sync`.
    pub fn sync(mut self, sync: bool) -> Self {
        self.wait = Wait::from_sync(sync);
        self
    }

    /// Writes `array` to any writer, and flushes it.
    ///
    /// # Errors
    ///
    /// If the writer fails, no cast leads to the dtype, or a value does not fit it.
    pub fn write<W, T>(&self, mut writer: W, array: &T) -> Result<(), WriteNpyError>
    where
        W: Write,
        T: WriteNpyExt + ?Sized,
    {
        self.write_to(&mut writer, None, &|consume| array.npy_values(consume))
            .map_err(WriteNpyError::from)
    }

    /// Saves `array` at `path`, all or nothing, as [`write_npy`](crate::write_npy) does.
    ///
    /// # Errors
    ///
    /// As [`write_npy`](crate::write_npy) and [`write`](Self::write).
    pub fn save<P, T>(&self, path: P, array: &T) -> Result<(), WriteNpyError>
    where
        P: AsRef<Path>,
        T: WriteNpyExt + ?Sized,
    {
        self.save_as(path.as_ref(), Existing::Replace, &|consume| array.npy_values(consume))
    }

    pub(super) fn save_as(
        &self,
        path: &Path,
        existing: Existing,
        array: Produce<'_>,
    ) -> Result<(), WriteNpyError> {
        let save = || {
            let pending = PendingFile::create(path, existing, self.wait)?;
            self.write_to(&mut &pending, pending.regular_file(), array)?;
            pending.publish()
        };
        save().map_err(|error| WriteNpyError::from(error.at_path(path)))
    }

    fn write_to(
        &self,
        writer: &mut dyn Write,
        new_file: Option<&File>,
        array: Produce<'_>,
    ) -> Result<()> {
        let mut sink = WriterSink { writer, new_file };
        array(&mut |values| values.write_file(&self.settings, &mut sink))?;
        Ok(sink.writer.flush()?)
    }
}
