//! From pickled objects to arrays that the usual engine reads.

use std::sync::Arc;

use super::arrays::{in_memory, pack_subarray, zeroed};
use super::cells::{CELL_SIZE, Cell, CellValues};
use super::graph::{Id, in_numpy};
use super::numpy::{ArrayState, Rest, unlike};
use super::object::Object;
use super::read::read_graph;
use super::resolve::Resolver;
use super::value::{Converter, Value};
use crate::engine::plan::{Cast, Plan, Rules};
use crate::error::{ReadNpyError, Result, error};
use crate::format::literal::Tuple;
use crate::format::{DType, Header, Kind};
use crate::npy::read::{Query, Reading, Wanted};
use crate::npy::{Dataset, Input};
use crate::sys::Plain;

impl<I: Input + ?Sized> Dataset<I> {
    /// Unpickles an object array, without running any code, and gives a dataset that treats its values
    /// as plain data: `np.load(path, allow_pickle=True).astype(...)`. This reads objects that are
    /// numbers, strings or dates, `StringDType`, and tables with such columns. The new one keeps
    /// this one's settings. An array without objects is just read into memory.
    ///
    /// A value converts to any type that holds it exactly, and [`Cast::Lossy`] also lets it round.
    /// A missing value (`None`, `pd.NA`, or NaN among text) is `None` in an `Option`. Otherwise it is an
    /// error, except that `Lossy` reads it as NaN, NaT or empty text. An [`AnyArray`](crate::AnyArray) gets a dtype that suits the values, as from `np.array`.
    ///
    /// ```
    /// use ndnpy::NpyReader;
    ///
    /// let table = NpyReader::open("fixtures/objects/table.npy")?.unpickle()?;
    /// assert_eq!(table.by_ref().field("city").read::<Vec<String>>()?, ["Oslo", "Lima"]);
    /// assert_eq!(table.by_ref().field("t").read::<Vec<f64>>()?, [0.5, 1.5]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read_objects`](Self::read_objects). A value that does not fit fails the later read, with
    /// its [index](crate::Error::index).
    pub fn unpickle(&self) -> Result<Dataset, ReadNpyError> {
        let dataset = if self.query.is_pickled() {
            self.reading(unpickle).map(|(dataset, _)| dataset)
        } else {
            self.copy_to_memory()
        };
        Ok(dataset.map_err(|error| error.at(&self.query.place))?)
    }

    /// As [`unpickle`](Self::unpickle) on a pickle, unless that holds more than an array.
    #[cfg(feature = "npz")]
    pub(crate) fn unpickle_whole(&self) -> Result<Option<Dataset>> {
        let (dataset, is_whole) =
            self.reading(unpickle).map_err(|error| error.at(&self.query.place))?;
        Ok(is_whole.then_some(dataset))
    }

    fn copy_to_memory(&self) -> Result<Dataset> {
        let (header, bytes) = self.get_with(Wanted::All, |part| {
            let header = Header::checked(part.dtype().clone(), part.shape(), part.fortran)?;
            let size = header.dtype().item_size();
            part.reserve(header.shape(), size)?;
            let read = |bytes: &mut [u8]| {
                part.read_contiguous(&Plan::identity(size), header.shape(), bytes)
            };
            let bytes = Plain::NUMBER.build(header.item_count().saturating_mul(size), read)?;
            Ok((header, bytes))
        })?;
        let query =
            Query::new(header.clone(), 0, self.query.place.clone(), self.query.settings.clone());
        Ok(in_memory(query, header, bytes))
    }
}

/// Also says whether the array is all that the pickle holds.
fn unpickle(reading: &Reading<'_>) -> Result<(Dataset, bool)> {
    let query = reading.query;
    let (graph, root, mut meter) = read_graph(reading)?;
    let mut packer = Packer {
        resolver: Resolver::new(&graph, &mut meter, &query.settings),
        objects: Vec::new(),
    };
    let state = packer.array_state(root)?;
    let is_whole = state.as_ref().is_some_and(|(_, rest)| rest.is_empty());
    let (header, bytes) = packer.top(root, state.map(|(state, _)| state))?;
    let objects = packer.objects;
    let values =
        CellValues { graph, objects, budget: query.settings.budget.clone(), limit: meter.limit() };
    let mut query = query.clone();
    query.settings.cells = Some(Arc::new(values));
    Ok((in_memory(query, header, bytes), is_whole))
}

/// Lays the items of a pickled array out as its dtype says, with a cell for each object.
struct Packer<'a> {
    resolver: Resolver<'a>,
    /// The values that cells name, unless they are plain nodes.
    objects: Vec<Object>,
}

