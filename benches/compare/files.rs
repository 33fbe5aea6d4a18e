//! Jobs on NPY files of numbers.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufReader, BufWriter};

use ndarray::{Array1, Array2, ArrayView, Dimension, Order, s};
use ndnpy::{Cast, NpyReader, ReadNpyExt, WriteOptions};
use npyz::WriterBuilder;

use crate::Bench;
use crate::race::{Race, Who};

fn open(file: &str, threads: usize) -> ndnpy::Dataset {
    NpyReader::open(file).unwrap().threads(threads)
}

fn peer_read<A: ndarray_npy::ReadableElement>(file: &str) -> Array2<A> {
    ndarray_npy::read_npy(file).unwrap()
}

pub fn npyz_read<A: npyz::Deserialize>(file: &str) -> Vec<A> {
    npyz::NpyFile::new(BufReader::new(File::open(file).unwrap())).unwrap().into_vec().unwrap()
}

fn npyz_write<D: Dimension>(file: &str, array: ArrayView<'_, f32, D>) {
    let shape: Vec<u64> = array.shape().iter().map(|&len| len as u64).collect();
    let options = npyz::WriteOptions::new().default_dtype().shape(&shape);
    let mut writer =
        options.writer(BufWriter::new(File::create(file).unwrap())).begin_nd().unwrap();
    writer.extend(array.iter().copied()).unwrap();
    writer.finish().unwrap();
}

pub fn reads(bench: &Bench) {
    let race = || Race::new(&bench.numpy);
    bench.job("`read_npy(path)`", || {
        race()
            .reads(Who::Ndnpy, || -> Array2<f32> { ndnpy::read_npy("f4.npy").unwrap() })
            .reads(Who::OneThread, || open("f4.npy", 1).read::<Array2<f32>>().unwrap())
            .reads(Who::NdarrayNpy, || peer_read::<f32>("f4.npy"))
            .reads(Who::Npyz, || npyz_read::<f32>("f4.npy"))
            .numpy_reads("np.load('f4.npy')", "r")
            .read_limit("f4.npy")
            .run()
    });
    bench.job("`Array2::read_npy(file)`", || {
        let file = || File::open("f4.npy").unwrap();
        race()
            .reads(Who::Ndnpy, || Array2::<f32>::read_npy(file()).unwrap())
            .reads(Who::OneThread, || {
                NpyReader::new(file()).unwrap().threads(1).read::<Array2<f32>>().unwrap()
            })
            .reads(Who::NdarrayNpy, || {
                <Array2<f32> as ndarray_npy::ReadNpyExt>::read_npy(file()).unwrap()
            })
            .reads(Who::Npyz, || npyz_read::<f32>("f4.npy"))
            .numpy_reads("np.load(open('f4.npy', 'rb'))", "r")
            .read_limit("f4.npy")
            .run()
    });
    bench.job("read a big-endian file", || {
        bench.prepare("np.save('in.npy', a.astype('>f4'))");
        race()
            .we_read(|threads| open("in.npy", threads).read::<Array2<f32>>().unwrap())
            .reads(Who::NdarrayNpy, || peer_read::<f32>("in.npy"))
            .reads(Who::Npyz, || npyz_read::<f32>("in.npy"))
            .numpy_reads("np.load('in.npy').astype(np.float32)", "r")
            .read_limit("in.npy")
            .run()
    });
    bench.job("read `f64` into `f32`", || {
        bench.prepare("np.save('in.npy', rng.standard_normal((len(a) // 2, 8192)))");
        race()
            .we_read(|threads| {
                open("in.npy", threads).cast(Cast::Lossy).read::<Array2<f32>>().unwrap()
            })
            .reads(Who::NdarrayNpy, || peer_read::<f64>("in.npy").mapv(|value| value as f32))
            .reads(Who::Npyz, || {
                npyz_read::<f64>("in.npy").iter().map(|&value| value as f32).collect::<Vec<_>>()
            })
            .numpy_reads("np.load('in.npy').astype(np.float32)", "r")
            .read_limit("in.npy")
            .run()
    });
    bench.job("read `f16` into `f32`", || {
        bench.prepare("np.save('in.npy', a.astype('f2'))");
        race()
            .we_read(|threads| {
                open("in.npy", threads).cast(Cast::Lossless).read::<Array2<f32>>().unwrap()
            })
            .reads(Who::Npyz, || {
                npyz_read::<half::f16>("in.npy")
                    .iter()
                    .map(|half| half.to_f32())
                    .collect::<Vec<_>>()
            })
            .numpy_reads("np.load('in.npy').astype(np.float32)", "r")
            .read_limit("f4.npy")
            .run()
    });
    bench.job("read `i64` into `u8`, checked", || {
        bench.prepare("np.save('in.npy', rng.integers(0, 200, (len(a) // 2, 8192)))");
        race()
            .we_read(|threads| {
                open("in.npy", threads).cast(Cast::Checked).read::<Array2<u8>>().unwrap()
            })
            .reads(Who::NdarrayNpy, || {
                peer_read::<i64>("in.npy").mapv(|label| u8::try_from(label).unwrap())
            })
            .numpy_reads("np.load('in.npy').astype(np.uint8, casting='same_value')", "r")
            .read_limit("in.npy")
            .run()
    });
    bench.job("read a Fortran file into C order", || {
        bench.prepare("np.save('in.npy', a.T)");
        race()
            .we_read(|threads| {
                open("in.npy", threads).order(Order::C).read::<Array2<f32>>().unwrap()
            })
            .reads(Who::NdarrayNpy, || peer_read::<f32>("in.npy").as_standard_layout().into_owned())
            .numpy_reads("np.ascontiguousarray(np.load('in.npy'))", "r")
            .read_limit("in.npy")
            .run()
    });
}

