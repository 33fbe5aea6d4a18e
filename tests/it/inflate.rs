//! Our inflater on other people's streams, and seeking in deflated members.

use fastrand::Rng;
use ndarray::{Array1, Array2, Axis, s};
use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter};

use crate::support::{Counting, rounds, saved, says, unzip, zipped, zipped_by_others};

const MIB: usize = 1 << 20;

/// An archive whose member `x` is `stream`, which claims to inflate to `raw`.
fn around(stream: &[u8], raw: &[u8]) -> Vec<u8> {
    let mut npz = NpzWriter::new(Vec::new());
    npz.add_file("x", stream).unwrap();
    let mut archive = npz.finish().unwrap();
    let entry = directory_entry(&archive);
    archive[entry + 10] = 8;
    archive[entry + 16..][..4].copy_from_slice(&crc32fast::hash(raw).to_le_bytes());
    archive[entry + 24..][..4].copy_from_slice(&(raw.len() as u32).to_le_bytes());
    archive
}

fn directory_entry(archive: &[u8]) -> usize {
    archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap()
}

/// Numbers below 4096, which deflate to about half with both literals and matches.
fn samples(rows: usize) -> Array2<u32> {
    let mut rng = Rng::with_seed(0);
    Array2::from_shape_simple_fn((rows, 1024), || rng.u32(..4096))
}

#[test]
fn every_kind_of_block_from_zlib_inflates_and_damage_is_an_error() {
    let member = |name| unzip(include_bytes!("../../fixtures/streams.npz"), name);
    let (raw, mut rng) = (member("raw"), Rng::with_seed(0));
    let inflate =
        |stream: &[u8]| NpzReader::from_source(around(stream, &raw)).unwrap().read_bytes("x");
    for name in ["stored", "fast", "best", "literals", "runs", "fixed"] {
        let stream = member(name);
        assert!(inflate(&stream).unwrap() == raw, "{name}");
        for _ in 0..rounds(150) {
            let mut damaged = stream.clone();
            damaged[rng.usize(..stream.len())] ^= 1 << rng.u32(..8);
            assert!(inflate(&damaged).map_or(true, |bytes| bytes == raw));
            assert!(inflate(&stream[..rng.usize(..stream.len() - 8)]).is_err());
        }
    }
}

#[test]
fn threads_share_one_stream_and_a_false_block_start_changes_nothing() {
    let plain = saved(&samples(1500));
    // Stored blocks full of deflate streams look like the starts of blocks everywhere.
    let stream = NpzReader::from_bytes(zipped_by_others(&plain, 6))
        .unwrap()
        .read_compressed_bytes("x")
        .unwrap();
    let stored = |piece: &[u8]| {
        [
            &[0][..],
            &(piece.len() as u16).to_le_bytes(),
            &(!(piece.len() as u16)).to_le_bytes(),
            piece,
        ]
        .concat()
    };
    let decoy: Vec<u8> = stream.chunks(60_000).flat_map(stored).chain([3, 0]).collect();
    for (archive, raw) in [(around(&stream, &plain), &plain), (around(&decoy, &stream), &stream)] {
        for threads in [1, 2, 5] {
            let in_memory = NpzReader::from_bytes(&archive).unwrap().threads(threads);
            assert!(in_memory.read_bytes("x").unwrap() == *raw);
            let fetched = NpzReader::new(std::io::Cursor::new(&archive)).unwrap().threads(threads);
            assert!(fetched.read_bytes("x").unwrap() == *raw);
        }
    }
    let mut rng = Rng::with_seed(0);
    for _ in 0..12 {
        let mut damaged = stream.clone();
        damaged[rng.usize(..stream.len() - 8)] ^= 0x10;
        let npz = NpzReader::from_bytes(around(&damaged, &plain)).unwrap().threads(3);
        assert!(npz.read_bytes("x").map_or(true, |bytes| bytes == plain));
    }
}

