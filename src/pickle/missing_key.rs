//! Indexing a dict or a list.
//!
//! A key that is not there gives a reference to `None`, which can hold no name. So each such key gets a `None` of its own,
//! whose address tells a later error which key it was.

use std::ops::Index;
use std::sync::OnceLock;

use super::object::Object;
use crate::error::{Error, error, shorten};

/// Further keys give a `None` that is refused too, but without their name.
const MAX_KEYS: usize = 256;

static NONES: [Object; MAX_KEYS] = [const { Object::None }; MAX_KEYS];
static KEYS: [OnceLock<String>; MAX_KEYS] = [const { OnceLock::new() }; MAX_KEYS];

impl<K: AsRef<str> + ?Sized> Index<&K> for Object {
    type Output = Self;

    fn index(&self, key: &K) -> &Self {
        self.get(key.as_ref()).unwrap_or_else(|| self.lacking(key.as_ref()))
    }
}

/// An item of a list, a tuple, a record or a 1-d array of objects, or a dict's value for this integer.
impl Index<usize> for Object {
    type Output = Self;

    fn index(&self, index: usize) -> &Self {
        let found = match (self, self.as_dict()) {
            (_, Some(entries)) => {
                let is_index =
                    |key: &Self| key.as_i64().is_some_and(|key| key.try_into() == Ok(index));
                entries.iter().rfind(|(key, _)| is_index(key)).map(|(_, value)| value)
            }
            (Self::Objects(items), _) => items.get(&[index][..]),
            _ => self.as_slice().and_then(|items| items.get(index)),
        };
        found.unwrap_or_else(|| self.lacking(&index.to_string()))
    }
}

impl Object {
    fn lacking(&self, key: &str) -> &Self {
        // In a chain of keys, the first that is missing is the one to name.
        if self.missing_key().is_some() {
            return self;
        }
        let key = shorten(key);
        let slot = KEYS.iter().position(|slot| *slot.get_or_init(|| key.clone()) == key);
        slot.map_or(const { &Self::None }, |slot| &NONES[slot])
    }

    fn missing_key(&self) -> Option<&'static str> {
        let offset = std::ptr::from_ref(self).addr().checked_sub(NONES.as_ptr().addr())?;
        KEYS.get(offset / size_of::<Self>())?.get().map(String::as_str)
    }

    /// The error for taking this `None` as an array.
    pub(super) fn no_array(&self) -> Error {
        match self.missing_key() {
            Some(key) => error!(Name, "no value has the key {key:?}"),
            None => error!(Value, "None makes no array"),
        }
    }
}
