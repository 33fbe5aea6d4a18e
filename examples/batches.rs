//! Goes through a file in constant memory, and reads a shuffled minibatch from it.

use ndarray::{Array1, Array2, Axis};
use ndnpy::{Cast, NpyReader, write_npy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::temp_dir().join("ndnpy-embeddings.npy");
    write_npy(&path, &Array2::from_shape_fn((10_000, 4), |(row, column)| (row * column) as f32))?;

    // Whether the file holds f16, f32 or f64, the batches are f64.
    let npy = NpyReader::open(&path)?.cast(Cast::Lossless);
    let mut sums = Array1::<f64>::zeros(npy.header().shape()[1]);
    for batch in npy.batches::<Array2<f64>>(1024)? {
        sums += &batch?.sum_axis(Axis(0));
    }
    println!("column sums: {sums}");

    let minibatch: Array2<f32> = NpyReader::open(&path)?.read_rows(&[9_001, 17, 4_242])?;
    println!("three rows:\n{minibatch}");
    Ok(())
}
