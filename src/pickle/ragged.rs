//! Object arrays whose items are arrays of different lengths.

use super::object::Object;
use crate::engine::ReadSettings;
use crate::engine::plan::Cast;
use crate::error::{Error, ErrorKind, ReadNpyError, Result, error};
use crate::format::index_at;
use crate::npy::read::Wanted;
use crate::npy::{AnyArray, Dataset, FromNpy, Input};

impl<I: Input + ?Sized> Dataset<I> {
    /// Reads an object array whose items are arrays or lists of any lengths, in C order. Values
    /// convert as after [`unpickle`](Self::unpickle). An array without objects gives its rows, since
    /// that is what NumPy saves if the lengths happen to agree.
    ///
    /// ```
    /// use ndarray::Array1;
    ///
    /// let rows: Vec<Array1<f64>> = ndnpy::NpyReader::open("fixtures/objects/ragged.npy")?.read_ragged()?;
    /// assert_eq!((rows[0].len(), rows[1].len()), (2, 3));
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read_objects`](Self::read_objects), and with the index of an item that is no `T`.
    pub fn read_ragged<T: FromNpy>(&self) -> Result<Vec<T>, ReadNpyError> {
        let mut settings = self.query.settings.clone();
        settings.rules.cast = settings.rules.cast.max(Cast::Checked);
        let rows = if self.query.is_pickled() {
            self.ragged_items(&settings)
        } else {
            self.rows(&settings)
        };
        rows.map_err(|error| ReadNpyError::from(error.at(&self.query.place)))
    }

    fn ragged_items<T: FromNpy>(&self, settings: &ReadSettings) -> Result<Vec<T>> {
        let objects = self.objects()?;
        let shape = objects.shape().to_vec();
        let read = |(number, item): (usize, Object)| {
            let array = match item.as_array() {
                Some(array) => configured(array.reader(), settings).get(Wanted::All),
                None => {
                    item.dataset().and_then(|reader| configured(reader, settings).get(Wanted::All))
                }
            };
            array.map_err(|error| in_item(error, index_at(number as u64, &shape, false)))
        };
        objects.into_iter().enumerate().map(read).collect()
    }

    fn rows<T: FromNpy>(&self, settings: &ReadSettings) -> Result<Vec<T>> {
        let array: AnyArray = self.get(Wanted::All)?;
        let reader = configured(array.reader(), settings);
        let len = reader.query.selection()?.row_count()?;
        let mut rows = Vec::new();
        self.meter().reserve(&mut rows, len)?;
        let mut slice = vec![(..).into(); array.shape().len()];
        for row in 0..len {
            slice[0] = row.into();
            rows.push(reader.get(Wanted::Slice(&slice))?);
        }
        Ok(rows)
    }
}

fn configured<I: Input + ?Sized>(dataset: Dataset<I>, settings: &ReadSettings) -> Dataset<I> {
    dataset.with(|query| {
        query.settings = ReadSettings { cells: query.settings.cells.take(), ..settings.clone() }
    })
}

fn in_item(error: Error, index: Vec<usize>) -> Error {
    if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Memory) {
        return error;
    }
    error!(Value, "in this item: {}", error.message())
        .with_hint(error.hint())
        .at_position(0)
        .locate(|_| index)
}
