//! An open file of any format, with the user's choices about how to read it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{anyhow, bail};
use ndnpy::{Assume, Cast, DType, Header, Kind, NpyReader, Object, WriteOptions};

use crate::array::{Array, Target};
use crate::entry::{Entry, UniqueNames};
use crate::error::in_context;
use crate::formats::foreign::keep_ml_dtype;
use crate::formats::window::Window;
use crate::formats::{self, Layout, NamedArrays, is_standard_stream};
use crate::location::Location;
use crate::options::ReadOptions;
use crate::values::{self, Listing, SavedValue};
use crate::{Result, slice, terminal};

pub struct Input {
    pub path: PathBuf,
    contents: Box<dyn NamedArrays>,
    options: ReadOptions,
    /// The pickles whose values stand in the listing in their place.
    opened: Vec<SavedValue>,
}

impl Input {
    pub fn open(path: &Location, options: &ReadOptions) -> Result<Self> {
        let contents = formats::open(path, &options.opening)?;
        Ok(Self {
            path: path.to_path_buf(),
            contents,
            options: options.clone(),
            opened: Vec::new(),
        })
    }

    /// Arrays that the command has made itself.
    pub fn of_arrays(path: &Path, contents: impl NamedArrays + 'static) -> Self {
        let (options, opened) = Default::default();
        Self { path: path.to_owned(), contents: Box::new(contents), options, opened }
    }

    /// Makes members of the keys of a saved dict, and of the values in any other pickle that one of
    /// `names` leads into, as `config/rate` does.
    pub fn open_dicts(&mut self, names: &[String]) -> Result<()> {
        let is_single = self.contents.layout() == Layout::Single;
        let is_inner = |name: &&String| {
            is_single || name.contains('/') && !matches!(self.contents.entry(name), Ok(Some(_)))
        };
        let names: Vec<&String> = names.iter().filter(is_inner).collect();
        if !is_single && names.is_empty() {
            return Ok(());
        }
        for entry in self.pickles() {
            let is_value = entry.header.as_ref().is_ok_and(|header| header.shape().is_empty());
            let is_entered = names.iter().any(|name| is_single || is_inside(name, &entry));
            if is_entered || (is_single && is_value) {
                let value = self.read_value(&entry)?;
                if is_entered || values::has_members(&value, false) {
                    self.add_opened(entry, value, is_entered, false)?;
                }
            }
        }
        Ok(())
    }

    /// Takes the pickles with these names, or all, apart into values that need no pickle.
    pub fn open_pickles(&mut self, names: &[String]) -> Result<()> {
        let is_single = self.contents.layout() == Layout::Single;
        for entry in self.pickles() {
            let is_chosen = |name: &String| entry.is_named(name) || is_inside(name, &entry);
            // A table becomes plain as a whole.
            let is_table =
                entry.header.as_ref().is_ok_and(|own| own.dtype().kind() == Kind::Record);
            if !is_table && (is_single || names.is_empty() || names.iter().any(is_chosen)) {
                let value = self.read_value(&entry)?;
                if !values::is_array_of_scalars(&value) {
                    self.add_opened(entry, value, true, true)?;
                }
            }
        }
        Ok(())
    }

    /// Lists each pickle as one array again.
    pub fn close_pickles(&mut self) {
        self.opened.clear();
    }

    fn pickles(&self) -> impl Iterator<Item = Entry> + use<> {
        self.contents.entries().into_iter().filter(Entry::has_objects)
    }

    fn read_value(&self, entry: &Entry) -> Result<Object> {
        self.contents.array(entry)?.objects().map(values::from_objects)
    }

    fn add_opened(
        &mut self,
        stored: Entry,
        value: Object,
        splits_lists: bool,
        is_plain: bool,
    ) -> Result<()> {
        let listing = Listing {
            number: self.opened.len(),
            is_whole_file: self.contents.layout() == Layout::Single,
            splits_lists,
            is_plain,
            max_bytes: self.options.opening.limits.max_bytes,
        };
        let label = stored.label(&self.path, self.contents.layout());
        let opened = SavedValue::new(stored, value, listing);
        self.opened.push(opened.map_err(|error| in_context(label, error))?);
        Ok(())
    }

    /// The value that the whole file holds, if its parts are listed as members.
    pub fn saved_dict(&self) -> Option<&Object> {
        let is_whole_file = self.contents.layout() == Layout::Single;
        self.opened.first().filter(|own| is_whole_file && own.is_split).map(|own| &own.value)
    }

    /// The Python value of an entry that lies inside a pickle.
    pub fn value(&self, entry: &Entry) -> Option<&Object> {
        entry.location.as_ref().map(|at| self.opened[at.pickle].value_at(at))
    }

