//! Jobs on deflated archives, with the best C codecs as further peers.

use std::cell::Cell;
use std::fs;

use ndarray::ArrayD;
use ndnpy::{Compression, NpzReader};

use crate::archives::{Number, peer_save, read_race, save};
use crate::race::{Checksum, Race, Times, Who};
use crate::{Bench, print_row};

const DEFLATE_JOBS: [&str; 4] = [
    "write deflated (other: ISA-L)",
    "read deflated by NumPy (other: libdeflate)",
    "read deflated by ndnpy (other: libdeflate)",
    "read deflated by ndnpy (other: blosc2, its own format)",
];

/// Level 1 with a CRC, in pieces that stay in the cache.
const ISAL: &str = "c = isal_zlib.compressobj(1, wbits=31); f = open('out.gz', 'wb'); v = memoryview(x).cast('B'); \
    [f.write(c.compress(v[i : i + 2**20])) for i in range(0, len(v), 2**20)]; f.write(c.flush()); f.close()";

pub fn run(bench: &Bench) {
    bench.numpy.run("import blosc2; from isal import isal_zlib; b = a[:2048]");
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
) -> ([Option<Times>; 4], Option<String>) {
    let prepared = Cell::new(false);
    let prepare = || {
        if !prepared.replace(true) {
            bench.numpy.run(&format!("x = {data}; np.save('in.npy', x)"));
            save::<A>("ndnpy.npz", &ndnpy::read_npy("in.npy").unwrap(), Compression::deflate(), 0);
            bench.prepare("np.savez_compressed('numpy.npz', x=x)");
        }
    };
    let [write, read_theirs, read_ours, blosc2] = DEFLATE_JOBS.map(|job| format!("{job}: {kind}"));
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
            with_libdeflate(read_race::<A>(bench, file), file).read_limit("in.npy").run()
        })
    };
    let against_blosc2 = || {
        prepare();
        bench.prepare("blosc2.save_array(x, 'in.b2', mode='w')");
        let read = |threads| -> ArrayD<A> {
            NpzReader::open("ndnpy.npz").unwrap().threads(threads).read("x").unwrap()
        };
        Race::new(&bench.numpy)
            .we_read(read)
            .before_each("r = None")
            .other_runs("r = blosc2.load_array('in.b2')")
            .run()
    };
    let times = [
        written,
        read(&read_theirs, "numpy.npz"),
        read(&read_ours, "ndnpy.npz"),
        bench.job(&blosc2, against_blosc2),
    ];
    let len = |file| fs::metadata(file).unwrap().len() as f64;
    let size = |file| format!("{:.3}", len(file) / len("numpy.npz"));
    let theirs = times[3].map(|_| format!(" (blosc2 {})", size("in.b2"))).unwrap_or_default();
    (times, prepared.get().then(|| format!("{kind} {}{theirs}", size("ndnpy.npz"))))
}

/// From memory into memory that is already there, which is how libdeflate is at its best. The others read
/// a file into a fresh array.
fn with_libdeflate<'a>(race: Race<'a>, file: &str) -> Race<'a> {
    let archive = NpzReader::open(file).unwrap();
    let (stream, whole) =
        (archive.read_compressed_bytes("x").unwrap(), archive.read_bytes("x").unwrap());
    let crc = crc32fast::hash(&whole);
    race.fills(Who::Other, WholeFile(whole), move |WholeFile(out)| {
        libdeflater::Decompressor::new().deflate_decompress(&stream, out).unwrap();
        assert_eq!(libdeflater::crc32(out), crc);
    })
}

struct WholeFile(Vec<u8>);

impl Checksum for WholeFile {
    fn checksum(&self) -> u32 {
        crc32fast::hash(&self.0[128..])
    }
}
