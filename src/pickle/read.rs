//! Reading an array as Python's values.

use std::any::Any;

use ndarray::ArrayD;

use super::cells::CellValues;
use super::graph::{Graph, Id};
use super::input;
use super::meter::Meter;
use super::object::{Object, shaped};
use super::resolve::Resolver;
use super::{items, machine};
use crate::error::{Error, Hint, ReadNpyError, Result, error};
use crate::format::Kind;
use crate::format::literal::Tuple;
use crate::npy::read::{Reading, Wanted};
use crate::npy::{AnyArray, Dataset, Input};
use crate::source::Access;

impl<I: Input + ?Sized> Dataset<I> {
    /// Makes an instance of an unknown class an [`Instance`](crate::Instance) with the state that was pickled, in place
    /// of an [`Object::Opaque`]. That is the way to the arrays inside it.
    ///
    /// The value is the instance's state, which is usually a dict of its attributes. If the class is
    /// called with arguments, it is a tuple of those, or with both a dict of `arguments` and `state`.
    /// An instance stays opaque if it is nested over 64 levels deep, or has been met 64 times.
    ///
    /// ```
    /// let npy = ndnpy::NpyReader::open("fixtures/objects/subclasses.npy")?.keep_state(true);
    /// assert_eq!(npy.read_object()?["model"]["depth"].as_i64(), Some(3));
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    #[must_use]
    pub fn keep_state(self, keep: bool) -> Self {
        self.with(|query| query.settings.keeps_state = keep)
    }

    /// Reads an object array as plain data: `np.load(path, allow_pickle=True)`, but without running
    /// any code. An array of any other dtype is converted,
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
    /// the pickles of one file share those 256 MiB.
    /// [`max_bytes`](Self::max_bytes) replaces that limit.
    pub fn read_objects(&self) -> Result<ArrayD<Object>, ReadNpyError> {
        self.objects().map_err(|error| ReadNpyError::from(error.at(&self.query.place)))
    }

    /// Reads the one value of a 0-d object array, which is how NumPy saves a dict:
    /// `np.load(path, allow_pickle=True).item()`. Of a bare pickle, it is `pickle.load`.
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
    pub fn read_object(&self) -> Result<Object, ReadNpyError> {
        if self.query.is_pickled()
            && self.header().shape().is_empty()
            && self.query.is_all_selected()?
        {
            let value = self.pickled_value()?;
            return Ok(if self.query.is_bare_pickle { value } else { value.without_wrapping() });
        }
        let objects = self.read_objects()?;
        if objects.len() != 1 {
            let error = error!(Shape, "found shape {}, wanted one item", Tuple(objects.shape()));
            return Err(error.with_hint(Hint::ReadObjects).at(&self.query.place).into());
        }
        Ok(objects.into_iter().next().unwrap_or_default())
    }

    /// Reads all that a pickle holds without simplifying it, for a program that makes Python's values
    /// again. Each of these is an [`Instance`](crate::Instance), where the other calls give the nearest
    /// plain value:
    ///
    /// | Class | Value |
    /// |---|---|
    /// | `frozenset`, `bytearray`, `OrderedDict`, `Counter`, and any subclass of a dict, a list or an array | the plain value |
    /// | `pandas.Timestamp`, `pandas.Timedelta`, `pandas.NaT`, `pandas.NA` | the plain value |
    /// | `collections.defaultdict` | a tuple of its arguments and the dict |
    /// | `numpy.ndarray`, if the dtype holds objects | a tuple of the items, the dtype, and whether it is in Fortran order |
    /// | `numpy.void`, for one record of such an array | the 0-d array |
    /// | `numpy.dtypes.StringDType` | a tuple of `coerce` and any `na_object` |
    /// | `builtins.str`, with a lone surrogate | a 0-d array of text |
    /// | `datetime.timezone`, `zoneinfo.ZoneInfo` | the offset or the name |
    /// | `__builtin__.str`, from Python 2 | the bytes |
    /// | `builtins.type`, for a class or a function itself | its name |
    ///
    /// ```
    /// let saved = ndnpy::NpyReader::open("fixtures/objects/settings.npy")?.read_with_classes()?;
    /// assert!(matches!(saved, ndnpy::Object::Instance(array) if array.class() == "numpy.ndarray"));
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read_objects`](Self::read_objects), and if the array is not pickled.
    pub fn read_with_classes(&self) -> Result<Object> {
        if !self.query.is_pickled() || !self.query.is_all_selected()? {
            return Err(error!(DType, "only a whole pickle has classes").at(&self.query.place));
        }
        self.resolve(true)
    }

    /// All that the pickle holds, which in an NPY file is an array.
    pub(crate) fn pickled_value(&self) -> Result<Object> {
        self.resolve(false)
    }

    fn resolve(&self, keeps_classes: bool) -> Result<Object> {
        let value = self.reading(read_graph).and_then(|(graph, root, mut meter)| {
            let mut resolver = Resolver::new(&graph, &mut meter, &self.query.settings);
            resolver.keeps_classes = keeps_classes;
            resolver.object(root)
        });
        value.map_err(|error| error.at(&self.query.place))
    }

    pub(super) fn objects(&self) -> Result<ArrayD<Object>> {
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
                "a pickle is read whole, so a field or slice of it needs unpickling"
            )
            .with_hint(Hint::Unpickle));
        }
        // As in NumPy, the shape comes from the pickle and not from the header. Other writers may
        // pickle a value that is no array, which becomes a 0-d one.
        match self.pickled_value()? {
            Object::Objects(objects) => Ok(*objects),
            Object::Array(empty) if empty.shape().contains(&0) => shaped(empty.shape(), Vec::new()),
            Object::Instance(subclass) if !self.shape().is_empty() => match subclass.value {
                Object::Objects(objects) => Ok(*objects),
                _ => shaped(&[], vec![Object::Instance(subclass)]),
            },
            other => shaped(&[], vec![other]),
        }
    }

    pub(super) fn meter(&self) -> Meter {
        self.reading(|reading| Meter::new(reading.query, &reading.source))
    }
}

/// Reads the pickle, and returns its nodes, which of them is the result, and what they have cost.
pub(super) fn read_graph(reading: &Reading<'_>) -> Result<(Graph, Id, Meter)> {
    let query = reading.query;
    let mut meter = Meter::new(query, &reading.source);
    let (pass, mut result) = (reading.begin(true), None);
    reading.with_layers(&pass, &mut |source| {
        let mut input = input::Input::new(source, query.data_offset);
        result = Some(machine::run(&mut input, &mut meter).map_err(cut_short)?);
        source.check_unchanged(|| u64::MAX)
    })?;
    if let Access::Stream(stream) = reading.source.access {
        *reading.state.pickle.lock() = Some((query.data_offset, stream.position()));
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
