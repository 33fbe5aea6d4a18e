//! Our encoder, as zlib-rs and our inflater read it. Each four bytes of input add a literal, noise or a copy to the data.

#![no_main]

use ndnpy::{NpzReader, NpzWriter};
use zlib_rs::{Inflate, InflateFlush, Status};

libfuzzer_sys::fuzz_target!(|recipe: &[u8]| {
    let (mut data, mut noise) = (vec![0], 1u32);
    for &[kind, value, low, high] in recipe.as_chunks().0 {
        let len = (usize::from(value) << (kind % 10)).min(150_000usize.saturating_sub(data.len()));
        let distance = usize::from(u16::from_le_bytes([low, high])) + 1;
        match kind / 86 {
            0 => data.push(value),
            1 => data.extend((0..len).map(|_| {
                noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                (noise >> 24) as u8 & low
            })),
            _ => (0..len).for_each(|_| data.push(data[data.len().saturating_sub(distance)])),
        }
    }
    let mut npz = NpzWriter::new_compressed(Vec::new());
    npz.add_file("x", &data[..]).unwrap();
    let npz = NpzReader::from_bytes(npz.finish().unwrap()).unwrap();
    assert!(npz.read_bytes("x").unwrap() == data);

    let (mut zlib, mut inflated) = (Inflate::new(false, 15), vec![0; data.len() + 1]);
    let status = zlib.decompress(
        &npz.read_compressed_bytes("x").unwrap(),
        &mut inflated,
        InflateFlush::Finish,
    );
    assert!(status == Ok(Status::StreamEnd) && inflated[..zlib.total_out() as usize] == data);
});
