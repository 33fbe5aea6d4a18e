//! Reads from a server on loopback that adds 30 ms to each request. Opening is part of each job.

#[path = "../../tests/remote/server.rs"]
mod server;

use std::time::Duration;

use ndarray::{Array2, s};
use ndnpy::{Dataset, NpzReader, remote};
use server::Server;

use crate::Bench;
use crate::datasets::{WINDOW, prepare_windows};
use crate::race::{Checksum, Race, Times, Who};

/// `peer` is Python, in which `URL` stands for the address of the file.
fn race<T: Checksum>(
    bench: &Bench,
    file: &str,
    peer: &str,
    read: impl Fn(remote::RemoteFile) -> T,
) -> Times {
    let server = Server::start(std::fs::read(file).unwrap());
    server.state().delay = Duration::from_millis(30);
    let url = format!("{}/x", server.address);
    read(remote::open(&url).unwrap());
    let (requests, bytes) = {
        let state = server.state();
        (state.requests.len(), state.bytes_sent)
    };
    println!("| the next job takes {requests} requests and {bytes} bytes |");
    bench.numpy.run("import fsspec; fs = fsspec.filesystem('http')");
    Race::new(&bench.numpy)
        .reads(Who::Ndnpy, || read(remote::open(&url).unwrap()))
        .numpy_reads(&peer.replace("URL", &format!("'{url}'")), "r")
        .run()
}

pub fn run(bench: &Bench) {
    let prepare = || bench.prepare("np.save('in.npy', np.resize(a, (65536, 1024)))");
    // fsspec cannot slice an array, so it is told where the rows lie.
    let ranges = |starts: &str, len: usize| {
        format!(
            "np.frombuffer(b''.join(fs.cat_ranges([URL] * len({starts}), [128 + 4096 * int(r) for r in {starts}], \
         [128 + 4096 * (int(r) + {len}) for r in {starts}])), 'f4')"
        )
    };
    bench.job("remote: 100 consecutive rows of 4 KiB (NumPy: fsspec, given the ranges)", || {
        prepare();
        race::<Array2<f32>>(bench, "in.npy", &ranges("[40000]", 100), |file| {
            Dataset::from_source(file).unwrap().read_slice(s![40_000..40_100, ..]).unwrap()
        })
    });
    bench.job("remote: 256 shuffled rows (NumPy: fsspec, given the ranges)", || {
        prepare();
        bench.numpy.run("rows = rng.integers(0, 65536, 256); np.save('rows.npy', rows)");
        let rows: Vec<usize> = ndnpy::read_npy::<_, Vec<i64>>("rows.npy")
            .unwrap()
            .into_iter()
            .map(|row| row as usize)
            .collect();
        race::<Array2<f32>>(bench, "in.npy", &ranges("rows", 1), |file| {
            Dataset::from_source(file).unwrap().read_rows(&rows).unwrap()
        })
    });
    bench.job("remote: 64 windows of 2,049 tokens (NumPy: fsspec, given the ranges)", || {
        let starts = prepare_windows(bench, 64);
        let peer = format!(
            "np.frombuffer(b''.join(fs.cat_ranges([URL] * 64, [128 + 2 * s for s in starts], \
             [128 + 2 * (s + {WINDOW}) for s in starts])), 'u2')"
        );
        race(bench, "tokens.npy", &peer, |file| {
            let mut batch = Array2::<u16>::zeros((64, WINDOW));
            Dataset::from_source(file).unwrap().read_windows_into(&starts, &mut batch).unwrap();
            batch
        })
    });
    bench.job("remote: one member of 1,000 (NumPy: fsspec)", || {
        bench.prepare("np.savez('in.npz', **{f'm{i}': a[i : i + 8] for i in range(1000)})");
        race::<Array2<f32>>(bench, "in.npz", "np.load(fs.open(URL))['m500']", |file| {
            NpzReader::from_source(file).unwrap().read("m500").unwrap()
        })
    });
}
