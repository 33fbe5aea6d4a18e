//! The values inside a pickle, as the members of an archive: a saved dict has `rate` and `layer/w`.

use std::borrow::Cow;

use anyhow::Context;
use ndarray::ArrayD;
use ndnpy::{AnyArray, Cast, Header, Object, WriteNpyExt};

use crate::Result;
use crate::array::{Array, header_of_object};
use crate::entry::{Entry, UniqueNames};

/// A longer list is one member, and is shortened when it is printed.
const MAX_SPLIT_LIST: usize = 1000;
/// The member that names the class of an instance that the library does not know.
const CLASS: &str = "__class__";

/// Where a member lies.
#[derive(Clone)]
pub struct Location {
    /// Which of an input's opened pickles has it.
    pub pickle: usize,
    place: Place,
}

#[derive(Clone)]
enum Place {
    /// The index of the part to take at each level.
    Steps(Vec<usize>),
    /// An index into [`SavedValue::classes`].
    Class(usize),
}

/// How a pickle is listed.
#[derive(Clone, Copy)]
pub struct Listing {
    /// Its number among the input's opened pickles.
    pub number: usize,
    /// If so, the members' names do not begin with the pickle's own.
    pub is_whole_file: bool,
    /// Whether a list of arrays or dicts has a member for each item, however long it is.
    pub splits_lists: bool,
    /// Whether dates, paths and sets become arrays too.
    pub is_plain: bool,
    pub max_bytes: Option<u64>,
}

/// A pickle that has been read.
pub struct SavedValue {
    pub stored: Entry,
    pub value: Object,
    /// False if the value is its own only member.
    pub is_split: bool,
    listing: Listing,
    members: Vec<Member>,
    /// The names of unknown classes, which are members but no parts of the value.
    classes: Vec<Object>,
}

struct Member {
    name: String,
    header: Header,
    place: Place,
}

impl SavedValue {
    pub fn new(stored: Entry, value: Object, listing: Listing) -> Result<Self> {
        // Each name repeats those of the dicts around it, so the listing can outgrow the pickle.
        const DEFAULT_ROOM: u64 = 1 << 30;
        let room = listing.max_bytes.unwrap_or(DEFAULT_ROOM);
        let (members, classes, steps) = Default::default();
        let mut lister = Lister { listing, room, members, classes, steps };
        lister.list(&value, Some(&*stored.name).filter(|_| !listing.is_whole_file))?;
        let Lister { mut members, classes, .. } = lister;
        let is_split = !matches!(&members[..], [Member { place: Place::Steps(steps), .. }] if steps.is_empty());
        if !is_split {
            members[0].name = stored.name.clone();
        }
        Ok(Self { stored, value, is_split, listing, members, classes })
    }

    pub fn entries(&self, names: &mut UniqueNames) -> Vec<Entry> {
        let entry = |member: &Member| {
            self.entry(names.add(member.name.clone()), member.header.clone(), member.place.clone())
        };
        self.members.iter().map(entry).collect()
    }

    fn entry(&self, name: String, header: Header, place: Place) -> Entry {
        let location = Some(Location { pickle: self.listing.number, place });
        Entry { location, ..Entry::new(0, name, Ok(header)) }
    }

    /// A value that is not listed: a dict of members, or an item of a member.
    pub fn find(&self, name: &str) -> Option<Entry> {
        let inner = match self.listing.is_whole_file {
            true => name,
            false => name.strip_prefix(&self.stored.name)?.strip_prefix('/')?,
        };
        let (value, mut steps) = find(&self.value, inner)?;
        steps.reverse();
        let header = header_of(value, false).ok()?;
        Some(self.entry(name.to_owned(), header, Place::Steps(steps)))
    }

    pub fn value_at(&self, location: &Location) -> &Object {
        match &location.place {
            Place::Class(index) => &self.classes[*index],
            Place::Steps(steps) => {
                steps.iter().fold(&self.value, |value, &step| Parts::of(value).value(step))
            }
        }
    }
}

/// The value with this name, and the steps to it from the last to the first.
fn find<'a>(value: &'a Object, name: &str) -> Option<(&'a Object, Vec<usize>)> {
    let parts = Parts::of(value);
    (0..parts.len()).find_map(|step| {
        let (found, mut steps) = match name.strip_prefix(&*parts.name(step))? {
            "" => (parts.value(step), Vec::new()),
            rest => find(parts.value(step), rest.strip_prefix('/')?)?,
        };
        steps.push(step);
        Some((found, steps))
    })
}

