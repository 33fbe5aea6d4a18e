//! Fields with `#[npy(json)]`: any value that serde knows, as a member that holds text.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::finite::Finite;
use super::{Node, ReadField, Slot, Stored, WriteField};
use crate::error::{Error, Result, error};

pub struct Json<T>(pub T);

impl<T: Serialize + ?Sized> WriteField for Json<&T> {
    const STORED: Stored = Stored::Array;

    fn write(&self, slot: Slot<'_>) -> Result<()> {
        let text = self.0.serialize(Finite).and_then(|()| serde_json::to_string(self.0));
        let text =
            text.map_err(|error| slot.locate(error!(Value, "the value makes no JSON: {error}")))?;
        slot.array(&text)
    }
}

impl<T: DeserializeOwned> ReadField for Json<T> {
    const STORED: Stored = Stored::Array;

    #[cfg_attr(not(feature = "pickle"), expect(unused_mut))]
    fn read(mut node: Node<'_>) -> Result<Self> {
        let place = node.place.clone();
        let unsuited = |error: serde_json::Error| -> Error {
            error!(Value, "this is not the JSON that the field takes: {error}").at(&place)
        };
        #[cfg(feature = "pickle")]
        if let Some(value) = node.python_value()? {
            let value = python::to_json(value).map_err(|error| error.at(&place))?;
            return serde_json::from_value(value).map(Self).map_err(unsuited);
        }
        serde_json::from_str(&node.array::<String>()?).map(Self).map_err(unsuited)
    }
}

#[cfg(feature = "pickle")]
mod python {
    use serde_json::{Number, Value};

    use crate::error::{Result, error, shorten};
    use crate::pickle::Object;
    use crate::structs::items::attributes_of;
    use crate::{Cast, Kind};

    /// What `json.dumps` would make of a value that was pickled instead.
    pub fn to_json(value: &Object) -> Result<Value> {
        let unsuited = || error!(Value, "the value {} has no JSON form", shorten(value));
        if matches!(value, Object::Instance(own) if !own.is_known()) {
            return to_json(&attributes_of(value.clone())?);
        }
        if let Some(entries) = value.as_dict() {
            let entry = |(key, value): &(Object, Object)| match to_json(key)? {
                Value::String(key) => Ok((key, to_json(value)?)),
                Value::Array(_) | Value::Object(_) => Err(unsuited()),
                key => Ok((key.to_string(), to_json(value)?)),
            };
            let map: serde_json::Map<_, _> = entries.iter().map(entry).collect::<Result<_>>()?;
            return (map.len() == entries.len()).then_some(map.into()).ok_or_else(unsuited);
        }
        if let Some(items) = value.as_slice() {
            return items.iter().map(to_json).collect();
        }
        let plain = match value {
            Object::None => Some(Value::Null),
            Object::BigInt(digits) => digits.parse::<u64>().ok().map(Value::from),
            Object::Scalar(own) if own.dtype().kind() == Kind::UInt => {
                Some(own.reader().cast(Cast::Lossless).read::<u64>()?.into())
            }
            _ => (value.as_str().map(Value::from))
                .or_else(|| value.as_bool().map(Value::from))
                .or_else(|| value.as_i64().map(Value::from))
                .or_else(|| value.as_f64().and_then(Number::from_f64).map(Value::from)),
        };
        plain.ok_or_else(unsuited)
    }
}
