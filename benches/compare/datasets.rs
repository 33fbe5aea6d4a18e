//! Shuffled batches of rows from a file of 1 GiB, and of windows of tokens, for one calling thread.

use std::fs::File;

use ndarray::{Array2, s};
use ndnpy::Dataset;

use crate::Bench;
use crate::race::{Race, Who};

const BATCH: usize = 256;
pub const WINDOW: usize = 2049;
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

/// Saves `tokens.npy`, and gives the starts of `count` windows, which Python has as `starts`.
pub fn prepare_windows(bench: &Bench, count: usize) -> Vec<usize> {
    bench.prepare(&format!(
        "np.save('tokens.npy', rng.integers(0, 50257, 2**27, 'u2')); \
         starts = rng.integers(0, 2**27 - {WINDOW}, {count}, 'u8'); np.save('in.npy', starts); starts = starts.tolist()"
    ));
    ndnpy::read_npy("in.npy").unwrap()
}

fn windows(bench: &Bench) {
    bench.job("200 batches of 64 windows of 2,049 tokens (other: a loop of slices)", || {
        let (starts, tokens) = (prepare_windows(bench, 200 * 64), Dataset::open("tokens.npy").unwrap());
        let batch = || Array2::<u16>::zeros((64, WINDOW));
        bench.numpy.run("mapped = np.load('tokens.npy', mmap_mode='r')");
        let numpy = format!(
            "__import__('collections').deque((np.stack([mapped[s : s + {WINDOW}] for s in starts[b : b + 64]]) \
             for b in range(0, len(starts), 64)), 1)[0]"
        );
        let times = Race::new(&bench.numpy)
            .fills(Who::Ndnpy, batch(), |batch| {
                starts.chunks(64).for_each(|starts| tokens.read_windows_into(starts, batch).unwrap())
            })
            .fills(Who::Other, batch(), |batch| {
                for (number, &start) in starts.iter().enumerate() {
                    tokens.read_slice_into(s![start..start + WINDOW], &mut batch.row_mut(number % 64)).unwrap();
                }
            })
            .numpy_reads(&numpy, "r")
            .run();
        bench.numpy.run("del mapped");
        times
    });
}

pub fn run(bench: &Bench) {
    windows(bench);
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
