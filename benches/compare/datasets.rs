//! Shuffled batches of rows from a file of 1 GiB, for one calling thread.

use std::fs::File;

use ndarray::Array2;
use ndnpy::Dataset;

use crate::Bench;
use crate::race::{Race, Who};

const BATCH: usize = 256;
const EVICT: &str = "f = os.open('rows.npy', os.O_RDONLY); os.posix_fadvise(f, 0, 0, os.POSIX_FADV_DONTNEED); os.close(f)";

fn map() -> Dataset {
    // SAFETY: only the benchmark knows of the file.
    unsafe { Dataset::map("rows.npy") }.unwrap()
}

fn open() -> Dataset {
    Dataset::open("rows.npy").unwrap()
}

fn load(dataset: &Dataset, rows: &[usize], batch: &mut Array2<f32>) {
    rows.chunks(BATCH).for_each(|rows| dataset.read_rows_into(rows, batch).unwrap());
}

fn load_by_hand(rows: &[usize], batch: &mut Array2<f32>) {
    let file = File::open("rows.npy").unwrap();
    for (number, &row) in rows.iter().enumerate() {
        let bytes = bytemuck::cast_slice_mut(batch.row_mut(number % BATCH).into_slice().unwrap());
        let offset = 128 + row * bytes.len();
        std::os::unix::fs::FileExt::read_exact_at(&file, bytes, offset as u64).unwrap();
    }
}

pub fn run(bench: &Bench) {
    for (width, size) in [(1024, "4 KiB"), (128, "512 B")] {
        let prepare = |batches: usize| -> Vec<usize> {
            bench.prepare(&format!(
                "np.save('rows.npy', np.resize(a, (2**28 // {width}, {width}))); \
                 rows = rng.integers(0, 2**28 // {width}, ({batches}, {BATCH})); np.save('in.npy', rows.ravel())"
            ));
            ndnpy::read_npy::<_, Vec<i64>>("in.npy")
                .unwrap()
                .into_iter()
                .map(|row| row as usize)
                .collect()
        };
        let batch = || Array2::zeros((BATCH, width));
        let numpy = |map: &str| {
            format!("__import__('collections').deque((m[b] for m in [{map}] for b in rows), 1)[0]")
        };
        for (name, start) in [("map", map as fn() -> Dataset), ("open", open)] {
            bench.job(
                &format!(
                    "400 batches of rows of {size}, cached, `Dataset::{name}` (other: `pread`)"
                ),
                || {
                    let (rows, dataset) = (prepare(400), start());
                    bench.numpy.run("mapped = np.load('rows.npy', mmap_mode='r')");
                    let times = Race::new(&bench.numpy)
                        .fills(Who::Ndnpy, batch(), |batch| load(&dataset, &rows, batch))
                        .fills(Who::OneThread, batch(), |batch| {
                            load(&dataset.clone().threads(1), &rows, batch)
                        })
                        .fills(Who::Other, batch(), |batch| load_by_hand(&rows, batch))
                        .numpy_reads(&numpy("mapped"), "r")
                        .run();
                    bench.numpy.run("del mapped");
                    times
                },
            );
            bench.job(
                &format!(
                    "8 batches of rows of {size}, not cached, `Dataset::{name}` (other: `pread`)"
                ),
                || {
                    let rows = prepare(8);
                    Race::new(&bench.numpy)
                        .before_each(EVICT)
                        .fills(Who::Ndnpy, batch(), |batch| load(&start(), &rows, batch))
                        .fills(Who::Other, batch(), |batch| load_by_hand(&rows, batch))
                        .numpy_reads(&numpy("np.load('rows.npy', mmap_mode='r')"), "r")
                        .run()
                },
            );
        }
    }
}
