//! The items of an ordinary array as objects: NumPy's `astype(object)`.

use ndarray::{ArrayD, Order};

use super::meter::Meter;
use super::object::{Object, Record, shaped};
use crate::engine::plan::{Column, Decoded, FloatType, Floats, Rules, text};
use crate::error::{Result, error};
use crate::format::{DType, Header, Kind};
use crate::npy::AnyArray;
use crate::npy::read::Wanted;
use crate::sys::build_vec;

pub(super) fn to_objects(
    array: &AnyArray,
    rules: &Rules,
    meter: &mut Meter,
) -> Result<ArrayD<Object>> {
    if array.header().fortran_order() {
        return to_objects(&array.reader().order(Order::C).get(Wanted::All)?, rules, meter);
    }
    let column = Column::new(array.dtype(), array.as_bytes(), array.header().item_count());
    shaped(array.shape(), convert(&column, rules, meter)?)
}

/// The item of a 0-d array.
pub(super) fn only(scalar: &AnyArray, rules: &Rules, meter: &mut Meter) -> Result<Object> {
    Ok(convert(&Column::new(scalar.dtype(), scalar.as_bytes(), 1), rules, meter)?.swap_remove(0))
}

/// Text that no `String` can hold, because it has a lone surrogate, as a NumPy scalar of its own width.
pub(super) fn text_scalar(code_points: &[u32]) -> Result<Object> {
    let dtype = DType::scalar(Kind::Text, code_points.len(), None)
        .ok_or_else(|| error!(Limit, "text with a lone surrogate is too long for NumPy"))?;
    Ok(Object::Scalar(zero_dimensional(dtype, bytemuck::cast_slice(code_points))?))
}

pub(super) fn zero_dimensional(dtype: DType, item: &[u8]) -> Result<Box<AnyArray>> {
    Ok(Box::new(AnyArray::from_parts(Header::checked(dtype, Vec::new(), false)?, item)?))
}

fn convert(column: &Column<'_>, rules: &Rules, meter: &mut Meter) -> Result<Vec<Object>> {
    let len = column.len;
    meter.charge(len.saturating_mul(size_of::<Object>() + column.dtype.item_size()))?;
    let each = |make: &mut dyn FnMut(usize) -> Result<Object>| {
        build_vec(len, |mut slots| slots.extend((0..len).map(make)).map_err(|(_, error)| error))
    };
    let as_array = |number, meter: &mut Meter| {
        meter.charge(size_of::<AnyArray>())?;
        zero_dimensional(column.dtype.clone(), column.item(number))
    };
    // A long double that `f64` would round stays a NumPy scalar, as it does in NumPy.
    let would_round = |floats: &Floats, number| {
        floats.stored_as == FloatType::Long
            && column.long_doubles(number, rules).any(|part| !part.to_f64().1)
    };
    match column.decode(rules)? {
        Decoded::Bool => each(&mut |n| Ok(Object::Bool(column.item(n) != [0]))),
        Decoded::Int(ints) => each(&mut |n| Ok(Object::Int(ints.values()[n]))),
        Decoded::UInt(ints) => each(&mut |n| {
            let int: u64 = ints.values()[n];
            Ok(int.try_into().map_or_else(|_| Object::BigInt(int.to_string()), Object::Int))
        }),
        Decoded::Float(floats) => each(&mut |n| {
            if would_round(&floats, n) {
                return as_array(n, meter).map(Object::Scalar);
            }
            Ok(Object::Float(floats.nearest.values()[n]))
        }),
        Decoded::Complex(parts) => each(&mut |n| {
            if would_round(&parts, n) {
                return as_array(n, meter).map(Object::Scalar);
            }
            Ok(Object::Complex(parts.nearest.values()[n]))
        }),
        Decoded::Bytes => {
            each(&mut |n| Ok(Object::Bytes(text::trim_padding(column.item(n)).to_vec())))
        }
        Decoded::Opaque => each(&mut |n| Ok(Object::Bytes(column.item(n).to_vec()))),
        Decoded::Text(decoded) => each(&mut |n| {
            let code_points = column.code_points(&decoded, n);
            if code_points.iter().all(|&code| char::from_u32(code).is_some()) {
                return text::decode(Kind::Text, bytemuck::cast_slice(code_points))
                    .map(Object::Text);
            }
            meter.charge(size_of::<AnyArray>())?;
            text_scalar(code_points)
        }),
        Decoded::DateTime(..) | Decoded::TimeDelta(..) => {
            each(&mut |n| as_array(n, meter).map(Object::Scalar))
        }
        Decoded::Subarray => each(&mut |n| as_array(n, meter).map(Object::Array)),
        Decoded::Record => {
            let mut fields = Vec::new();
            for field in column.fields() {
                fields.push(convert(&field, rules, meter)?.into_iter());
            }
            each(&mut |_| {
                let mut row = Vec::new();
                meter.reserve(&mut row, fields.len())?;
                row.extend(fields.iter_mut().filter_map(Iterator::next));
                meter.charge(size_of::<Record>())?;
                Ok(Object::Record(Box::new(Record { dtype: column.dtype.clone(), values: row })))
            })
        }
    }
}
