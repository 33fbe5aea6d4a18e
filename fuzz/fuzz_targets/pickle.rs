//! Pickles. Seed it with `fixtures/objects` and `fixtures/libraries`, whose header it replaces.

#![no_main]

use ndnpy::{NpyReader, Object, WriteNpyExt};

const HEADER: &[u8] = include_bytes!("../../fixtures/objects/none.npy").split_at(128).0;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let file = [HEADER, file.get(HEADER.len()..).unwrap_or_default()].concat();
    let shown = |objects| Object::Objects(Box::new(objects)).to_string();
    let from_bytes =
        NpyReader::from_bytes(&file).unwrap().max_bytes(1 << 20).read_objects().map(shown);
    let from_stream =
        NpyReader::new(&file[..]).unwrap().max_bytes(1 << 20).read_objects().map(shown);
    let open = || NpyReader::from_bytes(&file).unwrap().max_bytes(1 << 20).keep_state(true);
    if let Ok(mut plain) = open().unpickle() {
        let _ = (plain.read_any(), plain.read::<Vec<String>>(), plain.read::<Vec<f64>>());
    }
    let _ = open().read_ragged::<Vec<f64>>();
    if let Ok(objects) = open().read_objects() {
        let _ = Object::from(objects).write_npy(std::io::sink());
    }
    // A stream believes the length of a frame, so it alone fails on one that is too long.
    if let Ok(from_stream) = from_stream {
        assert_eq!(from_bytes.unwrap(), from_stream);
    }
});
