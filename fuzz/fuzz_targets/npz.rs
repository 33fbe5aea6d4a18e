//! Local headers and decompression. Seed it with `fixtures/archives` and `fixtures/libraries`.

#![no_main]

use std::io::{Read, sink};

use ndnpy::{AnyArray, NpzReader};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(npz) = NpzReader::from_bytes(file).map(|npz| npz.max_bytes(1 << 22)) else { return };
    for member in npz.members().take(8) {
        let name = member.file_name();
        let _ = (
            npz.read::<AnyArray>(name),
            npz.view::<f64, ndarray::IxDyn>(name),
            npz.read_compressed_bytes(name),
        );
        let _ = npz
            .array(name)
            .map(|npy| npy.batches::<AnyArray>(2).map(|batches| batches.take(8).count()));
        if let (Ok(bytes), Ok(mut stream)) = (npz.read_bytes(name), npz.open_member(name)) {
            assert_eq!(bytes.len() as u64, member.size());
            let _ = std::io::copy(&mut stream.by_ref(), &mut sink());
        }
    }
});
