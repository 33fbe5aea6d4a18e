//! An array that stays where it is.

use std::path::PathBuf;

use ndnpy::ndarray::SliceInfoElem;
use ndnpy::{Cast, Error, NpzReader};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;

use crate::arrays::{self, Description};
use crate::calls::{Result, run};
use crate::memory::Memory;
use crate::remote::Remote;

/// What is taken from one axis: an index, or the first index, a count and a step.
#[derive(FromPyObject, Clone, Copy)]
pub enum Take {
    Range(isize, isize, isize),
    Index(isize),
}

/// ndarray gives a range from its low end, whichever way it goes.
pub fn slice_of(takes: &[Take]) -> Vec<SliceInfoElem> {
    let on_axis = |&take: &Take| match take {
        Take::Index(index) => SliceInfoElem::Index(index),
        Take::Range(_, 0, _) => SliceInfoElem::from(0..0),
        Take::Range(first, count, step) => {
            let last = first + (count - 1) * step;
            SliceInfoElem::Slice { start: first.min(last), end: Some(first.max(last) + 1), step }
        }
    };
    takes.iter().map(on_axis).collect()
}

#[pyclass(frozen)]
pub struct Dataset(ndnpy::Dataset);

#[pymethods]
impl Dataset {
    #[staticmethod]
    fn open_path(py: Python<'_>, path: PathBuf, member: Option<&str>) -> Result<Self> {
        let open = || match member {
            Some(name) => NpzReader::open(&path)
                .and_then(|archive| archive.dataset(name))
                .map_err(Error::from),
            None => Ok(ndnpy::Dataset::open(&path)?),
        };
        run(py, open).map(Self)
    }

    #[staticmethod]
    fn open_url(py: Python<'_>, url: &str, member: Option<&str>, remote: Remote) -> Result<Self> {
        let open = || -> std::result::Result<_, Error> {
            let file = remote.open(url)?;
            Ok(match member {
                Some(name) => NpzReader::from_source(file)?.dataset(name)?,
                None => ndnpy::Dataset::from_source(file)?,
            })
        };
        run(py, open).map(Self)
    }

    #[staticmethod]
    fn concat(shards: Vec<Bound<'_, Self>>) -> Result<Self> {
        let shards = shards.iter().map(|shard| shard.get().0.clone().cast(Cast::Lossless));
        Ok(Self(ndnpy::Dataset::concat(shards)?))
    }

    fn version(&self, py: Python<'_>) -> Option<String> {
        py.detach(|| self.0.version())
    }

    fn describe<'py>(&self, py: Python<'py>) -> Result<Description<'py>> {
        Ok(arrays::describe(py, &self.0.selected_header()?)?)
    }

    fn field(&self, name: &str) -> Result<Self> {
        let field = self.0.clone().field(name);
        field.selected_header()?;
        Ok(Self(field))
    }

    fn read<'py>(
        &self,
        py: Python<'py>,
        takes: Option<Vec<Take>>,
        rows: Option<Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let sliced = takes.map(|takes| self.0.clone().slice(slice_of(&takes)));
        let dataset = sliced.as_ref().unwrap_or(&self.0);
        let rows = rows.map(|rows| positions(&rows, dataset.len())).transpose()?;
        arrays::read(py, dataset, rows.as_deref())
    }
}

/// Resolves a 1-d array of `np.intp`, in which a negative number counts from the end.
fn positions(rows: &Bound<'_, PyAny>, len: usize) -> PyResult<Vec<usize>> {
    let memory = Memory::of(rows)?;
    let view = memory.view()?;
    let bytes = view.as_standard_layout();
    let rows = bytes
        .as_slice()
        .unwrap_or_default()
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(isize::from_ne_bytes);
    let position = |row: isize| if row < 0 { len.wrapping_add_signed(row) } else { row as usize };
    match rows.clone().find(|&row| position(row) >= len) {
        Some(row) => Err(PyIndexError::new_err(format!(
            "index {row} is out of bounds for axis 0 with size {len}"
        ))),
        None => Ok(rows.map(position).collect()),
    }
}
