//! Dtypes spelled as one string: `<f4`, and all the other ways that NumPy reads.

use std::ffi::c_long;

use super::{BaseUnit, ByteOrder, DType, Field, Kind, MAX_FIELDS, Narrow, TimeUnit};
use crate::error::{Result, error, shorten};

const LONG: usize = size_of::<c_long>();
const POINTER: usize = size_of::<usize>();
const GENERIC: TimeUnit = TimeUnit::new(BaseUnit::Generic, 1);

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
    (&["O", "object", "object_"], Kind::Object, 8),
];

pub(super) fn parse(text: &str) -> Result<DType> {
    if let Some(dtype) = scalar(text) {
        return Ok(dtype);
    }
    let unknown = || error!(Header, "{:?} is no dtype that NumPy knows", shorten(text));
    // A comma ends a piece only after the piece's type has begun. Before that it is part of a shape.
    let mut in_type = false;
    let pieces = text.trim_end().split_terminator(|c: char| {
        let ends_piece = in_type && c == ',';
        in_type = !ends_piece && (in_type || c.is_alphabetic() || c == '?');
        ends_piece
    });
    let mut fields = Vec::new();
    // One field beyond the limit is enough to get its error, so no more are parsed.
    for piece in pieces.take(MAX_FIELDS + 1) {
        let (item, repeats) = split_repeats(piece.trim()).ok_or_else(unknown)?;
        let dtype = match repeats {
            Repeats::Count(count) => with_count(item, count)?,
            Repeats::Shape(shape) => DType::array_of(item, shape)?,
        };
        fields.push(Field::new(format!("f{}", fields.len()), dtype));
    }
    match &fields[..] {
        [] => Err(unknown()),
        [only] if !text.trim_end().ends_with(',') => Ok(only.dtype.clone()),
        _ => DType::packed_record(fields),
    }
}

/// A dtype with a bare number beside it, as in `('U', 3)` or `3f4`. The number is the width of text
/// or bytes that have none yet, and otherwise the length of a subarray.
pub(super) fn with_count(item: DType, count: usize) -> Result<DType> {
    if item.item_size() != 0 || !matches!(item.kind(), Kind::Text | Kind::Bytes | Kind::Void) {
        return DType::array_of(item, vec![count]);
    }
    DType::scalar(item.kind(), count, item.byte_order())
        .ok_or_else(|| error!(Header, "text or bytes cannot have the length {count} in NumPy"))
}

/// What stands before a type in a comma-separated list.
enum Repeats {
    /// `3` or `(3)`.
    Count(usize),
    /// `(3,)`, `(2, 3)` or nothing.
    Shape(Vec<usize>),
}

/// Parses one piece of a comma-separated type: `f4`, `2f4` or `<(2,3)f4`.
fn split_repeats(text: &str) -> Option<(DType, Repeats)> {
    let (order, text) = split_order(text);
    let text = text.trim_start();
    let (lens, item) = match text.strip_prefix('(') {
        Some(rest) => rest.split_once(')')?,
        // A tuple needs no parentheses in Python, so `2,3f4` is a shape too.
        None => text.split_at(text.bytes().take_while(|&byte| is_in_shape(byte.into())).count()),
    };
    let shape = lens.trim().split_terminator(',').map(|len| len.trim().parse().ok());
    let shape: Vec<usize> = shape.collect::<Option<_>>()?;
    let repeats = match shape[..] {
        [count] if !lens.contains(',') => Repeats::Count(count),
        _ => Repeats::Shape(shape),
    };
    let item = scalar(item.trim())?;
    Some((order.map_or(item.clone(), |order| item.with_byte_order(order)), repeats))
}

fn is_in_shape(c: char) -> bool {
    matches!(c, '0'..='9' | ',' | ' ')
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
    let is_f1 = text == "<f1";
    let (order, text) = split_order(text);
    if let Some(narrow) = Narrow::named(if is_f1 { Narrow::SAVED_AS_F1 } else { text }) {
        return Some(DType::of_narrow(narrow));
    }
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
        b'O' => Kind::Object,
        b'M' => Kind::DateTime(GENERIC),
        b'm' => Kind::TimeDelta(GENERIC),
        _ => return None,
    };
    let width = text[1..].trim_start().parse().ok()?;
    // The width of an object is that of a pointer where it was written, and means nothing here.
    Some((kind, if (kind, width) == (Kind::Object, 4) { 8 } else { width }))
}

fn time(text: &str) -> Option<(Kind, usize)> {
    let (name, unit) = match text.split_once('[') {
        Some((name, unit)) => (name, TimeUnit::parse(unit.strip_suffix(']')?)?),
        None => (text, GENERIC),
    };
    match name {
        "M" | "M8" | "datetime64" => Some((Kind::DateTime(unit), 8)),
        "m" | "m8" | "timedelta64" => Some((Kind::TimeDelta(unit), 8)),
        _ => None,
    }
}
