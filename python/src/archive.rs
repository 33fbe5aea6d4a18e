//! An open archive, whose members any thread or forked process can read.

use std::io::{Read, Seek};

use ndnpy::{ErrorKind, NpzReader};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::calls::{Failure, Result, run};
use crate::files::Source;
use crate::load::{Place, Rules};

#[pyclass(frozen)]
pub struct Archive {
    members: Box<dyn Members>,
    rules: Rules,
}

/// An `NpzReader` on any reader.
trait Members: Send + Sync {
    fn names(&self) -> Result<Vec<String>>;
    fn contains(&self, name: &str) -> bool;
    fn load<'py>(&self, py: Python<'py>, name: &str, rules: &Rules) -> Result<Bound<'py, PyAny>>;
    fn locate<'py>(&self, py: Python<'py>, name: &str, rules: &Rules)
    -> Result<Option<Place<'py>>>;
}

impl Archive {
    pub fn new<R: Read + Seek + Send + Sync + 'static>(reader: NpzReader<R>, rules: Rules) -> Self {
        let reader = rules.max_bytes().into_iter().fold(reader, NpzReader::max_bytes);
        Self { members: Box::new(reader), rules }
    }
}

#[pymethods]
impl Archive {
    #[new]
    fn from_source(py: Python<'_>, source: Source, rules: Rules) -> Result<Self> {
        Ok(Self::new(run(py, || NpzReader::from_source(source))?, rules))
    }

    fn names(&self) -> Result<Vec<String>> {
        self.members.names()
    }

    fn __contains__(&self, name: &Bound<'_, PyAny>) -> bool {
        name.extract().is_ok_and(|name| self.members.contains(name))
    }

    fn load<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        self.members.load(py, name, &self.rules)
    }

    fn locate<'py>(&self, py: Python<'py>, name: &str) -> Result<Option<Place<'py>>> {
        self.members.locate(py, name, &self.rules)
    }
}

impl<R: Read + Seek + Send + Sync> Members for NpzReader<R> {
    fn names(&self) -> Result<Vec<String>> {
        Ok(NpzReader::names(self)?)
    }

    fn contains(&self, name: &str) -> bool {
        NpzReader::contains(self, name)
    }

    fn load<'py>(&self, py: Python<'py>, name: &str, rules: &Rules) -> Result<Bound<'py, PyAny>> {
        match run(py, || self.array(name)) {
            Err(Failure::Library(error))
                if matches!(error.kind(), ErrorKind::NotNpy | ErrorKind::EndOfStream) =>
            {
                Ok(PyBytes::new(py, &run(py, || self.read_bytes(name))?).into_any())
            }
            opened => rules.load(py, &opened?),
        }
    }

    fn locate<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        rules: &Rules,
    ) -> Result<Option<Place<'py>>> {
        let Some(offset) = run(py, || self.member(name))?.data_offset() else { return Ok(None) };
        Ok(Some(rules.locate(py, &run(py, || self.array(name))?, offset)?))
    }
}