    /// The entry that the file itself has: this one, or the pickle that holds it.
    fn stored<'a>(&'a self, entry: &'a Entry) -> &'a Entry {
        entry.location.as_ref().map_or(entry, |at| &self.opened[at.pickle].stored)
    }

    pub fn layout(&self) -> Layout {
        if self.opened.iter().any(|own| own.is_split) {
            Layout::Named
        } else {
            self.contents.layout()
        }
    }

    pub fn has_members(&self) -> bool {
        self.layout() != Layout::Single
    }

    /// Whether the entry is best read, or can only be read, from start to end.
    pub fn is_sequential(&self, entry: &Entry) -> bool {
        entry.location.is_none() && self.contents.is_sequential(entry)
    }

    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = self.all_entries();
        entries.retain(|entry| !entry.is_from_finder());
        entries
    }

    /// With the files that Finder adds, for what must leave nothing out.
    pub fn all_entries(&self) -> Vec<Entry> {
        let stored = self.contents.entries();
        if self.opened.is_empty() {
            return stored;
        }
        // The file's own names go first, so that none of them has to change.
        let mut names = UniqueNames::default();
        let opened: HashMap<&str, &SavedValue> =
            self.opened.iter().map(|own| (own.stored.file_name(), own)).collect();
        for entry in stored.iter().filter(|entry| !opened.contains_key(entry.file_name())) {
            names.add(entry.name.clone());
        }
        let mut entries = Vec::new();
        for entry in stored {
            match opened.get(entry.file_name()) {
                Some(own) => entries.extend(own.entries(&mut names)),
                None => entries.push(entry),
            }
        }
        entries
    }

    /// The entries that are arrays. This warns of each other file that it passes over.
    pub fn arrays(&self) -> Vec<Entry> {
        let (arrays, others): (Vec<_>, _) = self.entries().into_iter().partition(Entry::is_array);
        others.iter().for_each(|entry| self.warn_of_passing_over(entry));
        arrays
    }

    pub fn warn_of_passing_over(&self, entry: &Entry) {
        if !entry.file_name().ends_with('/') {
            terminal::warn(format_args!("{}: passed over, as it is no array", self.label(entry)));
        }
    }

    pub fn entry(&self, name: &str) -> Result<Entry> {
        let path = self.path.display();
        let missing = || anyhow!("{path}: no array is named {name:?}; `npy info` lists them");
        if !self.opened.is_empty() {
            let listed =
                self.entries().into_iter().find(|entry| self.has_members() && entry.name == name);
            let found = listed.or_else(|| self.opened.iter().find_map(|own| own.find(name)));
            if found.is_some() || self.saved_dict().is_some() {
                return found.ok_or_else(missing);
            }
        }
        if !self.has_members() {
            bail!("{path}: the file is one array, and has no members");
        }
        self.contents.entry(name)?.ok_or_else(missing)
    }

    /// The array, or the field of it that the user has chosen.
    pub fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        let mut array = match self.value(entry) {
            Some(value) => values::array(value, entry)?.labelled(self.label(entry)),
            None => self.contents.array(entry)?,
        };
        if entry.has_objects() && self.selects_field() {
            array = array.unpickle()?;
        }
        let bfloat16 = self.options.bfloat16.then_some(Assume::BFloat16);
        array = self.options.assumptions.iter().copied().chain(bfloat16).fold(array, Array::assume);
        Ok(self.options.fields.iter().fold(array, |array, name| array.field(name)))
    }

    /// As [`array`](Self::array), with a slice in NumPy's notation if there is one. Objects get the
    /// dtype that holds their values.
    pub fn sliced(&self, entry: &Entry, text: Option<&str>) -> Result<Array<'_>> {
        self.sliced_with(entry, text, Cast::Checked)
    }

    /// As [`sliced`](Self::sliced), where `cast` says how the values of objects may change.
    pub fn sliced_with(&self, entry: &Entry, text: Option<&str>, cast: Cast) -> Result<Array<'_>> {
        let mut array = self.array(entry)?;
        if let Some(text) = text {
            if entry.has_objects() && !self.selects_field() {
                array = array.unpickle()?;
            }
            let slice = slice::parse(text, array.header()?.shape());
            array = array.slice(&slice.map_err(|error| in_context(self.label(entry), error))?);
        }
        array.without_objects(cast)
    }

    pub fn selects_field(&self) -> bool {
        !self.options.fields.is_empty()
    }

    /// The entry as a file, to be copied unchanged.
    pub fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        let Some(value) = self.value(entry) else { return self.contents.bytes(entry) };
        let file = values::to_file(value, entry);
        Ok(Box::new(Cursor::new(file.map_err(|error| in_context(self.label(entry), error))?)))
    }

    /// The NPY file that holds the entry. For a value in a saved dict, that has all of the dict.
    pub fn stored_bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        self.contents.bytes(self.stored(entry))
    }

    /// Fails if the entry's data is cut short.
    pub fn check_whole(&self, entry: &Entry) -> Result<()> {
        if entry.location.is_some() { Ok(()) } else { self.contents.check_whole(entry) }
    }

    /// `None` unless the file is an NPZ archive.
    pub fn archive(&self) -> Option<&formats::OpenArchive> {
        self.contents.archive()
    }

    /// Reading only a part of a member skips its CRC. This checks it.
    pub fn verify(&self, entry: &Entry) -> Result<()> {
        if entry.member.is_some() {
            io::copy(&mut self.bytes(entry)?, &mut io::sink())?;
        }
        Ok(())
    }

    /// Names the entry in a line of output.
    pub fn label(&self, entry: &Entry) -> String {
        entry.label(&self.path, self.layout())
    }

    /// Describes each thing in the file that may hold arrays, but that cannot be read.
    pub fn hidden(&self) -> Vec<String> {
        self.contents.hidden()
    }

    /// Tells of what the file holds besides its arrays, and after these. Call it when they have been
    /// read, because it uses up a pipe.
    pub fn warnings<'a>(&self, read: impl IntoIterator<Item = &'a Entry>) -> Result<Vec<String>> {
        let in_file = |what| terminal::escape(format_args!("{}: {what}", self.path.display()));
        let mut warnings: Vec<String> = self.hidden().into_iter().map(in_file).collect();
        let mut pickles = HashSet::new();
        for entry in read {
            if entry.location.as_ref().is_some_and(|at| !pickles.insert(at.pickle)) {
                continue;
            }
            let entry = self.stored(entry);
            if let (Ok(header), len @ 1..) = (&entry.header, self.contents.trailing_len(entry)?) {
                let label = entry.label(&self.path, self.contents.layout());
                let rows = as_rows(len, header);
                let can_repair = entry.member.is_none() && !entry.has_objects();
                let advice = if can_repair { " If not, `npy repair` writes a new one" } else { "" };
                warnings.push(format!(
                    "{label}: {len} bytes follow the data{rows}; is the header right?{advice}"
                ));
            }
        }
        Ok(warnings)
    }

    /// Prints the [`warnings`](Self::warnings).
    pub fn warn<'a>(&self, read: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        self.warnings(read)?.iter().for_each(terminal::warn);
        Ok(())
    }

    /// Fails if writing the input's entries over the input would lose something.
    pub fn check_replaceable(&self) -> Result<()> {
        if is_standard_stream(&self.path) {
            bail!("to convert a file onto itself, give its name in place of `-`");
        }
        let mut loss = self.contents.lost_if_replaced();
        for entry in self.contents.entries() {
            if self.contents.trailing_len(&entry)? != 0 {
                loss = Some("bytes follow an array and");
            }
        }
        let refuse = |loss| format!("{loss} would be lost; write to another file");
        loss.map_or(Ok(()), |loss| {
            Err(in_context(self.path.display(), anyhow::anyhow!(refuse(loss))))
        })
    }
}

