//! Reads and writes a CSR matrix in the layout of SciPy's `save_npz`.
//!
//! `cargo run --example sparse -- IN.npz OUT.npz` doubles every value of a matrix from SciPy.
//! Without arguments, it starts from a small one of its own.

use std::path::{Path, PathBuf};

use ndnpy::{ByteString, Cast, Compression, NpzReader, NpzWriter};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Debug, PartialEq)]
struct Csr {
    shape: [i64; 2],
    indptr: Vec<i64>,
    indices: Vec<i64>,
    data: Vec<f64>,
}

fn load(path: &Path) -> Result<Csr> {
    let npz = NpzReader::open(path)?;
    if npz.read::<String>("format")? != "csr" {
        return Err("not a CSR matrix".into());
    }
    // SciPy stores indices as i32 when they fit.
    let widened = |name| npz.array(name).map(|npy| npy.cast(Cast::Lossless));
    Ok(Csr {
        shape: npz.read("shape")?,
        indptr: widened("indptr")?.read()?,
        indices: widened("indices")?.read()?,
        data: widened("data")?.read()?,
    })
}

fn save(path: &Path, matrix: &Csr) -> Result<()> {
    let mut npz = NpzWriter::create(path)?.compression(Compression::deflate());
    npz.add_array("indices", &matrix.indices)?;
    npz.add_array("indptr", &matrix.indptr)?;
    npz.add_array("format", &ByteString::from("csr"))?;
    npz.add_array("shape", &matrix.shape)?;
    npz.add_array("data", &matrix.data)?;
    npz.finish()?;
    Ok(())
}

fn main() -> Result<()> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let mut matrix = match paths.next() {
        Some(path) => load(&path)?,
        None => Csr {
            shape: [2, 3],
            indptr: vec![0, 1, 3],
            indices: vec![2, 0, 1],
            data: vec![1., 2., 3.],
        },
    };
    matrix.data.iter_mut().for_each(|value| *value *= 2.0);

    let path = paths.next().unwrap_or_else(|| std::env::temp_dir().join("ndnpy-sparse.npz"));
    save(&path, &matrix)?;
    assert_eq!(load(&path)?, matrix);
    println!("saved {}", path.display());
    Ok(())
}
