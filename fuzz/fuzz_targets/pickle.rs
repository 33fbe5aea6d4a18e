//! Pickles. Seed it with `fixtures/objects` and `fixtures/libraries`, whose header it replaces.

#![no_main]

use ndnpy::{AnyArray, NpyReader, Object, WriteNpyExt};

const HEADER: &[u8] = include_bytes!("../../fixtures/objects/none.npy").split_at(128).0;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let file = [HEADER, file.get(HEADER.len()..).unwrap_or_default()].concat();
    let shown = |objects| Object::Objects(Box::new(objects)).to_string();
    let from_bytes =
        NpyReader::from_bytes(&file).unwrap().max_bytes(1 << 20).read_objects().map(shown);
    let from_stream =
        NpyReader::new(&file[..]).unwrap().max_bytes(1 << 20).read_objects().map(shown);
    let open = || NpyReader::from_bytes(&file).unwrap().max_bytes(1 << 20).keep_state(true);
    if let Ok(plain) = open().unpickle() {
        let _ = (plain.read::<AnyArray>(), plain.read::<Vec<String>>(), plain.read::<Vec<f64>>());
        let _ = (plain.read_objects(), plain.preview(), plain.read_rows::<AnyArray>(&[1, 0]));
        for field in plain.header().dtype().clone().fields().iter().take(3) {
            let _ = plain.by_ref().field(field.name()).read_objects();
        }
    }
    let _ = open().read_ragged::<Vec<f64>>();
    if let Ok(objects) = open().read_objects() {
        let value = Object::from(objects);
        let _ = value.reader().map(|npy| npy.max_bytes(1 << 20).read::<AnyArray>());
        let mut copy = Vec::new();
        if value.write_npy(&mut copy).is_ok() {
            // Only a value that nests to the very limit may grow past it when it is saved.
            let read = NpyReader::from_bytes(&copy).unwrap().read_objects();
            assert!(
                read.as_ref().err().is_none_or(|error| error.kind() == ndnpy::ErrorKind::Limit),
                "{read:?}"
            );
        }
    }
    // A stream believes the length of a frame, so it alone fails on one that is too long.
    if let Ok(from_stream) = from_stream {
        assert_eq!(from_bytes.unwrap(), from_stream);
    }
});
