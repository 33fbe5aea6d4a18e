//! One name in a tree, and what it stands for.

use std::borrow::Cow;
use std::fmt;
use std::io::{Cursor, Read};
use std::sync::{Arc, OnceLock};

use super::loss::Loss;
use crate::engine::ReadSettings;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::format::Header;
use crate::npy::read::Whole;
use crate::npy::{AnyArray, Dataset, WriteNpyExt};
use crate::npz::{Member, NpzReader};
use crate::pickle::{Object, objects_dataset, objects_header};
use crate::source::Window;

pub(super) type Archive = NpzReader<Window<Arc<Window>>>;

/// An array, a Python value or some other file in a [`Tree`](crate::Tree), which has an example. It is
/// cheap to clone, and outlives the tree.
#[derive(Clone)]
pub struct Entry {
    pub(super) name: String,
    /// Whether the name alone is ambiguous, as for the members `x` and `x.npy`.
    pub(super) needs_file_name: bool,
    pub(super) place: Place,
    pub(super) settings: ReadSettings,
    pub(super) content: Arc<Content>,
}

pub(super) enum Content {
    /// An array of an NPY file, with the bytes that it takes and the number that follow in no array.
    InFile {
        dataset: Dataset,
        bytes: Window,
        trailing_len: u64,
    },
    Member {
        archive: Arc<Archive>,
        index: usize,
        file_name: String,
        listed: OnceLock<Result<Member>>,
    },
    /// A part of the value that `pickle` holds.
    Value {
        leaf: Leaf,
        pickle: Entry,
        role: Role,
    },
    /// A pickled array that has been read, and needs no taking apart.
    Unpickled {
        dataset: Dataset,
        pickle: Entry,
    },
    Made {
        header: Header,
        open: Box<dyn Fn() -> Result<Dataset> + Send + Sync>,
    },
    Unreadable(Error),
}

/// What a value is to the pickle that holds it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Data,
    /// It is the class or an attribute of an instance.
    Attribute,
    /// It is a table whose columns had no names.
    UnnamedTable,
}

pub(super) struct Leaf {
    value: Object,
    /// The array that the value makes, unless it is one already.
    converted: Option<AnyArray>,
    header: Header,
}

impl Leaf {
    pub fn new(value: Object, converted: Option<AnyArray>) -> Result<Self> {
        let header = match own_array(&value).or(converted.as_ref()) {
            Some(array) => array.header().clone(),
            None => {
                let (shape, items) = items_of(&value);
                objects_header(shape, items)?
            }
        };
        Ok(Self { value, converted, header })
    }

    fn array(&self) -> Option<&AnyArray> {
        own_array(&self.value).or(self.converted.as_ref())
    }
}

fn own_array(value: &Object) -> Option<&AnyArray> {
    if let Object::Array(array) | Object::Scalar(array) = value { Some(array) } else { None }
}

/// The shape and the items of the object array as which a value is saved.
fn items_of(value: &Object) -> (Vec<usize>, Vec<&Object>) {
    match value {
        Object::Objects(items) => (items.shape().to_vec(), items.iter().collect()),
        Object::List(items) | Object::Tuple(items) => (vec![items.len()], items.iter().collect()),
        _ => (Vec::new(), vec![value]),
    }
}

/// Lends the data of a value that is an array, for as long as a dataset needs it.
struct LeafData(Arc<Content>);

impl AsRef<[u8]> for LeafData {
    fn as_ref(&self) -> &[u8] {
        match &*self.0 {
            Content::Value { leaf, .. } => leaf.array().map_or(&[], AnyArray::as_bytes),
            _ => &[],
        }
    }
}

impl Entry {
    /// An array for [`Tree::new`](crate::Tree::new). `open` is called for each [`dataset`](Self::dataset),
    /// and must give one that has this header.
    pub fn new(
        name: impl Into<String>,
        header: Header,
        open: impl Fn() -> Result<Dataset> + Send + Sync + 'static,
    ) -> Self {
        Self::of(name.into(), Content::Made { header, open: Box::new(open) })
    }

