//! Rows of a file that has turned out to be cached, which the kernel copies out of a map.

use std::fs::{self, File};
use std::path::Path;

use fastrand::Rng;
use ndarray::{Array2, Axis, s};
use ndnpy::{Cast, Compression, Dataset, NpzReader};

use crate::support::{folder, numbered, saved, says, written, zipped};

const ROWS: usize = 20_000;

fn shuffled(rng: &mut Rng, count: usize) -> Vec<usize> {
    (0..count).map(|_| rng.usize(..ROWS)).collect()
}

fn warm(dataset: &Dataset) {
    let mut rng = Rng::with_seed(0);
    (0..60).for_each(|_| drop(dataset.read_rows::<Array2<u32>>(&shuffled(&mut rng, 64)).unwrap()));
}

fn is_mapped(path: &Path) -> bool {
    fs::read_to_string("/proc/self/maps").unwrap().contains(path.to_str().unwrap())
}

#[test]
fn the_same_rows_come_from_a_file_a_member_and_shards() {
    let (folder, matrix, mut rng) = (folder(), numbered(ROWS, 100), Rng::with_seed(1));
    let path = written(&folder, "a.npy", &saved(&matrix));
    let archive = written(&folder, "a.npz", &zipped(&saved(&matrix), Compression::stored()));
    let file = Dataset::open(&path).unwrap();
    let halves =
        [s![..7000, ..], s![7000.., ..]].map(|half| Dataset::open(&path).unwrap().slice(half));
    for dataset in [
        file,
        NpzReader::open(archive).unwrap().dataset("x").unwrap(),
        Dataset::concat(halves).unwrap(),
    ] {
        warm(&dataset);
        for count in [3, 8, 256, 3000] {
            let rows = shuffled(&mut rng, count);
            let wanted = matrix.select(Axis(0), &rows);
            assert_eq!(dataset.read_rows::<Array2<u32>>(&rows).unwrap(), wanted);
            let wide = dataset.clone().slice(s![.., ..;-7]).cast(Cast::Lossless);
            assert_eq!(
                wide.read_rows::<Array2<f64>>(&rows).unwrap(),
                wanted.slice(s![.., ..;-7]).mapv(f64::from)
            );
        }
    }
    assert!(!is_mapped(&path));
}

#[test]
fn only_rows_are_read_through_a_map() {
    let folder = folder();
    let path = written(&folder, "a.npy", &saved(&numbered(ROWS, 100)));
    let dataset = Dataset::open(&path).unwrap();
    // A map would count towards the memory of a worker that goes through a large file in blocks.
    (0..9).for_each(|_| drop(dataset.read_slice::<Array2<u32>>(s![..;40, ..]).unwrap()));
    assert!(!is_mapped(&path));
    warm(&dataset);
    assert!(is_mapped(&path));
}

#[test]
fn a_file_that_is_cut_under_the_map_is_an_error_and_no_signal() {
    let (folder, file) = (folder(), saved(&numbered(ROWS, 100)));
    // A cut within the last page leaves zeros in the map, and one before it leaves nothing.
    for cut in [8, 100_000] {
        let path = written(&folder, "a.npy", &file);
        let dataset = Dataset::open(&path).unwrap();
        warm(&dataset);
        File::options()
            .write(true)
            .open(&path)
            .unwrap()
            .set_len((file.len() - cut) as u64)
            .unwrap();
        let rows = [vec![ROWS - 1], shuffled(&mut Rng::with_seed(0), 20)].concat();
        says(dataset.read_rows::<Array2<u32>>(&rows), &["changed or replaced"]);
    }
}
