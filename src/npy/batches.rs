//! Reading an array piece by piece.

use std::fmt;
use std::io::Read;
use std::iter::FusedIterator;
use std::marker::PhantomData;

use super::query::Wanted;
use super::{FromNpy, NpyReader};
use crate::error::{ReadNpyError, Result, error};
use crate::geometry::Grid;

/// The pieces of an array, from [`NpyReader::batches`] or [`NpyReader::blocks`].
///
/// An array without items has none. The iterator ends after an error. For an archive member, a
/// wrong CRC takes the place of the last piece.
#[must_use = "iterators are lazy, and read nothing until they are consumed"]
pub struct Batches<R, T> {
    reader: NpyReader<R>,
    grid: Grid,
    /// Whether the grid has the axes in reverse.
    reversed: bool,
    remaining: std::ops::Range<usize>,
    piece: PhantomData<fn() -> T>,
}

impl<R: Read> NpyReader<R> {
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
    pub fn batches<T: FromNpy>(self, rows: usize) -> Result<Batches<R, T>, ReadNpyError> {
        let plan = || {
            let selection = self.query.selection()?;
            selection.row_count()?;
            let shape = selection.layout.shape();
            let mut tile: Vec<usize> = shape.iter().map(|&len| len.max(1)).collect();
            tile[0] = nonzero(rows)?;
            Ok((Grid::new(shape, tile), selection.rows_follow_each_other()))
        };
        let planned = plan();
        Batches::new(self, planned, false)
    }

    /// Reads at most `items` items at a time, whatever the shape: NumPy's `np.lib.Arrayterator`.
    /// Each block has all the axes, and starts where the one before ended in the file's order, or
    /// in that set by [`order`](Self::order).
    ///
    /// # Errors
    ///
    /// If `items` is zero. Each block can fail as [`read`](Self::read) does.
    pub fn blocks<T: FromNpy>(self, items: usize) -> Result<Batches<R, T>, ReadNpyError> {
        let fortran = self.query.result_is_fortran();
        let planned = nonzero(items).and_then(|items| self.query.blocks(items, fortran));
        Batches::new(self, planned, fortran)
    }
}

fn nonzero(size: usize) -> Result<usize> {
    if size == 0 { Err(error!(Slice, "the size of a batch must be at least 1")) } else { Ok(size) }
}

impl<R: Read, T: FromNpy> Batches<R, T> {
    fn new(
        mut reader: NpyReader<R>,
        planned: Result<(Grid, bool)>,
        reversed: bool,
    ) -> Result<Self, ReadNpyError> {
        let NpyReader { input, query } = &mut reader;
        let begun = planned.and_then(|(grid, rises)| {
            query.begin_series(input.source(), rises || grid.count() <= 1)?;
            if grid.count() == 0 {
                query.end_series(input.source())?;
            }
            Ok(grid)
        });
        let grid = begun.map_err(|error| ReadNpyError::new(error.at(&query.place)))?;
        Ok(Self { reader, remaining: 0..grid.count(), grid, reversed, piece: PhantomData })
    }
}

impl<R: Read, T: FromNpy> Iterator for Batches<R, T> {
    type Item = Result<T, ReadNpyError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut region = self.grid.region(self.remaining.next()?);
        if self.reversed {
            region.reverse();
        }
        let reader = &mut self.reader;
        let piece = reader.get(Wanted::Region(&region, reader.query.result_is_fortran())).and_then(
            |piece| {
                if self.remaining.is_empty() {
                    reader.query.end_series(reader.input.source())?;
                }
                Ok(piece)
            },
        );
        if piece.is_err() {
            self.remaining = 0..0;
        }
        Some(piece.map_err(ReadNpyError::new))
    }

    /// The header may claim more than there is, so `collect` must not reserve by it.
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining.len().min(1), Some(self.remaining.len()))
    }
}

impl<R: Read, T: FromNpy> FusedIterator for Batches<R, T> {}

impl<R, T> fmt::Debug for Batches<R, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches")
            .field("reader", &self.reader)
            .field("remaining", &self.remaining)
            .finish()
    }
}