    /// An array for [`Tree::new`](crate::Tree::new) that is listed, but gives this error when it is read.
    pub fn unreadable(name: impl Into<String>, error: Error) -> Self {
        Self::of(name.into(), Content::Unreadable(error))
    }

    pub(super) fn of(name: String, content: Content) -> Self {
        let (place, settings) = Default::default();
        Self { name, needs_file_name: false, place, settings, content: Arc::new(content) }
    }

    /// The name as NumPy lists it, with a slash after each dict or list that it lies in.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name as it stands in the archive, if it is a member, and otherwise its [`name`](Self::name).
    pub fn file_name(&self) -> &str {
        if let Content::Member { file_name, .. } = &*self.content { file_name } else { &self.name }
    }

    /// The shorter of those two that no other entry has.
    pub fn unique_name(&self) -> &str {
        if self.needs_file_name { self.file_name() } else { &self.name }
    }

    /// What the archive says of it, if it is a member.
    pub fn member(&self) -> Option<&Member> {
        let Content::Member { archive, index, listed, .. } = &*self.content else { return None };
        listed.get_or_init(|| archive.describe(*index)).as_ref().ok()
    }

    /// The entry that the file itself has, if this one came out of its pickle.
    pub fn pickle(&self) -> Option<&Self> {
        match &*self.content {
            Content::Value { pickle, .. } | Content::Unpickled { pickle, .. } => Some(pickle),
            _ => None,
        }
    }

    /// Whether it is an array or a Python value, and no folder or other file in an archive.
    pub fn is_array(&self) -> bool {
        self.member().is_none_or(Member::is_array)
    }

    /// Whether it is the `__class__` of an instance, or lies in its `__state__`.
    pub fn is_attribute(&self) -> bool {
        matches!(*self.content, Content::Value { role: Role::Attribute, .. })
    }

    /// Whether it is a table whose fields are only numbered, since its columns had no names.
    pub fn has_unnamed_columns(&self) -> bool {
        matches!(*self.content, Content::Value { role: Role::UnnamedTable, .. })
    }

    /// The dtype, shape and order. A Python value that makes no array has the dtype `O`.
    ///
    /// # Errors
    ///
    /// If it is no array, or its header cannot be read.
    pub fn header(&self) -> Result<&Header> {
        let header = match &*self.content {
            Content::InFile { dataset, .. } | Content::Unpickled { dataset, .. } => {
                Ok(dataset.header())
            }
            Content::Value { leaf: Leaf { header, .. }, .. } | Content::Made { header, .. } => {
                Ok(header)
            }
            Content::Unreadable(error) => Err(error.clone()),
            Content::Member { archive, index, listed, .. } => {
                let member = listed
                    .get_or_init(|| archive.describe(*index))
                    .as_ref()
                    .map_err(Error::clone)?;
                member.header.as_ref().map_err(Error::clone)
            }
        };
        header.map_err(|error| error.at(&self.place))
    }

    /// Opens it for reading. If the dtype has objects, [`unpickle`](Dataset::unpickle) that next.
    ///
    /// # Errors
    ///
    /// As [`header`](Self::header).
    pub fn dataset(&self) -> Result<Dataset> {
        let dataset = match &*self.content {
            Content::InFile { dataset, .. } | Content::Unpickled { dataset, .. } => {
                Ok(dataset.clone())
            }
            Content::Member { archive, index, .. } => archive.shared_array_at(*index),
            Content::Value { leaf, .. } => match leaf.array() {
                Some(array) => {
                    let data = Whole::new(
                        Cursor::new(LeafData(self.content.clone())),
                        leaf.header.data_len(),
                    );
                    Ok(Dataset::new(data, array.query()).into_shared())
                }
                None => {
                    let (shape, items) = items_of(&leaf.value);
                    objects_dataset(shape, items)
                }
            },
            Content::Made { open, .. } => open(),
            Content::Unreadable(error) => Err(error.clone()),
        };
        Ok(dataset.map_err(|error| error.at(&self.place))?.with(|query| {
            query.place = self.place.clone();
            query.settings.budget = self.settings.budget.clone();
            query.settings.allowance = self.settings.allowance.clone();
            query.settings.keeps_state = true;
        }))
    }

