//! An open file of any format, with the user's choices about how to read it.

mod open;
mod warnings;

use std::path::PathBuf;

use anyhow::Result;
use ndarray::ArrayD;
use ndnpy::{
    AnyArray, Cast, Dataset, Entry, Kind, Layout, Member, Object, Tree, Unfold, numpy_slice,
};
pub use open::open_window;
use serde_json::{Map, Value};

use crate::error::in_context;
use crate::formats::pipe::Pipe;
use crate::options::ReadOptions;
use crate::terminal;

pub struct Input {
    pub path: PathBuf,
    pub tree: Tree,
    /// What gives the numbers of another format their meaning, by the name of an array or a group.
    pub attributes: Map<String, Value>,
    origin: Origin,
    /// The layout before any pickle was unfolded.
    pub stored_layout: Layout,
    /// What another format's reader has to say, each with the name of its array, or "".
    notes: Vec<(String, String)>,
    options: ReadOptions,
}

enum Origin {
    NumPy,
    /// One of NumPy's files at a URL.
    Remote,
    /// Its data is decoded in slabs.
    OtherFormat,
    Pipe(Pipe),
}

impl Input {
    /// Lists the keys of a saved dict, and the values in any other pickle that one of `names` leads into,
    /// as `config/rate` does.
    pub fn unfold_dicts(&mut self, names: &[String]) -> Result<()> {
        if self.tree.layout() == Layout::Single {
            let is_objects = |entry: &Entry| {
                entry
                    .header()
                    .is_ok_and(|own| own.dtype().kind() == Kind::Object && !own.shape().is_empty())
            };
            let how = match names {
                // A field can only be meant for a list of dicts.
                [] if self.selects_field() && is_objects(&self.tree.entries()[0]) => Unfold::Plain,
                [] => Unfold::Dicts,
                _ => Unfold::Items,
            };
            return Ok(self.tree.unfold(how, |_| true)?);
        }
        let inner: Vec<&String> = names
            .iter()
            .filter(|name| name.contains('/') && self.tree.select(name).is_empty())
            .collect();
        Ok(self
            .tree
            .unfold(Unfold::Items, |entry| inner.iter().any(|name| is_inside(name, entry)))?)
    }

    /// Takes the pickles with these names, or all, apart into values that need no pickle.
    pub fn unpickle(&mut self, names: &[String]) -> Result<()> {
        let takes_all = names.is_empty() || self.tree.layout() == Layout::Single;
        let leads_to = |name: &str, entry: &Entry| {
            [entry.name(), entry.file_name()].contains(&name)
                || is_inside(name, entry)
                || entry.name().starts_with(&format!("{name}/"))
        };
        Ok(self.tree.unfold(Unfold::Plain, |entry| {
            takes_all || names.iter().any(|name| leads_to(name, entry))
        })?)
    }

    /// The pickle that is the whole file, if its parts are listed as members.
    pub fn saved_dict(&self) -> Option<&Entry> {
        let is_unfolded = self.stored_layout == Layout::Single && self.has_members();
        self.tree.entries().first()?.pickle().filter(|_| is_unfolded)
    }

    pub fn has_members(&self) -> bool {
        self.tree.layout() != Layout::Single
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.origin, Origin::Remote)
    }

    /// Whether the entry is best read, or can only be read, from start to end.
    pub fn is_sequential(&self, entry: &Entry) -> bool {
        matches!(self.origin, Origin::OtherFormat | Origin::Pipe(_))
            || entry.member().is_some_and(Member::is_compressed)
    }

    /// All entries but the files that macOS's Finder adds to an archive.
    pub fn entries(&self) -> Vec<&Entry> {
        let is_from_finder =
            |entry: &Entry| entry.file_name().starts_with("__MACOSX/") && !entry.is_array();
        self.tree.entries().iter().filter(|entry| !is_from_finder(entry)).collect()
    }

    /// The entries that are arrays. This warns of each other file that it passes over.
    pub fn arrays(&self) -> Vec<&Entry> {
        let (arrays, others): (Vec<_>, Vec<_>) =
            self.entries().into_iter().partition(|entry| entry.is_array());
        others.iter().filter_map(|entry| self.passing_over(entry)).for_each(terminal::warn);
        arrays
    }

    /// What to say of a file in an archive that is left out. A folder needs no word.
    pub fn passing_over(&self, entry: &Entry) -> Option<String> {
        (!entry.file_name().ends_with('/'))
            .then(|| format!("{}: passed over, as it is no array", self.label(entry)))
    }

    pub fn selects_field(&self) -> bool {
        !self.options.fields.is_empty()
    }

    /// The array, or the field of it that the user has chosen.
    pub fn array(&self, entry: &Entry) -> Result<Dataset> {
        let mut array = entry.dataset()?;
        if self.selects_field() && has_objects(entry) {
            array = array.unpickle()?;
        }
        array = self.options.assumptions.iter().copied().fold(array, Dataset::assume);
        array = self.options.fields.iter().fold(array, |array, name| array.field(name));
        array.selected_header()?;
        Ok(array)
    }

    /// As [`array`](Self::array), with a slice in NumPy's notation if there is one. Objects get the dtype
    /// that holds their values under `cast`.
    pub fn plain(&self, entry: &Entry, slice: Option<&str>, cast: Cast) -> Result<Dataset> {
        let mut array = self.array(entry)?;
        if array.dtype().has_objects() {
            array = array.unpickle()?;
        }
        if let Some(text) = slice {
            let slice = numpy_slice(text, array.shape())
                .map_err(|error| in_context(self.label(entry), error))?;
            array = array.slice(slice);
        }
        Ok(if array.dtype().has_objects() {
            array.cast(cast).read::<AnyArray>()?.into()
        } else {
            array
        })
    }

    /// The items of the array, or of the field that the user has chosen, as Python's values.
    pub fn objects(&self, entry: &Entry) -> Result<ArrayD<Object>> {
        if self.selects_field() || !has_objects(entry) {
            return Ok(self.array(entry)?.read_objects()?);
        }
        let is_lone = entry.header()?.shape().is_empty();
        Ok(match entry.value()?.into_owned() {
            Object::Objects(objects) if !is_lone => *objects,
            Object::Array(empty) if !is_lone => empty.reader().read_objects()?,
            Object::List(items) | Object::Tuple(items) if !is_lone => {
                ndarray::Array1::from(items).into_dyn()
            }
            other => ndarray::arr0(other).into_dyn(),
        })
    }

    /// Names the entry in a line of output.
    pub fn label(&self, entry: &Entry) -> String {
        match self.tree.layout() {
            Layout::Single => terminal::escape(self.path.display()),
            _ => terminal::escape(format_args!("{}: {}", self.path.display(), entry.unique_name())),
        }
    }
}

pub fn has_objects(entry: &Entry) -> bool {
    entry.header().is_ok_and(|header| header.dtype().has_objects())
}

/// The entry that the file itself has: this one, or the pickle that holds it.
pub fn stored(entry: &Entry) -> &Entry {
    entry.pickle().unwrap_or(entry)
}

/// Whether `name` is that of something inside the entry.
fn is_inside(name: &str, entry: &Entry) -> bool {
    name.strip_prefix(entry.name()).is_some_and(|rest| rest.starts_with('/'))
}
