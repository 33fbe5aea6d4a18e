//! Arrays of 5 to 8 GiB and a million members, each beside a tenth or less of that, so that growth
//! shows. Run `cargo bench --bench large` in `benches/`. It needs Linux, 20 GiB of memory and
//! 20 GiB of disk.

mod common;

use std::fs;
use std::time::Instant;

use common::NumPy;
use ndarray::{Array2, ArrayView2, Order, s};
use ndnpy::{Cast, Compression, NpyAppender, NpyReader, NpzReader, NpzWriter, read_npy, write_npy};

const MIB: usize = 1 << 20;
const USUAL: usize = 512 * MIB;

fn memory_mib(line: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.split(line).nth(1).unwrap().split_whitespace().next().unwrap();
    kib.parse::<usize>().unwrap() >> 10
}

/// Prints the best time of a job on `bytes` of data, and how far memory rose beyond the
/// `result_bytes` that it returns.
fn measure<T>(name: &str, bytes: usize, result_bytes: usize, mut job: impl FnMut() -> T) -> T {
    // The first runs are on cold memory.
    let runs = if bytes < USUAL / 8 { 5 } else { 3 };
    let (mut best, mut extra, mut result) = (f64::INFINITY, 0, None);
    for _ in 0..runs {
        drop(result);
        // Resets the kernel's record of this process's peak memory.
        fs::write("/proc/self/clear_refs", "5").unwrap();
        let (before, start) = (memory_mib("VmRSS:"), Instant::now());
        result = Some(job());
        best = best.min(start.elapsed().as_secs_f64());
        extra = extra.max(memory_mib("VmHWM:").saturating_sub(before + result_bytes / MIB));
    }
    let (mib, speed) = (bytes / MIB, bytes as f64 / best / 1e9);
    println!("| {name} | {mib} | {:.2} | {speed:.2} | {extra} |", best * 1e3);
    result.unwrap()
}

/// A file that is removed between two runs, while no time is measured.
struct Written(&'static str);

impl Written {
    fn keep(self) {
        std::mem::forget(self);
    }
}

impl Drop for Written {
    fn drop(&mut self) {
        fs::remove_file(self.0).unwrap();
    }
}

/// Bytes that compress, and differ from one 4 GiB to the next.
fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at / 1000 % 251) as u8).collect()
}

/// Without the wait, the disk would still be busy with one job while the next is timed.
fn clear(numpy: &NumPy) {
    numpy.run("[os.remove(name) for name in os.listdir()]; os.sync()");
}

fn vector(numpy: &NumPy, len: usize) {
    let values = pattern(len);
    let crc = crc32fast::hash(&values);
    measure("the limit: `fs::write` of a `u8` vector", len, 0, || {
        fs::write("v", &values).map(|()| Written("v")).unwrap()
    });
    measure("`write_npy` of it", len, 0, || {
        write_npy("v.npy", &values).map(|()| Written("v.npy")).unwrap()
    })
    .keep();
    drop(values);
    numpy.run("os.sync()");
    let again: Vec<u8> = measure("read it", len, len, || read_npy("v.npy").unwrap());
    assert_eq!(crc32fast::hash(&again), crc);
    clear(numpy);
}

fn member(numpy: &NumPy, len: usize, kind: &str, compression: Compression, savez: &str) {
    let values = pattern(len);
    let crc = crc32fast::hash(&values);
    measure(&format!("write a {kind} member"), len, 0, || {
        let mut npz = NpzWriter::create("ours.npz").unwrap().compression(compression);
        npz.add_array("x", &values).unwrap();
        npz.finish().map(|_| Written("ours.npz")).unwrap()
    })
    .keep();
    drop(values);
    numpy.run("x = np.load('ours.npz')['x']; os.remove('ours.npz')");
    assert_eq!(numpy.eval("len(x), crc(x)"), format!("({len}, {crc})"));
    numpy.run(&format!("np.{savez}('theirs.npz', x=x); del x; os.sync()"));
    let again: Vec<u8> = measure("read NumPy's copy of it", len, len, || {
        NpzReader::open("theirs.npz").unwrap().read("x").unwrap()
    });
    assert_eq!(crc32fast::hash(&again), crc);
    clear(numpy);
}

fn matrix(numpy: &NumPy, bytes: usize) {
    const COLUMNS: usize = 1024;
    const BATCH: usize = 4096;
    let batches = bytes / (4 * COLUMNS * BATCH);
    let batch = Array2::from_shape_fn((BATCH, COLUMNS), |(row, column)| (row ^ column) as f32);
    let sum = |batch: ArrayView2<'_, f32>| {
        batch.rows().into_iter().map(|row| f64::from(row.sum())).sum::<f64>()
    };
    measure("append batches of 16 MiB", bytes, 0, || {
        let mut log = NpyAppender::<f32>::create("m.npy", &[COLUMNS]).unwrap();
        (0..batches).for_each(|_| log.push_batch(&batch).unwrap());
        log.finish().map(|_| Written("m.npy")).unwrap()
    })
    .keep();
    numpy.run("os.sync()");
    let open = || NpyReader::open("m.npy").unwrap();
    let total: f64 = measure("sum them in batches", bytes, 0, || {
        open().batches::<Array2<f32>>(BATCH).unwrap().map(|batch| sum(batch.unwrap().view())).sum()
    });
    assert_eq!(total, sum(batch.view()) * batches as f64);

    let (first, part) = (batches / 2 * BATCH, 1000 * 4 * COLUMNS);
    let rows: Array2<f32> = measure("read 1,000 of the rows", part, part, || {
        open().read_slice(s![first..first + 1000, ..]).unwrap()
    });
    assert_eq!(rows, batch.slice(s![..1000, ..]));
    write_npy("rows.npy", &rows).unwrap();
    let _: Array2<f32> =
        measure("read a file of those rows alone", part, part, || read_npy("rows.npy").unwrap());

    let _: Array2<u16> = measure("read all as `u16`, checked", bytes, bytes / 2, || {
        open().cast(Cast::Checked).read().unwrap()
    });
    let columns: Array2<f32> = measure("read all into Fortran order", bytes, bytes, || {
        open().order(Order::F).read().unwrap()
    });
    assert_eq!(columns.slice(s![first..first + 1000, ..]), rows);
    clear(numpy);
}

fn members(numpy: &NumPy, count: usize) {
    let (row, bytes) = (vec![0.5f32; 128], count * 512);
    measure(&format!("write {count} members"), bytes, 0, || {
        let mut npz = NpzWriter::create("many.npz").unwrap();
        (0..count).for_each(|number| npz.add_array(format!("m{number}"), &row).unwrap());
        npz.finish().unwrap();
    });
    measure("read them", bytes, 0, || {
        let npz = NpzReader::open("many.npz").unwrap();
        assert!(
            (0..count).all(|number| npz.read::<Vec<f32>>(&format!("m{number}")).unwrap() == row)
        );
    });
    clear(numpy);
}

fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let numpy = &NumPy::start(folder.path());
    println!("| Job | MiB | ms | GB/s | extra memory, MiB |\n|---|--:|--:|--:|--:|");
    for times in [1, 16] {
        vector(numpy, times * USUAL);
    }
    for times in [1, 16] {
        matrix(numpy, times * USUAL);
    }
    for times in [1, 10] {
        member(numpy, times * USUAL, "stored", Compression::stored(), "savez");
        member(numpy, times * USUAL, "deflated", Compression::deflate(), "savez_compressed");
    }
    for count in [100_000, 1_000_000] {
        members(numpy, count);
    }
}
