//! The shards of a join, as it was made: some may be joins themselves.
//!
//! A program may add shards one at a time, with `concat([all, next])`. So a join only refers to the
//! lists of earlier ones, and nothing here recurses over them.

use std::any::Any;
use std::sync::Arc;

use super::bytes::Joined;
use crate::engine::plan::Rules;
use crate::error::{Result, error};
use crate::npy::Dataset;

/// A list can hold another twice, so a few calls could otherwise make any number.
const MAX_SHARDS: usize = 1 << 24;
/// How many joins a read may have to go through.
const MAX_DEPTH: usize = 32;

pub(super) struct List {
    items: Vec<Item>,
    len: usize,
    depth: usize,
}

pub(super) enum Item {
    /// With the number of joins that a read of it goes through.
    Shard(Dataset, usize),
    List(Arc<List>),
}

impl Item {
    /// A whole join gives its shards, if the new one would read them in the same way.
    pub fn new(shard: Dataset, axis: usize, rules: &Rules) -> Self {
        let is_whole = matches!(shard.query.is_all_selected(), Ok(true));
        let inner = shard.reading(|reading| {
            let joined = (reading.shards? as &dyn Any).downcast_ref::<Joined>()?;
            let is_alike = joined.axis == axis && joined.rules == *rules && !joined.is_cast;
            Some((joined.list.clone(), is_whole && is_alike))
        });
        match inner {
            Some((list, true)) => Self::List(list),
            Some((list, false)) => Self::Shard(shard, list.depth),
            None => Self::Shard(shard, 0),
        }
    }
}

impl List {
    pub fn new(items: Vec<Item>) -> Result<Self> {
        let (mut len, mut depth) = (0usize, 0);
        for item in &items {
            let (own_len, own_depth) = match item {
                Item::Shard(_, depth) => (1, depth + 1),
                Item::List(list) => (list.len, list.depth),
            };
            (len, depth) = (len.saturating_add(own_len), depth.max(own_depth));
        }
        if len > MAX_SHARDS {
            return Err(error!(Limit, "a join has at most {MAX_SHARDS} shards"));
        }
        if depth > MAX_DEPTH {
            return Err(error!(
                Limit,
                "joins of slices or casts of other joins nest more than {MAX_DEPTH} deep; join all the shards in one call"
            ));
        }
        Ok(Self { items, len, depth })
    }

    /// All the shards, in order.
    pub fn shards(&self) -> impl Iterator<Item = &Dataset> {
        let mut open = vec![self.items.iter()];
        std::iter::from_fn(move || {
            loop {
                match open.last_mut()?.next() {
                    Some(Item::Shard(shard, _)) => return Some(shard),
                    Some(Item::List(list)) => open.push(list.items.iter()),
                    None => drop(open.pop()),
                }
            }
        })
    }
}

impl Drop for List {
    fn drop(&mut self) {
        while let Some(item) = self.items.pop() {
            if let Item::List(list) = item
                && let Some(mut list) = Arc::into_inner(list)
            {
                self.items.append(&mut list.items);
            }
        }
    }
}
