//! What a name in an archive or a saved dict stands for, and the names inside that.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use crate::error::{Result, error};
use crate::npy::{AnyArray, Dataset, Input};
use crate::npz::NpzReader;
#[cfg(feature = "pickle")]
use crate::{pickle::Object, tree};

pub(super) enum Item {
    /// `has_twin` if the archive has both `x.npy`, which this is, and `x`.
    Member {
        index: usize,
        has_twin: bool,
    },
    Array(AnyArray),
    #[cfg(feature = "pickle")]
    Value(Object),
    /// Several values have the name, as the keys `1` and `"1"` do.
    Several,
}

impl Item {
    /// Whether it is a Python value whose parts have names, as a dict's do.
    pub fn has_names(&self) -> bool {
        match self {
            #[cfg(feature = "pickle")]
            Self::Value(value) => has_names(value),
            _ => false,
        }
    }
}

/// Items by their names, which may have slashes.
#[derive(Default)]
pub(super) struct Items(pub BTreeMap<String, Item>);

impl Items {
    pub fn of_archive<R: Read + Seek>(npz: &NpzReader<R>) -> Self {
        let mut items = BTreeMap::new();
        for (index, (file_name, name)) in npz.file_names().enumerate() {
            let has_twin = items.contains_key(name);
            match items.get_mut(name) {
                _ if file_name.ends_with('/') => {}
                Some(Item::Member { has_twin, .. }) if file_name == name => *has_twin = true,
                _ => drop(items.insert(name.to_owned(), Item::Member { index, has_twin })),
            }
        }
        Self(items)
    }

    #[cfg(feature = "pickle")]
    fn add(&mut self, name: String, item: Item) {
        self.0.entry(name).and_modify(|known| *known = Item::Several).or_insert(item);
    }

    /// Adds the parts of a container, under the names that a [`Tree`](crate::Tree) gives them.
    #[cfg(feature = "pickle")]
    pub fn add_parts(&mut self, prefix: &str, value: Object) -> Result<()> {
        let is_instance = matches!(value, Object::Instance(_));
        for (name, part) in tree::split(value)? {
            match name.as_deref() {
                None => self.add_parts(prefix, part)?,
                Some(tree::CLASS | tree::STATE) if is_instance => {}
                Some(name) => self.add(format!("{prefix}{name}"), part.into()),
            }
        }
        Ok(())
    }

    /// If `name` is a dict or the like, puts its parts and its attributes in its place.
    #[cfg(feature = "pickle")]
    pub fn unfold(&mut self, name: &str) -> Result<()> {
        if self.0.get(name).is_some_and(Item::has_names)
            && let Some(Item::Value(value)) = self.0.remove(name)
        {
            if let Object::Instance(own) = &value
                && own.attributes != Object::None
            {
                self.add(format!("{name}/{}", tree::STATE), own.attributes.clone().into());
            }
            self.add_parts(&format!("{name}/"), attributes_of(value)?)?;
        }
        Ok(())
    }

    /// Takes out all that lies under `folder`, and names it from there.
    pub fn take_folder(&mut self, folder: &str) -> Self {
        // `0` is the character after `/`.
        let inside = self.0.range(format!("{folder}/")..format!("{folder}0"));
        let names: Vec<String> = inside.map(|(name, _)| name.clone()).collect();
        let take =
            |name: &String| Some((name[folder.len() + 1..].to_owned(), self.0.remove(name)?));
        Self(names.iter().filter_map(take).collect())
    }

    /// Whether anything has this name, or lies under it.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
            || self.0.range(format!("{name}/")..format!("{name}0")).next().is_some()
    }

    /// The first part of each name, once.
    pub fn first_parts(&self) -> Vec<String> {
        let mut parts = Vec::from_iter(self.0.keys().filter_map(|name| name.split('/').next()));
        parts.sort_unstable();
        parts.dedup();
        parts.into_iter().map(String::from).collect()
    }
}

#[cfg(feature = "pickle")]
pub(super) fn has_names(value: &Object) -> bool {
    match value {
        Object::Objects(items) => {
            items.len() == 1 && matches!(items.first(), Some(Object::Record(_)))
        }
        Object::Record(_) => true,
        Object::Instance(own) if !own.is_known() => true,
        _ => value.as_dict().is_some(),
    }
}

/// For an instance of an unknown class, the dict of its attributes. Any other value stays.
#[cfg(feature = "pickle")]
pub(super) fn attributes_of(value: Object) -> Result<Object> {
    let own = match value {
        Object::Instance(own) if !own.is_known() => *own,
        other => return Ok(other),
    };
    // With `__slots__`, Python pickles the instance's dict and then the slots.
    if let Object::Tuple(pair) = &own.value
        && let [first @ (Object::None | Object::Dict(_)), Object::Dict(slots)] = &pair[..]
    {
        return Ok(Object::Dict([first.as_dict().unwrap_or_default(), slots].concat()));
    }
    match own.value {
        dict @ Object::Dict(_) => Ok(dict),
        _ => Err(error!(DType, "found {}, whose pickle does not name its values", own.class)),
    }
}

#[cfg(feature = "pickle")]
impl From<Object> for Item {
    fn from(value: Object) -> Self {
        match value.without_wrapping() {
            Object::Array(array) => Self::Array(*array),
            value => Self::Value(value),
        }
    }
}

/// An archive without the type of its reader.
pub(super) trait Members {
    fn array(&self, index: usize) -> Result<Dataset<dyn Input + '_>>;

    /// Whether it is an array, or is named as one.
    fn is_array(&self, index: usize) -> bool;
}

impl<R: Read + Seek> Members for NpzReader<R> {
    fn array(&self, index: usize) -> Result<Dataset<dyn Input + '_>> {
        Ok(self.array_at(index)?.erased())
    }

    fn is_array(&self, index: usize) -> bool {
        self.file_name(index).ends_with(".npy")
            || self.describe(index).map_or(true, |member| member.is_array())
    }
}

/// A saved dict has no members.
impl Members for () {
    fn array(&self, index: usize) -> Result<Dataset<dyn Input + '_>> {
        Err(error!(Name, "no member has index {index}"))
    }

    fn is_array(&self, _: usize) -> bool {
        false
    }
}
