//! Saving an array that a program has as separate rows.

use std::io::{BufWriter, Seek, Write};
use std::path::Path;

use ndarray::{ArrayBase, ArrayViewD, Data, Dimension, aview0, aview1};

use super::WriteOptions;
use super::frames::FrameFormat;
use crate::element::{WritableElement, with_rows, with_values};
use crate::engine::{Output, Values, WriteSettings};
use crate::error::{Result, WriteNpyError, error};
use crate::format::Header;
use crate::format::literal::Tuple;
use crate::source::BLOCK;
use crate::sys::{Existing, PendingFile};

/// What an array can be saved from, one for each index on its first axis: an element, a `Vec` or a
/// slice of elements, or an array. A `Vec` or a slice of rows is [written](crate::WriteNpyExt) as any
/// array is, and an iterator goes to [`WriteOptions::save_rows`]. It cannot be implemented elsewhere.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no NumPy dtype, and is no row of an array",
    note = "use a number, `bool`, `String`, `ByteString`, a time type, a struct with `#[derive(Element)]`, or a `Vec` or an array of those"
)]
pub trait Row: Sized + Sync {
    #[doc(hidden)]
    type NpyElement: WritableElement;

    /// The axes to give the rows where there is none to ask.
    #[doc(hidden)]
    const NPY_AXES: usize;

    #[doc(hidden)]
    fn npy_view(&self) -> ArrayViewD<'_, Self::NpyElement>;

    #[doc(hidden)]
    fn npy_stack(rows: &[Self], consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        let shape = shape_of(rows.first());
        rows.iter().enumerate().try_for_each(|(number, row)| check_shape(row, number, &shape))?;
        with_rows(rows.len(), &shape, &|number| rows[number].npy_view(), consume)
    }
}

impl<A: WritableElement> Row for A {
    type NpyElement = A;
    const NPY_AXES: usize = 0;

    fn npy_view(&self) -> ArrayViewD<'_, A> {
        aview0(self).into_dyn()
    }

    fn npy_stack(rows: &[A], consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        with_values(aview1(rows).into_dyn(), consume)
    }
}

macro_rules! slice_as_row {
    ($($type:ty),*) => {$(
        impl<A: WritableElement> Row for $type {
            type NpyElement = A;
            const NPY_AXES: usize = 1;

            fn npy_view(&self) -> ArrayViewD<'_, A> {
                aview1(self).into_dyn()
            }
        }
    )*};
}
slice_as_row!(Vec<A>, &Vec<A>, &[A]);

macro_rules! array_as_row {
    ($($type:ty),*) => {$(
        impl<A: WritableElement, S: Data<Elem = A> + Sync, D: Dimension> Row for $type {
            type NpyElement = A;
            const NPY_AXES: usize = axes_or_none(D::NDIM);

            fn npy_view(&self) -> ArrayViewD<'_, A> {
                self.view().into_dyn()
            }
        }
    )*};
}
array_as_row!(ArrayBase<S, D>, &ArrayBase<S, D>);

pub(crate) const fn axes_or_none(ndim: Option<usize>) -> usize {
    if let Some(ndim) = ndim { ndim } else { 0 }
}

fn shape_of<R: Row>(first: Option<&R>) -> Vec<usize> {
    first.map_or_else(|| vec![0; R::NPY_AXES], |row| row.npy_view().shape().to_vec())
}

fn check_shape(row: &impl Row, number: usize, wanted: &[usize]) -> Result<()> {
    let row = row.npy_view();
    if row.shape() == wanted {
        return Ok(());
    }
    let (found, wanted) = (Tuple(row.shape()), Tuple(wanted));
    Err(error!(Shape, "this row has the shape {found}, but the first has {wanted}").in_row(number))
}

