//! Listing the values inside a pickle as entries: a saved dict has `rate` and `layer/w`.

use std::collections::{HashMap, HashSet};
use std::io;

use super::entry::{Content, Entry, Leaf, Role};
use super::listing::{Layout, Tree, within};
use super::loss::Loss;
use super::parts::{CLASS, STATE, contains, has_attributes, inner, split};
use super::plain;
use crate::budget::Budget;
use crate::engine::plan::Cast;
use crate::error::{Hint, Result, error, list_names};
use crate::npy::AnyArray;
use crate::pickle::{Object, Origin};

/// A longer list stays one entry, unless its items are asked for.
const MAX_SPLIT_LIST: usize = 1000;

/// How far [`Tree::unfold`] takes a pickle apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unfold {
    /// A saved dict gets an entry for each key, and so do the records and instances in it, and its lists
    /// of up to 1,000 arrays. A pickled array that is not 0-d stays as it is, unread.
    Dicts,
    /// So does any list or object array that holds arrays, however long it is.
    Items,
    /// As far as it takes to leave no objects. A set becomes an array, a path becomes text, and a
    /// 2-d array of mixed cells or a list of dicts becomes a table. What still has objects then either
    /// needs [`Cast::Lossy`], for a missing value, or makes no array, like `None`.
    Plain,
}

impl Tree {
    /// Puts the values inside each chosen pickle in its place, as entries of their own. No code from the
    /// file runs.
    ///
    /// An instance's class is the entry `__class__`, and the attributes of a subclass lie under
    /// `__state__`. If two entries would have one name, the later gets `#2` added.
    ///
    /// # Errors
    ///
    /// The first pickle that cannot be read, as for [`Dataset::read_objects`](crate::Dataset::read_objects).
    /// It stays one entry, and the others are unfolded all the same.
    pub fn unfold(&mut self, how: Unfold, is_chosen: impl Fn(&Entry) -> bool) -> Result<()> {
        let is_candidate = |entry: &Entry| {
            let is_pickle = |header: &crate::Header| {
                header.dtype().has_objects() && (how != Unfold::Dicts || header.shape().is_empty())
            };
            entry.pickle().is_none() && is_chosen(entry) && entry.header().is_ok_and(is_pickle)
        };
        // The file's own names go first, so that none of them has to change.
        let mut names = Names {
            taken: self.entries.iter().map(|entry| entry.name.clone()).collect(),
            uses: HashMap::new(),
        };
        let mut lister = Lister::new(how, self.settings.budget.clone());
        let mut outcome = Ok(());
        for entry in std::mem::take(&mut self.entries) {
            if !is_candidate(&entry) {
                self.entries.push(entry);
                continue;
            }
            match lister.list_pickle(&entry) {
                Ok(Listed::Unchanged) => self.entries.push(entry),
                Ok(Listed::Whole(content)) => {
                    self.entries.push(Entry { content: content.into(), ..entry })
                }
                Ok(Listed::Parts(parts)) => self.add_parts(entry, parts, &mut names),
                Err(error) => {
                    outcome = outcome.and(Err(error.at(&entry.place)));
                    self.entries.push(entry);
                }
            }
        }
        self.losses.extend(lister.classes.into_iter().map(Loss::Class));
        outcome
    }

    fn add_parts(&mut self, pickle: Entry, parts: Vec<Part>, names: &mut Names) {
        let is_whole_file = pickle.place.member.is_none();
        self.layout = Layout::Named;
        if !pickle.needs_file_name {
            names.taken.remove(&pickle.name);
        }
        for Part { name, leaf, role } in parts {
            let name = match name {
                Some(name) if is_whole_file => name,
                Some(name) => format!("{}/{name}", pickle.name),
                None => pickle.name.clone(),
            };
            self.extend([Entry::of(
                names.add(name),
                Content::Value { leaf, pickle: pickle.clone(), role },
            )]);
        }
        self.unfolded.push(pickle);
    }

