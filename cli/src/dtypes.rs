//! Completing a dtype where the user has left it open.

use anyhow::Result;
use ndnpy::{DType, Kind};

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
