//! Jobs on deflated archives, with the best C codecs as further peers.

use std::cell::Cell;
use std::fs;

use ndarray::ArrayD;
use ndnpy::{Compression, NpzReader};

use crate::archives::{Number, peer_save, read_race, save};
use crate::race::{Checksum, Race, Times, Who};
use crate::{Bench, print_row};

const DEFLATE_JOBS: [&str; 5] = [
    "write deflated (other: ISA-L)",
    "read deflated by NumPy",
    "read deflated by ndnpy",
    "inflate NumPy's in memory (other: libdeflate)",
    "inflate ours in memory (other: libdeflate)",
];

/// Level 1 with a CRC, in pieces that stay in the cache.
const ISAL: &str = "c = isal_zlib.compressobj(1, wbits=31); f = open('out.gz', 'wb'); v = memoryview(x).cast('B'); \
    [f.write(c.compress(v[i : i + 2**20])) for i in range(0, len(v), 2**20)]; f.write(c.flush()); f.close()";

pub fn run(bench: &Bench) {
    bench.numpy.run("from isal import isal_zlib; b = a[:2048]");
    let field = "(np.sin(np.arange(len(b))[:, None] / 300) * np.cos(np.arange(8192) / 200) \
        + np.sin((np.arange(len(b))[:, None] * 1.3 + np.arange(8192)) / 777)).astype('f4')";
    let kinds = [
        deflated_kind::<f32>(bench, "noise", "b"),
        deflated_kind::<f32>(bench, "smooth field", field),
        deflated_kind::<i64>(bench, "10 labels", "rng.integers(0, 10, b.nbytes // 8)"),
        deflated_kind::<i64>(bench, "700 labels", "rng.integers(0, 700, b.nbytes // 8)"),
        deflated_kind::<f32>(
            bench,
            "95% zeros",
            "np.where(rng.random(b.shape, 'f4') < 0.95, 0, b)",
        ),
        deflated_kind::<i16>(
            bench,
            "random walk",
            "rng.integers(-8, 9, b.nbytes // 2, 'i2').cumsum(dtype='i2')",
        ),
    ];
    for (job, name) in DEFLATE_JOBS.iter().enumerate() {
        let product =
            |who: usize| kinds.iter().map(|kind| kind.0[job]?[who]).product::<Option<f64>>();
        let means: Times =
            std::array::from_fn(|who| Some(product(who)?.powf(1.0 / kinds.len() as f64)));
        if means[0].is_some() {
            print_row(&format!("{name}: geometric mean"), &means);
        }
    }
    let sizes: Vec<String> = kinds.into_iter().filter_map(|kind| kind.1).collect();
    if !sizes.is_empty() {
        println!("\nDeflated size over NumPy's: {}.", sizes.join(", "));
    }
}

/// Returns the times of each of the jobs, and how the sizes compare.
fn deflated_kind<A: Number>(
    bench: &Bench,
    kind: &str,
    data: &str,
) -> ([Option<Times>; 5], Option<String>) {
    let prepared = Cell::new(false);
    let prepare = || {
        if !prepared.replace(true) {
            bench.numpy.run(&format!("x = {data}; np.save('in.npy', x)"));
            save::<A>("ndnpy.npz", &ndnpy::read_npy("in.npy").unwrap(), Compression::deflate(), 0);
            bench.prepare("np.savez_compressed('numpy.npz', x=x)");
        }
    };
    let [write, read_theirs, read_ours, inflate_theirs, inflate_ours] =
        DEFLATE_JOBS.map(|job| format!("{job}: {kind}"));
    let written = bench.job(&write, || {
        prepare();
        let x: ArrayD<A> = ndnpy::read_npy("in.npy").unwrap();
        Race::new(&bench.numpy)
            .we_write("out.npz", |threads| save("out.npz", &x, Compression::deflate(), threads))
            .writes(Who::NdarrayNpy, "out.npz", || {
                peer_save(&x, ndarray_npy::NpzWriter::new_compressed)
            })
            .numpy_writes("out.npz", "np.savez_compressed('out.npz', x=x)")
            .other_runs(ISAL)
            .before_each("os.path.exists('out.gz') and os.remove('out.gz')")
            .write_limit(&fs::read("ndnpy.npz").unwrap())
            .run()
    });
    let read = |name: &str, file| {
        bench.job(name, || {
            prepare();
            read_race::<A>(bench, file).read_limit("in.npy").run()
        })
    };
    let inflate = |name: &str, file| {
        bench.job(name, || {
            prepare();
            inflate_race::<A>(bench, file)
        })
    };
    let times = [
        written,
        read(&read_theirs, "numpy.npz"),
        read(&read_ours, "ndnpy.npz"),
        inflate(&inflate_theirs, "numpy.npz"),
        inflate(&inflate_ours, "ndnpy.npz"),
    ];
    let len = |file| fs::metadata(file).unwrap().len() as f64;
    (times, prepared.get().then(|| format!("{kind} {:.3}", len("ndnpy.npz") / len("numpy.npz"))))
}

/// From memory into memory that is already there, which is how libdeflate is at its best.
fn inflate_race<A: Number>(bench: &Bench, file: &str) -> Times {
    let (archive, array) =
        (&fs::read(file).unwrap(), ndnpy::read_npy::<_, ArrayD<A>>("in.npy").unwrap());
    let open = || NpzReader::from_bytes(archive).unwrap();
    let (stream, whole) =
        (open().read_compressed_bytes("x").unwrap(), open().read_bytes("x").unwrap());
    let crc = crc32fast::hash(&whole);
    let ours = |threads| {
        move |out: &mut ArrayD<A>| {
            open().threads(threads).array("x").unwrap().read_into(out).unwrap()
        }
    };
    let zeros = || array.map(|_| A::zeroed());
    Race::new(&bench.numpy)
        .fills(Who::Ndnpy, zeros(), ours(0))
        .fills(Who::OneThread, zeros(), ours(1))
        .fills(Who::Other, WholeFile(whole), |WholeFile(out)| {
            libdeflater::Decompressor::new().deflate_decompress(&stream, out).unwrap();
            assert_eq!(libdeflater::crc32(out), crc);
        })
        .run()
}

struct WholeFile(Vec<u8>);

impl Checksum for WholeFile {
    fn checksum(&self) -> u32 {
        crc32fast::hash(&self.0[128..])
    }
}
