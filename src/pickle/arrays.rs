//! Python's values as arrays: NumPy's `np.array(value)`.

use std::sync::Arc;

use ndarray::Order;

use super::cells::{CELL_SIZE, Cell, CellValues};
use super::graph::Graph;
use super::meter::Meter;
use super::numpy::unlike;
use super::object::{Object, Origin, Record, TIMESTAMP};
use super::value::{Converter, Value};
use crate::engine::ReadSettings;
use crate::engine::plan::{Cast, Plan, Rules};
use crate::error::{Place, ReadNpyError, Result, error};
use crate::format::{DType, Header, Kind, MAX_AXES};
use crate::npy::read::{Query, Wanted, Whole};
use crate::npy::{AnyArray, Dataset};
use crate::sys::Plain;

type Items<'a> = Box<dyn Iterator<Item = &'a Object> + 'a>;

impl Object {
    /// This value as an array: `np.array(value)`. Lists of equal lengths become axes, and the values
    /// convert as after [`Dataset::unpickle`].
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
    /// If the lists differ in length, or the arrays in a list differ in dtype or shape. Also for
    /// `None`, and if that comes from indexing by a key that is not there, the error names the key.
    pub fn reader(&self) -> Result<Dataset, ReadNpyError> {
        if *self == Self::None {
            return Err(self.no_array().into());
        }
        Ok(self.dataset()?)
    }

    /// This value in a dtype that holds it exactly.
    pub(crate) fn to_array(&self) -> Result<AnyArray> {
        self.dataset()?.get(Wanted::All)
    }

    pub(crate) fn dataset(&self) -> Result<Dataset> {
        let (shape, items) = self.flattened()?;
        let is_alone = items.len() == 1;
        // Asked for its array, a subclass gives that. Within a list, it would lose its attributes.
        let first = items.first().and_then(|&first| match first {
            Self::Array(array) => Some(&**array),
            Self::Instance(own) if shape.is_empty() && own.class != TIMESTAMP => first.as_array(),
            _ => None,
        });
        if let Some(first) = first.filter(|first| is_alone || !first.shape().is_empty()) {
            let (header, bytes) = stack(first, &items[1..], shape)?;
            return Ok(in_memory(
                Query::new(header.clone(), 0, Place::default(), ReadSettings::default()),
                header,
                bytes,
            ));
        }
        objects_dataset(shape, items)
    }

    /// The axes that nested lists make, and the items on them in C order.
    pub(crate) fn flattened(&self) -> Result<(Vec<usize>, Vec<&Self>)> {
        let (mut shape, mut items) = (Vec::new(), vec![self]);
        while let Some((lens, _)) = items.first().and_then(|first| first.axes(shape.is_empty())) {
            if shape.len() > MAX_AXES {
                break;
            }
            let mut inner = Vec::new();
            for item in items {
                match item.axes(shape.is_empty()) {
                    Some((own, items)) if own == lens => inner.extend(items),
                    _ => {
                        return Err(error!(
                            Shape,
                            "the lists differ in length, so they make no array"
                        ));
                    }
                }
            }
            shape.extend(lens);
            items = inner;
        }
        Ok((shape, items))
    }