    /// All of it as a Python value. A 0-d array of objects gives its one item, and an instance of an
    /// unknown class [keeps its state](Dataset::keep_state).
    ///
    /// # Errors
    ///
    /// As [`Dataset::read_objects`].
    pub fn value(&self) -> Result<Cow<'_, Object>> {
        let dataset = match &*self.content {
            Content::Value { leaf, .. } => return Ok(Cow::Borrowed(&leaf.value)),
            Content::Unpickled { pickle, .. } => return pickle.value(),
            _ => self.dataset()?,
        };
        if !dataset.query.is_pickled() {
            return Ok(Cow::Owned(dataset.read::<AnyArray>()?.into()));
        }
        Ok(Cow::Owned(dataset.pickled_value()?.without_wrapping()))
    }

    /// Its bytes as a file of its own: a member's as they are, and any other's in NPY format.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is a value whose class only Python knows.
    pub fn bytes(&self) -> Result<Box<dyn Read + '_>> {
        let mut file = Vec::new();
        let written = match &*self.content {
            Content::Member { archive, index, .. } => {
                return Ok(Box::new(archive.member_at(*index)?));
            }
            Content::Unpickled { pickle, .. } => return pickle.bytes(),
            // After this header, NumPy loads any pickle.
            Content::InFile { dataset, bytes, .. }
                if dataset.query.is_bare_pickle && dataset.query.is_pickled() =>
            {
                return Ok(Box::new(Cursor::new(dataset.header().encode()?).chain(bytes.clone())));
            }
            Content::InFile { bytes, .. } => return Ok(Box::new(bytes.clone())),
            Content::Value { leaf, .. } => match leaf.array() {
                Some(array) => array.write_npy(&mut file),
                None => leaf.value.write_npy(&mut file),
            },
            Content::Made { .. } | Content::Unreadable(_) => {
                self.dataset()?.into_lazy().write_npy(&mut file)
            }
        };
        written.map_err(|error| Error::from(error).at(&self.place))?;
        Ok(Box::new(Cursor::new(file)))
    }

    /// Checks a member's CRC, which reading a part of it skips. Other entries have none.
    ///
    /// # Errors
    ///
    /// If the member is damaged, or cannot be unpacked.
    pub fn verify(&self) -> Result<()> {
        if let Content::Member { archive, index, .. } = &*self.content {
            archive.verify(*index)
        } else {
            Ok(())
        }
    }

    /// Checks that the data is not cut short, without reading it. In an archive, that passes a pickle.
    ///
    /// # Errors
    ///
    /// If the data is cut short, or the header cannot be read.
    pub fn check_len(&self) -> Result<()> {
        let (Content::InFile { .. } | Content::Member { .. }) = *self.content else {
            return self.header().map(drop);
        };
        let dataset = self.dataset()?;
        if !dataset.query.is_pickled() {
            return dataset.reading(|reading| reading.check_reaches_end());
        }
        match self.member().is_none().then(|| dataset.data_end()) {
            Some(Err(error)) if error.kind() == ErrorKind::Truncated => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The bytes after its data, if there are any. For a pickle in an archive, this reads through it.
    pub fn loss(&self) -> Option<Loss> {
        let len = match &*self.content {
            Content::InFile { trailing_len, .. } => *trailing_len,
            // A member that cannot be read has no end to go by, and reading it says why.
            Content::Member { .. } => {
                self.member()?.size().saturating_sub(self.dataset().ok()?.data_end().ok()?)
            }
            _ => 0,
        };
        (len != 0).then_some(Loss::BytesAfterData(len))
    }

    pub(crate) fn place_of_file(&self) -> Place {
        Place { path: self.place.path.clone(), member: None }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("name", &self.name).finish_non_exhaustive()
    }
}
