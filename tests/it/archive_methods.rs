//! Members that are compressed with bzip2, LZMA or Zstandard.

use std::fs;

use ndnpy::NpzReader;

use crate::support::{fixture, says};

#[test]
fn members_in_other_methods_read_within_the_cap_and_show_damage() {
    let sound = fs::read(fixture("libraries/methods.npz")).unwrap();
    let wanted: Vec<i64> = (0..100_000).map(|n| n % 7).collect();
    for name in ["bzip2", "lzma", "zstd"] {
        let npz = NpzReader::from_bytes(&sound).unwrap();
        let member = npz.array(name).unwrap();
        assert_eq!(member.read::<Vec<i64>>().unwrap(), wanted);
        assert_eq!(member.read_rows::<Vec<i64>>(&[99_999, 9_999]).unwrap(), [4, 3]);
        let capped = NpzReader::from_bytes(&sound).unwrap().max_bytes(100_000);
        says(capped.array(name).unwrap().read_rows::<Vec<i64>>(&[99_999]), &["max_bytes"]);

        let packed = npz.read_compressed_bytes(name).unwrap();
        let start = sound.windows(packed.len()).position(|bytes| bytes == packed).unwrap();
        for at in (start..start + packed.len()).step_by(packed.len() / 40 + 1) {
            let mut damaged = sound.clone();
            damaged[at] ^= 0x10;
            let read = NpzReader::from_bytes(damaged).unwrap().read::<Vec<i64>>(name);
            assert!(read.is_err() || read.unwrap() == wanted, "{name} at {at}");
        }
    }
}

#[test]
fn a_member_in_another_method_is_a_dataset() {
    let npz = NpzReader::open(fixture("libraries/methods.npz")).unwrap();
    for name in ["bzip2", "lzma", "zstd"] {
        let dataset = npz.dataset(name).unwrap();
        for rows in [[99_999, 8], [3, 50_000]] {
            let wanted = rows.map(|row| row as i64 % 7);
            assert_eq!(dataset.read_rows::<Vec<i64>>(&rows).unwrap(), wanted);
        }
    }
}
