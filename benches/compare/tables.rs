//! Jobs on records and strings, which ndarray-npy cannot do.

use std::fs::File;
use std::io::BufWriter;

use ndnpy::{NpyReader, WriteOptions};
use npyz::WriterBuilder;

use crate::Bench;
use crate::files::npyz_read;
use crate::race::{Checksum, Race, Who};

#[derive(ndnpy::Element, npyz::Deserialize, npyz::Serialize, npyz::AutoSerialize)]
struct Trade {
    time: i64,
    price: f64,
    size: f32,
    venue: i16,
}

struct Trades(Vec<Trade>);

impl Checksum for Trades {
    fn checksum(&self) -> u32 {
        self.0
            .iter()
            .map(|t| t.time as f64 + t.price + f64::from(t.size) + f64::from(t.venue))
            .collect::<Vec<_>>()
            .checksum()
    }
}

struct Words(Vec<String>);

impl Checksum for Words {
    fn checksum(&self) -> u32 {
        crc32fast::hash(self.0.concat().as_bytes())
    }
}

fn npyz_write<A: npyz::Serialize>(values: &[A], dtype: npyz::DType) {
    let options = npyz::WriteOptions::<A>::new().dtype(dtype).shape(&[values.len() as u64]);
    let mut writer =
        options.writer(BufWriter::new(File::create("out.npy").unwrap())).begin_nd().unwrap();
    values.iter().for_each(|value| writer.push(value).unwrap());
    writer.finish().unwrap();
}

pub fn run(bench: &Bench) {
    let race = || Race::new(&bench.numpy);
    let open = |threads| NpyReader::open("in.npy").unwrap().threads(threads);
    let trades = "t = np.zeros(size // 22, [('time', 'i8'), ('price', 'f8'), ('size', 'f4'), ('venue', 'i2')]); \
        [t.__setitem__(name, rng.integers(0, 30_000, len(t))) for name in t.dtype.names]; np.save('in.npy', t)";
    bench.job("read records into structs", || {
        bench.prepare(trades);
        race()
            .we_read(|threads| Trades(open(threads).read().unwrap()))
            .reads(Who::Npyz, || Trades(npyz_read("in.npy")))
            .numpy_reads("np.load('in.npy')", "r['time'] + r['price'] + r['size'] + r['venue']")
            .read_limit("in.npy")
            .run()
    });
    bench.job("write structs as records", || {
        bench.prepare(trades);
        let trades: Vec<Trade> = open(0).read().unwrap();
        race()
            .we_write("out.npy", |threads| {
                WriteOptions::new().threads(threads).save("out.npy", &trades).unwrap()
            })
            .writes(Who::Npyz, "out.npy", || {
                npyz_write(&trades, <Trade as npyz::AutoSerialize>::default_dtype())
            })
            .numpy_writes("out.npy", "np.save('out.npy', t)")
            .write_limit(&std::fs::read("in.npy").unwrap())
            .run()
    });
    // A NumPy array holds no string objects, so the fair match for a `Vec<String>` is a list.
    let words = "t = rng.integers(0, 10**16, size // 64).astype('U16'); np.save('in.npy', t)";
    bench.job("read `U16` into strings (NumPy: a list)", || {
        bench.prepare(words);
        race()
            .we_read(|threads| Words(open(threads).read().unwrap()))
            .reads(Who::Npyz, || Words(npyz_read("in.npy")))
            .numpy_reads("np.load('in.npy').tolist()", "np.frombuffer(''.join(r).encode(), 'u1')")
            .read_limit("in.npy")
            .run()
    });
    bench.job("write strings as `U16` (NumPy: a list)", || {
        bench.prepare(&format!("{words}; t = t.tolist()"));
        let words: Vec<String> = open(0).read().unwrap();
        race()
            .we_write("out.npy", |threads| {
                WriteOptions::new().threads(threads).save("out.npy", &words).unwrap()
            })
            .writes(Who::Npyz, "out.npy", || {
                npyz_write(&words, npyz::DType::new_scalar("<U16".parse().unwrap()))
            })
            .numpy_writes("out.npy", "np.save('out.npy', t)")
            .write_limit(&std::fs::read("in.npy").unwrap())
            .run()
    });
    bench.job("read a million pickled strings", || {
        bench.prepare(
            "np.save('in.npy', rng.integers(0, 10**16, 10**6).astype('U16').astype(object))",
        );
        race()
            .we_read(|threads| Words(open(threads).unpickle().unwrap().read().unwrap()))
            .numpy_reads(
                "np.load('in.npy', allow_pickle=True)",
                "np.frombuffer(''.join(r).encode(), 'u1')",
            )
            .read_limit("in.npy")
            .run()
    });
    bench.numpy.run("t = None");
}
