//! Reading: one name in an archive or a saved dict, with all that lies under it.

use std::io::{self, Read, Seek};
use std::path::Path;

use super::fields::{Attributes, ReadField, Stored};
use super::items::{Item, Items, Members};
use crate::engine::ReadSettings;
use crate::engine::plan::{Assume, Cast};
use crate::error::{Error, ErrorKind, Place, ReadNpzError, Result, error, list_names, shorten};
use crate::format::literal::Tuple;
use crate::format::{DType, Kind};
use crate::npy::read::Wanted;
use crate::npy::{Dataset, FromNpy, Input, NpyReader};
use crate::npz::NpzReader;
#[cfg(feature = "pickle")]
use {
    super::items::{attributes_of, has_names},
    crate::pickle::Object,
};

/// A struct may hold a `Vec` of itself, and then the file decides how deep the calls go.
const MAX_DEPTH: usize = 128;

pub struct Node<'a> {
    pub(super) members: &'a dyn Members,
    /// Its member is the whole name, unless this is the whole file.
    pub(super) place: Place,
    depth: usize,
    pub(super) settings: ReadSettings,
    dtype: Option<DType>,
    /// What has exactly this name.
    pub(super) own: Option<Item>,
    pub(super) inside: Items,
    /// The fields that were not found.
    absent: Vec<String>,
}

