//! The items of an ordinary array as objects: NumPy's `astype(object)`.

use ndarray::{ArrayD, Order};
use num_complex::Complex;

use super::input::Meter;
use super::{Object, shaped};
use crate::engine::plan::{Cast, Plan, Rules, text};
use crate::error::Result;
use crate::format::{ByteOrder, DType, Header, Kind};
use crate::npy::{AnyArray, Wanted};
use crate::sys::build_vec;

pub(super) fn to_objects(
    array: &AnyArray,
    rules: &Rules,
    meter: &mut Meter<'_>,
) -> Result<ArrayD<Object>> {
    if array.header().fortran_order() {
        return to_objects(&array.reader().order(Order::C).get(Wanted::All)?, rules, meter);
    }
    shaped(
        array.shape(),
        convert(array.dtype(), array.as_bytes(), array.header().len(), rules, meter)?,
    )
}

/// The item of a 0-d array.
pub(super) fn only(scalar: &AnyArray, rules: &Rules, meter: &mut Meter<'_>) -> Result<Object> {
    Ok(convert(scalar.dtype(), scalar.as_bytes(), 1, rules, meter)?.swap_remove(0))
}

fn convert(
    dtype: &DType,
    bytes: &[u8],
    count: usize,
    rules: &Rules,
    meter: &mut Meter<'_>,
) -> Result<Vec<Object>> {
    let size = dtype.item_size();
    meter.charge(count.saturating_mul(size_of::<Object>() + size))?;
    let item = |number: usize| &bytes[number * size..][..size];
    let each = |make: &mut dyn FnMut(usize) -> Result<Object>| {
        build_vec(count, |mut slots| slots.extend((0..count).map(make)).map_err(|(_, error)| error))
    };
    let boxed = matches!(dtype.kind(), Kind::DateTime(_) | Kind::TimeDelta(_) | Kind::Subarray);
    meter.charge(count.saturating_mul(if boxed { size_of::<AnyArray>() } else { 0 }))?;
    let array = |number| {
        Ok(Box::new(AnyArray::from_parts(
            Header::new(dtype.clone(), Vec::new(), false)?,
            item(number),
        )?))
    };
    let rules = &Rules { cast: Cast::Lossy, ..*rules };
    let converted = |to: DType| Plan::new(dtype, &to, rules, &[])?.convert(bytes, count);
    match dtype.kind() {
        Kind::Bool => each(&mut |n| Ok(Object::Bool(bytes[n] != 0))),
        Kind::Int => converted(DType::of::<i64>())
            .and_then(|ints| each(&mut |n| Ok(Object::Int(ints.values()[n])))),
        Kind::UInt => converted(DType::of::<u64>()).and_then(|ints| {
            let object = |int: u64| {
                int.try_into().map_or_else(|_| Object::BigInt(int.to_string()), Object::Int)
            };
            each(&mut |n| Ok(object(ints.values()[n])))
        }),
        Kind::Void if !(rules.bfloat16 && size == 2) => {
            each(&mut |n| Ok(Object::Bytes(item(n).to_vec())))
        }
        Kind::Float | Kind::BFloat16 | Kind::Void => converted(DType::of::<f64>())
            .and_then(|floats| each(&mut |n| Ok(Object::Float(floats.values()[n])))),
        Kind::Complex => converted(DType::of::<Complex<f64>>())
            .and_then(|pairs| each(&mut |n| Ok(Object::Complex(pairs.values()[n])))),
        Kind::Bytes => each(&mut |n| Ok(Object::Bytes(text::trim_padding(item(n)).to_vec()))),
        // Text with surrogates is no `String`, and stays as it is stored.
        Kind::Text => converted(dtype.with_byte_order(ByteOrder::NATIVE)).and_then(|native| {
            let decode = |n: usize| text::decode(Kind::Text, &native[n * size..][..size]);
            each(&mut |n| decode(n).map(Object::Text).or_else(|_| array(n).map(Object::Scalar)))
        }),
        Kind::DateTime(_) | Kind::TimeDelta(_) | Kind::Object => {
            each(&mut |n| array(n).map(Object::Scalar))
        }
        Kind::Subarray => each(&mut |n| array(n).map(Object::Array)),
        Kind::Record => {
            let columns = dtype.fields().iter().map(|field| {
                let within = field.offset()..field.offset() + field.dtype().item_size();
                let column: Vec<u8> =
                    (0..count).flat_map(|n| &item(n)[within.clone()]).copied().collect();
                Ok(convert(field.dtype(), &column, count, rules, meter)?.into_iter())
            });
            let mut columns = columns.collect::<Result<Vec<_>>>()?;
            each(&mut |_| {
                let mut row = Vec::new();
                meter.reserve(&mut row, columns.len())?;
                row.extend(columns.iter_mut().filter_map(Iterator::next));
                Ok(Object::Tuple(row))
            })
        }
    }
}
