//! Writing objects as pickles that NumPy 1 and 2 both load.

mod dtype;

use std::collections::HashMap;
use std::io::Write;

use ndarray::{ArrayViewD, Order, aview0, aview1};

use super::arrays::objects_header;
use super::lines;
use super::object::{Instance, MAX_DEPTH, Object, Origin};
use super::resolve::MAX_INT_BYTES;
use crate::engine::{Items, Values};
use crate::error::{Result, WriteNpyError, error, shorten};
use crate::format::opcode::*;
use crate::format::{DType, Header, Kind};
use crate::npy::read::Wanted;
use crate::npy::{AnyArray, WriteNpyExt, WriteOptions};
use crate::sys::out_of_memory;

/// Saves a value as `np.save` would. A number, a string or an array needs no pickle. A list or a
/// tuple becomes a 1-d array of objects, and any other value a 0-d one.
///
/// An [`Object::Opaque`] is refused, and so is an instance whose class only Python knows, since
/// without it the value would lose its attributes.
///
/// ```
/// use ndnpy::{AnyArray, NpyReader, Object, WriteNpyExt};
///
/// let weights = AnyArray::new(&[0.5f32, 1.5])?;
/// let run = Object::from_iter([("step", Object::from(7)), ("weights", weights.into())]);
/// let mut file = Vec::new();
/// run.write_npy(&mut file)?;
/// assert_eq!(NpyReader::from_bytes(&file)?.read_object()?, run);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl WriteNpyExt for Object {
    fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
        WriteOptions::new().write(writer, self)
    }

    fn npy_values(&self, consume: &mut dyn FnMut(Values<'_>) -> Result<()>) -> Result<()> {
        match self {
            Self::Bool(value) => value.npy_values(consume),
            Self::Int(value) => value.npy_values(consume),
            Self::Float(value) => value.npy_values(consume),
            Self::Complex(value) => value.npy_values(consume),
            // A fixed width would take a NUL at the end for padding.
            Self::Text(text) if !text.ends_with('\0') => text.npy_values(consume),
            Self::Bytes(bytes) if !bytes.ends_with(&[0]) => {
                crate::ByteString::from(&bytes[..]).npy_values(consume)
            }
            Self::Scalar(array) | Self::Array(array) => array.npy_values(consume),
            Self::List(items) | Self::Tuple(items) => offer(aview1(items).into_dyn(), consume),
            Self::Objects(items) => offer(items.view(), consume),
            _ => offer(aview0(self).into_dyn(), consume),
        }
    }
}

