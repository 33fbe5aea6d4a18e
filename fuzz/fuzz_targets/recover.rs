//! The search for members in a damaged archive. Seed it with `fixtures/archives`.

#![no_main]

use std::io::Write;

use ndnpy::{NpzReader, NpzWriter};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let Ok((npz, _)) = NpzReader::recover(file.path()) else { return };

    // Each member that is kept must be sound, in a copy too.
    let mut out = NpzWriter::new(Vec::new());
    let small = npz.members().filter(|member| member.size() < 1 << 22).take(8);
    let copied: Vec<_> =
        small.filter(|member| out.copy_member(&npz, member.file_name()).is_ok()).collect();
    let copy = NpzReader::from_bytes(out.finish().unwrap()).unwrap();
    for member in copied {
        let name = member.file_name();
        assert_eq!(copy.read_bytes(name).unwrap(), npz.read_bytes(name).unwrap());
    }
});
