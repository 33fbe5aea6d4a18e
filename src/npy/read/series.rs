//! Files that hold several arrays, one after the other.

use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::sync::Arc;

use super::pickle_end::find_pickle_end;
use super::reading::{Reading, bare_pickle_at};
use super::{Dataset, FromNpy, Input};
use crate::engine::read_header;
use crate::error::{ErrorKind, ReadNpyError, Result};
use crate::format::Header;

/// The arrays of a file that `np.save` wrote to several times, from [`Dataset::arrays`], which
/// has an example.
///
/// The iterator ends after an error.
#[must_use = "iterators are lazy, and read nothing until they are consumed"]
pub struct Arrays<I: ?Sized, T> {
    /// `None` once the iterator has ended.
    reader: Option<Dataset<I>>,
    is_first: bool,
    array: PhantomData<fn() -> T>,
}

impl<I: Input + ?Sized> Dataset<I> {
    /// Reads this array and each that follows it: `np.load(file)` until the file ends. Calling
    /// `np.save` again and again on one open file makes such a file. The cast, field, slice and order
    /// apply to each array.
    ///
    /// ```
    /// use ndnpy::{NpyReader, WriteNpyExt};
    ///
    /// let mut log = Vec::new();
    /// [1, 2].write_npy(&mut log)?;
    /// [3].write_npy(&mut log)?;
    ///
    /// let arrays = NpyReader::from_bytes(&log)?.arrays::<Vec<i32>>();
    /// assert_eq!(arrays.collect::<Result<Vec<_>, _>>()?, [vec![1, 2], vec![3]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn arrays<T: FromNpy>(self) -> Arrays<I, T> {
        Arrays { reader: Some(self), is_first: true, array: PhantomData }
    }

    /// Moves on to the next array in the file, whether or not this one has been read, and says
    /// whether there is one. Use this in place of [`arrays`](Self::arrays) where the arrays differ in
    /// type, or hold objects.
    ///
    /// ```
    /// use ndnpy::{NpyReader, WriteNpyExt};
    ///
    /// let mut log = Vec::new();
    /// [1, 2].write_npy(&mut log)?;
    /// "done".write_npy(&mut log)?;
    ///
    /// let mut npy = NpyReader::from_bytes(&log)?;
    /// assert!(npy.next_array()?);
    /// assert_eq!(npy.read::<String>()?, "done");
    /// assert!(!npy.next_array()?);
    /// assert_eq!(npy.data_end()?, log.len() as u64);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If this array is cut short, and [`ErrorKind::NotNpy`] if the bytes after it are no array.
    /// Without a next array, the dataset stays at this one.
    pub fn next_array(&mut self) -> Result<bool, ReadNpyError> {
        let next = self.reading(|reading| reading.next_header());
        let next = next.map_err(|error| ReadNpyError::from(error.at(&self.query.place)))?;
        let Some((header, data_offset)) = next else { return Ok(false) };
        let query = Arc::make_mut(&mut self.query);
        query.settings.share_pickle_allowance();
        query.move_to(header, data_offset);
        Ok(true)
    }

    /// Where the data ends, in bytes from the start of the file. [`next_array`](Self::next_array) has
    /// an example.
    ///
    /// The header does not tell that for an object array, so its pickle is read through. On a
    /// stream, that uses it up.
    ///
    /// # Errors
    ///
    /// If a pickle is cut short or malformed.
    pub fn data_end(&self) -> Result<u64, ReadNpyError> {
        let end = self.reading(|reading| reading.data_end());
        end.map_err(|error| ReadNpyError::from(error.at(&self.query.place)))
    }
}

impl Reading<'_> {
    fn data_end(&self) -> Result<u64> {
        let start = self.query.data_offset;
        if !self.query.is_pickled() {
            return Ok(self.query.data_end());
        }
        if let Some((_, end)) = self.state.pickle.lock().filter(|&(known, _)| known == start) {
            return Ok(end);
        }
        let end = find_pickle_end(&self.source, start, &self.query.settings.budget)?;
        *self.state.pickle.lock() = Some((start, end));
        Ok(end)
    }

    fn next_header(&self) -> Result<Option<(Header, u64)>> {
        let (start, source) = (self.data_end()?, &self.source);
        let budget = &self.query.settings.budget;
        let reached = source.check_reaches(start).and_then(|()| source.skip_to(start));
        reached.map_err(|error| self.query.explain(source, error))?;
        source.charge(budget, start, 0)?;
        if self.query.is_bare_pickle
            && let Some(next) = bare_pickle_at(source, start, &self.query.place)
        {
            return Ok(Some(next));
        }
        match read_header(source, start, budget) {
            Ok(next) => Ok(Some(next)),
            Err(error) if error.kind() == ErrorKind::EndOfStream => Ok(None),
            Err(error) => {
                Err(error.with_prefix(&format!("after the array that ends at byte {start}: ")))
            }
        }
    }
}

impl<I: Input + ?Sized, T: FromNpy> Iterator for Arrays<I, T> {
    type Item = Result<T, ReadNpyError>;

    fn next(&mut self) -> Option<Self::Item> {
        let reader = self.reader.as_mut()?;
        let has_next =
            if std::mem::take(&mut self.is_first) { Ok(true) } else { reader.next_array() };
        let array = has_next.and_then(|has_next| has_next.then(|| reader.read()).transpose());
        if !matches!(array, Ok(Some(_))) {
            self.reader = None;
        }
        array.transpose()
    }
}

impl<I: Input + ?Sized, T: FromNpy> FusedIterator for Arrays<I, T> {}

impl<I: ?Sized, T> fmt::Debug for Arrays<I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arrays").field("reader", &self.reader).finish()
    }
}