/// What a value holds.
#[derive(Clone, Copy)]
enum Parts<'a> {
    Keys(&'a [(Object, Object)]),
    Items(&'a [Object]),
    /// The state of an unknown instance, where that is no container.
    State(&'a Object),
}

impl<'a> Parts<'a> {
    fn of(value: &'a Object) -> Self {
        match (value.as_dict(), value.as_slice(), value) {
            (Some(entries), ..) => Self::Keys(entries),
            (_, Some(items), _) => Self::Items(items),
            (.., Object::Instance(instance)) if !instance.is_known() => {
                Self::State(instance.value())
            }
            _ => Self::Items(&[]),
        }
    }

    fn len(self) -> usize {
        match self {
            Self::Keys(entries) => entries.len(),
            Self::Items(items) => items.len(),
            Self::State(_) => 1,
        }
    }

    fn name(self, index: usize) -> Cow<'a, str> {
        match self {
            Self::Keys(entries) => {
                let key = &entries[index].0;
                key.as_str().map_or_else(|| key.to_string().into(), Cow::from)
            }
            Self::Items(_) => index.to_string().into(),
            Self::State(_) => "state".into(),
        }
    }

    fn value(self, index: usize) -> &'a Object {
        match self {
            Self::Keys(entries) => &entries[index].1,
            Self::Items(items) => &items[index],
            Self::State(state) => state,
        }
    }

    fn values(self) -> impl Iterator<Item = &'a Object> {
        (0..self.len()).map(move |index| self.value(index))
    }
}

struct Lister {
    listing: Listing,
    /// The bytes that the listing may still take.
    room: u64,
    members: Vec<Member>,
    classes: Vec<Object>,
    /// The way to the value that is being listed.
    steps: Vec<usize>,
}

impl Lister {
    fn list(&mut self, value: &Object, name: Option<&str>) -> Result<()> {
        let header = header_of(value, self.listing.is_plain)?;
        let parts = Parts::of(value);
        let is_split = match self.listing.is_plain {
            _ if !header.dtype().has_objects() => false,
            // A short list of mixed things is better kept item by item than left out.
            true if is_array_of_scalars(value) => {
                parts.len() <= MAX_SPLIT_LIST && !fits_if_lossy(value)
            }
            true => parts.len() != 0,
            false => has_members(value, self.listing.splits_lists || parts.len() <= MAX_SPLIT_LIST),
        };
        if !is_split {
            let name = name.unwrap_or_default().to_owned();
            return self.add(Member { name, header, place: Place::Steps(self.steps.clone()) });
        }
        let within =
            |part: &str| name.map_or_else(|| part.to_owned(), |name| format!("{name}/{part}"));
        if let Object::Instance(instance) = value
            && !instance.is_known()
        {
            let (class, place) = (Object::from(instance.class()), Place::Class(self.classes.len()));
            self.add(Member { name: within(CLASS), header: header_of(&class, false)?, place })?;
            self.classes.push(class);
        }
        for step in 0..parts.len() {
            self.steps.push(step);
            self.list(parts.value(step), Some(&within(&parts.name(step))))?;
            self.steps.pop();
        }
        Ok(())
    }

    fn add(&mut self, member: Member) -> Result<()> {
        let size = size_of::<Entry>() + member.name.len() + size_of_val(&self.steps[..]);
        let why =
            "the values are too many to list as members; if you trust the file, set `max_bytes`";
        self.room = self.room.checked_sub(size as u64).context(why)?;
        self.members.try_reserve(1)?;
        self.members.push(member);
        Ok(())
    }
}

/// The one item of a 0-d array, which is how NumPy saves a dict, or else the array.
pub fn from_objects(objects: ArrayD<Object>) -> Object {
    if objects.ndim() == 0 {
        objects.into_iter().next().unwrap_or_default()
    } else {
        objects.into()
    }
}

/// Whether the value is best listed as its parts. A list is only if `splits_lists`.
pub fn has_members(value: &Object, splits_lists: bool) -> bool {
    let is_unknown = matches!(value, Object::Instance(instance) if !instance.is_known());
    match Parts::of(value) {
        Parts::Keys(entries) if !is_unknown => !entries.is_empty(),
        _ if matches!(value, Object::Set(_)) => false,
        parts => (is_unknown || splits_lists) && parts.values().any(holds_array),
    }
}

fn holds_array(value: &Object) -> bool {
    matches!(value, Object::Array(_) | Object::Objects(_))
        || Parts::of(value).values().any(holds_array)
}

