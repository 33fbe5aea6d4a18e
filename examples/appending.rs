//! Logs the frames of a simulation. Kill it at any moment and run it again: it goes on from the
//! last frame that was flushed, and `np.load` can read the file all along.

use ndarray::Array2;
use ndnpy::NpyAppender;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::temp_dir().join("ndnpy-frames.npy");
    let mut log = NpyAppender::<f32>::open_or_create(&path, &[32, 32])?;

    let first = log.len();
    for step in first..first + 100 {
        log.push(&Array2::from_shape_fn((32, 32), |(y, x)| ((x + y + step) as f32).sin()))?;
        if step % 10 == 9 {
            log.flush()?;
        }
    }
    println!("{} has {} frames", path.display(), log.len());
    log.finish()?;
    Ok(())
}
