//! From pickled objects to arrays that the usual engine reads.

use std::io::{Cursor, Read};
use std::sync::Arc;

use ndarray::Order;

use super::cells::{CELL_SIZE, Cell, CellValues, Converter, Value};
use super::graph::{Graph, Id, in_numpy};
use super::instance::Origin;
use super::numpy::ArrayState;
use super::resolve::Resolver;
use super::{Object, read_graph};
use crate::engine::ReadSettings;
use crate::engine::plan::{Cast, Plan, Rules};
use crate::error::{Error, ErrorKind, Place, ReadNpyError, Result, error, shorten};
use crate::format::literal::Tuple;
use crate::format::{DType, Header, Kind, MAX_AXES, index_at};
use crate::npy::read::{Input, Query, Reading, Wanted};
use crate::npy::{AnyArray, FromNpy, NpyReader};
use crate::sys::Plain;

type Items<'a> = Box<dyn Iterator<Item = &'a Object> + 'a>;
type MemoryReader = NpyReader<Cursor<Vec<u8>>>;

impl<R: Read> NpyReader<R> {
    /// Unpickles an object array, without running any code, and gives a reader that treats its values
    /// as plain data: `np.load(path, allow_pickle=True).astype(...)`. This reads objects that are
    /// numbers, strings or dates, `StringDType`, and tables with such columns. The new reader keeps
    /// this one's settings. An array without objects is just read into memory.
    ///
    /// A value converts to any type that holds it exactly, and [`Cast::Lossy`] also lets it round.
    /// `None`, and NaN among text, are errors, except that `Lossy` reads them as NaN, NaT or empty
    /// text. [`read_any`](Self::read_any) chooses a dtype for the values, as `np.array` would.
    ///
    /// ```
    /// use ndnpy::NpyReader;
    ///
    /// let mut table = NpyReader::open("fixtures/objects/table.npy")?.unpickle()?;
    /// assert_eq!(table.by_ref().field("city").read::<Vec<String>>()?, ["Oslo", "Lima"]);
    /// assert_eq!(table.by_ref().field("t").read::<Vec<f64>>()?, [0.5, 1.5]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read_objects`](Self::read_objects). A value that does not fit fails the later read, with
    /// its [index](crate::Error::index).
    pub fn unpickle(&mut self) -> Result<NpyReader<Cursor<Vec<u8>>>, ReadNpyError> {
        let reader =
            if self.query.is_pickled() { self.reading(unpickle) } else { self.copy_to_memory() };
        reader.map_err(|error| ReadNpyError::from(error.at(&self.query.place)))
    }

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
    pub fn read_ragged<T: FromNpy>(&mut self) -> Result<Vec<T>, ReadNpyError> {
        let mut settings = self.query.settings.clone();
        settings.rules.cast = settings.rules.cast.max(Cast::Checked);
        let rows = if self.query.is_pickled() {
            self.ragged_items(&settings)
        } else {
            self.rows(&settings)
        };
        rows.map_err(|error| ReadNpyError::from(error.at(&self.query.place)))
    }

    fn ragged_items<T: FromNpy>(&mut self, settings: &ReadSettings) -> Result<Vec<T>> {
        let objects = self.objects()?;
        let shape = objects.shape().to_vec();
        let read = |(number, item): (usize, Object)| {
            let array = match item.as_array() {
                Some(array) => configured(array.reader(), settings).get(Wanted::All),
                None => reader_of(&item)
                    .and_then(|reader| configured(reader, settings).get(Wanted::All)),
            };
            array.map_err(|error| in_item(error, index_at(number as u64, &shape, false)))
        };
        objects.into_iter().enumerate().map(read).collect()
    }

