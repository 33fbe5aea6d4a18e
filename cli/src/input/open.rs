//! Opening a path, a pipe or a URL, in whatever format it has.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use anyhow::Result;
use ndnpy::{Layout, Tree, Window};

use super::{Input, Origin};
use crate::error::{catch_panic, in_context};
use crate::formats::detect::{Detected, NPY_MAGIC, detect};
use crate::formats::foreign::{has_bytes, into_entries};
use crate::formats::packed::{Packing, inner_name};
use crate::formats::{csv, pipe, scientific};
use crate::location::{Location, is_regular_file, is_standard_stream};
use crate::options::ReadOptions;
use crate::spool;

impl Input {
    /// An NPY file is kept open, so it may be a log that grows.
    pub fn open(path: &Location, options: impl Into<ReadOptions>) -> Result<Self> {
        Self::open_as(path, options.into(), |_| Tree::open(&**path))
    }

    /// For a command that holds many inputs. The file is closed while others are in use, and any change
    /// to it is an error.
    pub fn open_among_many(path: &Location, options: impl Into<ReadOptions>) -> Result<Self> {
        Self::open_as(path, options.into(), |file| Tree::from_source(&**path, file))
    }

    /// Arrays that the command has made itself.
    pub fn of_tree(path: &Path, tree: Tree) -> Self {
        Self::new(path, tree, Origin::NumPy, ReadOptions::default())
    }

    pub fn with_options(self, options: ReadOptions) -> Self {
        Self::new(&self.path, self.tree, self.origin, options)
    }

    fn new(path: &Path, tree: Tree, origin: Origin, options: ReadOptions) -> Self {
        let tree = options.opening.limits.max_bytes.into_iter().fold(tree, Tree::max_bytes);
        let (attributes, notes) = Default::default();
        Self {
            path: path.to_owned(),
            stored_layout: tree.layout(),
            tree,
            attributes,
            origin,
            notes,
            options,
        }
    }

    fn open_as(
        path: &Location,
        options: ReadOptions,
        list_npy: impl FnOnce(Window) -> Result<Tree, ndnpy::Error>,
    ) -> Result<Self> {
        let input = if path.url().is_some() {
            Self::of_file(path, open_window(path)?, Origin::Remote, options)
        } else if !is_regular_file(path) {
            Self::of_stream(path, options)
        } else if File::open(&**path)
            .is_ok_and(|file| has_bytes(&file, 0, NPY_MAGIC).unwrap_or(false))
        {
            Ok(Self::new(path, list_npy(open_window(path)?)?, Origin::NumPy, options))
        } else {
            Self::of_file(path, open_window(path)?, Origin::NumPy, options)
        };
        input.map_err(|error| in_context(path.display(), error))
    }

    fn of_stream(path: &Path, options: ReadOptions) -> Result<Self> {
        let mut stream: Box<dyn Read + Send> = if is_standard_stream(path) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let start = pipe::read_start(&mut stream)?;
        if let Some(array) = start.long_array {
            let (pipe, entry) = pipe::Pipe::new(path, array, start.bytes, stream);
            return Ok(Self::new(
                path,
                Tree::new(path, Layout::Single, [entry]),
                Origin::Pipe(pipe),
                options,
            ));
        }
        // What a file holds is known only at its end, so a pipe must be read to the end first.
        Self::of_file(
            path,
            spool::copy_stream(Cursor::new(start.bytes).chain(stream))?,
            Origin::NumPy,
            options,
        )
    }

    fn of_file(path: &Path, file: Window, origin: Origin, options: ReadOptions) -> Result<Self> {
        let opening = &options.opening;
        let (file, name, origin) = match Packing::of(&file)? {
            Some(packing) => {
                (packing.unpack(&file, opening.limits)?, inner_name(path), Origin::NumPy)
            }
            None => (file, path.to_owned(), origin),
        };
        let (contents, layout) = match detect(&file, &name, opening.csv.csv)? {
            Detected::Table => (catch_panic(|| csv::read(&file, &name, opening))?, Layout::Single),
            Detected::Scientific(format) => {
                (catch_panic(|| scientific::read(format, &file, &name, opening))?, Layout::Named)
            }
            Detected::Npy | Detected::Npz | Detected::Unknown => {
                return Ok(Self::new(path, Tree::from_source(path, file)?, origin, options));
            }
        };
        let tree = Tree::new(path, layout, into_entries(contents.arrays, opening.limits));
        Ok(Self {
            attributes: contents.attributes,
            notes: contents.notes,
            ..Self::new(path, tree, Origin::OtherFormat, options)
        })
    }
}

/// Opens a regular file or a URL.
pub fn open_window(path: &Location) -> Result<Window> {
    match path.url() {
        None => Ok(Window::open(&**path)?),
        #[cfg(feature = "remote")]
        Some(url) => Ok(Window::new(crate::formats::remote::ReadAhead::open(url)?)?),
        #[cfg(not(feature = "remote"))]
        Some(_) => anyhow::bail!(
            "{}: this build of `npy` reads no URLs; install it with `cargo install --path cli --features remote`",
            path.display()
        ),
    }
}
