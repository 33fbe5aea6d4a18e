//! Jobs on NPZ archives.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use ndarray::{Array1, ArrayD};
use ndnpy::{Compression, NpzReader, NpzWriter};

use crate::Bench;
use crate::race::{Race, Who};

pub trait Number:
    ndnpy::Element + ndarray_npy::ReadableElement + ndarray_npy::WritableElement + bytemuck::Pod
{
}
impl Number for f32 {}
impl Number for i64 {}
impl Number for i16 {}

pub fn save<A: Number>(file: &str, array: &ArrayD<A>, compression: Compression, threads: usize) {
    let mut npz = NpzWriter::create(file).unwrap().compression(compression).threads(threads);
    npz.add_array("x", array).unwrap();
    npz.finish().unwrap();
}

pub fn peer_save<A: Number>(
    array: &ArrayD<A>,
    start: fn(BufWriter<File>) -> ndarray_npy::NpzWriter<BufWriter<File>>,
) {
    let mut npz = start(BufWriter::new(File::create("out.npz").unwrap()));
    npz.add_array("x", array).unwrap();
    npz.finish().unwrap();
}

pub fn read_race<'a, A: Number>(bench: &'a Bench, file: &'a str) -> Race<'a> {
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
