//! The values of an unpickled array, and the dtype that holds them.

use std::fmt;

use super::graph::{Graph, Id};
use super::meter::Meter;
use super::object::Object;
use super::value::{Converter, Value};
use crate::budget::Budget;
use crate::engine::plan::{Cast, CastFailure, Cells, Column, Rules};
use crate::error::{Hint, Result, error, shorten};
use crate::format::{BaseUnit, DType, Field, Kind, TimeUnit};

pub(super) const CELL_SIZE: usize = 8;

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
                Value::Other(object) => {
                    meter.charge(object.heap_size()).map(|()| object.clone())?
                }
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
            return self.dtype_of_cells(&column.bytes, cast);
        }
        let plain = |(field, column): (&Field, Column<'_>)| {
            Ok(Field { dtype: self.dtype_of_column(&column, cast)?, ..field.clone() })
        };
        DType::packed_record(
            dtype.fields().iter().zip(column.fields()).map(plain).collect::<Result<_>>()?,
        )
    }

    /// The first value decides between numbers, text and time. One of another sort fails later, when
    /// its index is known, but a cast would take a number for a time.
    fn dtype_of_cells(&self, cells: &[u8], cast: Cast) -> Result<DType> {
        let (mut found, mut has_missing, mut has_nat) = (None::<DType>, false, false);
        for value in cells.chunks_exact(CELL_SIZE).map(|cell| self.value(cell)) {
            let is_first_byte = |byte: &&u8| !(0x80..0xc0).contains(*byte);
            let own = match value {
                _ if value.is_missing() => {
                    has_missing = true;
                    has_nat |= value.is_nat();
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
                (Some(found), Some(own)) if mixes_times(&found, &own) => {
                    return Err(error!(
                        Value,
                        "no dtype holds both {found} and the value {}",
                        shorten(value)
                    )
                    .with_hint(Hint::ReadObjects));
                }
                (Some(found), Some(own)) => Some(common_dtype(found, own)),
                (found, own) => found.or(own),
            };
        }
        let float = DType::native(Kind::Float, 8);
        Ok(match found {
            Some(found) if has_missing => common_dtype(found, float),
            None if has_nat => DType::native(Kind::DateTime(TimeUnit::new(BaseUnit::Nano, 1)), 8),
            found => found.unwrap_or(float),
        })
    }
}

fn mixes_times(a: &DType, b: &DType) -> bool {
    (a.is_time() || b.is_time())
        && std::mem::discriminant(&a.kind()) != std::mem::discriminant(&b.kind())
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

    fn is_missing(&self, cell: &[u8], keeps_nan: bool) -> bool {
        let value = self.value(cell);
        let Value::Other(scalar @ Object::Scalar(array)) = value else {
            return value.is_missing() && !(keeps_nan && matches!(value, Value::Float(_)));
        };
        if array.dtype().is_time() {
            return array.as_bytes() == array.dtype().nat();
        }
        !keeps_nan && scalar.as_f64().is_some_and(f64::is_nan)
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
