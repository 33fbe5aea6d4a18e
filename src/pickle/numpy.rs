//! The calls with which NumPy pickles arrays, scalars and dtypes.

use super::dtype::{PickledDType, name_of};
use super::graph::{Call, Id, Node, in_numpy};
use super::instance::Origin;
use super::resolve::Resolver;
use super::{Object, items, shaped};
use crate::engine::plan::{Plan, Rules};
use crate::error::{Result, error};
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

impl<'a> Resolver<'a> {
    /// `None` for any other call, and for a dtype that is not one of NumPy's own.
    pub fn numpy_value(&mut self, call: &Call) -> Result<Option<Object>> {
        let graph = self.graph;
        let (callee, arguments) = graph.signature(call);
        match (in_numpy(callee), arguments) {
            ("_reconstruct", _) => {
                self.array_state(call.state)?.map(|state| self.array(state)).transpose()
            }
            ("_mareconstruct", _) => self.masked(call),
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
                Some(dtype) if dtype.listed.has_objects() => self.object(payload).map(Some),
                Some(dtype) => self.scalar(dtype, payload).map(Some),
                None => Ok(None),
            },
            ("dtype", _) => {
                let Some(dtype) = self.build_dtype(call, 0).filter(|dtype| !dtype.is_reordered)
                else {
                    return Ok(None);
                };
                self.meter.charge(dtype.listed.heap_size())?;
                let name = Object::Text(name_of(&dtype.listed));
                self.instance("numpy.dtype", name, Origin::DType(dtype.listed)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Reads the state that `_reconstruct` is given.
    pub fn array_state(&mut self, state: Option<Id>) -> Result<Option<ArrayState>> {
        match state.and_then(|id| self.graph.tuple(id)) {
            Some(&([_, shape, dtype, fortran, payload] | [shape, dtype, fortran, payload])) => {
                self.state_from([shape, dtype, fortran, payload])
            }
            _ => Ok(None),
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
        let items = self.objects(self.items_of(&state)?)?;
        Ok(Object::Objects(Box::new(shaped(&state.shape, items)?)))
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
            Kind::Text | Kind::Bytes => Ok(items::only(&scalar, &self.settings.rules, self.meter)?),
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
        AnyArray::from_parts(listed, &plan.convert(bytes, header.len())?)
    }

    /// The state of a masked array is that of its data, and then the mask and the fill value.
    fn masked(&mut self, call: &Call) -> Result<Option<Object>> {
        let state = call.state.and_then(|id| self.graph.tuple(id));
        let Some(&[_, shape, dtype, fortran, data, mask, fill_value]) = state else {
            return Ok(None);
        };
        let Some(data) = self.state_from([shape, dtype, fortran, data])? else { return Ok(None) };
        self.meter.charge(data.dtype.listed.heap_size())?;
        let dtype = mask_dtype(&data.dtype.listed)?.into();
        let mask = ArrayState { dtype, shape: data.shape.clone(), payload: mask, ..data };
        let value = Object::from_iter([
            ("data", self.array(data)?),
            ("mask", self.array(mask)?),
            ("fill_value", self.object(fill_value)?),
        ]);
        self.instance("numpy.ma.MaskedArray", value, Origin::Masked).map(Some)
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
        self.meter
            .charge(header.len().saturating_mul(size).saturating_add(size_of::<AnyArray>()))?;
        let mut data = Buffer::zeroed(header.len(), size)?;
        if !header.is_empty() {
            let items = Strided::new(bytes, layout, size);
            StridedMut::contiguous(&mut data, header.shape(), size, false).copy_from(&items);
        }
        Ok(Object::Array(Box::new(AnyArray::from_parts(header, &data)?)))
    }
}

/// A `bool` in place of each value: `np.ma.make_mask_descr`.
fn mask_dtype(dtype: &DType) -> Result<DType> {
    if let Some((item, shape)) = dtype.subarray() {
        return DType::array_of(mask_dtype(item)?, shape.to_vec());
    }
    if dtype.kind() != Kind::Record {
        return Ok(DType::native(Kind::Bool, 1));
    }
    let masked = |field: &Field| Ok(Field { dtype: mask_dtype(field.dtype())?, ..field.clone() });
    DType::packed_record(dtype.fields().iter().map(masked).collect::<Result<_>>()?)
}