pub type ReadNode<T> = fn(Node<'_>) -> Result<T>;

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
            absent: Vec::new(),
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
        node.own.take_if(|own| matches!(own, Item::Value(value) if *value == Object::None || T::is_missing(value)));
        (!node.is_absent()).then(|| T::read(node)).transpose()
    }

    /// Has `read` take the fields of a struct. Fields that may be missing would pass over a value of
    /// the wrong sort without a word, so that is looked for here.
    pub fn fields<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (class, has_names) = self.open()?;
        let before = self.inside.0.len();
        let value = if has_names || before == 0 { Some(read(&mut self)?) } else { None };
        let is_foreign = class.is_some() && self.inside.0.len() == before;
        let Some(value) = value.filter(|_| !is_foreign) else {
            let found = class.unwrap_or("a list".to_owned());
            return Err(error!(DType, "found {found}, which has none of the struct's fields")
                .at(&self.place));
        };
        // A key with a slash, such as `meta/llama`, puts a map's struct one level too deep.
        let is_deeper = |name: &&String| {
            name.rsplit_once('/').is_some_and(|(_, last)| self.absent.iter().any(|own| own == last))
        };
        if self.depth != 0
            && self.inside.0.len() == before
            && let Some(name) = self.inside.0.keys().find(is_deeper)
        {
            let name = self.whole_name(name);
            let error =
                error!(Name, "none of the struct's fields is here, but {name:?} lies deeper");
            return Err(error.at(&self.place));
        }
        let has_items = |name: &&String| self.inside.has(&format!("{name}/0"));
        match self.absent.iter().find(has_items) {
            Some(name) => Err(self.child(name, None).not_one_array("0")),
            None => Ok(value),
        }
    }

    pub(super) fn not_one_array(&self, inside: &str) -> Error {
        error!(DType, "found members such as {:?}, wanted one array", self.whole_name(inside))
            .at(&self.place)
    }

    fn is_absent(&self) -> bool {
        self.own.is_none() && self.inside.0.is_empty()
    }

    pub(super) fn missing(&self, node: &Self) -> Error {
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

    pub(super) fn whole_name(&self, name: &str) -> String {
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
        self.absent.extend(node.is_absent().then(|| name.to_owned()));
        node.dtype = attributes.dtype(stored).map_err(|error| error.at(&node.place))?;
        node.settings.rules.cast = attributes.cast.unwrap_or(node.settings.rules.cast);
        Ok(node)
    }

    pub(super) fn take(&mut self, name: &str, stored: Stored) -> Self {
        let inside =
            if stored.is_one_member() { Items::default() } else { self.inside.take_folder(name) };
        let own = self.inside.0.remove(name);
        Self { inside, ..self.child(name, own) }
    }

    pub(super) fn child(&self, name: &str, own: Option<Item>) -> Self {
        let place = Place { member: Some(self.whole_name(name)), path: self.place.path.clone() };
        let node = Self::root(self.members, place, self.settings.clone());
        Self { depth: self.depth + 1, dtype: self.dtype.clone(), own, ..node }
    }

    /// Makes a member that holds objects the value that it stands for.
    pub(super) fn unpickle(&mut self) -> Result<()> {
        if let Some(Item::Member { index, .. }) = self.own {
            let npy = self.members.array(index)?;
            if npy.dtype().has_objects() {
                self.own = Some(unpickled(npy)?);
            }
        }
        Ok(())
    }

    /// Puts the parts of a container among what lies inside. An empty array stands for an empty one.
    /// Gives the class, if only Python knows it, and whether the parts have names rather than positions.
    pub(super) fn open(&mut self) -> Result<(Option<String>, bool)> {
        if self.depth > MAX_DEPTH {
            return Err(error!(Limit, "the members nest over {MAX_DEPTH} deep").at(&self.place));
        }
        self.unpickle()?;
        let header = match self.own.take() {
            None => return Ok((None, true)),
            Some(Item::Member { index, .. }) => self.members.array(index)?.header().clone(),
            Some(Item::Array(array)) => array.header().clone(),
            Some(Item::Several) => return Err(self.ambiguous()),
            #[cfg(feature = "pickle")]
            Some(Item::Value(value)) => {
                let class = match &value {
                    Object::Instance(own) if !own.is_known() => Some(own.class().to_owned()),
                    _ => None,
                };
                let value = attributes_of(value).map_err(|error| error.at(&self.place))?;
                let has_names = has_names(&value);
                if !has_names && value.as_slice().is_none() && !matches!(value, Object::Objects(_))
                {
                    let error = error!(DType, "found {}, wanted a dict or a list", shorten(value));
                    return Err(error.at(&self.place));
                }
                self.inside.add_parts("", value).map_err(|error| error.at(&self.place))?;
                return Ok((class, has_names));
            }
        };
        if header.shape() == [0] {
            return Ok((None, true));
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
    pub(super) fn open_inner(&mut self, name: &str, lists_too: bool) -> Result<bool> {
        let mut node = self.take(name, Stored::Array);
        node.unpickle()?;
        match node.own {
            #[cfg(feature = "pickle")]
            Some(Item::Value(value))
                if value.as_dict().is_some() || (lists_too && value.as_slice().is_some()) =>
            {
                self.inside.add_parts(&format!("{name}/"), attributes_of(value)?).map(|()| true)
            }
            own => {
                self.inside.0.extend(own.map(|own| (name.to_owned(), own)));
                Ok(false)
            }
        }
    }

    pub(super) fn ambiguous(&self) -> Error {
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

    /// Python's value, if this is one and is more than text.
    #[cfg(all(feature = "serde", feature = "pickle"))]
    pub(super) fn python_value(&mut self) -> Result<Option<&Object>> {
        self.unpickle()?;
        Ok(match &self.own {
            Some(Item::Value(value)) if !matches!(value, Object::Text(_)) => Some(value),
            _ => None,
        })
    }
}

#[cfg(feature = "pickle")]
pub(super) fn unpickled<I: Input + ?Sized>(npy: Dataset<I>) -> Result<Item> {
    Ok(npy.keep_state(true).pickled_value()?.into())
}

#[cfg(not(feature = "pickle"))]
pub(super) fn unpickled<I: Input + ?Sized>(npy: Dataset<I>) -> Result<Item> {
    let error = error!(DType, "this holds pickled Python objects");
    Err(error.with_hint(crate::Hint::Feature("pickle")).at(&npy.query.place))
}
