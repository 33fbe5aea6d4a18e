//! Reading: one name in an archive or a saved dict, with all that lies under it.

use std::cmp::Ordering;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::fields::{Attributes, ReadField, Stored};
use super::items::{Item, Items, Members};
use crate::engine::ReadSettings;
use crate::engine::plan::{Assume, Cast};
use crate::error::{Error, ErrorKind, Place, ReadNpzError, Result, error, list_names, shorten};
use crate::format::literal::Tuple;
use crate::format::{DType, Kind};
use crate::npy::read::{Wanted, check_row_count};
use crate::npy::{AnyArray, Dataset, FromNpy, Input, NpyReader};
use crate::npz::NpzReader;
#[cfg(feature = "pickle")]
use crate::pickle::Object;

/// A struct may hold a `Vec` of itself, and then the file decides how deep the calls go.
const MAX_DEPTH: usize = 128;

pub struct Node<'a> {
    members: &'a dyn Members,
    /// Its member is the whole name, unless this is the whole file.
    place: Place,
    depth: usize,
    settings: ReadSettings,
    dtype: Option<DType>,
    /// What has exactly this name.
    own: Option<Item>,
    inside: Items,
}

type ReadNode<T> = fn(Node<'_>) -> Result<T>;

impl<'a> Node<'a> {
    pub fn read_archive<T, R: Read + Seek>(
        npz: &NpzReader<R>,
        read: ReadNode<T>,
    ) -> Result<T, ReadNpzError> {
        let root = Node::root(npz, npz.place(None), npz.settings.clone());
        Ok(read(Node { inside: Items::of_archive(npz), ..root })?)
    }

    /// Reads an archive or a saved dict.
    pub fn read_path<T>(path: &Path, read: ReadNode<T>) -> Result<T, ReadNpzError> {
        let npz = NpzReader::open(path);
        // A saved dict may well end in the bytes of an archive.
        let may_be_dict = match &npz {
            Ok(npz) => npz.prefix_len() != 0,
            Err(error) => error.kind() == ErrorKind::Archive && path.is_file(),
        };
        let npy = may_be_dict.then(|| NpyReader::open(path).ok()).flatten();
        let Some(npy) = npy.filter(|npy| npy.dtype().has_objects()) else {
            return Node::read_archive(&npz?, read);
        };
        let root = Node::root(&(), npy.query.place.clone(), ReadSettings::default());
        Ok(read(Node { own: Some(unpickled(npy)?), ..root })?)
    }

    fn root(members: &'a dyn Members, place: Place, settings: ReadSettings) -> Self {
        Self {
            members,
            place,
            depth: 0,
            settings,
            dtype: None,
            own: None,
            inside: Items::default(),
        }
    }

    /// Reads a field of a struct.
    pub fn required<T: ReadField>(&mut self, name: &str, attributes: Attributes) -> Result<T> {
        let node = self.field(name, T::STORED, attributes)?;
        // A struct names the first of its own fields that is missing, and may need none.
        if node.is_absent() && T::STORED != Stored::Struct {
            return Err(self.missing(&node));
        }
        T::read(node)
    }

    /// Reads a field that need not be there.
    pub fn if_present<T: ReadField>(
        &mut self,
        name: &str,
        attributes: Attributes,
    ) -> Result<Option<T>> {
        let node = self.field(name, T::STORED, attributes)?;
        (!node.is_absent()).then(|| T::read(node)).transpose()
    }

    /// Reads a field that need not be there, or may be Python's `None`.
    pub fn optional<T: ReadField>(
        &mut self,
        name: &str,
        attributes: Attributes,
    ) -> Result<Option<T>> {
        let mut node = self.field(name, T::STORED, attributes)?;
        node.unpickle()?;
        #[cfg(feature = "pickle")]
        node.own.take_if(|own| matches!(own, Item::Value(Object::None)));
        (!node.is_absent()).then(|| T::read(node)).transpose()
    }

    fn is_absent(&self) -> bool {
        self.own.is_none() && self.inside.0.is_empty()
    }

    fn missing(&self, node: &Self) -> Error {
        let others = match self.inside.0.is_empty() {
            true => String::new(),
            false => {
                let names = Vec::from_iter(self.inside.0.keys().map(|name| self.whole_name(name)));
                format!("; beside it are {}", list_names(names.iter().map(String::as_str)))
            }
        };
        error!(Name, "nothing has this name{others}")
            .with_io_kind(io::ErrorKind::NotFound)
            .at(&node.place)
    }

    fn whole_name(&self, name: &str) -> String {
        self.place.member.as_ref().map_or_else(|| name.to_owned(), |own| format!("{own}/{name}"))
    }

    fn field(&mut self, name: &str, stored: Stored, attributes: Attributes) -> Result<Self> {
        let mut node = self.take(name, stored);
        // A name with a slash may lead into a dict or a list.
        for (end, _) in name.match_indices('/') {
            if node.is_absent() && self.open_inner(&name[..end], true)? {
                node = self.take(name, stored);
            }
        }
        node.dtype = attributes.dtype(stored).map_err(|error| error.at(&node.place))?;
        node.settings.rules.cast = attributes.cast.unwrap_or(node.settings.rules.cast);
        Ok(node)
    }

    fn take(&mut self, name: &str, stored: Stored) -> Self {
        let inside =
            if stored.is_one_member() { Items::default() } else { self.inside.take_folder(name) };
        let own = self.inside.0.remove(name);
        Self { inside, ..self.child(name, own) }
    }

    fn child(&self, name: &str, own: Option<Item>) -> Self {
        let place = Place { member: Some(self.whole_name(name)), path: self.place.path.clone() };
        let node = Self::root(self.members, place, self.settings.clone());
        Self { depth: self.depth + 1, dtype: self.dtype.clone(), own, ..node }
    }

    /// Makes a member that holds objects the value that it stands for.
    fn unpickle(&mut self) -> Result<()> {
        if let Some(Item::Member { index, .. }) = self.own {
            let npy = self.members.array(index)?;
            if npy.dtype().has_objects() {
                self.own = Some(unpickled(npy)?);
            }
        }
        Ok(())
    }

    /// Puts the parts of a container among what lies inside. An empty array stands for an empty one.
    pub fn open(&mut self) -> Result<()> {
        if self.depth > MAX_DEPTH {
            return Err(error!(Limit, "the members nest over {MAX_DEPTH} deep").at(&self.place));
        }
        self.unpickle()?;
        let header = match self.own.take() {
            None => return Ok(()),
            Some(Item::Member { index, .. }) => self.members.array(index)?.header().clone(),
            Some(Item::Array(array)) => array.header().clone(),
            Some(Item::Several) => return Err(self.ambiguous()),
            #[cfg(feature = "pickle")]
            Some(Item::Value(value)) => {
                let has_parts = value.as_dict().is_some()
                    || value.as_slice().is_some()
                    || matches!(value, Object::Objects(_));
                if !has_parts {
                    let error = error!(DType, "found {}, wanted a dict or a list", shorten(value));
                    return Err(error.at(&self.place));
                }
                return self.inside.add_parts("", value).map_err(|error| error.at(&self.place));
            }
        };
        if header.shape() == [0] {
            return Ok(());
        }
        let (dtype, shape) = (shorten(header.dtype()), Tuple(header.shape()));
        let error = error!(
            DType,
            "found an array of {dtype} and shape {shape}, wanted members under this name"
        );
        Err(error.at(&self.place))
    }

    /// If `name` is a dict, or a list and `lists_too`, puts its values in its place, and says so.
    #[cfg_attr(not(feature = "pickle"), expect(unused_variables))]
    fn open_inner(&mut self, name: &str, lists_too: bool) -> Result<bool> {
        let mut node = self.take(name, Stored::Array);
        node.unpickle()?;
        match node.own {
            #[cfg(feature = "pickle")]
            Some(Item::Value(value))
                if value.as_dict().is_some() || (lists_too && value.as_slice().is_some()) =>
            {
                self.inside.add_parts(&format!("{name}/"), value).map(|()| true)
            }
            own => {
                self.inside.0.extend(own.map(|own| (name.to_owned(), own)));
                Ok(false)
            }
        }
    }

    fn ambiguous(&self) -> Error {
        error!(Name, "more than one value has this name").at(&self.place)
    }

    /// Reads what has exactly this name as one array.
    pub fn array<T: FromNpy>(self) -> Result<T> {
        let read = match &self.own {
            Some(Item::Member { index, .. }) => {
                let npy = self.members.array(*index)?;
                if npy.dtype().has_objects() {
                    return Self { own: Some(unpickled(npy)?), ..self }.array();
                }
                self.read(npy)
            }
            Some(Item::Array(array)) => self.read(array.reader()),
            #[cfg(feature = "pickle")]
            Some(Item::Value(value)) => value.dataset().and_then(|npy| self.read(npy)),
            Some(Item::Several) => Err(self.ambiguous()),
            None => {
                Err(error!(Name, "no array has this name").with_io_kind(io::ErrorKind::NotFound))
            }
        };
        read.map_err(|error| error.at(&self.place))
    }

    fn read<T: FromNpy, I: Input + ?Sized>(&self, mut npy: Dataset<I>) -> Result<T> {
        let mut cast = self.settings.rules.cast;
        if let Some(stated) = &self.dtype {
            if stated.kind() == Kind::BFloat16 {
                npy = npy.assume(Assume::BFloat16);
            }
            if (stated.kind(), stated.item_size()) == (npy.dtype().kind(), npy.dtype().item_size())
            {
                cast = cast.max(Cast::Round);
            }
        }
        npy.cast(cast)
            .with(|query| query.settings.budget = self.settings.budget.clone())
            .get(Wanted::All)
    }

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
            Some(name) => Err(error!(
                DType,
                "found members such as {:?}, wanted one array",
                self.whole_name(name)
            )
            .at(&self.place)),
            None => Ok(self),
        }
    }

    fn rows<T>(self, read_item: ReadNode<T>) -> Result<Vec<T>> {
        let parent = Self { place: self.place.clone(), ..self.child("", None) };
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
        }
        for name in self.inside.first_parts() {
            entries.push((T::read(self.take(&name, T::STORED))?, name));
        }
        Ok(entries.into_iter().map(|(value, name)| (name.into(), value)).collect())
    }

    /// Python's value, if this is one and is more than text.
    #[cfg(all(feature = "serde", feature = "pickle"))]
    pub(super) fn python_value(&mut self) -> Result<Option<&Object>> {
        self.unpickle()?;
        Ok(match &self.own {
            Some(Item::Value(value)) if !matches!(value, Object::Text(_)) => Some(value),
            _ => None,
        })
    }

    #[cfg(feature = "serde")]
    pub(super) fn place(&self) -> &Place {
        &self.place
    }
}

#[cfg(feature = "pickle")]
fn unpickled<I: Input + ?Sized>(npy: Dataset<I>) -> Result<Item> {
    Ok(npy.keep_state(true).pickled_value()?.into())
}

#[cfg(not(feature = "pickle"))]
fn unpickled<I: Input + ?Sized>(npy: Dataset<I>) -> Result<Item> {
    let error = error!(DType, "this holds pickled Python objects");
    Err(error.with_hint(crate::Hint::Feature("pickle")).at(&npy.query.place))
}
