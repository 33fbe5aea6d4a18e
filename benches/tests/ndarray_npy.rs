//! Runs the programs that ndnpy's tests call ndarray-npy's idioms against ndarray-npy itself, to
//! show that they are.

#[macro_use]
#[path = "../../tests/it/ndarray_npy_idioms.rs"]
mod idioms;

idioms!(theirs, ndarray_npy, ndarray);

/// The helpers that the programs expect from the main tests.
mod support {
    use std::path::{Path, PathBuf};

    pub fn fixture(path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(path)
    }

    pub fn array(name: &str) -> Vec<u8> {
        std::fs::read(fixture(&format!("arrays/{name}.npy"))).unwrap()
    }

    pub fn folder() -> tempfile::TempDir {
        tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
    }
}
