//! Headers, and every kind of read of what they describe. Seed it with `fixtures/arrays`.

#![no_main]

use ndarray::{ArrayD, Order, SliceInfoElem};
use ndnpy::units::Seconds;
use ndnpy::{
    AnyArray, Assume, ByteOrder, Cast, DateTime64, NpyReader, ReadNpyExt, WriteNpyExt, WriteOptions,
};

const CAP: u64 = 1 << 18;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(stream) = NpyReader::new(file).map(|npy| npy.max_bytes(CAP)) else { return };
    let open = || NpyReader::from_bytes(file).unwrap().max_bytes(CAP).cast(Cast::Lossy);
    let any = stream.read::<AnyArray>().ok();
    assert_eq!(any, open().read().ok());
    let _ = (open().preview(), open().read_rows::<AnyArray>(&[1, 0, 1]));
    let _ = (
        open().read::<ArrayD<f64>>(),
        open().read::<ArrayD<String>>(),
        open().read::<ArrayD<DateTime64<Seconds>>>(),
    );
    for assume in [Assume::Int4, Assume::Float8E4M3Fn] {
        let _ = (open().assume(assume).read::<ArrayD<f32>>(), open().assume(assume).preview());
    }
    let Some(any) = any else { return };

    let mut saved = Vec::new();
    any.write_npy(&mut saved).unwrap();
    assert_eq!(AnyArray::read_npy(&saved[..]).unwrap(), any);
    WriteOptions::new().byte_order(ByteOrder::Big).order(Order::F).write(Vec::new(), &any).unwrap();
    let backwards = vec![SliceInfoElem::Slice { start: 0, end: None, step: -2 }; any.shape().len()];
    open().order(Order::C).read_slice::<AnyArray>(backwards).unwrap();
    let _ = open().read_objects();
    for field in any.dtype().fields().iter().take(3) {
        let _ = open().field(field.name()).read::<AnyArray>();
    }
});
