//! The Rust side of `interop/check.py`. Each line of input is a job as JSON; each line of output
//! is `null`, or the job's error.
//!
//! A job reads `from` (or its `member`) as the Rust type for its dtype, and writes it to `to` (as
//! the member `x` if that is an archive). Its other keys are options on the way.

use std::io::BufRead;

use half::{bf16, f16};
use ndarray::{ArrayD, Order, SliceInfoElem};
use ndnpy::units::{Days, Millis, Nanos, Seconds};
use ndnpy::{
    AnyArray, ByteOrder, ByteString, Cast, Compression, Dataset, DateTime64, FromNpy, Input,
    NpyReader, NpzReader, NpzWriter, Object, TimeDelta64, WriteNpyExt, WriteOptions,
};
use num_complex::Complex;
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    for line in std::io::stdin().lock().lines() {
        let outcome = run(&serde_json::from_str(&line?)?);
        println!("{}", Value::from(outcome.err().map(|error| error.to_string())));
    }
    Ok(())
}

fn run(job: &Value) -> Result<()> {
    let from = job["from"].as_str().ok_or("no input")?;
    match job["member"].as_str() {
        Some(member) => select(NpzReader::open(from)?.array(member)?, job),
        None => select(NpyReader::open(from)?, job),
    }
}

fn select<R: Input + ?Sized>(mut npy: Dataset<R>, job: &Value) -> Result<()> {
    if job["as"] == "objects" {
        let objects = Object::from(npy.read_objects()?);
        return Ok(ndnpy::write_npy(job["to"].as_str().ok_or("no output")?, &objects)?);
    }
    if let Some(field) = job["field"].as_str() {
        npy = npy.field(field);
    }
    if let Some(steps) = job["steps"].as_array() {
        let every = |step: &Value| SliceInfoElem::Slice {
            start: 0,
            end: None,
            step: step.as_i64().unwrap_or(1) as isize,
        };
        npy = npy.slice(steps.iter().map(every).collect::<Vec<_>>());
    }
    let stored = npy.selected_header()?.dtype().to_string();
    let code = job["as"].as_str().unwrap_or(&stored[1..]);
    let mut options = WriteOptions::new();
    if code.starts_with(['U', 'S', 'V']) {
        options = options.dtype(code.parse()?);
    }
    let copy = match code {
        "b1" => copy::<R, ArrayD<bool>>,
        "i1" => copy::<R, ArrayD<i8>>,
        "i2" => copy::<R, ArrayD<i16>>,
        "i4" => copy::<R, ArrayD<i32>>,
        "i8" => copy::<R, ArrayD<i64>>,
        "u1" => copy::<R, ArrayD<u8>>,
        "u2" => copy::<R, ArrayD<u16>>,
        "u4" => copy::<R, ArrayD<u32>>,
        "u8" => copy::<R, ArrayD<u64>>,
        "f2" => copy::<R, ArrayD<f16>>,
        "bfloat16" => copy::<R, ArrayD<bf16>>,
        "f4" => copy::<R, ArrayD<f32>>,
        "f8" => copy::<R, ArrayD<f64>>,
        "c8" => copy::<R, ArrayD<Complex<f32>>>,
        "c16" => copy::<R, ArrayD<Complex<f64>>>,
        "M8[D]" => copy::<R, ArrayD<DateTime64<Days>>>,
        "M8[ns]" => copy::<R, ArrayD<DateTime64<Nanos>>>,
        "M8[10ms]" => copy::<R, ArrayD<DateTime64<Millis, 10>>>,
        "m8[s]" => copy::<R, ArrayD<TimeDelta64<Seconds>>>,
        _ if code.starts_with('U') => copy::<R, ArrayD<String>>,
        _ if code.starts_with(['S', 'V']) => copy::<R, ArrayD<ByteString>>,
        _ => copy::<R, AnyArray>,
    };
    copy(npy.cast(if job["as"].is_string() { Cast::Lossy } else { Cast::Exact }), options, job)
}

fn copy<R: Input + ?Sized, T: FromNpy + WriteNpyExt>(
    npy: Dataset<R>,
    options: WriteOptions,
    job: &Value,
) -> Result<()> {
    let array: T = npy.read()?;
    let mut options = options.byte_order(if job["byte_order"] == ">" {
        ByteOrder::Big
    } else {
        ByteOrder::Little
    });
    if let Some(order) = job["order"].as_str() {
        options = options.order(Order::column_major(order == "F"));
    }
    let to = job["to"].as_str().ok_or("no output")?;
    if !to.ends_with(".npz") {
        return Ok(options.save(to, &array)?);
    }
    let compression =
        if job["deflate"] == true { Compression::deflate() } else { Compression::stored() };
    let npz = if job["stream"] == true {
        NpzWriter::new(std::fs::File::create(to)?)
    } else {
        NpzWriter::create(to)?
    };
    let mut npz = npz.compression(compression);
    npz.add_array_with("x", &array, &options)?;
    npz.finish()?;
    Ok(())
}