/// Whether it holds something that the library would refuse to write.
pub fn has_unknown_class(value: &Object) -> bool {
    match (value, Parts::of(value)) {
        (Object::Opaque(_), _) => true,
        (Object::Instance(instance), _) if !instance.is_known() => true,
        (_, Parts::Keys(entries)) => {
            entries.iter().any(|(key, value)| has_unknown_class(key) || has_unknown_class(value))
        }
        (_, parts) => parts.values().any(has_unknown_class),
    }
}

/// Whether it is a number, a string, a NumPy scalar or `None`.
pub fn is_scalar(value: &Object) -> bool {
    use Object::{BigInt, Bool, Bytes, Complex, Float, Int, None, Scalar, Text};
    matches!(
        value,
        None | Bool(_)
            | Int(_)
            | BigInt(_)
            | Float(_)
            | Complex(_)
            | Text(_)
            | Bytes(_)
            | Scalar(_)
    )
}

/// Whether it is a list or an array of objects that has no containers among its items.
pub fn is_array_of_scalars(value: &Object) -> bool {
    let is_item = |item: &Object| is_scalar(item) || is_date(item);
    match value {
        Object::List(items) | Object::Tuple(items) => items.iter().all(is_item),
        Object::Objects(items) => items.iter().all(is_item),
        _ => false,
    }
}

/// Whether it is a list that makes an array once `None` may become NaN, or a number may round.
pub fn fits_if_lossy(value: &Object) -> bool {
    is_array_of_scalars(value)
        && value.reader().is_ok_and(|npy| npy.cast(Cast::Lossy).read_any().is_ok())
}

fn is_date(value: &Object) -> bool {
    matches!(value, Object::Instance(instance) if instance.class().starts_with("datetime."))
}

/// Names a value in a message, in a few words.
pub fn describe(value: &Object) -> String {
    const LONGEST: usize = 60;
    let text = value.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// The array that a value makes, as by `np.array`, if that changes no value. With `is_plain`, a set
/// counts as a list, and a path or the like as its text.
fn to_array(value: &Object, is_plain: bool) -> Option<Cow<'_, AnyArray>> {
    fn has(value: &Object, test: fn(&Object) -> bool) -> bool {
        test(value) || Parts::of(value).values().any(|part| has(part, test))
    }
    let read = |value: &Object| value.reader().ok()?.read_any().ok().map(Cow::Owned);
    match value {
        Object::Array(array) | Object::Scalar(array) => Some(Cow::Borrowed(array)),
        Object::Dict(_) => None,
        Object::Set(items) if is_plain => read(&Object::List(items.clone())),
        Object::Instance(instance) if is_plain && instance.is_known() => match instance.value() {
            Object::Text(_) => read(value).or_else(|| read(instance.value())),
            Object::List(_) => read(value),
            _ => None,
        },
        // An array would hide what these are.
        _ if !is_plain
            && has(value, |own| matches!(own, Object::Instance(_) | Object::BigInt(_))) =>
        {
            None
        }
        _ if has(value, |own| matches!(own, Object::Bytes(_)))
            && has(value, |own| matches!(own, Object::Text(_))) =>
        {
            None
        }
        Object::List(items) | Object::Tuple(items) if is_plain => read(value).or_else(|| {
            let is_text = |item: &Object| matches!(item, Object::Instance(own) if own.is_known());
            let text = |item: &Object| item.as_str().filter(|_| is_text(item)).map(Object::from);
            read(&Object::List(items.iter().map(text).collect::<Option<_>>()?))
        }),
        _ => read(value),
    }
}

fn header_of(value: &Object, is_plain: bool) -> Result<Header> {
    match to_array(value, is_plain) {
        Some(array) => Ok(array.header().clone()),
        None => header_of_object(value),
    }
}

/// A reader on the value of a member, in the form that its listing promises.
pub fn array<'a>(value: &'a Object, entry: &Entry) -> Result<Array<'a>> {
    Ok(match (!entry.has_objects()).then(|| to_array(value, true)).flatten() {
        Some(Cow::Borrowed(array)) => Array::new(array.reader()),
        Some(Cow::Owned(array)) => Array::new(Object::from(array).reader()?),
        None => Array::of_object(value),
    })
}

/// The value of a member as an NPY file.
pub fn to_file(value: &Object, entry: &Entry) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    match (!entry.has_objects()).then(|| to_array(value, true)).flatten() {
        Some(array) => array.write_npy(&mut file)?,
        None => value.write_npy(&mut file)?,
    }
    Ok(file)
}
