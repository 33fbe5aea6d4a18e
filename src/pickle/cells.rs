//! The values of an unpickled array, and how each becomes an item of a dtype.

use std::fmt;

use num_complex::Complex;

use super::Object;
use super::graph::{Graph, Id, Node};
use super::input::Meter;
use crate::budget::Budget;
use crate::engine::plan::{Cast, CastFailure, Cells, Column, Plan, Rules, text};
use crate::error::{Error, ErrorKind, Hint, Result, error, shorten};
use crate::format::literal::{repr, repr_bytes};
use crate::format::{DType, Field, Kind, NAT};

pub(super) const CELL_SIZE: usize = 8;
const LOSSY: Hint = Hint::Cast(Cast::Lossy);

/// Names a value: a plain one where it lies in the graph, or one that has been made an [`Object`].
#[derive(Clone, Copy)]
pub(super) enum Cell {
    Node(Id),
    Object(usize),
}

impl Cell {
    pub fn to_bytes(self) -> [u8; CELL_SIZE] {
        match self {
            Self::Node(id) => (id as u64 * 2).to_ne_bytes(),
            Self::Object(index) => (index as u64 * 2 + 1).to_ne_bytes(),
        }
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let number: u64 = bytemuck::pod_read_unaligned(bytes);
        let index = (number / 2) as usize;
        if number.is_multiple_of(2) { Self::Node(index) } else { Self::Object(index) }
    }
}

pub(super) struct CellValues {
    pub graph: Graph,
    pub objects: Vec<Object>,
    pub budget: Budget,
    /// The most bytes that the array may take once its text has a fixed width.
    pub limit: u64,
}

impl fmt::Debug for CellValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CellValues").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Valid UTF-8.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Other(&'a Object),
}

impl<'a> Value<'a> {
    /// `None` for a node that must first be made an object.
    #[inline(always)]
    pub fn of_node(graph: &'a Graph, id: Id) -> Option<Self> {
        Some(match graph[id] {
            Node::None => Self::None,
            Node::Bool(value) => Self::Bool(value),
            Node::Int(value) => Self::Int(value),
            Node::Float(value) => Self::Float(value),
            Node::Text(text) => Self::Text(graph.string(text)),
            Node::Bytes(bytes) => Self::Bytes(graph.string(bytes)),
            _ => return None,
        })
    }

    pub fn of_object(object: &'a Object) -> Self {
        match object {
            Object::None => Self::None,
            &Object::Bool(value) => Self::Bool(value),
            &Object::Int(value) => Self::Int(value),
            &Object::Float(value) => Self::Float(value),
            Object::Text(text) => Self::Text(text.as_bytes()),
            Object::Bytes(bytes) => Self::Bytes(bytes),
            other => Self::Other(other),
        }
    }

    /// `None` and NaN both stand for a missing value in pandas.
    fn is_missing(self) -> bool {
        matches!(self, Self::None) || matches!(self, Self::Float(value) if value.is_nan())
    }

    /// Calls `then` with a number or time value as NumPy would store it. A large `int` is stored as a
    /// float only if that holds it, or `cast` lets it round.
    fn as_item<T>(self, cast: Cast, then: impl FnOnce(&DType, &[u8]) -> T) -> Option<T> {
        let wide = |kind| DType::native(kind, 8);
        Some(match self {
            Self::Bool(value) => then(&DType::native(Kind::Bool, 1), &[value.into()]),
            Self::Int(value) => then(&wide(Kind::Int), &value.to_ne_bytes()),
            Self::Float(value) => then(&wide(Kind::Float), &value.to_ne_bytes()),
            Self::Other(Object::Complex(value)) => {
                then(&DType::native(Kind::Complex, 16), bytemuck::bytes_of::<Complex<f64>>(value))
            }
            Self::Other(Object::BigInt(digits)) => match digits.parse::<u64>() {
                Ok(value) => then(&wide(Kind::UInt), &value.to_ne_bytes()),
                Err(_) => {
                    let is_allowed =
                        |value: &f64| cast == Cast::Lossy || format!("{value:.0}") == *digits;
                    then(&wide(Kind::Float), &digits.parse().ok().filter(is_allowed)?.to_ne_bytes())
                }
            },
            Self::Other(Object::Scalar(array) | Object::Array(array))
                if array.shape().is_empty() =>
            {
                then(array.dtype(), array.as_bytes())
            }
            Self::Other(Object::Instance(instance)) => {
                let (kind, ticks) = instance.ticks()?;
                then(&wide(kind), &ticks.to_ne_bytes())
            }
            _ => return None,
        })
    }