impl WriteOptions {
    /// Saves the rows that an iterator gives, without holding them all: `np.save(path, list(rows))`. The
    /// file appears only after the last, so an error from the iterator leaves the earlier file whole.
    ///
    /// ```
    /// use std::error::Error;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("rows.npy");
    ///
    /// let parse = |line: &str| -> Result<Vec<f32>, Box<dyn Error>> {
    ///     Ok(line.split(' ').map(str::parse).collect::<Result<_, _>>()?)
    /// };
    /// ndnpy::WriteOptions::new().save_rows(&path, "1 2\n3 4".lines().map(parse))?;
    /// assert_eq!(ndnpy::read_npy::<_, Vec<Vec<f32>>>(&path)?, [[1.0, 2.0], [3.0, 4.0]]);
    /// # Ok::<(), Box<dyn Error>>(())
    /// ```
    ///
    /// Text needs a stated width, the order is C, and the path must be that of a regular file.
    ///
    /// # Errors
    ///
    /// The iterator's first, as it is. Otherwise as [`save`](Self::save), and
    /// [`ErrorKind::Shape`](crate::ErrorKind::Shape) with the [index](crate::Error::index) of a row that
    /// differs from the first.
    pub fn save_rows<R: Row, E: From<WriteNpyError>>(
        &self,
        path: impl AsRef<Path>,
        rows: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<(), E> {
        let path = path.as_ref();
        let failed = |error: crate::Error| E::from(error.at_path(path).into());
        let mut rows = rows.into_iter();
        let first = rows.next().transpose()?;
        let row_shape = shape_of(first.as_ref());
        let (header, settings) = self.for_rows::<R::NpyElement>(&row_shape).map_err(failed)?;
        let pending = PendingFile::create(path, Existing::Replace, self.wait).map_err(failed)?;
        let mut file = RowFile::start(&pending, header, settings).map_err(failed)?;
        // Small rows are gathered, since each write plans its conversion anew.
        let row_items = row_shape.iter().product::<usize>().max(1);
        let batch_len = (BLOCK / size_of::<R::NpyElement>().max(1) / row_items).clamp(1, 4096);
        let mut batch = Vec::from_iter(first);
        // An iterator that has ended is not asked again.
        for row in rows.take(if batch.is_empty() { 0 } else { usize::MAX }) {
            if batch.len() == batch_len {
                file.push(&batch).map_err(failed)?;
                batch.clear();
            }
            let row = row?;
            check_shape(&row, file.len + batch.len(), &row_shape).map_err(failed)?;
            batch.push(row);
        }
        file.push(&batch).and_then(|()| file.finish()).map_err(failed)?;
        pending.publish().map_err(failed)
    }

    /// The header of a file that has no rows yet, and the settings that add some.
    fn for_rows<A: WritableElement>(&self, row_shape: &[usize]) -> Result<(Header, WriteSettings)> {
        if self.settings.fortran == Some(true) {
            return Err(error!(Shape, "rows that come one by one cannot be in Fortran order"));
        }
        let format = FrameFormat::of::<A>(Some(&self.settings))?;
        let dtype = format.new_dtype("WriteOptions::dtype")?;
        let header = Header::checked(dtype, format.full_shape(&[&[0], row_shape].concat()), false)?;
        let settings = format.into_settings(header.dtype(), false);
        Ok((header, settings))
    }
}

/// A new file whose header is written again once its rows have been counted.
struct RowFile<'a> {
    writer: BufWriter<&'a PendingFile>,
    header: Header,
    settings: WriteSettings,
    len: usize,
}

impl<'a> RowFile<'a> {
    fn start(pending: &'a PendingFile, header: Header, settings: WriteSettings) -> Result<Self> {
        if pending.regular_file().is_none() {
            return Err(error!(
                Io,
                "rows can only be saved to a regular file, since their count comes first"
            ));
        }
        let mut writer = BufWriter::with_capacity(BLOCK, pending);
        writer.write_all(&header.encode()?)?;
        Ok(Self { writer, header, settings, len: 0 })
    }

    fn push<R: Row>(&mut self, rows: &[R]) -> Result<()> {
        let pushed = R::npy_stack(rows, &mut |values| {
            Output::new(values, &self.settings)?
                .write_data(&mut |bytes| Ok(self.writer.write_all(bytes)?))
        });
        pushed.map_err(|error| error.after_rows(self.len))?;
        self.len += rows.len();
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.writer.flush()?;
        let shape = [&[self.len], &self.header.shape()[1..]].concat();
        let mut file = self.writer.get_ref().file();
        file.rewind()?;
        // NumPy leaves room for any count, so the header keeps its length.
        Ok(file.write_all(&Header::checked(self.header.dtype().clone(), shape, false)?.encode()?)?)
    }
}