/// Bytes with few repeats, in stretches whose codes differ: some all of one length, and some very long.
fn measurements(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut bytes = vec![0];
    while bytes.len() < len {
        let (kind, matches) = (rng.u8(..4), 1 << rng.u32(5..14));
        for _ in 0..rng.usize(..60_000) {
            match kind {
                _ if rng.u32(..matches) == 0 => {
                    let from = bytes.len() - rng.usize(1..=bytes.len().min(32_000));
                    let len = if rng.u8(..) == 0 { 300 } else { 5 };
                    (from..from + len).for_each(|at| bytes.push(bytes[at]));
                }
                0 => bytes.push(rng.u8(..128)),
                1 => bytes.push(rng.u8(..) & rng.u8(..)),
                2 => bytes.push(rng.u8(..16) << 4 | rng.u32(..).trailing_zeros() as u8 & 15),
                _ => bytes.extend(rng.f32().to_le_bytes()),
            }
        }
    }
    bytes.truncate(len);
    bytes
}

#[test]
fn blocks_of_literals_inflate_in_pieces_of_any_size_and_damage_is_an_error() {
    for seed in 0..rounds(60) {
        let mut rng = Rng::with_seed(seed);
        let len = if seed % 10 == 0 { 2 * MIB } else { rng.usize(2000..200_000) };
        let raw = measurements(&mut rng, len);
        let archive = if seed % 3 == 0 {
            zipped(&raw, Compression::deflate())
        } else {
            zipped_by_others(&raw, 6)
        };
        let stream = NpzReader::from_bytes(archive).unwrap().read_compressed_bytes("x").unwrap();
        let inflate = |stream: &[u8]| {
            NpzReader::from_source(around(stream, &raw)).unwrap().threads(3).read_bytes("x")
        };
        assert!(inflate(&stream).unwrap() == raw, "seed {seed}");

        let npz = NpzReader::new(std::io::Cursor::new(around(&stream, &raw))).unwrap();
        let (mut member, mut piece) =
            (npz.open_member("x").unwrap(), vec![0; rng.usize(700..90_000)]);
        for part in raw.chunks(piece.len()) {
            std::io::Read::read_exact(&mut member, &mut piece[..part.len()]).unwrap();
            assert!(piece[..part.len()] == *part, "seed {seed}");
        }

        let mut damaged = stream.clone();
        damaged[rng.usize(..stream.len())] ^= 1 << rng.u32(..8);
        assert!(inflate(&damaged).map_or(true, |bytes| bytes == raw), "seed {seed}");
        assert!(inflate(&stream[..rng.usize(..stream.len() - 8)]).is_err(), "seed {seed}");
    }
}

/// A thread that starts in the middle does not know the pattern, however long it goes on.
#[test]
fn a_pattern_that_is_copied_through_the_whole_stream_is_never_guessed() {
    let mut rng = Rng::with_seed(0);
    let pattern = measurements(&mut rng, 200);
    let raw: Vec<u8> =
        (0..100).flat_map(|_| [measurements(&mut rng, 20_000), pattern.clone()].concat()).collect();
    for threads in [2, 7] {
        let npz = NpzReader::from_bytes(zipped_by_others(&raw, 6)).unwrap().threads(threads);
        assert!(npz.read_bytes("x").unwrap() == raw);
    }
}

#[test]
fn long_runs_inflate_whole_while_another_thread_prepares_their_memory() {
    let raw: Vec<u8> = (0..12 * MIB).map(|at| (at / 1000 % 251) as u8).collect();
    let theirs = NpzReader::from_bytes(zipped_by_others(&raw, 6)).unwrap();
    let stream = theirs.read_compressed_bytes("x").unwrap();
    let inflate =
        |stream| NpzReader::from_bytes(around(stream, &raw)).unwrap().threads(2).read_bytes("x");
    assert!(inflate(&stream).unwrap() == raw);
    says(inflate(&stream[..stream.len() / 2]), &["damaged"]);
}

#[test]
fn the_last_row_of_our_own_member_is_near_at_hand() {
    let matrix = samples(16_384);
    let mut npz = NpzWriter::new_compressed(Vec::new());
    npz.add_array("x", &matrix).unwrap();
    let source = Counting::new(npz.finish().unwrap());
    let npz = NpzReader::from_source(&source).unwrap();
    for _ in 0..2 {
        let last: Array1<u32> = npz.array("x").unwrap().read_slice(s![-1, ..]).unwrap();
        assert_eq!(last, matrix.row(16_383));
    }
    assert!(source.take().1 < 3 * MIB);
}