pub fn writes(bench: &Bench) {
    let a: Array2<f32> = ndnpy::read_npy("f4.npy").unwrap();
    let race = || Race::new(&bench.numpy).write_limit(bytemuck::cast_slice(a.as_slice().unwrap()));
    bench.job("`write_npy(path)`", || {
        race()
            .writes(Who::Ndnpy, "out.npy", || ndnpy::write_npy("out.npy", &a).unwrap())
            .writes(Who::NdarrayNpy, "out.npy", || ndarray_npy::write_npy("out.npy", &a).unwrap())
            .writes(Who::Npyz, "out.npy", || npyz_write("out.npy", a.view()))
            .numpy_writes("out.npy", "np.save('out.npy', a)")
            .run()
    });
    replacing(bench, &a);
    bench.job("write a 512³ view with axes (2, 0, 1)", || {
        let cube = a
            .view()
            .into_shape_with_order((a.len() >> 18, 512, 512))
            .unwrap()
            .permuted_axes([2, 0, 1]);
        race()
            .we_write("out.npy", |threads| {
                WriteOptions::new().threads(threads).save("out.npy", &cube).unwrap()
            })
            .writes(Who::NdarrayNpy, "out.npy", || {
                ndarray_npy::write_npy("out.npy", &cube).unwrap()
            })
            .writes(Who::Npyz, "out.npy", || npyz_write("out.npy", cube))
            .numpy_writes(
                "out.npy",
                "np.save('out.npy', a.reshape(-1, 512, 512).transpose(2, 0, 1))",
            )
            .run()
    });
    bench.job("write a view without its first column", || {
        let view = a.slice(s![.., 1..]);
        race()
            .we_write("out.npy", |threads| {
                WriteOptions::new().threads(threads).save("out.npy", &view).unwrap()
            })
            .writes(Who::NdarrayNpy, "out.npy", || {
                ndarray_npy::write_npy("out.npy", &view).unwrap()
            })
            .writes(Who::Npyz, "out.npy", || npyz_write("out.npy", view))
            .numpy_writes("out.npy", "np.save('out.npy', a[:, 1:])")
            .run()
    });
}

