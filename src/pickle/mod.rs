//! Object arrays as plain data.
//!
//! A pickle is a program. The machine here follows its steps but calls nothing: it only notes
//! which calls the program asks for. The few that build NumPy's arrays and Python's plain values
//! are then recognised by name, and every other becomes an inert value.

mod dtype;
mod input;
mod items;
mod machine;
mod numpy;
mod object;
mod resolve;

use std::io::Read;

use ndarray::{ArrayD, IxDyn};

pub use object::Object;

use crate::error::{ErrorDetail, ReadNpyError, Result, error};
use crate::format::literal::Tuple;
use crate::npy::read::{Reading, Wanted};
use crate::npy::{AnyArray, NpyReader};
use crate::source::Access;
use input::{Input, Meter};

impl<R: Read> NpyReader<R> {
    /// Reads an object array as plain data: `np.load(path, allow_pickle=True)`, but without running
    /// any code. A record with object fields is a tuple. An array of any other dtype is converted,
    /// as by `astype(object)`.
    ///
    /// ```
    /// let labels = ndnpy::NpyReader::open("fixtures/objects/labels.npy")?.read_objects()?;
    /// let labels: Vec<&str> = labels.iter().filter_map(|label| label.as_str()).collect();
    /// assert_eq!(labels, ["cat", "dog", "cat"]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the pickle is malformed or nests over 256 deep, or a field or slice is selected. Also if
    /// it would take more memory than 256 MiB, plus 128 times its stored size, plus 4 times the
    /// size of the arrays and strings in it;
    /// [`max_bytes`](Self::max_bytes) replaces that limit.
    pub fn read_objects(&mut self) -> Result<ArrayD<Object>, ReadNpyError> {
        self.objects().map_err(|error| ReadNpyError::new(error.at(&self.query.place)))
    }

    /// Reads the one value of a 0-d object array, which is how NumPy saves a dict:
    /// `np.load(path, allow_pickle=True).item()`.
    ///
    /// ```
    /// use ndnpy::{Cast, NpyReader};
    ///
    /// let run = NpyReader::open("fixtures/objects/settings.npy")?.read_object()?;
    /// assert_eq!(run["rate"].as_f64(), Some(0.01));
    /// let weights = run["weights"].as_array().ok_or("no weights")?.to_array::<f32>(Cast::Lossy)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read_objects`](Self::read_objects), and if the array does not have exactly one item.
    pub fn read_object(&mut self) -> Result<Object, ReadNpyError> {
        let objects = self.read_objects()?;
        let error = error!(
            Shape,
            "found shape {}, wanted one item; use `read_objects`",
            Tuple(objects.shape())
        );
        let only = Some(objects)
            .filter(|objects| objects.len() == 1)
            .and_then(|objects| objects.into_iter().next());
        only.ok_or_else(|| ReadNpyError::new(error.at(&self.query.place)))
    }

    fn objects(&mut self) -> Result<ArrayD<Object>> {
        if !self.header().dtype().has_objects() {
            let array: AnyArray = self.get(Wanted::All)?;
            let query = self.query.clone();
            let mut meter =
                self.reading(|reading| Meter::new(&query.settings.budget, &reading.source));
            meter.earn(array.header().data_len());
            return items::to_objects(&array, &query.settings.rules, &mut meter);
        }
        self.reading(unpickle)
    }
}

fn unpickle(reading: &mut Reading<'_>) -> Result<ArrayD<Object>> {
    let query = reading.query;
    if !query.is_all_selected()? {
        return Err(error!(
            Slice,
            "a pickle is read whole; take the field or slice from the result"
        ));
    }
    let mut meter = Meter::new(&query.settings.budget, &reading.source);
    let (pass, mut graph) = (reading.begin(true), None);
    reading.with_layers(&pass, &mut |source| {
        graph = Some(
            machine::run(Input::new(source, query.data_offset), &mut meter).map_err(cut_short)?,
        );
        source.check_unchanged(|| u64::MAX)
    })?;
    if let Access::Stream(stream) = reading.source.access {
        reading.state.pickle = Some((query.data_offset, stream.position()));
    }
    reading.end(&pass, query.data_offset)?;
    let (nodes, root) = graph.expect("a read that succeeds has made its result");
    resolve::Resolver::new(&nodes, &mut meter, &query.settings.rules).top(root)
}

fn cut_short(error: ErrorDetail) -> ErrorDetail {
    match error.input_len() {
        Some(len) => error!(Truncated, "the pickle is cut short: the input ends after {len} bytes"),
        None => error,
    }
}

fn shaped(shape: &[usize], objects: Vec<Object>) -> Result<ArrayD<Object>> {
    let len = objects.len();
    let array = ArrayD::from_shape_vec(IxDyn(shape), objects);
    array.map_err(|_| {
        error!(Value, "the pickle has {len} items for an array of shape {}", Tuple(shape))
    })
}
