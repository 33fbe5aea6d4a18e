//! Files that are packed with gzip, and members that the zip crate unpacks.

use std::io::Write;

use ndarray::{Array2, s};
use ndnpy::{Dataset, ErrorKind, NpyReader, NpzReader, read_npy};

use crate::support::{fixture, folder, numbered, saved, written};

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_gzipped_file_reads_from_its_path_in_any_order() {
    let (folder, matrix) = (folder(), numbered(300, 100));
    let file = saved(&matrix);
    // As from `cat a.gz b.gz`, or from a program that packs on several threads.
    let path =
        written(&folder, "a.npy.gz", &[gzipped(&file[..1000]), gzipped(&file[1000..])].concat());
    assert_eq!(read_npy::<_, Array2<u32>>(&path).unwrap(), matrix);
    for dataset in [NpyReader::open(&path).unwrap(), Dataset::open(&path).unwrap()] {
        for row in [299, 0, 7] {
            assert_eq!(
                dataset.read_slice::<Vec<u32>>(s![row, ..]).unwrap(),
                matrix.row(row).to_vec()
            );
        }
        assert_eq!(dataset.read::<Array2<u32>>().unwrap(), matrix);
    }
}

#[test]
fn a_whole_read_checks_the_crc_of_gzip() {
    let (folder, mut packed) = (folder(), gzipped(&saved(&numbered(30, 10))));
    let read = |bytes: &[u8]| {
        read_npy::<_, Array2<u32>>(written(&folder, "a.npy.gz", bytes)).unwrap_err().kind()
    };
    assert_eq!(read(&packed[..packed.len() - 3]), ErrorKind::Truncated);
    let crc = packed.len() - 8;
    packed[crc] ^= 1;
    assert_eq!(read(&packed), ErrorKind::Archive);
}

#[test]
fn deflate64_and_xz_read_in_any_order_and_within_the_cap() {
    let wanted: Vec<i64> = (0..15_000).map(|n| (n % 5000) * (n % 5000) % 251).collect();
    let open = || NpzReader::open(fixture("libraries/more_methods.npz")).unwrap();
    for name in ["deflate64"].into_iter().chain(cfg!(feature = "npz-methods").then_some("xz")) {
        assert_eq!(open().read::<Vec<i64>>(name).unwrap(), wanted);
        let dataset = open().dataset(name).unwrap();
        for row in [14_999, 20, 7_000] {
            let other_thread = std::thread::scope(|scope| {
                scope.spawn(|| dataset.read_rows::<Vec<i64>>(&[row])).join()
            });
            assert_eq!(other_thread.unwrap().unwrap(), [wanted[row]]);
        }
        assert_eq!(
            open().max_bytes(100_000).read::<Vec<i64>>(name).unwrap_err().kind(),
            ErrorKind::Limit
        );
    }
}
