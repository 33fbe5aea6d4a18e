//! Loads a file that NumPy wrote, and saves a bundle of results for `np.load`.

use ndarray::{Array2, Axis};
use ndnpy::{NpzWriter, read_npy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let x: Array2<f32> = read_npy(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/example.npy"))?;
    println!("loaded\n{x}");

    let path = std::env::temp_dir().join("ndnpy-results.npz");
    let mut out = NpzWriter::create(&path)?;
    out.add_array("sums", &x.sum_axis(Axis(0)))?;
    out.add_array("columns", &["x", "y", "z"])?;
    out.add_array("rows", &x.nrows())?;
    out.finish()?;
    println!("saved {}", path.display());
    Ok(())
}