    fn rows<T: FromNpy>(&mut self, settings: &ReadSettings) -> Result<Vec<T>> {
        let array: AnyArray = self.get(Wanted::All)?;
        let mut reader = configured(array.reader(), settings);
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

    fn copy_to_memory(&mut self) -> Result<MemoryReader> {
        let (header, bytes) = self.get_with(Wanted::All, |part| {
            let header = Header::checked(part.dtype().clone(), part.shape(), part.fortran)?;
            let size = header.dtype().item_size();
            part.reserve(header.shape(), size)?;
            let read = |bytes: &mut [u8]| {
                part.read_contiguous(&Plan::identity(size), header.shape(), bytes)
            };
            let bytes = Plain::NUMBER.build(header.len().saturating_mul(size), read)?;
            Ok((header, bytes))
        })?;
        let query =
            Query::new(header.clone(), 0, self.query.place.clone(), self.query.settings.clone());
        Ok(in_memory(query, header, bytes))
    }
}

impl Object {
    /// A reader on this value as an array: `np.array(value)`. Lists of equal lengths become axes, and
    /// the values convert as after [`Dataset::unpickle`](crate::Dataset::unpickle).
    ///
    /// ```
    /// use ndnpy::Object;
    ///
    /// let loss = Object::List(vec![1.into(), 0.5.into()]);
    /// assert_eq!(loss.reader()?.read::<Vec<f64>>()?, [1.0, 0.5]);
    /// # Ok::<(), ndnpy::ReadNpyError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the lists differ in length, or the arrays in a list differ in dtype or shape.
    pub fn reader(&self) -> Result<NpyReader<Cursor<Vec<u8>>>, ReadNpyError> {
        reader_of(self).map_err(ReadNpyError::from)
    }

