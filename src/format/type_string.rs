//! Dtypes spelled as one string: `<f4`, and all the other ways that NumPy reads.

use std::ffi::c_long;

use super::{BaseUnit, ByteOrder, DType, Field, Kind, MAX_FIELDS, TimeUnit};
use crate::error::{Result, error, shorten};

const LONG: usize = size_of::<c_long>();
const POINTER: usize = size_of::<usize>();

/// Character codes and names, with their kind and width.
const ALIASES: &[(&[&str], Kind, usize)] = &[
    (&["?", "bool", "bool_"], Kind::Bool, 1),
    (&["b", "int8", "byte"], Kind::Int, 1),
    (&["h", "int16", "short"], Kind::Int, 2),
    (&["i", "int32", "intc"], Kind::Int, 4),
    (&["q", "int64", "longlong"], Kind::Int, 8),
    (&["l", "long"], Kind::Int, LONG),
    (&["p", "n", "int", "int_", "intp"], Kind::Int, POINTER),
    (&["B", "uint8", "ubyte"], Kind::UInt, 1),
    (&["H", "uint16", "ushort"], Kind::UInt, 2),
    (&["I", "uint32", "uintc"], Kind::UInt, 4),
    (&["Q", "uint64", "ulonglong"], Kind::UInt, 8),
    (&["L", "ulong"], Kind::UInt, LONG),
    (&["P", "N", "uint", "uintp"], Kind::UInt, POINTER),
    (&["e", "float16", "half"], Kind::Float, 2),
    (&["f", "float32", "single"], Kind::Float, 4),
    (&["d", "float64", "double", "float"], Kind::Float, 8),
    (&["g", "float128", "longdouble"], Kind::Float, 16),
    (&["bfloat16"], Kind::BFloat16, 2),
    (&["F", "complex64", "csingle"], Kind::Complex, 8),
    (&["D", "complex128", "cdouble", "complex"], Kind::Complex, 16),
    (&["G", "complex256", "clongdouble"], Kind::Complex, 32),
    (&["c"], Kind::Bytes, 1),
    (&["S", "a", "bytes", "bytes_"], Kind::Bytes, 0),
    (&["U", "str", "str_", "unicode"], Kind::Text, 0),
    (&["V", "void"], Kind::Void, 0),
    (&["O", "O4", "O8", "object", "object_"], Kind::Object, 8),
];

pub(super) fn parse(text: &str) -> Result<DType> {
    if let Some(dtype) = scalar(text) {
        return Ok(dtype);
    }
    let unknown = || error!(Header, "{:?} is no dtype that NumPy knows", shorten(text));
    let mut in_parentheses = false;
    let pieces = text.trim_end().split_terminator(|c| {
        in_parentheses = (in_parentheses || c == '(') && c != ')';
        c == ',' && !in_parentheses
    });
    let mut fields = Vec::new();
    // One too many is enough for the error.
    for piece in pieces.take(MAX_FIELDS + 1) {
        let (item, shape) = repeated(piece.trim()).ok_or_else(unknown)?;
        fields.push(Field::new(format!("f{}", fields.len()), DType::array_of(item, shape)?));
    }
    match &fields[..] {
        [] => Err(unknown()),
        [only] if !text.trim_end().ends_with(',') => Ok(only.dtype.clone()),
        _ => DType::packed_record(fields),
    }
}

/// One piece of a comma-separated type: `f4`, `2f4` or `<(2,3)f4`.
fn repeated(text: &str) -> Option<(DType, Vec<usize>)> {
    let (order, text) = split_order(text);
    let (counts, item) = match text.strip_prefix('(') {
        Some(rest) => rest.split_once(')')?,
        None => text.split_at(text.bytes().take_while(u8::is_ascii_digit).count()),
    };
    let shape = counts.trim().split_terminator(',').map(|len| len.trim().parse().ok());
    let item = scalar(item.trim())?;
    let item = order.map_or(item.clone(), |order| item.with_byte_order(order));
    Some((item, shape.collect::<Option<_>>()?))
}

fn split_order(text: &str) -> (Option<ByteOrder>, &str) {
    match text.as_bytes().first() {
        Some(b'<') => (Some(ByteOrder::Little), &text[1..]),
        Some(b'>') => (Some(ByteOrder::Big), &text[1..]),
        Some(b'=' | b'|') => (None, &text[1..]),
        _ => (None, text),
    }
}

pub(super) fn scalar(text: &str) -> Option<DType> {
    let (order, text) = split_order(text);
    let (kind, width) = sized(text).or_else(|| time(text)).or_else(|| {
        let &(_, kind, width) = ALIASES.iter().find(|alias| alias.0.contains(&text))?;
        Some((kind, width))
    })?;
    DType::scalar(kind, width, order)
}

fn sized(text: &str) -> Option<(Kind, usize)> {
    let kind = match text.as_bytes().first()? {
        b'b' => Kind::Bool,
        b'i' => Kind::Int,
        b'u' => Kind::UInt,
        b'f' => Kind::Float,
        b'c' => Kind::Complex,
        b'U' => Kind::Text,
        b'S' | b'a' => Kind::Bytes,
        b'V' => Kind::Void,
        _ => return None,
    };
    Some((kind, text[1..].parse().ok()?))
}

fn time(text: &str) -> Option<(Kind, usize)> {
    let (name, unit) = match text.split_once('[') {
        Some((name, unit)) => (name, TimeUnit::parse(unit.strip_suffix(']')?)?),
        None => (text, TimeUnit::new(BaseUnit::Generic, 1)),
    };
    match name {
        "M" | "M8" | "datetime64" => Some((Kind::DateTime(unit), 8)),
        "m" | "m8" | "timedelta64" => Some((Kind::TimeDelta(unit), 8)),
        _ => None,
    }
}
