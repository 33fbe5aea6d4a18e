//! Saving arrays and archives, at a path or into a file object.

use std::io::Write;
use std::path::PathBuf;

use ndnpy::{Compression, NpzWriter, WriteOptions};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arrays::Values;
use crate::calls::{Result, run};
use crate::files::Writer;

enum Target {
    Path(PathBuf),
    File(Writer),
}

impl Target {
    fn of(file: Bound<'_, PyAny>) -> PyResult<Self> {
        if file.is_instance_of::<PyString>() {
            file.extract().map(Self::Path)
        } else {
            Ok(Self::File(Writer::new(file.unbind())))
        }
    }
}

#[pyfunction]
pub fn save(py: Python<'_>, file: Bound<'_, PyAny>, values: &Values) -> Result<()> {
    let target = Target::of(file)?;
    values.with_view(py, |view| {
        run(py, || match &target {
            Target::Path(path) => WriteOptions::new().save(path, view),
            Target::File(writer) => WriteOptions::new().write(writer, view),
        })
    })
}

#[pyfunction]
pub fn save_archive(
    py: Python<'_>,
    file: Bound<'_, PyAny>,
    members: Bound<'_, PyAny>,
    is_compressed: bool,
) -> Result<()> {
    let compression = if is_compressed { Compression::deflate() } else { Compression::stored() };
    match Target::of(file)? {
        Target::Path(path) => {
            let mut archive = run(py, || NpzWriter::create(path))?.compression(compression);
            add_members(&mut archive, &members)?;
            run(py, || archive.finish().map(drop))
        }
        Target::File(writer) => {
            let mut archive = NpzWriter::new(&writer).compression(compression);
            add_members(&mut archive, &members).inspect_err(|_| writer.abandon())?;
            run(py, || archive.finish().map(drop))
        }
    }
}

/// Each member is made only when its turn comes, so that one at a time is in memory.
fn add_members(
    archive: &mut NpzWriter<impl Write + Send>,
    members: &Bound<'_, PyAny>,
) -> Result<()> {
    let py = members.py();
    for member in members.try_iter()? {
        let (name, values): (String, Bound<'_, Values>) = member?.extract()?;
        values.get().with_view(py, |view| run(py, || archive.add_array(name, view)))?;
    }
    Ok(())
}
