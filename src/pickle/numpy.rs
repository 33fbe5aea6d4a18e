//! The calls with which NumPy pickles arrays, scalars and dtypes.

use super::dtype::{PickledDType, name_of};
use super::graph::{Call, Id, Node, in_numpy};
use super::items;
use super::object::{Object, Origin, Record, shaped};
use super::resolve::Resolver;
use super::value::{Converter, Value};
use crate::engine::plan::{Cast, Plan, Rules};
use crate::error::{Error, Result, error, shorten};
use crate::format::{DType, Field, Header, Kind};
use crate::geometry::Layout;
use crate::npy::AnyArray;
use crate::sys::{Buffer, Strided, StridedMut};

/// What an array is pickled as.
pub(super) struct ArrayState {
    pub dtype: PickledDType,
    pub shape: Vec<usize>,
    pub fortran: bool,
    /// Bytes, or a list if the dtype has objects. The list is in C order, whatever the flag says.
    pub payload: Id,
}

/// What a subclass of ndarray pickles beside the array's own state.
pub(super) enum Rest {
    Items(Vec<Id>),
    /// Keys and values in turn.
    Entries(Vec<Id>),
}

impl Rest {
    pub fn is_empty(&self) -> bool {
        let (Self::Items(ids) | Self::Entries(ids)) = self;
        ids.is_empty()
    }
}

impl<'a> Resolver<'a> {
    /// `None` for any other call, and for a dtype that is not one of NumPy's own.
    pub fn numpy_value(&mut self, class: &str, call: &Call) -> Result<Option<Object>> {
        let graph = self.graph;
        let (callee, arguments) = graph.signature(call);
        match (in_numpy(callee), arguments) {
            ("_reconstruct", _) => {
                let Some((state, rest)) = self.split_state(call.state)? else { return Ok(None) };
                let (array, attributes) = (self.array(state)?, self.rest_of_state(rest)?);
                let array =
                    if class == "numpy.ndarray" { array } else { self.of_class(class, array)? };
                self.with_attributes(class, array, attributes).map(Some)
            }
            ("_mareconstruct", _) => self.masked(class, call),
            // Protocol 5.
            ("_frombuffer", &[payload, dtype, shape, order, ref rest @ ..]) => {
                let Some(dtype) = self.dtype(dtype)? else { return Ok(None) };
                let (shape, order) = (self.array_shape(shape)?, graph.text(order));
                match (
                    self.array(ArrayState { dtype, shape, fortran: order == Some("F"), payload })?,
                    rest,
                ) {
                    (Object::Array(array), &[axes]) if order == Some("K") => {
                        self.transposed(&array, axes)
                    }
                    (array, _) => Ok(Some(array)),
                }
            }
            ("scalar", &[dtype, payload]) => match self.dtype(dtype)? {
                Some(dtype)
                    if dtype.listed.kind() == Kind::Record && dtype.listed.has_objects() =>
                {
                    Ok(Some(match self.object(payload)? {
                        alone if self.keeps_classes => self.of_class("numpy.void", alone)?,
                        Object::Objects(alone) if alone.len() == 1 => {
                            alone.into_iter().next().unwrap_or_default()
                        }
                        other => other,
                    }))
                }
                Some(dtype) if dtype.listed.has_objects() => self.object(payload).map(Some),
                Some(dtype) => self.scalar(dtype, payload).map(Some),
                None => Ok(None),
            },
            ("dtype", _) => {
                let Some(dtype) = self.build_dtype(call, 0).filter(|dtype| !dtype.is_reordered)
                else {
                    return Ok(None);
                };
                self.dtype_value(dtype).map(Some)
            }
            ("_convert_to_stringdtype_kwargs", _) if self.keeps_classes => {
                self.build_dtype(call, 0).map(|dtype| self.dtype_value(dtype)).transpose()
            }
            _ => Ok(None),
        }
    }

    fn dtype_value(&mut self, dtype: PickledDType) -> Result<Object> {
        if let Some(options) = dtype.string_options {
            let options = self.object(options)?;
            return self.of_class("numpy.dtypes.StringDType", options);
        }
        self.meter.charge(dtype.listed.heap_size())?;
        let name = Object::Text(name_of(&dtype.listed));
        self.instance("numpy.dtype", name, Origin::DType(dtype.listed))
    }

