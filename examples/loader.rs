//! A loader for training: shards, a seeded shuffle, worker threads, and features with their labels.
//!
//! Give it archives that have the members `x` and `y`, by path or, with the feature `remote`, by URL.
//! Without arguments it makes some.

use std::sync::mpsc;

use ndarray::{Array1, Array2};
use ndnpy::{Cast, Dataset, NpzReader, NpzWriter, ReadNpyError};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BATCH: usize = 64;
const WORKERS: usize = 4;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut shards: Vec<String> = std::env::args().skip(1).collect();
    if shards.is_empty() {
        shards = make_shards(folder.path())?;
    }
    let opened = shards.iter().map(|shard| open(shard)).collect::<Result<Vec<_>>>()?;
    let (features, labels): (Vec<_>, Vec<_>) = opened.into_iter().unzip();
    let features = Dataset::concat(features)?.cast(Cast::Lossy);
    let labels = Dataset::concat(labels)?.cast(Cast::Checked);

    for epoch in 0..2 {
        let mut order: Vec<usize> = (0..features.len()).collect();
        fastrand::Rng::with_seed(epoch).shuffle(&mut order);
        let (mut rows, mut sum) = (0, 0.0);
        for_each_batch(&features, &labels, &order, |x, y| {
            // A model would take its step here.
            rows += y.len();
            sum += x.sum();
        })?;
        println!("epoch {epoch}: {rows} rows, whose features sum to {sum}");
    }
    Ok(())
}

/// Workers read ahead. Taking their batches in turn makes the order depend on the seed alone.
fn for_each_batch(
    features: &Dataset,
    labels: &Dataset,
    order: &[usize],
    mut train: impl FnMut(Array2<f32>, Array1<u32>),
) -> std::result::Result<(), ReadNpyError> {
    let load = |rows| Ok::<_, ReadNpyError>((features.read_rows(rows)?, labels.read_rows(rows)?));
    std::thread::scope(|scope| {
        let queues: [_; WORKERS] = std::array::from_fn(|worker| {
            let (sender, queue) = mpsc::sync_channel(2);
            let mut own = order.chunks(BATCH).skip(worker).step_by(WORKERS);
            scope.spawn(move || own.all(|rows| sender.send(load(rows)).is_ok()));
            queue
        });
        let mut batches = queues.iter().cycle().map_while(|queue| queue.recv().ok());
        batches.try_for_each(|batch| batch.map(|(x, y)| train(x, y)))
    })
}

fn open(shard: &str) -> Result<(Dataset, Dataset)> {
    #[cfg(feature = "remote")]
    if shard.contains("://") {
        let npz = NpzReader::from_source(ndnpy::remote::open(shard)?)?;
        return Ok((npz.dataset("x")?, npz.dataset("y")?));
    }
    let npz = NpzReader::open(shard)?;
    Ok((npz.dataset("x")?, npz.dataset("y")?))
}

fn make_shards(folder: &std::path::Path) -> Result<Vec<String>> {
    let make = |number: i64| {
        let path = folder.join(format!("{number}.npz"));
        let mut npz = NpzWriter::create(&path)?;
        npz.add_array("x", &Array2::from_elem((1000, 8), number as f64))?;
        npz.add_array("y", &[number; 1000])?;
        npz.finish()?;
        Ok(path.display().to_string())
    };
    (0..3).map(make).collect()
}
