//! Listing an NPY file or an archive.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::entry::{Content, Entry};
use super::listing::{Layout, Tree};
use super::loss::Loss;
use crate::error::{Error, ErrorKind, Result};
use crate::npy::Dataset;
use crate::npy::read::Whole;
use crate::npz::NpzReader;
use crate::source::{ReadAt, SharedBytes, Window, open_regular};

impl Tree {
    /// Opens an NPY file, an archive or a bare pickle, whichever its content shows it to be. Only
    /// headers and the directory are read. An NPY file is kept open, and may be a log that grows.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or is none of those.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = open_regular(path).map_err(|error| error.at_path(path))?;
        if is_archive(&file) {
            Self::from_source(path, Window::open(path)?)
        } else {
            Self::from_source(path, file)
        }
    }

    /// As [`open`](Self::open), for any source. `path` names it in errors, and names a lone array.
    ///
    /// ```
    /// let tree = ndnpy::Tree::from_source("upload.npy", std::fs::read("fixtures/example.npy")?)?;
    /// assert_eq!(tree.entries()[0].name(), "upload");
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn from_source(
        path: impl AsRef<Path>,
        source: impl ReadAt + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut tree = Self::empty(path.as_ref(), Layout::Named);
        let listed = if is_archive(&source) {
            tree.list_members(source)
        } else {
            tree.list_arrays(Arc::new(source), path.as_ref())
        };
        listed.map_err(|error| error.at(&tree.place))?;
        Ok(tree)
    }

    fn list_members(&mut self, source: impl ReadAt + Send + Sync + 'static) -> Result<()> {
        let mut archive = NpzReader::from_source(Window::new(source)?)?;
        (archive.path, archive.settings) = (self.place.path.clone(), self.settings.clone());
        let archive = Arc::new(archive);
        let mut uses: HashMap<&str, usize> = HashMap::new();
        archive.file_names().for_each(|(_, name)| *uses.entry(name).or_default() += 1);
        self.extend(archive.file_names().enumerate().map(|(index, (file_name, name))| {
            let (archive, file_name) = (archive.clone(), file_name.to_owned());
            let content = Content::Member { archive, index, file_name, listed: OnceLock::new() };
            Entry { needs_file_name: uses[name] > 1, ..Entry::of(name.to_owned(), content) }
        }));
        self.losses
            .extend(archive.hidden_members().map(|name| Loss::HiddenMember(name.to_owned())));
        let (before, after) = (archive.prefix_len(), archive.suffix_len());
        self.losses.extend((before != 0).then_some(Loss::BytesBeforeArchive(before)));
        self.losses.extend((after != 0).then_some(Loss::BytesAfterArchive(after)));
        self.archive = Some(archive);
        Ok(())
    }

    /// Calling `np.save` again and again on one open file makes it a series.
    fn list_arrays(&mut self, source: SharedBytes, path: &Path) -> Result<()> {
        let len = source.size()?;
        let mut dataset = Dataset::start(
            Whole::new(source.clone(), len),
            self.place.clone(),
            self.settings.clone(),
        )?
        .into_shared();
        let (mut contents, mut start) = (Vec::new(), 0);
        loop {
            // One that is damaged takes the rest of the file, and reading it tells what is wrong.
            let end = dataset.data_end().map_or(len, |end| end.min(len));
            let current = dataset.clone();
            let next =
                if end == len { Ok(false) } else { dataset.next_array().map_err(Error::from) };
            let is_trailing = next.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotNpy);
            // A log may have grown since its length was taken.
            let end_now = if end == len && !current.query.is_pickled() {
                current.query.data_end().min(source.size()?)
            } else {
                end
            };
            let bytes = Window::over(source.clone(), start, end_now.saturating_sub(start));
            contents.push(Content::InFile {
                dataset: current,
                bytes,
                trailing_len: if is_trailing { len - end } else { 0 },
            });
            match next {
                Ok(true) => start = end,
                Err(error) if !is_trailing => break contents.push(Content::Unreadable(error)),
                _ => break,
            }
        }
        self.layout = if contents.len() == 1 { Layout::Single } else { Layout::Series };
        let is_packed = path
            .extension()
            .is_some_and(|own| ["gz", "bz2", "xz", "zst"].iter().any(|packed| own == *packed));
        let name = if is_packed { path.with_extension("") } else { path.to_owned() };
        let stem = name.file_stem().filter(|_| contents.len() == 1 && path != Path::new("-"));
        self.extend(contents.into_iter().enumerate().map(|(number, content)| {
            Entry::of(
                stem.map_or_else(
                    || format!("arr_{number}"),
                    |stem| stem.to_string_lossy().into_owned(),
                ),
                content,
            )
        }));
        Ok(())
    }
}

fn is_archive(source: &impl ReadAt) -> bool {
    let mut start = [0; 2];
    source.fill_at(&mut start, 0).is_ok() && start == *b"PK"
}