    /// Finds an array's own state in what `_reconstruct` is given. A subclass adds items to that tuple,
    /// or puts it into a tuple or a dict of its own.
    pub fn split_state(&mut self, state: Option<Id>) -> Result<Option<(ArrayState, Rest)>> {
        let graph = self.graph;
        let Some(state) = state else { return Ok(None) };
        let is_own = |ids: &[Id]| {
            matches!(*ids, [version, shape, dtype, _, _]
                if graph.int(version).is_some() && graph.tuple(shape).is_some() && graph.call(dtype).is_some())
        };
        let nested = |&id: &Id| graph.tuple(id).filter(|ids| is_own(ids));
        let without =
            |ids: &[Id], start: usize, len: usize| [&ids[..start], &ids[start + len..]].concat();
        let ids = graph.tuple(state).or(graph.dict(state)).unwrap_or_default();
        self.meter.charge(size_of_val(ids))?;
        let inner = ids.iter().enumerate().find_map(|(at, id)| Some((at, nested(id)?)));
        let (own, rest) = match (&graph[state], ids.windows(5).position(is_own), inner) {
            (Node::Tuple(_), Some(at), _) => {
                (&ids[at + 1..at + 5], Rest::Items(without(ids, at, 5)))
            }
            (Node::Tuple(_), None, Some((at, own))) => {
                (&own[1..], Rest::Items(without(ids, at, 1)))
            }
            // The oldest pickles have no version.
            (Node::Tuple(_), None, None) if ids.len() == 4 => (ids, Rest::Items(Vec::new())),
            (Node::Dict(_), _, Some((at, own))) if at % 2 == 1 => {
                (&own[1..], Rest::Entries(without(ids, at - 1, 2)))
            }
            _ => return Ok(None),
        };
        Ok(self.state_from([own[0], own[1], own[2], own[3]])?.map(|state| (state, rest)))
    }

    fn rest_of_state(&mut self, rest: Rest) -> Result<Object> {
        match rest {
            Rest::Entries(entries) => self.dict(&entries),
            Rest::Items(items) => match items[..] {
                [] => Ok(Object::None),
                [only] => self.object(only),
                _ => self.objects(&items).map(Object::Tuple),
            },
        }
    }

    fn state_from(
        &mut self,
        [shape, dtype, fortran, payload]: [Id; 4],
    ) -> Result<Option<ArrayState>> {
        let Some(dtype) = self.dtype(dtype)? else { return Ok(None) };
        let fortran = self.graph.int(fortran) == Some(1);
        Ok(Some(ArrayState { dtype, shape: self.array_shape(shape)?, fortran, payload }))
    }

    fn array_shape(&self, id: Id) -> Result<Vec<usize>> {
        self.graph.shape(id).ok_or_else(|| error!(Value, "a pickled array has no valid shape"))
    }

    pub fn array(&mut self, state: ArrayState) -> Result<Object> {
        self.meter.charge(size_of::<AnyArray>() + 2 * size_of_val(&state.shape[..]))?;
        if !state.dtype.listed.has_objects() {
            return Ok(Object::Array(Box::new(self.stored(state)?)));
        }
        let (dtype, ids) = (&state.dtype.listed, self.items_of(&state)?);
        if dtype.kind() == Kind::Record && state.shape.contains(&0) && !self.keeps_classes {
            // Without a record to hold them, the names of an empty table would be lost.
            self.meter.charge(dtype.heap_size())?;
            let plain = map_leaves(dtype, &|leaf| {
                if leaf.has_objects() { DType::native(Kind::Float, 8) } else { leaf.clone() }
            })?;
            return Ok(
                AnyArray::from_parts(Header::checked(plain, state.shape, false)?, &[])?.into()
            );
        }
        let mut items = Vec::new();
        self.meter.reserve(&mut items, ids.len())?;
        for &id in ids {
            items.push(self.item(dtype, id)?);
        }
        let items = Object::Objects(Box::new(shaped(&state.shape, items)?));
        if !self.keeps_classes {
            return Ok(items);
        }
        let parts = vec![items, self.dtype_value(state.dtype)?, state.fortran.into()];
        self.of_class("numpy.ndarray", Object::Tuple(parts))
    }

    /// A record is pickled as a tuple of Python's values, which do not tell the unit of a time.
    fn item(&mut self, dtype: &DType, id: Id) -> Result<Object> {
        match dtype.kind() {
            Kind::Record => {
                let ids = self.graph.tuple(id).filter(|ids| ids.len() == dtype.fields().len());
                let mut values = Vec::new();
                self.meter.charge(size_of::<Record>())?;
                self.meter.reserve(&mut values, dtype.fields().len())?;
                for (field, &id) in dtype.fields().iter().zip(ids.ok_or_else(|| unlike(dtype))?) {
                    values.push(self.item(field.dtype(), id)?);
                }
                Ok(Object::Record(Box::new(Record { dtype: dtype.clone(), values })))
            }
            Kind::DateTime(_) | Kind::TimeDelta(_) => {
                let (value, mut ticks) = (self.object(id)?, [0; 8]);
                let rules = Rules { cast: Cast::Lossy, ..self.settings.rules };
                Converter::new(dtype, &rules).store(Value::of_object(&value), &mut ticks)?;
                self.meter.charge(size_of::<AnyArray>())?;
                items::zero_dimensional(dtype.clone(), &ticks).map(Object::Scalar)
            }
            _ => self.object(id),
        }
    }

