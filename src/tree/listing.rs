//! The entries of a file, and finding them by name.

use std::path::Path;
use std::sync::Arc;

use super::entry::{Archive, Entry};
use super::loss::Loss;
use crate::budget::Budget;
use crate::engine::ReadSettings;
use crate::error::Place;

/// All that a file holds, by name, whatever kind of NumPy file it is. It suits a program that does not
/// know beforehand what it will be given.
///
/// ```
/// use ndnpy::{Layout, Tree, Unfold};
///
/// let mut run = Tree::open("fixtures/objects/settings.npy")?.max_bytes(1 << 20);
/// assert_eq!((run.layout(), run.entries()[0].name()), (Layout::Single, "settings"));
///
/// // The keys of the saved dict become entries.
/// run.unfold(Unfold::Dicts, |_| true)?;
/// for entry in run.entries() {
///     println!("{}: {:?}", entry.name(), entry.header()?.shape());
/// }
/// assert_eq!(run.find("rate")?.dataset()?.read::<f64>()?, 0.01);
/// assert_eq!(run.select("rate")[0].value()?.as_f64(), Some(0.01));
/// assert!(run.archive().is_none());
/// for loss in run.losses() {
///     println!("a copy would not be whole: {loss}");
/// }
/// # Ok::<(), ndnpy::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tree {
    pub(super) place: Place,
    pub(super) settings: ReadSettings,
    pub(super) layout: Layout,
    pub(super) entries: Vec<Entry>,
    /// The pickles that have been unfolded.
    pub(super) unfolded: Vec<Entry>,
    pub(super) losses: Vec<Loss>,
    pub(super) archive: Option<Arc<Archive>>,
}

/// How the entries of a [`Tree`] got their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// There is only one, which is named after the file.
    Single,
    /// They follow each other in an NPY file, and are named `arr_0`, `arr_1` and so on.
    Series,
    /// The file gives each a name.
    Named,
}

impl Tree {
    /// A tree of your own, for a file in another format. Errors will name `path` and the entry.
    ///
    /// ```
    /// use ndnpy::{Dataset, Entry, Error, ErrorKind, Layout, Tree};
    ///
    /// let data = Dataset::open("fixtures/example.npy")?;
    /// let image = Entry::new("image", data.header().clone(), move || Ok(data.clone()));
    /// let mask = Entry::unreadable("mask", Error::new(ErrorKind::DType, "bits are not supported"));
    /// let tree = Tree::new("scan.raw", Layout::Named, [image, mask]);
    /// assert_eq!(tree.find("mask")?.dataset().unwrap_err().member(), Some("mask"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(
        path: impl AsRef<Path>,
        layout: Layout,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Self {
        let mut tree = Self::empty(path.as_ref(), layout);
        tree.extend(entries);
        tree
    }

    pub(super) fn empty(path: &Path, layout: Layout) -> Self {
        let mut settings = ReadSettings { budget: Budget::undecided(), ..ReadSettings::default() };
        settings.share_pickle_allowance();
        let place = Place { path: Some(path.to_owned()), member: None };
        let (entries, unfolded, losses) = Default::default();
        Self { place, settings, layout, entries, unfolded, losses, archive: None }
    }

    pub(super) fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.entries.push(self.adopt(entry));
        }
    }

    pub(super) fn adopt(&self, entry: Entry) -> Entry {
        let member = (self.layout != Layout::Single).then(|| entry.name.clone());
        Entry {
            place: Place { member, ..self.place.clone() },
            settings: self.settings.clone(),
            ..entry
        }
    }

    /// Caps the bytes that all reads of all entries together may produce, as
    /// [`Dataset::max_bytes`](crate::Dataset::max_bytes) does for one array.
    #[must_use]
    pub fn max_bytes(self, bytes: u64) -> Self {
        self.settings.budget.set_cap(bytes);
        self
    }

    /// How the entries got their names.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The entries, in the order of the file.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries that have this name or file name, with their [attributes](Entry::is_attribute). Without
    /// one, it gives all that lie under the name: `layers/1` selects `layers/1/w` and `layers/1/b`.
    pub fn select(&self, name: &str) -> Vec<&Entry> {
        let is_named = |entry: &Entry| entry.name == name || entry.file_name() == name;
        let is_under =
            |entry: &Entry| within(&entry.name, name.strip_suffix('/').unwrap_or(name)).is_some();
        let is_folder = !self.entries.iter().any(|entry| is_named(entry) && !name.ends_with('/'));
        let is_chosen = |entry: &&Entry| {
            is_named(entry) || (is_under(entry) && (is_folder || entry.is_attribute()))
        };
        self.entries.iter().filter(is_chosen).collect()
    }

    /// What the file holds besides its entries. [`Entry::loss`] tells what follows each one's data.
    pub fn losses(&self) -> &[Loss] {
        &self.losses
    }

    /// The archive, if the file is one, for its comment and to copy members from.
    pub fn archive(&self) -> Option<&crate::NpzReader<impl std::io::Read + std::io::Seek + use<>>> {
        self.archive.as_deref()
    }
}

/// The rest of `name`, if it lies under `folder`.
pub(super) fn within<'a>(name: &'a str, folder: &str) -> Option<&'a str> {
    name.strip_prefix(folder)?.strip_prefix('/')
}
