//! Object arrays as plain data.
//!
//! A pickle is a program. The machine here follows its steps but calls nothing: it only notes
//! which calls the program asks for. The few that build NumPy's arrays and Python's plain values
//! are then recognised by name, and every other becomes an inert value.

mod cells;
mod dates;
mod dtype;
mod graph;
mod input;
mod instance;
mod items;
mod libraries;
mod lines;
mod machine;
mod numpy;
mod object;
mod plain;
mod resolve;
mod standard;
mod write;

use std::any::Any;
use std::io::Read;

use ndarray::{ArrayD, IxDyn};

pub use instance::Instance;
pub use object::Object;

use crate::error::{Error, ReadNpyError, Result, error};
use crate::format::Kind;
use crate::format::literal::Tuple;
use crate::npy::read::{Reading, Wanted};
use crate::npy::{AnyArray, NpyReader};
use crate::source::Access;
use cells::CellValues;
use graph::{Graph, Id};
use input::{Input, Meter};

/// Code that walks an `Object` recurses, so this keeps it within the stack. Real data nests less.
const MAX_DEPTH: usize = 256;

impl<R: Read> NpyReader<R> {
    /// Makes an instance of an unknown class an [`Instance`] with the state that was pickled, in place
    /// of an [`Object::Opaque`]. That is the way to the arrays inside it.
    ///
    /// The value is the instance's state, which is usually a dict of its attributes. If the class is
    /// called with arguments, it is a tuple of those, or with both a dict of `arguments` and `state`.
    /// An instance stays opaque if it is nested over 64 levels deep, or has been met 64 times.
    ///
    /// ```
    /// let mut npy = ndnpy::NpyReader::open("fixtures/objects/subclasses.npy")?.keep_state(true);
    /// assert_eq!(npy.read_object()?["model"]["depth"].as_i64(), Some(3));
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    #[must_use]
    pub fn keep_state(mut self, keep: bool) -> Self {
        self.query.settings.keeps_state = keep;
        self
    }

    /// Reads an object array as plain data: `np.load(path, allow_pickle=True)`, but without running
    /// any code. A record with object fields is a tuple. An array of any other dtype is converted,
    /// as by `astype(object)`. After [`unpickle`](Self::unpickle), this also reads a slice or one
    /// field.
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
    /// If the pickle is malformed or nests over 256 deep, or a part of it is selected. Also if
    /// it would take more memory than 256 MiB, plus 128 times its stored size, plus 4 times the
    /// size of the arrays and strings in it;
    /// [`max_bytes`](Self::max_bytes) replaces that limit.
    pub fn read_objects(&mut self) -> Result<ArrayD<Object>, ReadNpyError> {
        self.objects().map_err(|error| ReadNpyError::from(error.at(&self.query.place)))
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
        only.ok_or_else(|| ReadNpyError::from(error.at(&self.query.place)))
    }

    fn objects(&mut self) -> Result<ArrayD<Object>> {
        if let Some(cells) = self.query.settings.cells.clone()
            && let Some(values) = (&*cells as &dyn Any).downcast_ref::<CellValues>()
            && self.query.selection()?.dtype.kind() == Kind::Object
        {
            let mut meter = self.meter();
            return self.get_with(Wanted::All, |part| {
                part.fortran = false;
                let cells = part.read_stored()?;
                meter.earn((cells.len() + values.graph.strings.len()) as u64);
                shaped(&part.shape(), values.to_objects(&cells, &mut meter)?)
            });
        }
        if !self.query.is_pickled() {
            let (array, mut meter): (AnyArray, _) = (self.get(Wanted::All)?, self.meter());
            meter.earn(array.header().data_len());
            return items::to_objects(&array, &self.query.settings.rules, &mut meter);
        }
        if !self.query.is_all_selected()? {
            return Err(error!(
                Slice,
                "a pickle is read whole; call `unpickle` first, or take the field or slice from the result"
            ));
        }
        let (graph, root, mut meter) = self.reading(read_graph)?;
        resolve::Resolver::new(&graph, &mut meter, &self.query.settings).top(root)
    }

    fn meter(&mut self) -> Meter {
        self.reading(|reading| Meter::new(&reading.query.settings.budget, &reading.source))
    }
}

/// Reads the pickle, and returns its nodes, which of them is the result, and what they have cost.
fn read_graph(reading: &mut Reading<'_>) -> Result<(Graph, Id, Meter)> {
    let query = reading.query;
    let mut meter = Meter::new(&query.settings.budget, &reading.source);
    let (pass, mut result) = (reading.begin(true), None);
    reading.with_layers(&pass, &mut |source| {
        let mut input = Input::new(source, query.data_offset);
        result = Some(machine::run(&mut input, &mut meter).map_err(cut_short)?);
        source.check_unchanged(|| u64::MAX)
    })?;
    if let Access::Stream(stream) = reading.source.access {
        reading.state.pickle = Some((query.data_offset, stream.position()));
    }
    reading.end(&pass, query.data_offset)?;
    let (graph, root) = result.expect("a read that succeeds has made its result");
    Ok((graph, root, meter))
}

fn cut_short(error: Error) -> Error {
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
