//! Loading whatever a file holds.

use std::path::PathBuf;

use ndnpy::{Dataset, ErrorKind, Hint, Input, NpyReader, NpzReader};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyBytes;

use crate::archive::Archive;
use crate::arrays::{self, Description};
use crate::calls::{Failure, Result, run};
use crate::files::{Reader, Source};
use crate::objects;

/// The arguments of `load`, as `Rules` in `ndnpy/_native.pyi` lists them.
#[derive(FromPyObject)]
pub struct Rules(bool, Option<u64>, Option<u64>, PyBackedStr, bool);

impl Rules {
    /// NumPy's limit does not count the dozen bytes before the header's text.
    fn check_header<I: Input + ?Sized>(&self, dataset: &Dataset<I>) -> PyResult<()> {
        let (Self(_, limit, ..), len) = (self, dataset.data_offset().saturating_sub(12));
        if limit.is_some_and(|limit| len > limit) {
            return Err(PyValueError::new_err(format!(
                "Header info length ({len}) is larger than `max_header_size`; raise that to load the file"
            )));
        }
        Ok(())
    }

    pub fn max_bytes(&self) -> Option<u64> {
        self.2
    }

    /// The array, or the value that was pickled.
    pub fn load<'py, I: Input + ?Sized>(
        &self,
        py: Python<'py>,
        dataset: &Dataset<I>,
    ) -> Result<Bound<'py, PyAny>>
    where
        Dataset<I>: Sync,
    {
        let Self(allows_objects, _, _, encoding, keeps_state) = self;
        self.check_header(dataset)?;
        if !dataset.dtype().has_objects() {
            return arrays::read(py, dataset, None);
        }
        if !allows_objects {
            return Err(PyValueError::new_err(
                "Object arrays cannot be loaded when allow_pickle=False",
            )
            .into());
        }
        let pickled = run(py, || dataset.clone().keep_state(true).read_with_classes())?;
        objects::to_python(py, &pickled, encoding, *keeps_state)
    }

    fn capped<I: Input + ?Sized>(&self, dataset: Dataset<I>) -> Dataset<I> {
        self.max_bytes().into_iter().fold(dataset, Dataset::max_bytes)
    }

    /// Where the items lie, for a map.
    pub fn locate<'py, I: Input + ?Sized>(
        &self,
        py: Python<'py>,
        dataset: &Dataset<I>,
        offset: u64,
    ) -> PyResult<Place<'py>> {
        self.check_header(dataset)?;
        Ok((arrays::describe(py, dataset.header())?, offset))
    }
}

pub type Place<'py> = (Description<'py>, u64);

#[pyfunction]
pub fn load_path<'py>(py: Python<'py>, path: PathBuf, rules: Rules) -> Result<Bound<'py, PyAny>> {
    enum Opened {
        Array(Dataset),
        Archive(Box<NpzReader<std::fs::File>>),
    }
    // The name only says what to try first, which spares opening a small archive twice.
    let open = || -> std::result::Result<_, ndnpy::Error> {
        if path.extension().is_some_and(|extension| extension == "npz")
            && let Ok(archive) = NpzReader::open(&path)
            && archive.prefix_len() == 0
        {
            return Ok(Opened::Archive(Box::new(archive)));
        }
        match NpyReader::open(&path) {
            Err(error) if error.hint() == Some(Hint::Archive) => {
                Ok(Opened::Archive(Box::new(NpzReader::open(&path)?)))
            }
            opened => Ok(Opened::Array(opened?)),
        }
    };
    match run(py, open)? {
        Opened::Array(dataset) => rules.load(py, &rules.capped(dataset)),
        Opened::Archive(archive) => Ok(Bound::new(py, Archive::new(*archive, rules))?.into_any()),
    }
}

/// A stream that is no NPY file.
#[pyclass(frozen, get_all)]
pub struct OtherFile {
    head: Py<PyBytes>,
    is_archive: bool,
}

#[pyfunction]
pub fn load_stream<'py>(
    py: Python<'py>,
    file: Py<PyAny>,
    rules: Rules,
) -> Result<Bound<'py, PyAny>> {
    let reader = Reader::new(file);
    match run(py, || NpyReader::new(&reader)) {
        Err(Failure::Library(error)) if error.kind() == ErrorKind::NotNpy => {
            let head = PyBytes::new(py, &reader.head()).unbind();
            let other = OtherFile { head, is_archive: error.hint() == Some(Hint::Archive) };
            Ok(Bound::new(py, other)?.into_any())
        }
        opened => rules.load(py, &rules.capped(opened?)),
    }
}

#[pyfunction]
pub fn load_source<'py>(
    py: Python<'py>,
    source: Source,
    rules: Rules,
) -> Result<(Bound<'py, PyAny>, u64)> {
    let dataset = run(py, || NpyReader::from_source(source))?;
    Ok((rules.load(py, &rules.capped(dataset.clone()))?, run(py, || dataset.data_end())?))
}

#[pyfunction]
pub fn locate<'py>(py: Python<'py>, source: Source, rules: Rules) -> Result<Option<Place<'py>>> {
    let dataset = match run(py, || NpyReader::from_source(source)) {
        Err(Failure::Library(error)) if error.hint() == Some(Hint::Archive) => return Ok(None),
        opened => opened?,
    };
    if dataset.data_offset() == 0 {
        return Ok(None);
    }
    if dataset.dtype().has_objects() {
        return Err(PyValueError::new_err(
            "Array can't be memory-mapped: Python objects in dtype.",
        )
        .into());
    }
    run(py, || dataset.check_len())?;
    Ok(Some(rules.locate(py, &dataset, dataset.data_offset())?))
}