    /// The shape and the items of a value that adds axes to an array.
    fn axes(&self, is_outermost: bool) -> Option<(Vec<usize>, Items<'_>)> {
        match self {
            Self::List(items) | Self::Tuple(items) => {
                Some((vec![items.len()], Box::new(items.iter())))
            }
            Self::Objects(items) => Some((items.shape().to_vec(), Box::new(items.iter()))),
            Self::Instance(instance) => match instance.origin {
                Origin::Deque { .. } if instance.attributes == Self::None => {
                    instance.value.axes(false)
                }
                Origin::Deque { .. } | Origin::Subclass if is_outermost => {
                    instance.value.axes(false)
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// A dataset on `bytes`, with the fields, slices and settings of `query`.
pub(super) fn in_memory(mut query: Query, header: Header, bytes: Vec<u8>) -> Dataset {
    query.move_to(header, 0);
    query.is_bare_pickle = false;
    let len = bytes.len() as u64;
    Dataset::new(Whole::new(bytes, len), query).into_shared()
}

pub(super) fn zeroed(header: &Header) -> Result<Vec<u8>> {
    Plain::NUMBER.build(header.item_count().saturating_mul(header.dtype().item_size()), |_| Ok(()))
}

/// An array of objects in this shape, or a table if all the items are records of one dtype.
pub(crate) fn objects_dataset(shape: Vec<usize>, items: Vec<&Object>) -> Result<Dataset> {
    let header = objects_header(shape, items.iter().copied())?;
    let (mut bytes, mut objects) = (zeroed(&header)?, Vec::new());
    for (item, out) in items.into_iter().zip(bytes.chunks_mut(header.dtype().item_size().max(1))) {
        pack(header.dtype(), item, out, &mut objects)?;
    }
    Ok(with_cells(header, bytes, objects))
}

pub(crate) fn objects_header<'a>(
    shape: Vec<usize>,
    items: impl IntoIterator<Item = &'a Object>,
) -> Result<Header> {
    let dtype = Record::common_dtype(items).cloned();
    Header::checked(dtype.unwrap_or(DType::native(Kind::Object, CELL_SIZE)), shape, false)
}

fn with_cells(header: Header, bytes: Vec<u8>, objects: Vec<Object>) -> Dataset {
    // As much as a pickle of these values would be allowed.
    let text_len: usize = objects.iter().filter_map(Object::as_str).map(str::len).sum();
    let limit = Meter::limit_for((text_len + bytes.len()) as u64);
    let values = CellValues { graph: Graph::default(), objects, budget: Default::default(), limit };
    let settings = ReadSettings { cells: Some(Arc::new(values)), ..ReadSettings::default() };
    in_memory(Query::new(header.clone(), 0, Place::default(), settings), header, bytes)
}

/// Stores `value` as an item of `dtype`, with a cell for each object in it.
fn pack(dtype: &DType, value: &Object, out: &mut [u8], objects: &mut Vec<Object>) -> Result<()> {
    let (item, shape) = dtype.base();
    match (dtype.kind(), value) {
        _ if out.is_empty() => Ok(()),
        (Kind::Object, _) => {
            out.copy_from_slice(&Cell::Object(objects.len()).to_bytes());
            objects.push(value.clone());
            Ok(())
        }
        (Kind::Record, Object::Record(record)) => {
            dtype.fields().iter().zip(&record.values).try_for_each(|(field, value)| {
                pack(
                    field.dtype(),
                    value,
                    &mut out[field.offset()..][..field.dtype().item_size()],
                    objects,
                )
            })
        }
        (Kind::Subarray, Object::Objects(values)) if values.shape() == shape => {
            let mut places = values.iter().zip(out.chunks_mut(item.item_size()));
            places.try_for_each(|(value, out)| pack(item, value, out, objects))
        }
        (Kind::Subarray, Object::Array(array)) => pack_subarray(dtype, array, out),
        (Kind::Record | Kind::Subarray, _) => Err(unlike(dtype)),
        // These values came out of this very dtype, so no cast changes them.
        _ => Converter::new(dtype, &Rules { cast: Cast::Lossy, ..Rules::default() })
            .store(Value::of_object(value), out),
    }
}

pub(super) fn pack_subarray(dtype: &DType, array: &AnyArray, out: &mut [u8]) -> Result<()> {
    let (item, shape) = dtype.base();
    if array.shape() != shape || array.header().fortran_order() {
        return Err(unlike(dtype));
    }
    let plan = Plan::new(array.dtype(), item, &Rules::default(), &[])?;
    plan.run(array.as_bytes(), out, array.header().item_count()).map_err(|failure| failure.error)
}

/// Joins arrays along new axes of this shape: `np.stack`.
fn stack(first: &AnyArray, others: &[&Object], mut shape: Vec<usize>) -> Result<(Header, Vec<u8>)> {
    let mut arrays = vec![first];
    for other in others {
        match other {
            Object::Array(array)
                if (array.dtype(), array.shape()) == (first.dtype(), first.shape()) =>
            {
                arrays.push(array)
            }
            _ => {
                return Err(error!(
                    Shape,
                    "the arrays differ in dtype or shape, so they make no array"
                ));
            }
        }
    }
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