    /// The items of an array whose dtype has objects.
    pub fn items_of(&self, state: &ArrayState) -> Result<&'a [Id]> {
        match &self.graph[state.payload] {
            Node::List(items) => Ok(items),
            _ => Err(error!(Value, "a pickled object array has no list of items")),
        }
    }

    fn scalar(&mut self, dtype: PickledDType, payload: Id) -> Result<Object> {
        self.meter.charge(size_of::<AnyArray>())?;
        let scalar =
            self.stored(ArrayState { dtype, shape: Vec::new(), fortran: false, payload })?;
        // `np.str_` and `np.bytes_` are kinds of `str` and `bytes`.
        match scalar.dtype().kind() {
            Kind::Text | Kind::Bytes if !self.keeps_classes => {
                Ok(items::only(&scalar, &self.settings.rules, self.meter)?)
            }
            _ => Ok(Object::Scalar(Box::new(scalar))),
        }
    }

    fn stored(
        &mut self,
        ArrayState { dtype, shape, fortran, payload }: ArrayState,
    ) -> Result<AnyArray> {
        let header = Header::checked(dtype.stored.clone(), shape.clone(), fortran)?;
        let bytes = self.bytes(payload)?;
        // An empty string has width zero, but its payload may be one character of padding.
        let bytes = bytes.as_deref().map(|bytes| if header.data_len() == 0 { &[] } else { bytes });
        let Some(bytes) = bytes.filter(|bytes| bytes.len() as u64 == header.data_len()) else {
            return Err(error!(
                Value,
                "a pickled array lacks its {} bytes of data",
                header.data_len()
            ));
        };
        self.meter.charge(
            bytes.len() + usize::try_from(header.empty_values()).unwrap_or(usize::MAX / 2),
        )?;
        if !dtype.is_reordered {
            return AnyArray::from_parts(header, bytes);
        }
        self.meter.charge(bytes.len() + dtype.stored.heap_size())?;
        let listed = Header::checked(dtype.listed, shape, fortran)?;
        let plan = Plan::new(header.dtype(), listed.dtype(), &Rules::default(), &[])?;
        AnyArray::from_parts(listed, &plan.convert(bytes, header.item_count())?)
    }

    /// The state of a masked array is that of its data, and then the mask and the fill value.
    fn masked(&mut self, class: &str, call: &Call) -> Result<Option<Object>> {
        let state = call.state.and_then(|id| self.graph.tuple(id));
        let Some(&[_, shape, dtype, fortran, data, mask, fill_value, ref rest @ ..]) = state else {
            return Ok(None);
        };
        let Some(data) = self.state_from([shape, dtype, fortran, data])? else { return Ok(None) };
        self.meter.charge(data.dtype.listed.heap_size())?;
        let dtype = map_leaves(&data.dtype.listed, &|_| DType::native(Kind::Bool, 1))?.into();
        let mask = ArrayState { dtype, shape: data.shape.clone(), payload: mask, ..data };
        let value = Object::from_iter([
            ("data", self.array(data)?),
            ("mask", self.array(mask)?),
            ("fill_value", self.object(fill_value)?),
        ]);
        let masked = self.instance("numpy.ma.MaskedArray", value, Origin::Masked)?;
        let masked =
            if in_numpy(class) == "MaskedArray" { masked } else { self.of_class(class, masked)? };
        let attributes = self.rest_of_state(Rest::Items(rest.to_vec()))?;
        self.with_attributes(class, masked, attributes).map(Some)
    }

    fn transposed(&mut self, array: &AnyArray, axes: Id) -> Result<Option<Object>> {
        let Some(axes) = self.graph.shape(axes) else { return Ok(None) };
        if axes.len() != array.shape().len() || !(0..axes.len()).all(|axis| axes.contains(&axis)) {
            return Ok(None);
        }
        let stored = Layout::contiguous(array.shape(), array.dtype().item_size(), false);
        let layout =
            Layout { offset: 0, axes: axes.iter().map(|&axis| stored.axes[axis]).collect() };
        self.gathered(array.dtype(), array.as_bytes(), layout).map(Some)
    }

    /// The items at `layout`, which must lie within `bytes`, as an array in C order.
    pub fn gathered(&mut self, dtype: &DType, bytes: &[u8], layout: Layout) -> Result<Object> {
        let (header, size) =
            (Header::checked(dtype.clone(), layout.shape(), false)?, dtype.item_size());
        self.meter.charge(
            header.item_count().saturating_mul(size).saturating_add(size_of::<AnyArray>()),
        )?;
        let mut data = Buffer::zeroed(header.item_count(), size)?;
        if !header.is_empty() {
            let items = Strided::new(bytes, layout, size);
            StridedMut::contiguous(&mut data, header.shape(), size, false).copy_from(&items);
        }
        Ok(Object::Array(Box::new(AnyArray::from_parts(header, &data)?)))
    }
}

/// The dtype with the same fields and subarrays, and other types in them.
fn map_leaves(dtype: &DType, map: &dyn Fn(&DType) -> DType) -> Result<DType> {
    if let Some((item, shape)) = dtype.subarray() {
        return DType::array_of(map_leaves(item, map)?, shape.to_vec());
    }
    if dtype.kind() != Kind::Record {
        return Ok(map(dtype));
    }
    let mapped =
        |field: &Field| Ok(Field { dtype: map_leaves(field.dtype(), map)?, ..field.clone() });
    DType::packed_record(dtype.fields().iter().map(mapped).collect::<Result<_>>()?)
}

pub(super) fn unlike(dtype: &DType) -> Error {
    error!(Value, "the pickle has an item that does not match its dtype {}", shorten(dtype))
}
