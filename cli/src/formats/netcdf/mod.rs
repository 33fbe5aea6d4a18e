//! NetCDF, classic and 4: each variable under its path, with the values that the netCDF4 package
//! gives. Where that masks a value, this has NaN.

mod classic;
mod four;
mod numbers;

use serde_json::Value;

use super::hdf5::Attribute;
use super::scientific::Attributes;
pub use classic::read as read_classic;
pub use four::{has_written, read as read_four};

/// The names of a variable's dimensions go under this attribute, as xarray puts them in Zarr.
const DIMENSIONS: &str = "_ARRAY_DIMENSIONS";

/// Every attribute of NetCDF is a list, but a single value is given as itself.
fn to_json<'a>(
    attributes: impl IntoIterator<Item = &'a Attribute>,
    dimensions: Vec<String>,
) -> Attributes {
    let pairs = attributes.into_iter().map(|Attribute { name, value, .. }| match value {
        Value::Array(values) if values.len() == 1 => (name.clone(), values[0].clone()),
        // This is how NetCDF-4 stores an empty text.
        Value::Null => (name.clone(), "".into()),
        _ => (name.clone(), value.clone()),
    });
    let mut json: Attributes = pairs.collect();
    if !dimensions.is_empty() {
        json.entry(DIMENSIONS).or_insert(dimensions.into());
    }
    json
}