    /// The entry with this name, by NumPy's rule: the file name first, and then the name without `.npy`.
    ///
    /// It also reaches any value inside a pickle, listed or not, such as the dict `layer` or the item
    /// `loss/3`. That reads the pickle.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Name`](crate::ErrorKind::Name) if there is none, or another if the pickle cannot be read.
    pub fn find(&self, name: &str) -> Result<Entry> {
        let listed = self.entries.iter().filter(|_| self.layout != Layout::Single);
        if let Some(entry) = listed
            .clone()
            .find(|entry| entry.file_name() == name)
            .or_else(|| listed.clone().find(|entry| entry.name == name))
        {
            return Ok(entry.clone());
        }
        for pickle in self.unfolded.iter().chain(&self.entries) {
            let rest = match &pickle.place.member {
                None => Some(name),
                Some(own) if own == name => return Ok(pickle.clone()),
                Some(own) => within(name, own),
            };
            let Some(rest) = rest.filter(|_| {
                pickle.pickle().is_none()
                    && pickle.header().is_ok_and(|header| header.dtype().has_objects())
            }) else {
                continue;
            };
            if let Some(value) = descend(pickle.value()?.into_owned(), rest)? {
                let converted = convert(&value)?;
                let content = Content::Value {
                    leaf: Leaf::new(value, converted)?,
                    pickle: pickle.clone(),
                    role: Role::Data,
                };
                let mut entry = self.adopt(Entry::of(name.to_owned(), content));
                entry.place.member = Some(name.to_owned());
                return Ok(entry);
            }
        }
        let error = match self.layout {
            Layout::Single => error!(
                Name,
                "no array is named {name:?}: the file is one array, and has no members"
            ),
            _ => error!(
                Name,
                "no array is named {name:?}; the file has {}",
                list_names(self.entries.iter().map(Entry::name))
            ),
        };
        Err(error.with_io_kind(io::ErrorKind::NotFound).at(&self.place))
    }
}

fn descend(value: Object, name: &str) -> Result<Option<Object>> {
    let mut row = Vec::new();
    for (own, part) in split(value)? {
        let found = match own.as_deref() {
            None => descend(part, name)?,
            Some(own) if own == name => Some(part),
            Some(own) if within(own, name).is_some() => {
                row.push((within(own, name).unwrap_or_default().to_owned(), part));
                None
            }
            Some(own) => within(name, own).map(|rest| descend(part, rest)).transpose()?.flatten(),
        };
        if found.is_some() {
            return Ok(found.map(Object::without_wrapping));
        }
    }
    // The items of a grid have several indices in one name.
    Ok((!row.is_empty()).then(|| row.into_iter().collect()))
}

/// The array that a value makes without any change, unless it is one already.
fn convert(value: &Object) -> Result<Option<AnyArray>> {
    if matches!(value, Object::Array(_) | Object::Scalar(_)) {
        Ok(None)
    } else {
        plain::to_exact_array(value)
    }
}

/// The names of a listing so far.
struct Names {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

impl Names {
    /// A name that is used again becomes `name#2`, `name#3` and so on.
    fn add(&mut self, name: String) -> String {
        let mut unique = name.clone();
        while !self.taken.insert(unique.clone()) {
            let number = self.uses.entry(name.clone()).or_insert(1);
            *number += 1;
            unique = format!("{name}#{number}");
        }
        unique
    }
}

enum Listed {
    Unchanged,
    /// The pickle stays one entry, which now needs less unpickling or none.
    Whole(Content),
    Parts(Vec<Part>),
}

struct Part {
    /// `None` for the pickle's own.
    name: Option<String>,
    leaf: Leaf,
    role: Role,
}

/// What becomes of one value.
enum Step {
    Keep { value: Object, converted: Option<AnyArray>, role: Role },
    Split(Object),
}

struct Lister {
    how: Unfold,
    budget: Budget,
    /// The bytes that the listing may still take, if there is no cap.
    room: u64,
    parts: Vec<Part>,
    /// The classes that cannot be saved again, each once.
    classes: Vec<String>,
}

impl Lister {
    fn new(how: Unfold, budget: Budget) -> Self {
        // Each name repeats those of the dicts around it, so the listing can outgrow the pickle.
        Self { how, budget, room: 1 << 30, parts: Vec::new(), classes: Vec::new() }
    }

    fn list_pickle(&mut self, entry: &Entry) -> Result<Listed> {
        let pickle = entry.clone();
        // Most object arrays are text or a table, which is far quicker to read without an `Object` for each cell.
        if self.how == Unfold::Plain
            && !entry.header()?.shape().is_empty()
            && let Some(dataset) = entry.dataset()?.unpickle_whole()?
            && plain::fits(&dataset)?
        {
            return Ok(Listed::Whole(Content::Unpickled { dataset, pickle }));
        }
        let mut value = entry.value()?.into_owned();
        let is_array = matches!(value, Object::Array(_) | Object::Scalar(_));
        if self.how == Unfold::Plain {
            plain::simplify(&mut value);
        }
        self.parts.clear();
        // The items of a list are listed if they are asked for, even where they would stack.
        let step = if self.how == Unfold::Items && !is_array && self.has_members(&value) {
            Step::Split(value)
        } else {
            self.step(value, Role::Data)?
        };
        match step {
            Step::Split(value) => self.split(value, None, Role::Data)?,
            Step::Keep { .. } if self.how != Unfold::Plain && !is_array => {
                return Ok(Listed::Unchanged);
            }
            Step::Keep { value, converted, role } => {
                return Ok(Listed::Whole(Content::Value {
                    leaf: Leaf::new(value, converted)?,
                    pickle,
                    role,
                }));
            }
        }
        Ok(Listed::Parts(std::mem::take(&mut self.parts)))
    }

