//! What our own encoder writes, as the zip crate inflates it.

use fastrand::Rng;
use ndnpy::{Compression, NpzReader, NpzWriter};

use crate::support::{rounds, unzip, zipped, zipped_by_others};

/// Stretches of noise, small integers, runs, and copies from every distance.
fn patchwork(rng: &mut Rng, len: usize) -> Vec<u8> {
    let (kinds, longest) = (rng.u8(1..32), 1 << rng.u32(2..20));
    let (item, classes) = (1 << rng.u32(0..4), rng.u8(1..));
    let mut bytes = vec![rng.u8(..)];
    while bytes.len() < len {
        let (kind, stretch) = (rng.u8(0..5), rng.usize(1..longest));
        let distance = [rng.usize(1..40_000), 1 << rng.u32(0..17), 32_769][rng.usize(..3)];
        for number in (0..stretch).filter(|_| kinds >> kind & 1 == 1) {
            bytes.push(match kind {
                0 => rng.u8(..),
                1 if number % item == 0 => rng.u8(..classes),
                1 | 2 => 0,
                // So skewed that the best code would be too long for deflate.
                3 => rng.u32(..).trailing_zeros() as u8,
                _ => bytes[bytes.len().saturating_sub(distance)],
            });
        }
    }
    bytes.truncate(len);
    bytes
}

#[test]
fn any_data_inflates_to_itself() {
    for seed in 0..rounds(400) {
        let mut rng = Rng::with_seed(seed);
        let len = match seed % 4 {
            0 => seed as usize / 4,
            1 => rng.usize(..20_000),
            2 if seed % 40 == 2 => (1 << 20) - 10 + rng.usize(..40),
            _ => rng.usize(90_000..200_000),
        };
        let bytes = patchwork(&mut rng, len);
        assert!(unzip(&zipped(&bytes, Compression::deflate()), "x.npy") == bytes, "seed {seed}");
    }
}

/// As literals, all of these take about the same room, so only a look at the data shows the change.
#[test]
fn data_whose_nature_changes_stays_near_zlib_s_size() {
    const MIB: usize = 1 << 20;
    let mut rng = Rng::with_seed(0);
    let noise: Vec<u8> = (0..MIB / 8).flat_map(|_| rng.f64().to_le_bytes()).collect();
    for (item, values) in [(8, 200), (8, 3000), (4, 2000), (3, 300), (12, 500)] {
        let drawn = std::iter::repeat_with(|| &noise[rng.usize(..values) * item..][..item]);
        let drawn: Vec<u8> = drawn.take(MIB / item).flatten().copied().collect();
        for parts in [[&noise[..], &drawn], [&noise[..MIB * 5 / 8], &drawn[..MIB * 3 / 8]]] {
            let bytes = parts.concat();
            let (ours, theirs) =
                (zipped(&bytes, Compression::deflate()), zipped_by_others(&bytes, 6));
            assert!(
                ours.len() < theirs.len() * 11 / 10,
                "{values} of {item}: {} and {}",
                ours.len(),
                theirs.len()
            );
            assert!(unzip(&ours, "x.npy") == bytes);
        }
    }
}

#[test]
fn noise_hardly_grows() {
    let mut bytes = vec![0; 1 << 20];
    Rng::with_seed(0).fill(&mut bytes);
    assert!(zipped(&bytes, Compression::deflate()).len() < bytes.len() + 500);
}

/// Encoders are reused, and which one a chunk gets depends on the timing of the threads.
#[test]
fn the_bytes_do_not_depend_on_what_was_deflated_before() {
    for seed in 0..rounds(300) {
        let mut rng = Rng::with_seed(seed);
        let compression = match rng.u8(1..14) {
            level @ ..10 => Compression::deflate_level(level),
            _ => Compression::deflate(),
        };
        let most = if seed % 10 == 0 { 150_000 } else { 3000 };
        let (len, more) = (rng.usize(..most), rng.usize(..300));
        let longer = patchwork(&mut rng, len + more);
        let [fresh, used] = [&[][..], &longer].map(|before| {
            let mut npz = NpzWriter::new(Vec::new()).compression(compression);
            npz.add_file("before", before).unwrap();
            npz.add_file("x", &longer[..len]).unwrap();
            NpzReader::from_bytes(npz.finish().unwrap())
                .unwrap()
                .read_compressed_bytes("x")
                .unwrap()
        });
        assert!(fresh == used, "seed {seed}, {compression:?}");
    }
}
