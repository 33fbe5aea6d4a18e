//! Datasets: shards of every kind, joined and read from several threads.

use std::fs;

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayD, Axis, Order, s};
use ndnpy::{AnyArray, ByteOrder, Cast, Compression, Dataset, NpzReader, WriteOptions, write_npy};
use tempfile::TempDir;

use crate::support::{
    array, folder, npy, numbered, rounds, saved, saved_with, says, written, zipped,
    zipped_by_others,
};

const CONTAINERS: usize = 8;

#[allow(unsafe_code)]
pub fn contained(file: &[u8], container: usize, folder: &TempDir, name: &str) -> Dataset {
    let on_disk = |bytes: &[u8]| written(folder, name, bytes);
    match container {
        0 => Dataset::open(on_disk(file)).unwrap(),
        // SAFETY: nothing else knows of the file.
        1 => unsafe { Dataset::map(on_disk(file)) }.unwrap(),
        2 => Dataset::from_source(file.to_vec()).unwrap(),
        3 => NpzReader::open(on_disk(&zipped(file, Compression::stored())))
            .unwrap()
            .dataset("x")
            .unwrap(),
        4 => NpzReader::open(on_disk(&zipped(file, Compression::deflate())))
            .unwrap()
            .dataset("x")
            .unwrap(),
        5 => NpzReader::from_source(zipped_by_others(file, 1)).unwrap().dataset("x").unwrap(),
        6 => NpzReader::from_bytes(zipped(file, Compression::stored()))
            .unwrap()
            .dataset("x")
            .unwrap(),
        _ => NpzReader::new(std::io::Cursor::new(zipped(file, Compression::deflate())))
            .unwrap()
            .dataset("x")
            .unwrap(),
    }
}

/// The matrix in shards of random lengths, byte orders, memory orders and containers.
pub fn sharded(matrix: &Array2<u32>, rng: &mut Rng, folder: &TempDir) -> Dataset {
    let mut cuts: Vec<usize> = (0..rng.usize(..7)).map(|_| rng.usize(..=matrix.nrows())).collect();
    cuts.extend([0, 0, matrix.nrows()]);
    cuts.sort();
    let shards = cuts.windows(2).enumerate().map(|(number, cut)| {
        let options = WriteOptions::new()
            .order(Order::column_major(rng.bool()))
            .byte_order(if rng.bool() { ByteOrder::Big } else { ByteOrder::Little });
        let file = saved_with(&options, &matrix.slice(s![cut[0]..cut[1], ..]));
        contained(&file, rng.usize(..CONTAINERS), folder, &number.to_string())
    });
    Dataset::concat(shards).unwrap()
}

#[test]
fn joined_shards_read_as_the_whole_matrix() {
    for seed in 0..rounds(60) {
        let (mut rng, folder) = (Rng::with_seed(seed), folder());
        let most = if seed % 20 == 0 { 1500 } else { 40 };
        let matrix = numbered(rng.usize(most / 2..most), rng.usize(most / 20..most));
        let dataset = sharded(&matrix, &mut rng, &folder);
        assert_eq!(dataset.shape(), matrix.shape());
        assert!(dataset.read::<Array2<u32>>().unwrap() == matrix, "seed {seed}");
        let slice = s![rng.usize(..matrix.nrows())..;-2, 1..;3];
        assert!(dataset.read_slice::<Array2<u32>>(slice).unwrap() == matrix.slice(slice));

        let rows: Vec<usize> = (0..rng.usize(..80)).map(|_| rng.usize(..matrix.nrows())).collect();
        let mut batch = Array2::<f64>::zeros((rows.len(), matrix.ncols()));
        dataset.clone().cast(Cast::Lossless).read_rows_into(&rows, &mut batch).unwrap();
        assert!(batch == matrix.select(Axis(0), &rows).mapv(f64::from), "seed {seed}");

        let batches = dataset.batches::<Array2<u32>>(most / 6).unwrap().map(Result::unwrap);
        assert!(batches.eq(matrix.axis_chunks_iter(Axis(0), most / 6).map(|rows| rows.to_owned())));
        let nested = Dataset::concat([
            dataset.clone().slice(s![..;-1, 1]),
            dataset.clone().slice(s![..1, 0]),
        ])
        .unwrap();
        let wanted = matrix.column(1).into_iter().rev().chain([&0]).copied().collect::<Vec<_>>();
        assert_eq!(nested.read::<Vec<u32>>().unwrap(), wanted);
        assert!(crate::support::read::<Array2<u32>>(&saved(&dataset.into_lazy())) == matrix);
    }
}

