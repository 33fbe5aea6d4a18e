//! Logs several series in one file, as records. Python reads each as `np.load(path)["loss"]`, even while
//! the log grows, and a kill never leaves one series longer than another.

use ndnpy::{Element, NpyAppender, NpyReader};

#[derive(Element)]
struct Step {
    step: u32,
    loss: f32,
    /// It is measured only now and then, and is NaN in between.
    accuracy: Option<f32>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::temp_dir().join("ndnpy-series.npy");
    let mut log = NpyAppender::<Step>::create(&path, &[])?;
    for step in 1..=20 {
        let loss = 1.0 / step as f32;
        log.push(&Step { step, loss, accuracy: (step % 10 == 0).then_some(1.0 - loss) })?;
        log.flush()?;
    }
    log.finish()?;

    let accuracy: Vec<Option<f32>> = NpyReader::open(&path)?.field("accuracy").read()?;
    assert_eq!(Vec::from_iter(accuracy.into_iter().flatten()), [0.9, 0.95]);
    println!("npy plot {} --field loss --x step", path.display());
    Ok(())
}
