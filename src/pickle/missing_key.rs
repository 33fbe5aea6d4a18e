//! Indexing a dict by a key that it lacks.
//!
//! That gives a reference to `None`, which can hold no name. So each such key gets a `None` of its own,
//! whose address tells a later error which key it was.

use std::ops::Index;
use std::sync::OnceLock;

use super::object::Object;
use crate::error::{Error, error, shorten};

/// Further keys give a `None` that is refused too, but without their name.
const MAX_KEYS: usize = 256;

static NONES: [Object; MAX_KEYS] = [const { Object::None }; MAX_KEYS];
static KEYS: [OnceLock<String>; MAX_KEYS] = [const { OnceLock::new() }; MAX_KEYS];

impl Index<&str> for Object {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        // In a chain of keys, the first that is missing is the one to name.
        if self.missing_key().is_some() {
            return self;
        }
        self.get(key).unwrap_or_else(|| {
            let key = shorten(key);
            let slot = KEYS.iter().position(|slot| *slot.get_or_init(|| key.clone()) == key);
            slot.map_or(const { &Self::None }, |slot| &NONES[slot])
        })
    }
}

impl Object {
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
