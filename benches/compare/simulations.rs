//! Writing in parts, beside the same work done at once, and sparse matrices beside SciPy.

use std::fs;

use ndarray::{Array2, Axis, Order, s};
use ndnpy::{
    Compression, NpzWriter, SliceWriter, SparseMatrix, SparseParts, ToNpz, read_npy, read_npz,
    write_npy,
};

use crate::Bench;
use crate::race::{Race, Who};

pub fn run(bench: &Bench) {
    let race = || Race::new(&bench.numpy);
    let matrix = || read_npy::<_, Array2<f32>>("f4.npy").unwrap();
    for (name, compression) in
        [("stored", Compression::stored()), ("deflated", Compression::deflate())]
    {
        bench.job(
            &format!("write a {name} member in frames of 1 MiB (other: `add_array`)"),
            || {
                let (a, create) =
                    (matrix(), || NpzWriter::create("out.npz").unwrap().compression(compression));
                race()
                    .writes(Who::Ndnpy, "out.npz", || {
                        let mut npz = create();
                        let mut member = npz.start_array::<f32>("x", a.shape()).unwrap();
                        a.axis_chunks_iter(Axis(0), 32)
                            .for_each(|rows| member.push_batch(&rows).unwrap());
                        member.finish().and_then(|()| npz.finish()).unwrap();
                    })
                    .writes(Who::Other, "out.npz", || {
                        let mut npz = create();
                        npz.add_array("x", &a).and_then(|()| npz.finish()).unwrap();
                    })
                    .run()
            },
        );
    }
    bench.job("update an archive (other: copy it and sync)", || {
        bench.prepare("np.savez('old.npz', step=0, x=a)");
        race()
            .writes(Who::Ndnpy, "old.npz", || {
                let mut npz = NpzWriter::update("old.npz").unwrap();
                npz.add_array("step", &1).and_then(|()| npz.finish()).unwrap();
            })
            .writes(Who::Other, "old.npz", || {
                fs::copy("old.npz", "copy.npz")
                    .and_then(|_| fs::File::options().write(true).open("copy.npz")?.sync_all())
                    .and_then(|()| fs::rename("copy.npz", "old.npz"))
                    .unwrap();
            })
            .before_each("os.sync()")
            .run()
    });
    bench.job("write a file in slices of 16 MiB (other: `write_npy`)", || {
        let a = matrix();
        race()
            .writes(Who::Ndnpy, "out.npy", || {
                let file = SliceWriter::<f32>::create("out.npy", a.shape(), Order::C).unwrap();
                for (number, part) in a.axis_chunks_iter(Axis(0), 512).enumerate() {
                    file.write_slice(s![512 * number..512 * number + part.nrows(), ..], &part)
                        .unwrap();
                }
            })
            .writes(Who::Other, "out.npy", || write_npy("out.npy", &a).unwrap())
            .run()
    });

    for (name, compressed, compression) in
        [("stored", "False", Compression::stored()), ("deflated", "True", Compression::deflate())]
    {
        let prepare = || {
            bench.prepare(&format!(
                "import scipy.sparse as sp; m = sp.csr_matrix((rng.random(10**7), rng.integers(0, 10**6, (2, 10**7)))); \
                 sp.save_npz('in.npz', m, {compressed})"
            ));
        };
        let load = || read_npz::<_, SparseMatrix<f64>>("in.npz").unwrap();
        bench.job(
            &format!("read a {name} sparse matrix of ten million entries (NumPy: SciPy)"),
            || {
                prepare();
                race()
                    .reads(Who::Ndnpy, || match load().into_parts() {
                        SparseParts::Csr { data, .. } => data,
                        _ => unreachable!(),
                    })
                    .numpy_reads("sp.load_npz('in.npz')", "r.data")
                    .run()
            },
        );
        bench.job(
            &format!("write a {name} sparse matrix of ten million entries (NumPy: SciPy)"),
            || {
                prepare();
                let matrix = load();
                race()
                    .writes(Who::Ndnpy, "out.npz", || {
                        let mut npz =
                            NpzWriter::create("out.npz").unwrap().compression(compression);
                        matrix.to_npz(&mut npz).and_then(|()| npz.finish()).unwrap();
                    })
                    .numpy_writes("out.npz", &format!("sp.save_npz('out.npz', m, {compressed})"))
                    .run()
            },
        );
    }
}