    #[inline]
    fn text(self, cast: Cast) -> Result<&'a [u8]> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => Ok(bytes),
            _ if self.is_missing() && cast == Cast::Lossy => Ok(&[]),
            _ if self.is_missing() => {
                Err(error!(Value, "{self} is not text, and would become empty text")
                    .with_hint(LOSSY))
            }
            _ => Err(self.misfit("text")),
        }
    }

    #[cold]
    fn misfit(self, wanted: impl fmt::Display) -> Error {
        let is_array = matches!(self, Self::Other(Object::Array(_) | Object::List(_)));
        error!(Value, "the value {} does not fit {wanted}", shorten(self)).with_hint(if is_array {
            Hint::ReadRagged
        } else {
            Hint::ReadObjects
        })
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::None => Object::None.fmt(f),
            Self::Bool(value) => Object::Bool(value).fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => Object::Float(value).fmt(f),
            Self::Text(text) => repr(&String::from_utf8_lossy(text)).fmt(f),
            Self::Bytes(bytes) => repr_bytes(bytes).fmt(f),
            Self::Other(object) => object.fmt(f),
        }
    }
}

/// Makes items of one dtype from values of any type, by the engine's own casts.
pub(super) struct Converter<'a> {
    to: &'a DType,
    rules: Rules,
    /// The plans from the types that were met last. A column seldom has more than two.
    plans: Vec<(DType, Plan)>,
}

impl<'a> Converter<'a> {
    pub fn new(to: &'a DType, rules: &Rules) -> Self {
        // A Python number has no width to match, so it may become any type that holds it.
        Self {
            to,
            rules: Rules { cast: rules.cast.max(Cast::Checked), ..*rules },
            plans: Vec::new(),
        }
    }

    pub fn store(&mut self, value: Value<'_>, out: &mut [u8]) -> Result<()> {
        let (to, cast) = (self.to, self.rules.cast);
        let is_time = matches!(to.kind(), Kind::DateTime(_) | Kind::TimeDelta(_));
        let has_nan = is_time || matches!(to.kind(), Kind::Float | Kind::BFloat16 | Kind::Complex);
        let is_text = matches!(to.kind(), Kind::Text | Kind::Bytes | Kind::Void);
        match value {
            Value::Other(Object::Scalar(_)) => {}
            _ if is_text => return self.store_text(value.text(cast)?, out),
            Value::None if has_nan && cast != Cast::Lossy => {
                return Err(error!(Value, "None does not fit {to}, and would become NaN or NaT")
                    .with_hint(LOSSY));
            }
            Value::None if is_time => return self.store(Value::Int(NAT), out),
            Value::None if has_nan => return self.store(Value::Float(f64::NAN), out),
            Value::Int(ticks) if is_time && cast == Cast::Lossy => {
                return self.run(&DType::native(to.kind(), 8), &ticks.to_ne_bytes(), out);
            }
            _ => {}
        }
        match value.as_item(cast, |from, item| self.run(from, item, out)) {
            Some(Err(error)) if error.kind() == ErrorKind::DType => Err(value.misfit(shorten(to))),
            Some(outcome) => outcome,
            None => Err(value.misfit(shorten(to))),
        }
    }

    fn store_text(&self, bytes: &[u8], out: &mut [u8]) -> Result<()> {
        if bytes.ends_with(&[0]) && self.rules.cast != Cast::Lossy {
            return Err(error!(
                Value,
                "the value ends in a NUL, which {} takes for padding and drops", self.to
            )
            .with_hint(LOSSY));
        }
        if self.to.kind() != Kind::Text {
            return text::pad(bytes, out);
        }
        text::encode(str::from_utf8(bytes).map_err(|_| Value::Bytes(bytes).misfit("text"))?, out)?;
        if self.to.is_swapped() {
            out.chunks_exact_mut(4).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn run(&mut self, from: &DType, item: &[u8], out: &mut [u8]) -> Result<()> {
        const MAX_PLANS: usize = 16;
        if from == self.to {
            out.copy_from_slice(item);
            return Ok(());
        }
        let index = match self.plans.iter().position(|(known, _)| known == from) {
            Some(index) => index,
            None => {
                self.plans.truncate(MAX_PLANS - 1);
                self.plans.insert(0, (from.clone(), Plan::new(from, self.to, &self.rules, &[])?));
                0
            }
        };
        self.plans[index].1.run(item, out, 1).map_err(|failure| failure.error)
    }
}

impl CellValues {
    #[inline(always)]
    fn value(&self, cell: &[u8]) -> Value<'_> {
        match Cell::from_bytes(cell) {
            Cell::Node(id) => Value::of_node(&self.graph, id).unwrap_or(Value::None),
            Cell::Object(index) => Value::of_object(&self.objects[index]),
        }
    }

    /// The values that `cells` name, as they are.
    pub fn to_objects(&self, cells: &[u8], meter: &mut Meter) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        meter.reserve(&mut objects, cells.len() / CELL_SIZE)?;
        for cell in cells.chunks_exact(CELL_SIZE) {
            objects.push(match self.value(cell) {
                Value::None => Object::None,
                Value::Bool(value) => Object::Bool(value),
                Value::Int(value) => Object::Int(value),
                Value::Float(value) => Object::Float(value),
                Value::Text(text) => {
                    meter.charge(text.len())?;
                    Object::Text(String::from_utf8_lossy(text).into_owned())
                }
                Value::Bytes(bytes) => Object::Bytes(meter.copy(bytes)?),
                Value::Other(object) => object.metered_copy(meter)?,
            });
        }
        Ok(objects)
    }

