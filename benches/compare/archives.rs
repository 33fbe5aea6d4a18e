//! Jobs on NPZ archives.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter};

use ndarray::{Array1, ArrayD};
use ndnpy::{Compression, NpzReader, NpzWriter};

use crate::race::{Race, Times, Who};
use crate::{Bench, print_row};

trait Number:
    ndnpy::Element + ndarray_npy::ReadableElement + ndarray_npy::WritableElement + bytemuck::Pod
{
}
impl Number for f32 {}
impl Number for i64 {}
impl Number for i16 {}

fn save<A: Number>(file: &str, array: &ArrayD<A>, compression: Compression, threads: usize) {
    let mut npz = NpzWriter::create(file).unwrap().compression(compression).threads(threads);
    npz.add_array("x", array).unwrap();
    npz.finish().unwrap();
}

fn peer_save<A: Number>(
    array: &ArrayD<A>,
    start: fn(BufWriter<File>) -> ndarray_npy::NpzWriter<BufWriter<File>>,
) {
    let mut npz = start(BufWriter::new(File::create("out.npz").unwrap()));
    npz.add_array("x", array).unwrap();
    npz.finish().unwrap();
}

fn read_race<'a, A: Number>(bench: &'a Bench, file: &'a str) -> Race<'a> {
    let peer =
        move || ndarray_npy::NpzReader::new(BufReader::new(File::open(file).unwrap())).unwrap();
    Race::new(&bench.numpy)
        .we_read(move |threads| {
            NpzReader::open(file).unwrap().threads(threads).read::<ArrayD<A>>("x").unwrap()
        })
        .reads(Who::NdarrayNpy, move || -> ArrayD<A> { peer().by_name("x").unwrap() })
        .numpy_reads(&format!("np.load('{file}')['x']"), "r")
}

pub fn stored(bench: &Bench) {
    bench.job("read a stored member, CRC checked", || {
        bench.prepare("np.savez('in.npz', x=a)");
        read_race::<f32>(bench, "in.npz").read_limit("in.npz").run()
    });
    bench.job("write a stored member", || {
        let a: ArrayD<f32> = ndnpy::read_npy("f4.npy").unwrap();
        Race::new(&bench.numpy)
            .we_write("out.npz", |threads| save("out.npz", &a, Compression::stored(), threads))
            .writes(Who::NdarrayNpy, "out.npz", || peer_save(&a, ndarray_npy::NpzWriter::new))
            .numpy_writes("out.npz", "np.savez('out.npz', x=a)")
            .write_limit(bytemuck::cast_slice(a.as_slice().unwrap()))
            .run()
    });
}

pub fn many_members(bench: &Bench) {
    let names: Vec<String> = (0..100_000).map(|number| format!("m{number}")).collect();
    let make = "row = a[0, :128]; many = {f'm{i}': row for i in range(100_000)}";
    bench.job("read 100,000 small members", || {
        bench.prepare(&format!("{make}; np.savez('in.npz', **many)"));
        let last = |read: &mut dyn FnMut(&str) -> Array1<f32>| {
            names.iter().fold(Array1::default(0), |_, name| read(name))
        };
        Race::new(&bench.numpy)
            .reads(Who::Ndnpy, || {
                let npz = NpzReader::open("in.npz").unwrap();
                last(&mut |name| npz.read(name).unwrap())
            })
            .reads(Who::NdarrayNpy, || {
                let mut npz =
                    ndarray_npy::NpzReader::new(BufReader::new(File::open("in.npz").unwrap()))
                        .unwrap();
                last(&mut |name| npz.by_name(name).unwrap())
            })
            .numpy_reads("list(np.load('in.npz').values())", "r[-1]")
            .read_limit("in.npz")
            .run()
    });
    bench.job("write 100,000 small members", || {
        bench.prepare(&format!("{make}; np.save('in.npy', row)"));
        let row: Array1<f32> = ndnpy::read_npy("in.npy").unwrap();
        Race::new(&bench.numpy)
            .writes(Who::Ndnpy, "out.npz", || {
                let mut npz = NpzWriter::create("out.npz").unwrap();
                names.iter().for_each(|name| npz.add_array(name, &row).unwrap());
                npz.finish().unwrap();
            })
            .writes(Who::NdarrayNpy, "out.npz", || {
                let mut npz =
                    ndarray_npy::NpzWriter::new(BufWriter::new(File::create("out.npz").unwrap()));
                names.iter().for_each(|name| npz.add_array(name, &row).unwrap());
                npz.finish().unwrap();
            })
            .numpy_writes("out.npz", "np.savez('out.npz', **many)")
            .write_limit(&vec![1; names.len() * 800])
            .run()
    });
}

const DEFLATE_JOBS: [&str; 3] =
    ["write deflated", "read deflated by NumPy", "read deflated by ndnpy"];

pub fn deflated(bench: &Bench) {
    let field = "(np.sin(np.arange(len(a))[:, None] / 300) * np.cos(np.arange(8192) / 200) \
        + np.sin((np.arange(len(a))[:, None] * 1.3 + np.arange(8192)) / 777)).astype('f4')";
    let kinds = [
        deflated_kind::<f32>(bench, "noise", "a"),
        deflated_kind::<f32>(bench, "smooth field", field),
        deflated_kind::<i64>(bench, "labels", "rng.integers(0, 10, size // 8)"),
        deflated_kind::<f32>(
            bench,
            "95% zeros",
            "np.where(rng.random(a.shape, 'f4') < 0.95, 0, a)",
        ),
        deflated_kind::<i16>(
            bench,
            "random walk",
            "rng.integers(-8, 9, size // 2, 'i2').cumsum(dtype='i2')",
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
) -> ([Option<Times>; 3], Option<String>) {
    let prepared = Cell::new(false);
    let prepare = || {
        if !prepared.replace(true) {
            bench.numpy.run(&format!("x = {data}; np.save('in.npy', x)"));
            save::<A>("ndnpy.npz", &ndnpy::read_npy("in.npy").unwrap(), Compression::deflate(), 0);
            bench.prepare("np.savez_compressed('numpy.npz', x=x)");
        }
    };
    let [write, read_theirs, read_ours] = DEFLATE_JOBS.map(|job| format!("{job}: {kind}"));
    let written = bench.job(&write, || {
        prepare();
        let x: ArrayD<A> = ndnpy::read_npy("in.npy").unwrap();
        Race::new(&bench.numpy)
            .we_write("out.npz", |threads| save("out.npz", &x, Compression::deflate(), threads))
            .writes(Who::NdarrayNpy, "out.npz", || {
                peer_save(&x, ndarray_npy::NpzWriter::new_compressed)
            })
            .numpy_writes("out.npz", "np.savez_compressed('out.npz', x=x)")
            .write_limit(&fs::read("ndnpy.npz").unwrap())
            .run()
    });
    let read = |name: &str, file| {
        bench.job(name, || {
            prepare();
            read_race::<A>(bench, file).read_limit("in.npy").run()
        })
    };
    let times = [written, read(&read_theirs, "numpy.npz"), read(&read_ours, "ndnpy.npz")];
    let len = |file| fs::metadata(file).unwrap().len() as f64;
    (times, prepared.get().then(|| format!("{kind} {:.3}", len("ndnpy.npz") / len("numpy.npz"))))
}