    /// The shape and the items of a value that adds axes to an array.
    fn axes(&self) -> Option<(Vec<usize>, Items<'_>)> {
        match self {
            Self::List(items) | Self::Tuple(items) => {
                Some((vec![items.len()], Box::new(items.iter())))
            }
            Self::Objects(items) => Some((items.shape().to_vec(), Box::new(items.iter()))),
            Self::Instance(deque) if matches!(deque.origin, Origin::Deque { .. }) => {
                deque.value.axes()
            }
            _ => None,
        }
    }
}

fn configured<R>(mut reader: NpyReader<R>, settings: &ReadSettings) -> NpyReader<R> {
    reader.query.settings =
        ReadSettings { cells: reader.query.settings.cells.take(), ..settings.clone() };
    reader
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

/// A reader on `bytes`, with the fields, slices and settings of `query`.
fn in_memory(mut query: Query, header: Header, bytes: Vec<u8>) -> MemoryReader {
    query.move_to(header, 0);
    let len = bytes.len() as u64;
    NpyReader { input: Input::direct(Cursor::new(bytes), len), query }
}

fn zeroed(header: &Header) -> Result<Vec<u8>> {
    Plain::NUMBER.build(header.len().saturating_mul(header.dtype().item_size()), |_| Ok(()))
}

fn reader_of(object: &Object) -> Result<MemoryReader> {
    let (mut shape, mut items) = (Vec::new(), vec![object]);
    while let Some((lens, _)) =
        items.first().and_then(|first| first.axes()).filter(|_| shape.len() <= MAX_AXES)
    {
        let mut inner = Vec::new();
        for item in items {
            match item.axes() {
                Some((own, items)) if own == lens => inner.extend(items),
                _ => {
                    return Err(error!(Shape, "the lists differ in length, so they make no array"));
                }
            }
        }
        shape.extend(lens);
        items = inner;
    }
    let mut settings = ReadSettings::default();
    let (header, bytes) = match items.first() {
        Some(Object::Array(first)) if !first.shape().is_empty() || items.len() == 1 => {
            stack(first, &items, shape)?
        }
        _ => {
            let bytes = (0..items.len()).flat_map(|index| Cell::Object(index).to_bytes()).collect();
            let objects: Vec<Object> = items.into_iter().cloned().collect();
            // As much as a pickle of these values would be allowed.
            let text_len: usize = objects.iter().filter_map(Object::as_str).map(str::len).sum();
            let limit = super::Meter::limit_for((text_len + CELL_SIZE * objects.len()) as u64);
            let values =
                CellValues { graph: Graph::default(), objects, budget: Default::default(), limit };
            settings.cells = Some(Arc::new(values));
            (Header::checked(DType::native(Kind::Object, CELL_SIZE), shape, false)?, bytes)
        }
    };
    Ok(in_memory(Query::new(header.clone(), 0, Place::default(), settings), header, bytes))
}

/// Joins arrays along new axes of this shape: `np.stack`.
fn stack(first: &AnyArray, items: &[&Object], mut shape: Vec<usize>) -> Result<(Header, Vec<u8>)> {
    let is_like_first =
        |array: &&AnyArray| (array.dtype(), array.shape()) == (first.dtype(), first.shape());
    let arrays: Option<Vec<&AnyArray>> =
        items.iter().map(|item| item.as_array().filter(is_like_first)).collect();
    let arrays = arrays.ok_or_else(|| {
        error!(Shape, "the arrays differ in dtype or shape, so they make no array")
    })?;
    let fortran = shape.is_empty() && first.header().fortran_order();
    shape.extend(first.shape());
    let header = Header::checked(first.dtype().clone(), shape, fortran)?;
    let mut bytes = zeroed(&header)?;
    for (array, out) in arrays.into_iter().zip(bytes.chunks_mut(first.as_bytes().len().max(1))) {
        if array.header().fortran_order() == fortran {
            out.copy_from_slice(array.as_bytes());
        } else {
            out.copy_from_slice(
                array.reader().order(Order::C).get::<AnyArray>(Wanted::All)?.as_bytes(),
            );
        }
    }
    Ok((header, bytes))
}

fn unpickle(reading: &mut Reading<'_>) -> Result<MemoryReader> {
    let query = reading.query;
    let (graph, root, mut meter) = read_graph(reading)?;
    let mut packer = Packer {
        resolver: Resolver::new(&graph, &mut meter, &query.settings),
        objects: Vec::new(),
    };
    let (header, bytes) = packer.top(root)?;
    let objects = packer.objects;
    let values =
        CellValues { graph, objects, budget: query.settings.budget.clone(), limit: meter.limit() };
    let mut query = query.clone();
    query.settings.cells = Some(Arc::new(values));
    Ok(in_memory(query, header, bytes))
}

/// Lays the items of a pickled array out as its dtype says, with a cell for each object.
struct Packer<'a> {
    resolver: Resolver<'a>,
    /// The values that cells name, unless they are plain nodes.
    objects: Vec<Object>,
}

impl Packer<'_> {
    /// As in NumPy, the dtype and shape come from the pickle and not from the header.
    fn top(&mut self, root: Id) -> Result<(Header, Vec<u8>)> {
        let (header, items) =
            match self.array_state(root)?.filter(|state| state.dtype.listed.has_objects()) {
                Some(state) => {
                    let items = self.resolver.items_of(&state)?;
                    (Header::checked(state.dtype.listed, state.shape, false)?, items)
                }
                None => (
                    Header::checked(DType::native(Kind::Object, CELL_SIZE), Vec::new(), false)?,
                    &[root][..],
                ),
            };
        if items.len() != header.len() {
            let (len, shape) = (items.len(), Tuple(header.shape()));
            return Err(error!(Value, "the pickle has {len} items for an array of shape {shape}"));
        }
        let size = header.dtype().item_size();
        self.resolver.meter.charge(items.len().saturating_mul(size))?;
        let mut bytes = zeroed(&header)?;
        self.column(header.dtype(), items, &mut bytes, size)?;
        Ok((header, bytes))
    }

    fn array_state(&mut self, id: Id) -> Result<Option<ArrayState>> {
        let graph = self.resolver.graph;
        let call =
            graph.call(id).filter(|call| in_numpy(graph.signature(call).0) == "_reconstruct");
        self.resolver.array_state(call.and_then(|call| call.state))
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
        let (item, shape) = dtype.base();
        if item.has_objects() {
            let state = self.array_state(id)?.ok_or_else(|| unlike(dtype))?;
            let items = self.resolver.items_of(&state)?;
            if items.len() != out.len() / item.item_size() {
                return Err(unlike(dtype));
            }
            return self.column(item, items, out, item.item_size());
        }
        let Object::Array(array) = self.resolver.object(id)? else { return Err(unlike(dtype)) };
        if array.shape() != shape || array.header().fortran_order() {
            return Err(unlike(dtype));
        }
        let plan = Plan::new(array.dtype(), item, &Rules::default(), &[])?;
        plan.run(array.as_bytes(), out, array.header().len()).map_err(|failure| failure.error)
    }
}

fn unlike(dtype: &DType) -> Error {
    error!(Value, "the pickle has an item that does not match its dtype {}", shorten(dtype))
}