/// Each contender with its defaults, so only ndnpy waits for the disk. The other peer is NumPy made
/// as safe: it saves beside the file, syncs and renames.
fn replacing(bench: &Bench, a: &Array2<f32>) {
    const OLD: &str = "old.npy";
    const SAFELY: &str = "f = open('draft.npy', 'wb'); np.save(f, a); f.flush(); \
                          os.fsync(f.fileno()); f.close(); os.replace('draft.npy', 'old.npy')";
    let race = || {
        bench.prepare("np.save('old.npy', a)");
        // Nobody may pay for what the run before has left for the disk to do.
        Race::new(&bench.numpy)
            .before_each("os.sync()")
            .writes(Who::NdarrayNpy, OLD, || ndarray_npy::write_npy(OLD, a).unwrap())
            .writes(Who::Npyz, OLD, || npyz_write(OLD, a.view()))
            .numpy_writes(OLD, "np.save('old.npy', a)")
    };
    bench.job("replace a file, against NumPy with `fsync` and a rename", || {
        race()
            .writes(Who::Ndnpy, OLD, || ndnpy::write_npy(OLD, a).unwrap())
            .other_runs(SAFELY)
            .run()
    });
    bench.job("replace a file with `sync(false)`", || {
        race()
            .writes(Who::Ndnpy, OLD, || WriteOptions::new().sync(false).save(OLD, a).unwrap())
            .run()
    });
}

/// Does `read` for each of 10,000 numbers, and keeps the last result.
fn ten_thousand<T>(read: impl Fn(usize) -> T) -> T {
    (1..10_000).fold(read(0), |_, number| black_box(read(number)))
}

pub fn small(bench: &Bench) {
    bench.job("read 128 elements from memory, 10,000 times", || {
        bench.prepare("np.save('in.npy', a[0, :128]); small = open('in.npy', 'rb').read()");
        let bytes = fs::read("in.npy").unwrap();
        let bytes = || black_box(&bytes[..]);
        Race::new(&bench.numpy)
            .reads(Who::Ndnpy, || ten_thousand(|_| Array1::<f32>::read_npy(bytes()).unwrap()))
            .reads(Who::NdarrayNpy, || {
                ten_thousand(|_| {
                    <Array1<f32> as ndarray_npy::ReadNpyExt>::read_npy(bytes()).unwrap()
                })
            })
            .reads(Who::Npyz, || {
                ten_thousand(|_| npyz::NpyFile::new(bytes()).unwrap().into_vec::<f32>().unwrap())
            })
            .numpy_reads("[np.load(io.BytesIO(small)) for _ in range(10_000)]", "r[-1]")
            .limit(|| drop(ten_thousand(|_| bytes().to_vec())))
            .run()
    });
    bench.job("read 10,000 small files", || {
        bench.prepare("names = [f'{i}.npy' for i in range(10_000)]; [np.save(n, rng.random(128, 'f4')) for n in names]");
        let names: Vec<String> = (0..10_000).map(|number| format!("{number}.npy")).collect();
        Race::new(&bench.numpy)
            .reads(Who::Ndnpy, || ten_thousand(|n| ndnpy::read_npy::<_, Array1<f32>>(&names[n]).unwrap()))
            .reads(Who::NdarrayNpy, || ten_thousand(|n| ndarray_npy::read_npy::<_, Array1<f32>>(&names[n]).unwrap()))
            .reads(Who::Npyz, || ten_thousand(|n| npyz_read::<f32>(&names[n])))
            .numpy_reads("[np.load(name) for name in names]", "r[-1]")
            .limit(|| drop(ten_thousand(|n| fs::read(&names[n]).unwrap())))
            .run()
    });
}