impl Packer<'_> {
    /// As in NumPy, the dtype and shape come from the pickle and not from the header.
    fn top(&mut self, root: Id, state: Option<ArrayState>) -> Result<(Header, Vec<u8>)> {
        let Some(state) = state.filter(|state| state.dtype.listed.has_objects()) else {
            return self.lone_value(root);
        };
        let items = self.resolver.items_of(&state)?;
        let header = Header::checked(state.dtype.listed, state.shape, false)?;
        if items.len() != header.item_count() {
            let (len, shape) = (items.len(), Tuple(header.shape()));
            return Err(error!(Value, "the pickle has {len} items for an array of shape {shape}"));
        }
        let size = header.dtype().item_size();
        self.resolver.meter.charge(items.len().saturating_mul(size))?;
        let mut bytes = zeroed(&header)?;
        self.column(header.dtype(), items, &mut bytes, size)?;
        Ok((header, bytes))
    }

    /// A bare pickle may hold any value, and an array of any dtype.
    fn lone_value(&mut self, root: Id) -> Result<(Header, Vec<u8>)> {
        let value = self.resolver.object(root)?;
        if let Some(array) = value.as_array() {
            return Ok((array.header().clone(), self.resolver.meter.copy(array.as_bytes())?));
        }
        self.objects.push(value);
        let header = Header::checked(DType::native(Kind::Object, CELL_SIZE), Vec::new(), false)?;
        Ok((header, Cell::Object(0).to_bytes().into()))
    }

    fn array_state(&mut self, id: Id) -> Result<Option<(ArrayState, Rest)>> {
        let graph = self.resolver.graph;
        let call =
            graph.call(id).filter(|call| in_numpy(graph.signature(call).0) == "_reconstruct");
        self.resolver.split_state(call.and_then(|call| call.state))
    }

    /// Stores `items` as `dtype`, one every `stride` bytes of `out`.
    fn column(&mut self, dtype: &DType, items: &[Id], out: &mut [u8], stride: usize) -> Result<()> {
        let (graph, size) = (self.resolver.graph, dtype.item_size());
        if size == 0 || items.is_empty() {
            return Ok(());
        }
        if dtype.kind() == Kind::Record {
            // A record is pickled as a tuple of Python values.
            for (number, field) in dtype.fields().iter().enumerate() {
                self.resolver.meter.charge(size_of_val(items))?;
                let values = items.iter().map(|&row| graph.tuple(row)?.get(number).copied());
                let values: Vec<Id> = values.collect::<Option<_>>().ok_or_else(|| unlike(dtype))?;
                self.column(field.dtype(), &values, &mut out[field.offset()..], stride)?;
            }
            return Ok(());
        }
        if dtype.kind() == Kind::Object {
            for (&id, out) in items.iter().zip(out.chunks_mut(stride)) {
                out[..CELL_SIZE]
                    .copy_from_slice(&self.cell(id, Value::of_node(graph, id))?.to_bytes());
            }
            return Ok(());
        }
        // These values came out of this very dtype, so no cast changes them.
        let mut converter =
            Converter::new(dtype, &Rules { cast: Cast::Lossy, ..self.resolver.settings.rules });
        for (&id, out) in items.iter().zip(out.chunks_mut(stride)) {
            let out = &mut out[..size];
            match (dtype.kind(), Value::of_node(graph, id)) {
                (Kind::Subarray, _) => self.subarray(dtype, id, out)?,
                (_, Some(value)) if !matches!(value, Value::Text(text) if !text.is_ascii()) => {
                    converter.store(value, out)?
                }
                _ => converter.store(Value::of_object(&self.resolver.object(id)?), out)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn cell(&mut self, id: Id, value: Option<Value<'_>>) -> Result<Cell> {
        let is_plain = match value {
            // One string may be named many times, and each read copies it.
            Some(Value::Text(text)) => self
                .resolver
                .meter
                .charge(text.len())
                .map(|()| text.is_ascii() || str::from_utf8(text).is_ok())?,
            Some(Value::Bytes(bytes)) => self.resolver.meter.charge(bytes.len()).map(|()| true)?,
            other => other.is_some(),
        };
        if is_plain {
            return Ok(Cell::Node(id));
        }
        let object = self.resolver.object(id)?;
        self.resolver.meter.push(&mut self.objects, object)?;
        Ok(Cell::Object(self.objects.len() - 1))
    }

    /// A field that is an array is pickled as one.
    fn subarray(&mut self, dtype: &DType, id: Id, out: &mut [u8]) -> Result<()> {
        let (item, _) = dtype.base();
        if item.has_objects() {
            let (state, _) = self.array_state(id)?.ok_or_else(|| unlike(dtype))?;
            let items = self.resolver.items_of(&state)?;
            if items.len() != out.len() / item.item_size() {
                return Err(unlike(dtype));
            }
            return self.column(item, items, out, item.item_size());
        }
        let Object::Array(array) = self.resolver.object(id)? else { return Err(unlike(dtype)) };
        pack_subarray(dtype, &array, out)
    }
}
