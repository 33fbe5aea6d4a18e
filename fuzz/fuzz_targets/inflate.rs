//! Our inflater against zlib-rs. Seed it with the members of `fixtures/streams.npz`.
//!
//! The first byte says how to read. It may also ask for a stream that is long enough for lanes or
//! for threads, which is then made from the rest.

#![no_main]

use std::io::{Cursor, Read};

use ndnpy::{NpzReader, NpzWriter};
use zlib_rs::{Inflate, InflateFlush};

const MOST: usize = 2 << 20;

/// How many bytes the stream inflates to, as far as it is sound, and whether it ends there.
fn reference(stream: &[u8], out: &mut [u8]) -> (usize, bool) {
    let mut state = Inflate::new(false, 15);
    let outcome = state.decompress(stream, out, InflateFlush::NoFlush);
    (state.total_out() as usize, matches!(outcome, Ok(zlib_rs::Status::StreamEnd)))
}

/// An archive whose member `x` is `stream`, which claims to inflate to `len` bytes with this CRC.
fn around(stream: &[u8], len: usize, crc: u32) -> Vec<u8> {
    let mut npz = NpzWriter::new(Vec::new());
    npz.add_file("x", stream).unwrap();
    let mut archive = npz.finish().unwrap();
    let entry = archive.len() - 22 - 47;
    archive[entry + 10] = 8;
    archive[entry + 16..][..4].copy_from_slice(&crc.to_le_bytes());
    archive[entry + 24..][..4].copy_from_slice(&(len as u32).to_le_bytes());
    archive
}

/// Deflates pieces of `seed` into a long stream, and damages it where the seed says.
fn long_stream(seed: &[u8], raw_len: usize) -> Vec<u8> {
    let mut noise = crc32fast::hash(seed) | 1;
    let mut next = || {
        noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (noise >> 8) as usize
    };
    let mut raw = Vec::new();
    let literals = 1 << (seed[seed.len() / 2] % 10);
    while raw.len() < raw_len {
        raw.extend(seed[next() % seed.len()..].iter().take(next() % 12));
        raw.extend((0..=next() % literals).map(|_| (next() >> 16) as u8 >> (seed[0] % 3)));
    }
    let mut stream = vec![0; 2 * raw.len()];
    let config = zlib_rs::DeflateConfig {
        level: 2,
        window_bits: -15,
        mem_level: 1 + i32::from(seed[0] % 9),
        ..Default::default()
    };
    let len = zlib_rs::compress_slice(&mut stream, &raw, config).0.len();
    stream.truncate(len);
    (0..seed.len() % 3).for_each(|_| stream[next() % len] ^= 1 << (next() % 8));
    stream
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [how, rest @ ..] = input else { return };
    let stream = &match (how, crc32fast::hash(rest) as usize) {
        (_, _) if rest.is_empty() => Vec::new(),
        (255, hash) if hash.is_multiple_of(32) => long_stream(rest, 1_500_000),
        (254, hash) => long_stream(rest, hash % 40_000 + 1),
        _ => rest.to_vec(),
    };
    let mut wanted = vec![0; MOST.min(1032 * stream.len())];
    let (sound_len, has_ended) = reference(stream, &mut wanted);
    // Damage just after the last byte may be reported, so that byte is not asked for.
    let len = if has_ended { sound_len } else { sound_len.saturating_sub(1) };
    let wanted = &wanted[..len];

    let archive = around(stream, len, crc32fast::hash(wanted));
    let npz = NpzReader::from_bytes(&archive).unwrap().threads(3);
    assert!(npz.read_bytes("x").unwrap() == wanted);
    let npz = NpzReader::new(Cursor::new(&archive)).unwrap();
    let (mut member, mut piece) =
        (npz.open_member("x").unwrap(), vec![0; len / 9 + 1 + usize::from(*how)]);
    for part in wanted.chunks(piece.len()) {
        member.read_exact(&mut piece[..part.len()]).unwrap();
        assert!(piece[..part.len()] == *part);
    }
    assert!(len == 0 || npz.max_bytes(len as u64 - 1).read_bytes("x").is_err());

    // Where zlib-rs stops, we must not make up one more byte. A wrong CRC would mean that we had.
    if sound_len < MOST {
        let npz = NpzReader::from_bytes(around(stream, sound_len + 1, 0)).unwrap().threads(3);
        let error = npz.read_bytes("x").map(drop).err().map(|error| error.to_string());
        assert!(error.is_some_and(|error| !error.contains("CRC")));
    }
});