/// Whether `name` is that of something inside the entry.
fn is_inside(name: &str, entry: &Entry) -> bool {
    name.strip_prefix(&entry.name).is_some_and(|rest| rest.starts_with('/'))
}

/// How many more rows `len` bytes would make. In Fortran order, data grows along the last axis.
fn as_rows(len: u64, header: &Header) -> String {
    let (row_shape, row) = match header.shape() {
        [others @ .., _] if header.fortran_order() => (others, "column"),
        [_, others @ ..] => (others, "row"),
        [] => (&[][..], "value"),
    };
    let row_len = row_shape
        .iter()
        .fold(header.dtype().item_size() as u64, |size, &len| size.saturating_mul(len as u64));
    match len.checked_div(row_len).filter(|_| !header.dtype().has_objects()) {
        None => String::new(),
        Some(1) => format!(", which would make 1 whole {row}"),
        Some(rows) => format!(", which would make {rows} whole {row}s"),
    }
}

/// Writes an array to a temporary file, from which it can be read in any order and many times.
pub struct TemporaryCopy {
    file: Window,
    dtype: DType,
}

impl TemporaryCopy {
    pub fn new(array: Array<'_>, dtype: Option<DType>, cast: Cast) -> Result<Self> {
        let dtype = dtype.unwrap_or(array.header()?.dtype().clone());
        let mut file = tempfile::tempfile()?;
        array.copy(
            Target::Stream(&mut file),
            &WriteOptions::new().dtype(dtype.clone()).cast(cast),
        )?;
        Ok(Self { file: Window::whole(Arc::new(file))?, dtype })
    }

    pub fn array<'a>(&self) -> Result<Array<'a>> {
        let npy = NpyReader::from_source(self.file.clone())?;
        Ok(Array::new(keep_ml_dtype(npy, &self.dtype)))
    }
}