    fn dtype_of_column(&self, column: &Column<'_>, cast: Cast) -> Result<DType> {
        let dtype = column.dtype;
        if !dtype.has_objects() {
            return Ok(dtype.clone());
        }
        if let Some((item, shape)) = dtype.subarray() {
            let items =
                Column::new(item, &column.bytes[..], column.bytes.len() / item.item_size().max(1));
            return DType::array_of(self.dtype_of_column(&items, cast)?, shape.to_vec());
        }
        if dtype.kind() == Kind::Object {
            return Ok(self.dtype_of_cells(&column.bytes, cast));
        }
        let plain = |(field, column): (&Field, Column<'_>)| {
            Ok(Field { dtype: self.dtype_of_column(&column, cast)?, ..field.clone() })
        };
        DType::packed_record(
            dtype.fields().iter().zip(column.fields()).map(plain).collect::<Result<_>>()?,
        )
    }

    /// The first value decides between numbers, text and time. One of another sort fails later, when
    /// its index is known.
    fn dtype_of_cells(&self, cells: &[u8], cast: Cast) -> DType {
        let (mut found, mut has_missing) = (None::<DType>, false);
        for value in cells.chunks_exact(CELL_SIZE).map(|cell| self.value(cell)) {
            let is_first_byte = |byte: &&u8| !(0x80..0xc0).contains(*byte);
            let own = match value {
                _ if value.is_missing() => {
                    has_missing = true;
                    None
                }
                Value::Text(text) => DType::scalar(
                    Kind::Text,
                    text.iter().filter(is_first_byte).count().max(1),
                    None,
                ),
                Value::Bytes(bytes) => DType::scalar(Kind::Bytes, bytes.len().max(1), None),
                _ => value.as_item(cast, |dtype, _| dtype.clone()),
            };
            found = match (found, own) {
                (Some(found), Some(own)) => Some(common_dtype(found, own)),
                (found, own) => found.or(own),
            };
        }
        let float = DType::native(Kind::Float, 8);
        match found {
            Some(found) if has_missing => common_dtype(found, float),
            found => found.unwrap_or(float),
        }
    }
}

/// A dtype for the values of both, or `first` if there is none.
fn common_dtype(first: DType, second: DType) -> DType {
    const NUMBERS: [Kind; 6] =
        [Kind::Bool, Kind::Int, Kind::UInt, Kind::BFloat16, Kind::Float, Kind::Complex];
    let rank = |dtype: &DType| NUMBERS.iter().position(|&kind| kind == dtype.kind());
    let takes_second = match (first.kind(), second.kind()) {
        _ if first == second => false,
        (Kind::Text, Kind::Text) | (Kind::Bytes, Kind::Bytes) => {
            second.item_size() > first.item_size()
        }
        (Kind::DateTime(a), Kind::DateTime(b)) | (Kind::TimeDelta(a), Kind::TimeDelta(b)) => {
            b.attoseconds() < a.attoseconds()
        }
        _ => {
            let Some((a, b)) = rank(&first).zip(rank(&second)) else { return first };
            let has_u64 = [&first, &second]
                .iter()
                .any(|own| own.kind() == Kind::UInt && own.item_size() == 8);
            return match NUMBERS[a.max(b)] {
                Kind::Complex => DType::native(Kind::Complex, 16),
                Kind::Float | Kind::BFloat16 => DType::native(Kind::Float, 8),
                _ => DType::native(if has_u64 { Kind::UInt } else { Kind::Int }, 8),
            };
        }
    };
    if takes_second { second } else { first }
}

impl Cells for CellValues {
    fn convert(
        &self,
        cells: &[u8],
        to: &DType,
        rules: &Rules,
        out: &mut [u8],
    ) -> Result<(), CastFailure> {
        let (mut converter, size) = (Converter::new(to, rules), to.item_size());
        cells.chunks_exact(CELL_SIZE).enumerate().try_for_each(|(item, cell)| {
            let stored = converter.store(self.value(cell), &mut out[item * size..][..size]);
            stored.map_err(|error| CastFailure { item, error })
        })
    }

    fn text(&self, cell: &[u8], cast: Cast) -> Result<&[u8]> {
        let text = self.value(cell).text(cast)?;
        self.budget.spend(text.len() as u64).map(|()| text)
    }

    fn plain_dtype(&self, dtype: &DType, items: &[u8], cast: Cast) -> Result<DType> {
        let len = items.len() / dtype.item_size().max(1);
        let plain = self.dtype_of_column(&Column::new(dtype, items, len), cast)?;
        let size = (len as u64).saturating_mul(plain.item_size() as u64);
        if size > self.limit {
            return Err(error!(
                Limit,
                "at the width of their longest text the objects take {size} bytes"
            )
            .with_hint(Hint::MaxBytes));
        }
        Ok(plain)
    }
}
