//! The fields of a record, and finding one by name.

use std::sync::Arc;

use super::DType;
use crate::error::{Result, error, shorten};

/// One field of a record: an entry of NumPy's `dtype.fields`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) title: Option<Title>,
    pub(crate) dtype: DType,
    pub(crate) offset: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Title {
    Text(String),
    /// Any other Python value, as it is written.
    Literal(String),
}

impl Field {
    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A second name, under which the field can be found too.
    pub fn title(&self) -> Option<&str> {
        match &self.title {
            Some(Title::Text(title)) => Some(title),
            _ => None,
        }
    }

    /// The field's type.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    /// Where the field starts within the record, in bytes.
    pub fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn new(name: String, dtype: DType) -> Self {
        Self { name, title: None, dtype, offset: 0 }
    }

    /// The name, and the title if there is one.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        [self.name()].into_iter().chain(self.title())
    }
}

/// The names and titles of a record's fields in sorted order, for a binary search.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FieldIndex(Arc<[Key]>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    field: usize,
    is_title: bool,
}

impl Key {
    fn text(self, fields: &[Field]) -> &str {
        let field = &fields[self.field];
        field.title().filter(|_| self.is_title).unwrap_or(field.name())
    }
}

impl FieldIndex {
    /// Fails if a name or title occurs twice.
    pub fn new(fields: &[Field]) -> Result<Self> {
        let mut keys = Vec::with_capacity(fields.len());
        for (number, field) in fields.iter().enumerate() {
            keys.push(Key { field: number, is_title: false });
            if field.title().is_some() {
                keys.push(Key { field: number, is_title: true });
            }
        }
        keys.sort_unstable_by_key(|key| key.text(fields));
        if let Some(pair) =
            keys.windows(2).find(|pair| pair[0].text(fields) == pair[1].text(fields))
        {
            let name = shorten(pair[0].text(fields));
            return Err(error!(Header, "the field name {name:?} occurs twice"));
        }
        Ok(Self(keys.into()))
    }

    /// `fields` must have the names and titles from which the index was made.
    pub fn find<'a>(&self, fields: &'a [Field], name: &str) -> Option<&'a Field> {
        let at = self.0.binary_search_by_key(&name, |key| key.text(fields)).ok()?;
        Some(&fields[self.0[at].field])
    }
}
