//! The dtypes that the readers of other formats put together.

use ndnpy::DType;

use crate::Result;

/// A packed record. A field with an empty name and the dtype `V` is padding.
pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, &'a DType)>) -> Result<DType> {
    Ok(DType::record(fields.into_iter().map(|(name, dtype)| (name, dtype.clone())))?)
}

/// A field that is an array of `item`, or `item` itself for an empty shape.
pub fn subarray(item: &DType, shape: &[usize]) -> Result<DType> {
    Ok(DType::array_of(item.clone(), shape.to_vec())?)
}

/// Writes a value of the dtype `<U` into a zeroed item that is wide enough.
pub fn encode_text(text: impl Iterator<Item = char>, item: &mut [u8]) {
    for (c, unit) in text.zip(item.as_chunks_mut().0) {
        *unit = u32::from(c).to_le_bytes();
    }
}