#[test]
fn a_partial_read_of_our_own_member_is_checked() {
    let matrix = samples(1000);
    // Stored blocks decode whatever is in them, so only a CRC can tell.
    let mut archive = zipped(&saved(&matrix), Compression::deflate_level(1));
    let sound = NpzReader::from_bytes(archive.clone()).unwrap();
    assert_eq!(
        sound.array("x").unwrap().read_rows::<Array2<u32>>(&[999, 0]).unwrap(),
        matrix.select(Axis(0), &[999, 0])
    );
    let at = archive.len() - 20_000;
    archive[at] ^= 1;
    let npz = NpzReader::from_bytes(archive).unwrap();
    let npy = npz.array("x").unwrap();
    says(npy.read_rows::<AnyArray>(&[900]), &["damaged"]);
    says(npy.read_rows::<AnyArray>(&[900]), &["damaged"]);
    assert_eq!(npy.read_slice::<Array1<u32>>(s![3, ..]).unwrap(), matrix.row(3));
}

#[test]
fn an_index_that_outlived_its_stream_is_ignored() {
    let file = saved(&samples(700));
    let ours = zipped(&file, Compression::deflate());
    let entry = directory_entry(&ours);
    let extra = &ours[entry + 46 + "x.npy".len()..ours.len() - 22];
    assert!(extra.starts_with(b"NY") && extra.len() > 40);

    for raw in [file.clone(), saved(&samples(700).mapv(|value| value ^ 1)), saved(&samples(600))] {
        // Python's zipfile keeps the extra fields of a member that it compresses again.
        let mut archive = zipped_by_others(&raw, 2);
        let (entry, end) = (directory_entry(&archive), archive.len() - 22);
        let mut grow = |at: usize| {
            let len = u16::from_le_bytes([archive[at], archive[at + 1]]) + extra.len() as u16;
            archive[at..at + 2].copy_from_slice(&len.to_le_bytes());
        };
        [entry + 30, end + 12].into_iter().for_each(&mut grow);
        archive.splice(end..end, extra.iter().copied());
        let npz = NpzReader::from_bytes(archive).unwrap();
        let last: AnyArray = npz.array("x").unwrap().read_slice(s![-1, ..]).unwrap();
        assert!(raw.ends_with(last.as_bytes()) && npz.read_bytes("x").unwrap() == raw);
    }
}

#[test]
fn a_dataset_comes_back_cheaply_to_any_row_of_a_foreign_member() {
    let matrix = samples(5000);
    let source = Counting::new(zipped_by_others(&saved(&matrix), 2));
    let dataset = NpzReader::from_source(source.clone()).unwrap().dataset("x").unwrap();
    let read = |rows: &[usize]| {
        assert_eq!(dataset.read_rows::<Array2<u32>>(rows).unwrap(), matrix.select(Axis(0), rows));
        source.take().1
    };
    assert!(read(&[4999]) > 5 * MIB);
    let mut rng = Rng::with_seed(0);
    for _ in 0..40 {
        assert!(read(&[rng.usize(..5000)]) < 2 * MIB);
    }
    for _ in 0..4 {
        read(&(0..50).map(|_| rng.usize(..5000)).collect::<Vec<_>>());
    }
}

#[test]
fn a_long_pattern_is_not_spelled_out_again_in_each_chunk() {
    let row = samples(7).into_flat();
    let rows = row.broadcast((300, row.len())).unwrap();
    let file = saved(&rows);
    let (ours, theirs) = (zipped(&file, Compression::deflate()), zipped_by_others(&file, 9));
    assert!(ours.len() < theirs.len() * 11 / 10, "{} and {}", ours.len(), theirs.len());
    assert!(unzip(&ours, "x.npy") == file);
    let npz = NpzReader::from_bytes(ours).unwrap();
    assert_eq!(npz.array("x").unwrap().read_slice::<Array1<u32>>(s![-2, ..]).unwrap(), row);
}
