//! Reading what lies under a name as a `Vec` or a map.

use std::cmp::Ordering;

use super::fields::{ReadField, Stored};
use super::items::Item;
use super::node::{Node, ReadNode};
use crate::error::{Result, error};
use crate::npy::AnyArray;
use crate::npy::read::{Wanted, check_row_count};

impl Node<'_> {
    /// Reads `0`, `1` and so on, or the rows of an array, which is what NumPy makes of a list.
    pub(super) fn list<T>(mut self, stored: Stored, read_item: ReadNode<T>) -> Result<Vec<T>> {
        self.unpickle()?;
        if self.inside.0.is_empty()
            && matches!(self.own, Some(Item::Member { .. } | Item::Array(_)))
        {
            return self.rows(read_item);
        }
        self.open()?;
        let mut numbered = Vec::new();
        for name in self.inside.first_parts() {
            let number = name.parse::<usize>().map_err(|_| {
                error!(Name, "this name is no number, so it has no place in a `Vec`; use a map")
                    .at(&self.child(&name, None).place)
            })?;
            numbered.push((number, name));
        }
        numbered.sort_unstable();
        let read = |(position, (number, name)): (usize, (usize, String))| match number
            .cmp(&position)
        {
            Ordering::Equal => read_item(self.take(&name, Stored::Collection).only_for(stored)?),
            Ordering::Less => Err(self.child(&name, None).ambiguous()),
            Ordering::Greater => Err(self.missing(&self.child(&position.to_string(), None))),
        };
        numbered.into_iter().enumerate().map(read).collect()
    }

    /// Fails if reading an item of a `Vec` would pass over what lies under its name.
    fn only_for(self, stored: Stored) -> Result<Self> {
        match self.inside.0.keys().next().filter(|_| stored.is_one_member()) {
            Some(name) => Err(self.not_one_array(name)),
            None => Ok(self),
        }
    }

    fn rows<T>(self, read_item: ReadNode<T>) -> Result<Vec<T>> {
        let mut parent = self.child("", None);
        parent.place = self.place.clone();
        let whole: AnyArray = self.array()?;
        let reader = whole.reader();
        let len = reader
            .query
            .selection()?
            .row_count()
            .map_err(|_| error!(Rank, "found a 0-d array, wanted a list"));
        let len = len.and_then(|len| {
            check_row_count::<T>(len, whole.as_bytes().is_empty(), &parent.settings.budget)
        });
        let mut slice = vec![(..).into(); whole.shape().len()];
        let read = |row: usize| {
            slice[0] = row.into();
            read_item(
                parent
                    .child(&row.to_string(), Some(Item::Array(reader.get(Wanted::Slice(&slice))?))),
            )
        };
        (0..len.map_err(|error| error.at(&parent.place))?).map(read).collect()
    }

    /// Reads all that lies inside. A key for one array is the rest of its name, slashes and all.
    pub(super) fn entries<K: From<String>, T: ReadField, M: FromIterator<(K, T)>>(
        mut self,
    ) -> Result<M> {
        self.open()?;
        let members = self.members;
        self.inside.0.retain(
            |_, item| !matches!(item, Item::Member { index, .. } if !members.is_array(*index)),
        );
        for item in self.inside.0.values_mut() {
            if matches!(item, Item::Member { has_twin: true, .. }) {
                *item = Item::Several;
            }
        }
        let mut entries = Vec::new();
        if T::STORED.is_one_member() {
            while let Some(name) = self.inside.0.keys().next().cloned() {
                if !self.open_inner(&name, false)? {
                    entries.push((T::read(self.take(&name, T::STORED))?, name));
                }
            }
        } else if self.inside.0.values().all(Item::has_names) {
            // A dict of dicts is not flattened, so a slash is a part of its key.
            for (name, item) in std::mem::take(&mut self.inside.0) {
                entries.push((T::read(self.child(&name, Some(item)))?, name));
            }
        }
        for name in self.inside.first_parts() {
            entries.push((T::read(self.take(&name, T::STORED))?, name));
        }
        Ok(entries.into_iter().map(|(value, name)| (name.into(), value)).collect())
    }
}
