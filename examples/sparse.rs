//! Reads and writes a sparse matrix, as SciPy's `load_npz` and `save_npz` do.
//!
//! `cargo run --example sparse -- IN.npz OUT.npz` doubles every value of a matrix from SciPy, and
//! saves it as CSR. Without arguments, it starts from a small one of its own.

use std::path::PathBuf;

use ndnpy::{SparseMatrix, SparseParts, read_npz, write_npz};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let matrix: SparseMatrix<f64> = match paths.next() {
        Some(path) => read_npz(path)?,
        None => {
            let coords = vec![vec![0, 1, 1].into(), vec![2, 0, 1].into()];
            SparseMatrix::new(&[2, 3], SparseParts::Coo { coords, data: vec![1.0, 2.0, 3.0] })?
        }
    };

    let mut parts = matrix.to_csr()?.into_parts();
    if let SparseParts::Csr { data, .. } = &mut parts {
        data.iter_mut().for_each(|value| *value *= 2.0);
    }
    let doubled = SparseMatrix::new(matrix.shape(), parts)?.with_array_class(matrix.is_array());

    let path = paths.next().unwrap_or_else(|| std::env::temp_dir().join("ndnpy-sparse.npz"));
    write_npz(&path, &doubled)?;
    assert_eq!(read_npz::<_, SparseMatrix<f64>>(&path)?, doubled);
    println!("saved {} entries to {}", doubled.nnz(), path.display());
    Ok(())
}