#[test]
fn every_dtype_reads_as_it_does_from_a_reader() {
    let folder = folder();
    for (number, (name, file)) in crate::support::all("arrays").into_iter().enumerate() {
        let dataset = contained(&file, number % CONTAINERS, &folder, &name);
        let whole = npy(&file).read::<AnyArray>().unwrap();
        assert_eq!(saved(&dataset.read::<AnyArray>().unwrap()), saved(&whole), "{name}");
        if let Some(last) = dataset.len().checked_sub(1) {
            let twice = Dataset::concat([dataset.clone(), dataset]).unwrap();
            let wanted: AnyArray = npy(&file).order(Order::C).read_rows(&[0, last]).unwrap();
            assert_eq!(
                saved(&twice.read_rows::<AnyArray>(&[last + 1, last]).unwrap()),
                saved(&wanted),
                "{name}"
            );
        }
    }
}

#[test]
fn threads_share_a_dataset() {
    fn assert_shareable<T: Clone + Send + Sync + 'static>(_: &T) {}
    let (matrix, folder) = (numbered(3000, 200), folder());
    let shards =
        (0..CONTAINERS).map(|kind| contained(&saved(&matrix), kind, &folder, &kind.to_string()));
    let dataset = Dataset::concat(shards).unwrap();
    assert_shareable(&dataset);
    std::thread::scope(|scope| {
        for seed in 0..4 {
            let (dataset, matrix, mut rng) = (dataset.clone(), &matrix, Rng::with_seed(seed));
            scope.spawn(move || {
                for _ in 0..10 {
                    let rows: Vec<usize> = (0..32).map(|_| rng.usize(..dataset.len())).collect();
                    let within: Vec<usize> = rows.iter().map(|row| row % 3000).collect();
                    assert_eq!(
                        dataset.read_rows::<Array2<u32>>(&rows).unwrap(),
                        matrix.select(Axis(0), &within)
                    );
                }
            });
        }
    });
}

#[test]
fn a_wrong_shard_row_or_buffer_is_named() {
    let folder = folder();
    let open = |name, file: Vec<u8>| Dataset::open(written(&folder, name, &file)).unwrap();
    let good = open("good.npy", saved(&numbered(4, 3)));
    says(
        Dataset::concat([good.clone(), open("wide.npy", saved(&numbered(4, 5)))]),
        &["shard 1", "wide.npy", "(4, 5)", "(4, 3)"],
    );
    says(
        Dataset::concat([good.clone(), open("float.npy", saved(&Array2::<f32>::zeros((0, 3))))]),
        &["float.npy", "f4", "u4"],
    );
    says(Dataset::concat([open("scalar.npy", array("scalar"))]), &["scalar.npy", "0-d"]);
    says(Dataset::concat([]), &["at least one"]);
    assert!(matches!(
        says(good.read_rows::<AnyArray>(&[1, 4]), &["row 4", "good.npy"]),
        error if error.kind() == ndnpy::ErrorKind::Slice
    ));
    says(good.read_rows_into(&[1], &mut Array2::<u32>::zeros((2, 3))), &["(1, 3)", "(2, 3)"]);
    says(good.clone().field("t").read::<AnyArray>(), &["\"t\""]);
    says(good.read::<ArrayD<f32>>(), &["u4", "f4"]);
    let file = saved(&numbered(4, 3));
    says(Dataset::open(written(&folder, "cut.npy", &file[..file.len() - 1])), &["cut.npy", "47"]);
}

#[test]
fn a_shard_that_was_rewritten_in_place_is_an_error() {
    let folder = folder();
    let path = written(&folder, "x.npy", &saved(&[1, 2, 3]));
    let dataset = Dataset::open(&path).unwrap();
    // As `np.save` does it. The length differs, since the clock of a file system can be coarse.
    fs::write(&path, saved(&[4, 5, 6, 7])).unwrap();
    says(dataset.read_rows::<Vec<i32>>(&[0]), &["x.npy", "changed or replaced"]);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs ulimit")]
fn ten_thousand_shards_need_few_open_files_and_never_mix_versions() {
    use crate::support::{as_child, assert_passes, child};
    let Some(folder) = as_child() else {
        return assert_passes(child("ulimit -n 1024", folder().path()));
    };
    let path = |number: usize| folder.join(format!("{number}.npz"));
    let shards = (0..10_000).map(|number| {
        let file = saved(&[2 * number as u32, 2 * number as u32 + 1]);
        if number % 2 == 0 {
            fs::write(path(number), file).unwrap();
            return Dataset::open(path(number)).unwrap();
        }
        fs::write(path(number), zipped(&file, Compression::stored())).unwrap();
        NpzReader::open(path(number)).unwrap().dataset("x").unwrap()
    });
    let dataset = Dataset::concat(shards).unwrap();
    assert_eq!(dataset.read::<Array1<u32>>().unwrap(), Array1::from_iter(0..20_000));

    // The first has been closed by now, and the last but one is still open.
    for number in [0, 9998] {
        write_npy(path(number), &[7u32, 7]).unwrap();
        match dataset.read_rows::<Vec<u32>>(&[2 * number]) {
            Ok(old) => assert_eq!((number, old), (9998, vec![19_996])),
            error => drop(says(error, &[&format!("{number}.npz"), "changed or replaced"])),
        }
    }
}
