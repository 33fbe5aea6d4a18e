//! Pickles. Seed it with `fixtures/objects`, whose header it replaces.

#![no_main]

use ndnpy::NpyReader;

const HEADER: &[u8] = include_bytes!("../../fixtures/objects/none.npy").split_at(128).0;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let file = [HEADER, file.get(HEADER.len()..).unwrap_or_default()].concat();
    let shown = |objects| ndnpy::Object::Objects(Box::new(objects)).to_string();
    let from_bytes =
        NpyReader::from_bytes(&file).unwrap().max_bytes(1 << 20).read_objects().map(shown);
    let from_stream =
        NpyReader::new(&file[..]).unwrap().max_bytes(1 << 20).read_objects().map(shown);
    // A stream believes the length of a frame, so it alone fails on one that is too long.
    if let Ok(from_stream) = from_stream {
        assert_eq!(from_bytes.unwrap(), from_stream);
    }
});