fn offer(
    objects: ArrayViewD<'_, Object>,
    consume: &mut dyn FnMut(Values<'_>) -> Result<()>,
) -> Result<()> {
    let header = objects_header(objects.shape().to_vec(), &objects)?;
    if !header.dtype().has_objects() {
        return plain_records(objects)?.npy_values(consume);
    }
    let mut pickler = Pickler::default();
    pickler.put(&[PROTO, 4])?;
    pickler.objects(objects)?;
    pickler.put(&[STOP])?;
    consume(Values::unchanged(&header, Items::Pickled(&pickler.out)))
}

fn plain_records(records: ArrayViewD<'_, Object>) -> Result<AnyArray> {
    Object::from(records.to_owned()).to_array()
}

/// NumPy 2 moved this module, but keeps the old name for pickles. NumPy 1 knows only the old one.
const RECONSTRUCT: &str = "numpy.core.multiarray._reconstruct";
const ORDERED_DICT: &str = "collections.OrderedDict";
const SCALAR: &str = "numpy.core.multiarray.scalar";

/// What is written once and then referred to.
#[derive(PartialEq, Eq, Hash)]
enum Shared {
    Global(String),
    DType(DType),
}

#[derive(Default)]
struct Pickler {
    out: Vec<u8>,
    memo: HashMap<Shared, u32>,
    depth: usize,
    /// Whether this is within a dict's key or a set's item, which Python must hash.
    is_in_key: bool,
}

impl Pickler {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.out
            .try_reserve(bytes.len())
            .map_err(|_| out_of_memory(self.out.len() + bytes.len(), 1))?;
        self.out.extend_from_slice(bytes);
        Ok(())
    }

    /// Writes what `items` writes after a mark, and then the opcode that collects it.
    fn group(&mut self, end: u8, items: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.put(&[MARK])?;
        items(self)?;
        self.put(&[end])
    }

    fn each<'a>(&mut self, items: impl IntoIterator<Item = &'a Object>) -> Result<()> {
        items.into_iter().try_for_each(|item| self.object(item))
    }

    fn shared(&mut self, key: Shared, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(slot) = self.memo.get(&key) {
            return self.put(&[&[LONG_BINGET][..], &slot.to_le_bytes()].concat());
        }
        write(self)?;
        self.memo.insert(key, self.memo.len() as u32);
        self.put(&[MEMOIZE])
    }

    fn global(&mut self, name: &str) -> Result<()> {
        let (module, last) = name.rsplit_once('.').unwrap_or(("builtins", name));
        self.shared(Shared::Global(name.to_owned()), |this| {
            this.put(format!("c{module}\n{last}\n").as_bytes())
        })
    }

    fn call(
        &mut self,
        callee: &str,
        arguments: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.global(callee)?;
        self.group(TUPLE, arguments)?;
        self.put(&[REDUCE])
    }

    fn state(&mut self, items: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.group(TUPLE, items)?;
        self.put(&[BUILD])
    }

    /// Writes the opcode for a count of 1, 4 or 8 bytes, the count, and the bytes.
    fn counted(&mut self, [short, usual, long]: [u8; 3], bytes: &[u8]) -> Result<()> {
        let (opcode, width) = match bytes.len() as u64 {
            ..=0xff => (short, 1),
            0x100..=0xffff_ffff => (usual, 4),
            _ => (long, 8),
        };
        self.put(&[opcode])?;
        self.put(&(bytes.len() as u64).to_le_bytes()[..width])?;
        self.put(bytes)
    }

    fn text(&mut self, text: &str) -> Result<()> {
        self.counted([SHORT_BINUNICODE, BINUNICODE, BINUNICODE8], text.as_bytes())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.counted([SHORT_BINBYTES, BINBYTES, BINBYTES8], bytes)
    }

    fn int(&mut self, int: i64) -> Result<()> {
        let (opcode, width): (&[u8], _) = match int {
            0..=0xff => (&[BININT1], 1),
            _ if i32::try_from(int).is_ok() => (&[BININT], 4),
            _ => (&[LONG1, 8], 8),
        };
        self.put(opcode)?;
        self.put(&int.to_le_bytes()[..width])
    }

    /// Python would refuse to parse more than 4,300 decimal digits, so this writes two's complement.
    fn big_int(&mut self, digits: &str) -> Result<()> {
        if !lines::is_integer(digits.as_bytes()) || digits.len() > 3 * MAX_INT_BYTES {
            return Err(error!(Value, "{:?} is no integer, or is too long", shorten(digits)));
        }
        let sign = if digits.starts_with('-') { -1 } else { 1 };
        // Two digits take less than a byte, and the last byte is for the sign.
        let mut bytes = vec![0u8; digits.len() * 5 / 12 + 2];
        for digit in digits.trim_start_matches('-').bytes() {
            let mut carry = sign * i32::from(digit - b'0');
            for byte in &mut bytes {
                carry += 10 * i32::from(*byte);
                (*byte, carry) = (carry as u8, carry >> 8);
            }
        }
        self.counted([LONG1, LONG4, LONG4], &bytes)
    }

    fn shape(&mut self, shape: &[usize]) -> Result<()> {
        self.group(TUPLE, |this| shape.iter().try_for_each(|&len| this.int(len as i64)))
    }

    fn key(&mut self, key: &Object) -> Result<()> {
        let was_in_key = std::mem::replace(&mut self.is_in_key, true);
        self.object(key)?;
        self.is_in_key = was_in_key;
        Ok(())
    }

    fn object(&mut self, object: &Object) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(error!(Limit, "the value nests more than {MAX_DEPTH} levels deep"));
        }
        if self.is_in_key && !is_hashable(object) {
            return Err(error!(
                Value,
                "in Python, {} cannot be a dict's key or a set's item",
                shorten(object)
            ));
        }
        self.depth += 1;
        match object {
            Object::None => self.put(&[NONE]),
            Object::Bool(value) => self.put(&[if *value { NEWTRUE } else { NEWFALSE }]),
            Object::Int(value) => self.int(*value),
            Object::BigInt(digits) => self.big_int(digits),
            Object::Float(value) => {
                self.put(&[BINFLOAT]).and_then(|()| self.put(&value.to_be_bytes()))
            }
            Object::Complex(value) => {
                self.call("complex", |this| this.each(&[value.re.into(), value.im.into()]))
            }
            Object::Text(text) => self.text(text),
            Object::Bytes(bytes) => self.bytes(bytes),
            Object::List(items) => self.group(LIST, |this| this.each(items)),
            Object::Tuple(items) => self.group(TUPLE, |this| this.each(items)),
            Object::Set(items) => {
                let end = if self.is_in_key {
                    FROZENSET
                } else {
                    self.put(&[EMPTY_SET]).map(|()| ADDITEMS)?
                };
                self.group(end, |this| items.iter().try_for_each(|item| this.key(item)))
            }
            Object::Dict(entries) => self.group(DICT, |this| {
                entries
                    .iter()
                    .try_for_each(|(key, value)| this.key(key).and_then(|()| this.object(value)))
            }),
            Object::Scalar(scalar) if scalar.shape().is_empty() => self.call(SCALAR, |this| {
                this.dtype(scalar.dtype()).and_then(|()| this.bytes(scalar.as_bytes()))
            }),
            Object::Scalar(array) | Object::Array(array) => {
                self.array(array.header(), |this| this.bytes(array.as_bytes()))
            }
            Object::Objects(items) => self.objects(items.view()),
            Object::Record(record) => self.call(SCALAR, |this| {
                this.dtype(record.dtype())?;
                let alone = aview0(object).into_dyn();
                if record.dtype().has_objects() {
                    this.objects(alone)
                } else {
                    this.bytes(plain_records(alone)?.as_bytes())
                }
            }),
            Object::Instance(instance) => self.instance(instance),
            Object::Opaque(class) => Err(unknown_class(class)),
        }?;
        self.depth -= 1;
        Ok(())
    }

    fn objects(&mut self, items: ArrayViewD<'_, Object>) -> Result<()> {
        let header = objects_header(items.shape().to_vec(), &items)?;
        if !header.dtype().has_objects() {
            return self.object(&plain_records(items)?.into());
        }
        self.array(&header, |this| {
            this.group(LIST, |this| {
                items.iter().try_for_each(|item| this.item(header.dtype(), item))
            })
        })
    }

    /// Within a table, a record is a tuple of its fields.
    fn item(&mut self, dtype: &DType, item: &Object) -> Result<()> {
        match item {
            Object::Record(record) if dtype.kind() == Kind::Record => self.group(TUPLE, |this| {
                let mut fields = dtype.fields().iter().zip(&record.values);
                fields.try_for_each(|(field, value)| this.item(field.dtype(), value))
            }),
            _ => self.object(item),
        }
    }

    fn array(
        &mut self,
        header: &Header,
        payload: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.call(RECONSTRUCT, |this| {
            this.global("numpy.ndarray")?;
            this.shape(&[0])?;
            this.bytes(b"b")
        })?;
        self.array_state(header, payload)
    }

    fn array_state(
        &mut self,
        header: &Header,
        payload: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.state(|this| {
            let version = 1;
            this.int(version)?;
            this.shape(header.shape())?;
            this.dtype(header.dtype())?;
            this.object(&header.fortran_order().into())?;
            payload(this)
        })
    }

    fn instance(&mut self, Instance { class, value, attributes, origin }: &Instance) -> Result<()> {
        match origin {
            Origin::Call(class, arguments) => self.call(class, |this| this.each(arguments)),
            // This is PyTorch's `state_dict`, which has `_metadata`.
            Origin::Subclass if class == ORDERED_DICT && attributes.as_dict().is_some() => {
                self.call(ORDERED_DICT, |this| this.object(value))?;
                self.object(attributes)?;
                self.put(&[BUILD])
            }
            _ if *attributes != Object::None => Err(unknown_class(class)),
            Origin::Deque { max_len } => self
                .call(class, |this| this.each([value, &max_len.map_or(Object::None, Object::Int)])),
            Origin::Attributes => {
                self.call(class, |_| Ok(()))?;
                self.object(value)?;
                self.put(&[BUILD])
            }
            Origin::DType(dtype) => self.dtype(dtype),
            Origin::Masked => self.masked(value),
            Origin::Sparse => self.sparse(class, value),
            Origin::Subclass | Origin::Unknown => Err(unknown_class(class)),
        }
    }

    fn masked(&mut self, parts: &Object) -> Result<()> {
        let Some((data, mask)) = parts["data"].as_array().zip(parts["mask"].as_array()) else {
            return Err(error!(Value, "a masked array of objects cannot be written"));
        };
        let [data, mask] =
            [data, mask].map(|array| array.reader().order(Order::C).get::<AnyArray>(Wanted::All));
        let (data, mask) = (data?, mask?);
        self.call("numpy.ma.core._mareconstruct", |this| {
            this.global("numpy.ma.MaskedArray")?;
            this.global("numpy.ndarray")?;
            this.shape(&[0])?;
            this.text("b")
        })?;
        self.array_state(data.header(), |this| {
            this.bytes(data.as_bytes())?;
            this.bytes(mask.as_bytes())?;
            this.object(&parts["fill_value"])
        })
    }

    /// SciPy's attributes differ between versions, so the matrix is made by its constructor, which
    /// takes the arrays in the order that they have here, and then the shape.
    fn sparse(&mut self, class: &str, parts: &Object) -> Result<()> {
        let entries = parts.as_dict().unwrap_or_default().iter();
        let arrays =
            entries.skip_while(|(key, _)| key.as_str() != Some("data")).map(|(_, array)| array);
        self.call(class, |this| {
            this.group(TUPLE, |this| this.each(arrays))?;
            this.object(&parts["shape"])
        })
    }
}

fn is_hashable(object: &Object) -> bool {
    match object {
        Object::List(_)
        | Object::Dict(_)
        | Object::Array(_)
        | Object::Objects(_)
        | Object::Record(_) => false,
        Object::Scalar(scalar) => {
            scalar.shape().is_empty() && !matches!(scalar.dtype().kind(), Kind::Record | Kind::Void)
        }
        Object::Instance(instance) => {
            matches!(instance.origin, Origin::Call(..) | Origin::DType(_) | Origin::Unknown)
        }
        _ => true,
    }
}

fn unknown_class(class: &str) -> crate::Error {
    match class {
        "..." => error!(Value, "a container that holds itself cannot be written"),
        _ => error!(
            Value,
            "an instance of {:?} cannot be written, since only Python knows that class",
            shorten(class)
        ),
    }
}
