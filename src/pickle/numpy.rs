//! The calls with which NumPy pickles arrays and scalars.

use super::machine::{Call, Id, Node};
use super::resolve::{Resolver, small_long};
use super::{Object, items, shaped};
use crate::error::{Result, error};
use crate::format::{DType, Header, Kind, MAX_AXES};
use crate::geometry::Layout;
use crate::npy::AnyArray;
use crate::sys::{Buffer, Strided, StridedMut};

impl<'a> Resolver<'a, '_> {
    /// `None` for any other call, and for a dtype that is not one of NumPy's own.
    pub fn numpy_value(&mut self, call: &Call) -> Result<Option<Object>> {
        let state = call.state.and_then(|id| self.tuple(id)).unwrap_or_default();
        match (self.numpy_function(call), self.signature(call).1, state) {
            (
                b"_reconstruct",
                _,
                &([_, shape, dtype, fortran, payload] | [shape, dtype, fortran, payload]),
            ) => {
                let fortran = self.int(fortran) == Some(1);
                self.dtype(dtype)?
                    .map(|dtype| self.array(dtype, shape, fortran, payload))
                    .transpose()
            }
            // Protocol 5.
            (b"_frombuffer", &[payload, dtype, shape, order, ref rest @ ..], _) => {
                let Some(dtype) = self.dtype(dtype)? else { return Ok(None) };
                match (self.array(dtype, shape, self.text(order) == Some("F"), payload)?, rest) {
                    (Object::Array(array), &[axes]) if self.text(order) == Some("K") => {
                        self.transposed(&array, axes)
                    }
                    (array, _) => Ok(Some(array)),
                }
            }
            (b"scalar", &[dtype, payload], _) => match self.dtype(dtype)? {
                Some(dtype) if dtype.has_objects() => self.object(payload).map(Some),
                Some(dtype) => self.scalar(dtype, payload).map(Some),
                None => Ok(None),
            },
            _ => Ok(None),
        }
    }

    /// The name of a NumPy function without its module, which differs between versions. It is empty
    /// for any other call.
    pub fn numpy_function(&self, call: &Call) -> &'a [u8] {
        let name = self.signature(call).0.strip_prefix(b"numpy.").filter(|name| name.len() < 100);
        name.and_then(|name| name.rsplit(|&byte| byte == b'.').next()).unwrap_or_default()
    }

    fn array(&mut self, dtype: DType, shape: Id, fortran: bool, payload: Id) -> Result<Object> {
        let shape =
            self.shape(shape).ok_or_else(|| error!(Value, "a pickled array has no valid shape"))?;
        self.meter.charge(size_of::<AnyArray>() + 2 * size_of_val(&shape[..]))?;
        if !dtype.has_objects() {
            return Ok(Object::Array(Box::new(
                self.stored(Header::checked(dtype, shape, fortran)?, payload)?,
            )));
        }
        // The list is in C order, whatever the flag says.
        let Node::List(items) = &self.nodes[payload] else {
            return Err(error!(Value, "a pickled object array has no list of items"));
        };
        Ok(Object::Objects(Box::new(shaped(&shape, self.objects(items)?)?)))
    }

    fn scalar(&mut self, dtype: DType, payload: Id) -> Result<Object> {
        self.meter.charge(size_of::<AnyArray>())?;
        let scalar = self.stored(Header::checked(dtype, Vec::new(), false)?, payload)?;
        // `np.str_` and `np.bytes_` are kinds of `str` and `bytes`.
        match scalar.dtype().kind() {
            Kind::Text | Kind::Bytes => Ok(items::only(&scalar, self.rules, self.meter)?),
            _ => Ok(Object::Scalar(Box::new(scalar))),
        }
    }

    fn stored(&mut self, header: Header, payload: Id) -> Result<AnyArray> {
        let from_call;
        let bytes = match &self.nodes[payload] {
            Node::Bytes(bytes) | Node::OldStr(bytes) => Some(&bytes[..]),
            Node::Call(call) => {
                from_call = self.bytes_from(call)?;
                from_call.as_deref()
            }
            _ => None,
        };
        // An empty string has width zero, but its payload may be one character of padding.
        let bytes = bytes.map(|bytes| if header.data_len() == 0 { &[] } else { bytes });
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
        AnyArray::from_parts(header, bytes)
    }

    fn transposed(&mut self, array: &AnyArray, axes: Id) -> Result<Option<Object>> {
        let Some(axes) = self.shape(axes) else { return Ok(None) };
        if axes.len() != array.shape().len() || !(0..axes.len()).all(|axis| axes.contains(&axis)) {
            return Ok(None);
        }
        let size = array.dtype().item_size();
        let stored = Layout::contiguous(array.shape(), size, false);
        let layout =
            Layout { offset: 0, axes: axes.iter().map(|&axis| stored.axes[axis]).collect() };
        let header = Header::checked(array.dtype().clone(), layout.shape(), false)?;
        let mut data = Buffer::zeroed(header.len(), size)?;
        StridedMut::contiguous(&mut data, header.shape(), size, false).copy_from(&Strided::new(
            array.as_bytes(),
            layout,
            size,
        ));
        Ok(Some(Object::Array(Box::new(AnyArray::from_parts(header, &data)?))))
    }

    pub fn shape(&self, id: Id) -> Option<Vec<usize>> {
        let lens = self.tuple(id).filter(|lens| lens.len() <= MAX_AXES)?;
        lens.iter().map(|&len| self.size(len)).collect()
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        self.int(id)?.try_into().ok()
    }

    fn int(&self, id: Id) -> Option<i64> {
        match &self.nodes[id] {
            &Node::Int(int) => Some(int),
            &Node::Bool(value) => Some(value.into()),
            Node::Long(bytes) => small_long(bytes),
            _ => None,
        }
    }

    /// A name or a type string. Real ones are short. Longer ones are refused, because their UTF-8
    /// would be validated again at each use.
    pub fn text(&self, id: Id) -> Option<&'a str> {
        match &self.nodes[id] {
            Node::Text(bytes) | Node::OldStr(bytes) | Node::Bytes(bytes) if bytes.len() <= 4096 => {
                str::from_utf8(bytes).ok()
            }
            _ => None,
        }
    }
}
