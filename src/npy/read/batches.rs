//! Reading an array piece by piece.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;

use ndarray::{Array, ArrayRef, ArrayViewMut, Dimension, Slice};

use super::query::Pieces;
use super::reading::{Pass, keep_result};
use super::{Dataset, FromNpy, Input};
use crate::element::{Element, read_into};
use crate::engine::Part;
use crate::error::{Error, ReadNpyError, Result, error};

/// The pieces of an array, from [`Dataset::batches`] or [`Dataset::blocks`].
///
/// An array without items has none. The iterator ends after an error. For an archive member, a
/// wrong CRC takes the place of the last piece.
///
/// [`nth`](Iterator::nth), [`skip`](Iterator::skip) and [`step_by`](Iterator::step_by) pass over
/// pieces without reading them. The last piece of a member still checks the CRC, which reads what
/// was passed over. To do without that check, select the rows with [`Dataset::slice`] instead.
#[must_use = "iterators are lazy, and read nothing until they are consumed"]
pub struct Batches<I: ?Sized, T> {
    reader: Dataset<I>,
    pieces: Pieces,
    pass: Pass,
    remaining: std::ops::Range<usize>,
    piece: PhantomData<fn() -> T>,
}

impl<I: Input + ?Sized> Dataset<I> {
    /// Reads `rows` rows of the first axis at a time, in constant memory: `a[i : i + rows]` for
    /// each `i`. The last batch may be shorter.
    ///
    /// The rows of a Fortran-order array are spread over all of it. So if it comes from a stream
    /// or a deflated member, it is first copied to a temporary file.
    ///
    /// ```
    /// use ndarray::Array2;
    /// use ndnpy::NpyReader;
    ///
    /// let mut rows = Vec::new();
    /// for batch in NpyReader::open("fixtures/example.npy")?.batches::<Array2<f32>>(3)? {
    ///     rows.push(batch?.nrows());
    /// }
    /// assert_eq!(rows, [3, 1]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `rows` is zero or the array is 0-d. Each batch can fail as [`read`](Self::read) does.
    pub fn batches<T: FromNpy>(&self, rows: usize) -> Result<Batches<I, T>, ReadNpyError> {
        let pieces = nonzero(rows).and_then(|rows| Pieces::batches(self.query.selection()?, rows));
        Batches::new(self.clone(), pieces)
    }

    /// Reads at most `items` items at a time, whatever the shape: NumPy's `np.lib.Arrayterator`.
    /// Each block has all the axes, and starts where the one before ended in the file's order, or
    /// in that set by [`order`](Self::order).
    ///
    /// # Errors
    ///
    /// If `items` is zero. Each block can fail as [`read`](Self::read) does.
    pub fn blocks<T: FromNpy>(&self, items: usize) -> Result<Batches<I, T>, ReadNpyError> {
        let fortran = self.query.result_is_fortran();
        let pieces = nonzero(items)
            .and_then(|items| Ok(Pieces::blocks(self.query.selection()?, items, fortran)));
        Batches::new(self.clone(), pieces)
    }
}

fn nonzero(size: usize) -> Result<usize> {
    if size == 0 { Err(error!(Slice, "the size of a batch must be at least 1")) } else { Ok(size) }
}

impl<I: Input + ?Sized, T> Batches<I, T> {
    fn new(reader: Dataset<I>, pieces: Result<Pieces>) -> Result<Self, ReadNpyError> {
        let begun = reader.reading(|reading| {
            let pieces = pieces?;
            let pass = reading.begin_series(pieces.is_ascending || pieces.count() <= 1)?;
            if pieces.count() == 0 {
                reading.end_series(&pass)?;
            }
            Ok((pieces, pass))
        });
        let (pieces, pass) =
            begun.map_err(|error: Error| ReadNpyError::from(error.at(&reader.query.place)))?;
        Ok(Self { reader, remaining: 0..pieces.count(), pieces, pass, piece: PhantomData })
    }

    fn next_with<U>(
        &mut self,
        make: impl FnMut(&mut Part<'_>) -> Result<U>,
    ) -> Option<Result<U, ReadNpyError>> {
        let region = self.pieces.region(self.remaining.next()?);
        let (pass, is_last) = (&self.pass, self.remaining.is_empty());
        let piece = self.reader.reading(|reading| -> Result<U> {
            let fortran = reading.query.result_is_fortran();
            let piece =
                keep_result(make, |consume| reading.read_region(pass, &region, fortran, consume))?;
            if is_last {
                reading.end_series(pass)?;
            }
            Ok(piece)
        });
        if piece.is_err() {
            self.remaining = 0..0;
        }
        Some(piece.map_err(ReadNpyError::from))
    }
}

impl<I: Input + ?Sized, A: Element, D: Dimension> Batches<I, Array<A, D>> {
    /// Reads the next piece into the front of `buffer`, and returns the part that it fills. The last
    /// piece may not fill all of it.
    ///
    /// ```
    /// use ndarray::Array2;
    /// use ndnpy::NpyReader;
    ///
    /// let mut batches = NpyReader::open("fixtures/example.npy")?.batches::<Array2<f32>>(3)?;
    /// let (mut buffer, mut rows) = (Array2::zeros((3, 3)), Vec::new());
    /// while let Some(batch) = batches.next_into(&mut buffer) {
    ///     rows.push(batch?.nrows());
    /// }
    /// assert_eq!(rows, [3, 1]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// A buffer that is too small gives [`ErrorKind::Shape`](crate::ErrorKind::Shape).
    pub fn next_into<'a>(
        &mut self,
        buffer: &'a mut ArrayRef<A, D>,
    ) -> Option<Result<ArrayViewMut<'a, A, D>, ReadNpyError>> {
        let region = self.pieces.region(self.remaining.clone().next()?);
        let mut front = buffer.slice_each_axis_mut(|axis| {
            let len = region.get(axis.axis.index()).map_or(axis.len, |range| range.len());
            Slice::from(..len.min(axis.len))
        });
        Some(self.next_with(|part| read_into(part, &mut front))?.map(|()| front))
    }
}

impl<I: Input + ?Sized, T: FromNpy> Iterator for Batches<I, T> {
    type Item = Result<T, ReadNpyError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(T::from_part)
    }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        if skipped < self.remaining.len() {
            self.remaining.start += skipped;
            return self.next();
        }
        if std::mem::take(&mut self.remaining).next().is_some() {
            // A stream must still end up after the array. If that fails, so will its next read.
            let _ = self.reader.reading(|reading| reading.end_series(&Pass::default()));
        }
        None
    }

    /// The header may claim more than there is, so `collect` must not reserve by it.
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining.len().min(1), Some(self.remaining.len()))
    }
}

impl<I: Input + ?Sized, T: FromNpy> FusedIterator for Batches<I, T> {}

impl<I: ?Sized, T> fmt::Debug for Batches<I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches")
            .field("reader", &self.reader)
            .field("remaining", &self.remaining)
            .finish()
    }
}
