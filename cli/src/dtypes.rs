//! Building dtypes, and choosing one where the user has left it open.

use ndnpy::{DType, Kind};

use crate::Result;

/// The dtype as a Python literal, as it stands in a header.
pub fn literal(dtype: &DType) -> String {
    match dtype.kind() {
        Kind::Record | Kind::Subarray => dtype.to_string(),
        _ => format!("'{dtype}'"),
    }
}

/// A packed record. A field with an empty name and the dtype `V` is padding.
pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, &'a DType)>) -> Result<DType> {
    // A JSON string is also a Python string, so no name can become more than a name.
    let field = |(name, dtype)| format!("({}, {})", serde_json::Value::from(name), literal(dtype));
    let fields: Vec<String> = fields.into_iter().map(field).collect();
    Ok(format!("[{}]", fields.join(", ")).parse()?)
}

/// A field that is an array of `item`, or `item` itself for an empty shape.
pub fn subarray(item: &DType, shape: &[usize]) -> Result<DType> {
    Ok(format!("({}, {})", literal(item), crate::terminal::tuple(shape)).parse()?)
}

/// Writes a value of the dtype `<U` into a zeroed item that is wide enough.
pub fn encode_text(text: impl Iterator<Item = char>, item: &mut [u8]) {
    for (c, unit) in text.zip(item.as_chunks_mut().0) {
        *unit = u32::from(c).to_le_bytes();
    }
}

/// Gives `U`, `S` and `V` the width, and `M8` and `m8` the unit, of the values: NumPy's `astype`.
pub fn complete(wanted: &DType, own: &DType) -> Result<DType> {
    let width = if own.kind() == Kind::Text { own.item_size() / 4 } else { own.item_size() };
    let is_generic = |unit: ndnpy::TimeUnit| unit.base() == ndnpy::BaseUnit::Generic;
    let completed = match (wanted.kind(), own.kind()) {
        (Kind::DateTime(unit), Kind::DateTime(_)) | (Kind::TimeDelta(unit), Kind::TimeDelta(_))
            if is_generic(unit) =>
        {
            own.clone()
        }
        _ if wanted.item_size() != 0 => return Ok(wanted.clone()),
        (Kind::Text, Kind::Text | Kind::Bytes) => format!("U{width}").parse()?,
        (Kind::Bytes, Kind::Text | Kind::Bytes | Kind::Void) => format!("S{width}").parse()?,
        (Kind::Void, Kind::Bytes | Kind::Void) => format!("V{width}").parse()?,
        _ => return Ok(wanted.clone()),
    };
    Ok(wanted.byte_order().map_or(completed.clone(), |order| completed.with_byte_order(order)))
}
