//! A program outside the workspace, which knows the crate as `ndarray_npy`.

use ndarray::Array2;
use ndarray_npy::{Compression, Element, NpzWriter, read_npy};

#[derive(Element)]
struct Row {
    sum: f32,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x: Array2<f32> = read_npy("in.npy")?;
    let rows: Vec<Row> = x.outer_iter().map(|row| Row { sum: row.sum() }).collect();
    let mut out = NpzWriter::create("out.npz")?.compression(Compression::deflate());
    out.add_array("rows", &rows)?;
    out.finish()?;
    Ok(())
}