    fn split(&mut self, value: Object, name: Option<&str>, role: Role) -> Result<()> {
        if role == Role::Data
            && matches!(&value, Object::Instance(own) if own.origin == Origin::Unknown)
        {
            self.note_class(&value);
        }
        let is_instance = matches!(value, Object::Instance(_));
        for (own, part) in split(value)? {
            let role = if is_instance && matches!(own.as_deref(), Some(CLASS | STATE)) {
                Role::Attribute
            } else {
                role
            };
            let name = match (name, own) {
                (Some(outer), Some(own)) => Some(format!("{outer}/{own}")),
                (outer, own) => own.or(outer.map(String::from)),
            };
            self.charge(name.as_ref().map_or(0, String::len))?;
            match self.step(part.without_wrapping(), role)? {
                Step::Split(part) => self.split(part, name.as_deref(), role)?,
                Step::Keep { value, converted, role } => {
                    self.note_class(&value);
                    self.charge(size_of::<Entry>() + size_of::<Content>())?;
                    self.parts.push(Part { name, leaf: Leaf::new(value, converted)?, role });
                }
            }
        }
        Ok(())
    }

    fn step(&self, value: Object, role: Role) -> Result<Step> {
        let keep = |value, converted| Ok(Step::Keep { value, converted, role });
        if matches!(value, Object::Array(_) | Object::Scalar(_)) {
            return keep(value, None);
        }
        if self.how != Unfold::Plain {
            return match convert(&value)? {
                None if self.has_members(&value) => Ok(Step::Split(value)),
                converted => keep(value, converted),
            };
        }
        if let Some(array) = plain::to_array(&value, Cast::Checked)? {
            return keep(value, Some(array));
        }
        let fits =
            |value: &Object| plain::to_array(value, Cast::Lossy).map(|array| array.is_some());
        if fits(&value)? {
            return keep(plain::to_grid(&value).unwrap_or(value), None);
        }
        if !has_attributes(&value) {
            let unnamed = if role == Role::Data { Role::UnnamedTable } else { role };
            for (table, role) in
                [(plain::table_of_dicts(&value), role), (plain::table_of_cells(&value), unnamed)]
            {
                if let Some(table) = table
                    && fits(&table)?
                {
                    let converted = plain::to_array(&table, Cast::Checked)?;
                    return Ok(Step::Keep { value: table, converted, role });
                }
            }
        }
        if let Some(columns) = plain::columns(&value) {
            return Ok(Step::Split(columns));
        }
        // A short list of mixed things is better kept item by item than left out.
        let len = inner(&value).count();
        let is_long_row =
            len > MAX_SPLIT_LIST && value.as_dict().is_none() && inner(&value).all(plain::is_cell);
        if len == 0 || is_long_row || plain::is_cell(&value) {
            keep(value, None)
        } else {
            Ok(Step::Split(value))
        }
    }

    /// Whether a value is best listed as its parts, where it need not be.
    fn has_members(&self, value: &Object) -> bool {
        let holds_array = || {
            inner(value).any(|part| {
                contains(part, |own| matches!(own, Object::Array(_) | Object::Objects(_)))
            })
        };
        match value {
            _ if has_attributes(value) => true,
            Object::Instance(own) if own.origin == Origin::Unknown => holds_array(),
            Object::Instance(own) => self.has_members(&own.value),
            Object::Dict(entries) => !entries.is_empty(),
            Object::Set(_) => false,
            _ => {
                (self.how == Unfold::Items || inner(value).nth(MAX_SPLIT_LIST).is_none())
                    && holds_array()
            }
        }
    }

    fn note_class(&mut self, value: &Object) {
        const MAX_CLASSES: usize = 20;
        if let Some(class) = unknown_class(value)
            && self.classes.len() < MAX_CLASSES
            && !self.classes.iter().any(|known| known == class)
        {
            self.classes.push(class.to_owned());
        }
    }

    fn charge(&mut self, bytes: usize) -> Result<()> {
        if self.budget.is_capped() {
            return self.budget.spend_on_header(bytes as u64);
        }
        let refuse = || {
            error!(Limit, "the values are too many to list as entries").with_hint(Hint::MaxBytes)
        };
        self.room = self.room.checked_sub(bytes as u64).ok_or_else(refuse)?;
        Ok(())
    }
}

/// The first class in a value that cannot be written.
fn unknown_class(value: &Object) -> Option<&str> {
    match value {
        Object::Opaque(class) => Some(class),
        Object::Instance(own) if matches!(own.origin, Origin::Unknown | Origin::Subclass) => {
            Some(&own.class)
        }
        Object::Dict(entries) => entries
            .iter()
            .find_map(|(key, value)| unknown_class(key).or_else(|| unknown_class(value))),
        _ => inner(value).find_map(unknown_class),
    }
}
