//! The native half of the Python package: it passes NumPy's memory and Python's files to the crate,
//! and runs the crate without the GIL. `ndnpy/_native.pyi` describes each call.

mod archive;
mod arrays;
mod calls;
mod dataset;
mod files;
mod load;
mod memory;
mod objects;
mod remote;
mod save;
mod writers;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        archive::Archive,
        arrays::Values,
        dataset::Dataset,
        load::{OtherFile, load_path, load_source, load_stream, locate},
        save::{save, save_archive},
        writers::{Appender, SliceWriter},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
