//! Makes the saves that `power_cut.py` checks. Usage: `power_cut KIND PATH`.

use std::error::Error;

use ndarray::{Array1, s};
use ndnpy::{
    AtomicFile, Compression, MappedArrayMut, NpyAppender, NpzWriter, Order, SliceWriter,
    WriteNpyExt, WriteOptions,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Enough that the disk starts on a save before it is complete.
const LEN: usize = 1_200_000;
const FRAME_LEN: usize = 1000;

#[derive(ndnpy::Npz)]
struct Checkpoint {
    x: Array1<f64>,
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let [_, kind, path] = &args[..] else { return Err("usage: power_cut KIND PATH".into()) };
    let x = Array1::from_elem(LEN, 2.0);
    let atomic = |path: &str| -> Result<AtomicFile> {
        let mut file = AtomicFile::create(path)?;
        x.write_npy(&mut file)?;
        Ok(file)
    };
    let archive =
        |mut npz: NpzWriter<_>| npz.add_array("x", &x).and_then(|()| npz.finish()).map(drop);
    match kind.as_str() {
        "whole" => ndnpy::write_npy(path, &x)?,
        "gathered" => ndnpy::write_npy(path, &x.slice(s![..;-1]))?,
        "synced" => WriteOptions::new().sync(true).save(path, &x)?,
        "unsynced" => WriteOptions::new().sync(false).save(path, &x)?,
        "atomic" => atomic(path)?.finish()?,
        "many" => AtomicFile::finish_all([
            atomic(&format!("{path}/a.npy"))?,
            atomic(&format!("{path}/b.npy"))?,
        ])?,
        "struct" => ndnpy::write_npz(path, &Checkpoint { x })?,
        "stored" => archive(NpzWriter::create(path)?)?,
        "deflated" => archive(NpzWriter::create(path)?.compression(Compression::deflate()))?,
        "update" => archive(NpzWriter::update(path)?)?,
        "slices" => drop(SliceWriter::<f64>::create(path, &[LEN], Order::C)?),
        "mapped" => map(path)?,
        "new_log" => NpyAppender::<f64>::create(path, &[])?.finish()?,
        "grown" => drop(append(path, None, 2)?),
        "rewound" => drop(append(path, Some(50), 2)?),
        "rewound_finished" => append(path, Some(50), 2)?.finish()?,
        "resumed" => append(path, None, 3)?.finish()?,
        _ => return Err(format!("no save is named {kind}").into()),
    }
    Ok(())
}

#[expect(unsafe_code)]
fn map(path: &str) -> Result<()> {
    // SAFETY: the file is new, and nothing else uses it while this runs.
    unsafe { MappedArrayMut::<f64, _>::create(path, LEN, Order::C) }?;
    Ok(())
}

/// Adds 20 frames. Each holds the number of the run and its own, as thousands and units.
fn append(path: &str, checkpoint: Option<usize>, run: usize) -> Result<NpyAppender<f64>> {
    let mut log = NpyAppender::open_or_create(path, &[FRAME_LEN])?;
    if let Some(len) = checkpoint {
        log.truncate(len)?;
    }
    for _ in 0..20 {
        log.push(&vec![(1000 * run + log.len()) as f64; FRAME_LEN])?;
        log.flush()?;
    }
    Ok(log)
}
