//! Arrays large enough for threads, tiles, chunks and temporary files.

use std::io::Read;

use ndarray::{Array1, Array2, Array3, Axis, Order, s};
use ndnpy::{
    Cast, Compression, Element, NpyReader, NpzReader, NpzWriter, ReadNpzError, WriteOptions,
};

use crate::support::{folder, npy, read, saved, saved_with, says, storing, unzip, zipped};

/// 18 MB, with sides that no tile divides.
fn matrix() -> Array2<u32> {
    Array2::from_shape_fn((2111, 2203), |(row, column)| (row * 2203 + column) as u32)
}

#[test]
fn threads_read_what_one_does() {
    let whole = matrix();
    let as_floats = whole.mapv(f64::from);
    each_source!(&saved(&whole.t()), |open| {
        assert!(open().read::<Array2<u32>>().unwrap().t() == whole);
        let turned: Array2<f64> = open().order(Order::C).cast(Cast::Lossless).read().unwrap();
        assert!(turned.is_standard_layout() && turned.t() == as_floats);
        let mut out = Array2::<u32>::zeros((2203, 2111));
        open().read_into(&mut out).unwrap();
        assert!(out.t() == whole);
        assert!(
            open().read_slice::<Array2<u32>>(s![1..;-1, 3..]).unwrap()
                == whole.t().slice(s![1..;-1, 3..])
        );
        let mut batches = open().batches::<Array2<u32>>(1000).unwrap();
        assert!(
            whole
                .t()
                .axis_chunks_iter(Axis(0), 1000)
                .all(|batch| batches.next().unwrap().unwrap() == batch)
        );
    });
}

#[test]
fn threads_decode_records_and_report_the_first_misfit() {
    #[derive(Element, PartialEq, Debug)]
    struct Row {
        word: String,
        number: i64,
    }
    let mut rows: Vec<Row> = (0..700_000)
        .map(|number| Row { word: (number % 9999).to_string(), number: number % 100 })
        .collect();
    (rows[690_000].number, rows[400_001].number) = (-2, -1);
    each_source!(&saved(&rows), |open| {
        assert!(open().read::<Vec<Row>>().unwrap() == rows);
        says(open().field("number").cast(Cast::Checked).read::<Vec<u8>>(), &["[400001]", "-1"]);
    });
    rows[650_000].word = "too long".into();
    says(
        storing("[('word', 'U4'), ('number', 'i8')]").threads(3).write(Vec::new(), &rows),
        &["[650000]"],
    );
}

#[test]
fn strided_arrays_of_every_item_size_are_written_whole() {
    fn check<A: Element + Copy + PartialEq>(make: fn(usize) -> A) {
        let cube = Array3::from_shape_fn((70, 131, 67 * 16 / size_of::<A>()), |(i, j, k)| {
            make(i * 7919 + j * 101 + k)
        });
        for axes in [[2, 0, 1], [0, 2, 1], [1, 0, 2]] {
            let view = cube.slice(s![.., ..;-1, ..]).permuted_axes(axes);
            assert!(
                saved_with(&WriteOptions::new().threads(3), &view)
                    == saved(&view.as_standard_layout())
            );
        }
    }
    check(|n| n as u8);
    check(|n| n as u16);
    check(|n| n as f32);
    check(|n| n as f64);
    check(|n| num_complex::Complex::new(n as f64, 1.0));
}

/// A quarter each of noise, labels, sparse values and a walk, so that the setting changes.
fn mixed() -> Array1<i32> {
    let (mut rng, mut walk) = (fastrand::Rng::with_seed(3), 0);
    Array1::from_shape_fn(5_000_000, |n| match n / 1_250_000 {
        0 => rng.i32(..),
        1 => rng.i32(0..10),
        2 => rng.i32(..) * i32::from(rng.u8(..20) == 0),
        _ => {
            walk += rng.i32(-8..9);
            walk
        }
    })
}

#[test]
fn deflated_bytes_do_not_depend_on_threads_or_strides() {
    let data = mixed();
    let reversed = data.slice(s![..;-1]).as_standard_layout().into_owned();
    let archive = |threads, array: ndarray::ArrayView1<'_, i32>| {
        let mut npz = NpzWriter::new_compressed(Vec::new()).threads(threads);
        npz.add_array("x", &array).unwrap();
        npz.finish().unwrap()
    };
    let bytes = archive(1, data.view());
    assert!(bytes == archive(2, data.view()) && bytes == archive(5, reversed.slice(s![..;-1])));
    assert!(unzip(&bytes, "x.npy") == saved(&data));
    assert!(
        NpzReader::from_bytes(&bytes).unwrap().threads(3).read::<Array1<i32>>("x").unwrap() == data
    );
}

#[test]
fn data_that_looks_like_a_seam_between_chunks_is_still_read() {
    const SEAM: [u8; 9] = [0, 0, 0xff, 0xff, 0, 0, 0, 0xff, 0xff];
    let mut data = vec![1u8; 20 << 20];
    data[5_000_000..][..9].copy_from_slice(&SEAM);
    let ours = zipped(&saved(&data), Compression::deflate_level(0));

    // Another writer's one stream, with just as many false seams as ours would have real ones.
    (0..19).for_each(|chunk| data[(chunk << 20) + 1_000_000..][..9].copy_from_slice(&SEAM));
    let mut rng = fastrand::Rng::with_seed(4);
    data.iter_mut().filter(|byte| **byte == 1).for_each(|byte| *byte = rng.u8(..));
    let mut theirs = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    theirs.start_file("x.npy", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut theirs, &saved(&data)).unwrap();
    let theirs = theirs.finish().unwrap().into_inner();
    assert_eq!(theirs.windows(9).filter(|window| *window == SEAM).count(), 20);

    for archive in [ours, theirs] {
        let found: Vec<u8> = NpzReader::from_bytes(&archive).unwrap().threads(3).read("x").unwrap();
        assert!(saved(&found) == unzip(&archive, "x.npy"));
    }
}

#[test]
fn a_flipped_bit_in_a_large_member_is_found_on_every_whole_read() {
    let file = saved(&matrix());
    for compression in
        [Compression::stored(), Compression::deflate_level(0), Compression::deflate_level(1)]
    {
        let mut archive = zipped(&file, compression);
        let middle = archive.len() / 3 * 2;
        archive[middle] ^= 4;
        for threads in [1, 3] {
            let npz = NpzReader::from_bytes(&archive).unwrap().threads(threads);
            assert!(matches!(
                says(npz.read::<Array2<u32>>("x"), &["damaged"]),
                ReadNpzError::Zip(_)
            ));
            says(
                npz.array("x").unwrap().order(Order::F).cast(Cast::Lossy).read::<Array2<u8>>(),
                &["damaged"],
            );
            says(
                npz.array("x").unwrap().batches::<Array2<u32>>(500).unwrap().last().unwrap(),
                &["damaged"],
            );
            says(npz.open_member("x").unwrap().read_to_end(&mut Vec::new()), &["damaged"]);
            says(
                WriteOptions::new().write(std::io::sink(), &npz.array("x").unwrap().into_lazy()),
                &["damaged"],
            );
        }
    }
}

#[test]
fn a_deflated_member_is_inflated_once_for_all_its_batches() {
    struct Counted<'a>(std::io::Cursor<&'a [u8]>, &'a std::cell::Cell<usize>);
    impl Read for Counted<'_> {
        fn read(&mut self, buf: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(buf).inspect(|len| self.1.set(self.1.get() + len))
        }
    }
    impl std::io::Seek for Counted<'_> {
        fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
            self.0.seek(to)
        }
    }
    for file in [saved(&matrix()), saved(&matrix().t())] {
        let (archive, count) =
            (zipped(&file, Compression::deflate_level(1)), std::cell::Cell::new(0));
        let npz = NpzReader::new(Counted(std::io::Cursor::new(&archive), &count)).unwrap();
        assert!(
            npz.array("x").unwrap().batches::<Array2<u32>>(100).unwrap().all(|batch| batch.is_ok())
        );
        assert!((archive.len() - 1000..archive.len() + 200_000).contains(&count.get()));
    }
}

#[test]
fn a_file_that_shrinks_under_the_threads_is_an_error() {
    let folder = folder();
    let path = folder.path().join("x.npz");
    std::fs::write(&path, zipped(&saved(&matrix()), Compression::stored())).unwrap();
    let npz = NpzReader::open(&path).unwrap().threads(3);
    std::fs::File::options().write(true).open(&path).unwrap().set_len(12 << 20).unwrap();
    says(npz.read::<Array2<u32>>("x"), &["ends inside the member"]);
}

#[test]
fn a_slice_of_a_huge_file_reads_only_its_part() {
    let folder = folder();
    let path = folder.path().join("sparse.npy");
    ndnpy::write_zeroed_npy::<f32, _>(&std::fs::File::create(&path).unwrap(), (1 << 20, 1 << 10))
        .unwrap();
    let reader = NpyReader::open(&path).unwrap().max_bytes(1 << 20);
    assert_eq!(
        reader.read_slice::<Array2<f32>>(s![-3.., ..;4]).unwrap(),
        Array2::<f32>::zeros((3, 256))
    );
    assert!(reader.preview().unwrap().starts_with("[[0. 0. 0. ... 0. 0. 0.]"));
    assert_eq!(read::<Vec<f32>>(&saved(&reader.slice(s![7, ..2]).into_lazy())), [0.0; 2]);
    assert_eq!(npy(&saved(&0u8)).data_offset(), 128);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_read_holds_the_result_and_little_more() {
    use crate::support::{as_child, assert_passes, child};
    #[derive(Element)]
    struct Narrow(f32);

    let Some(path) = as_child() else {
        let folder = folder();
        let path = folder.path().join("x.npy");
        ndnpy::write_npy(&path, &Array2::<f64>::ones((4096, 4096))).unwrap();
        return assert_passes(child("", &path));
    };
    let mebibytes = |key: &str| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
    };
    let (before, open) =
        (mebibytes("VmRSS:"), || NpyReader::open(&path).unwrap().threads(2).cast(Cast::Lossy));
    assert_eq!(
        open().batches::<Array2<f32>>(64).unwrap().map(|batch| batch.unwrap().sum()).sum::<f32>(),
        4096.0 * 4096.0
    );
    assert!(mebibytes("VmHWM:") < before + 16);
    drop(open().read::<Array2<f32>>().unwrap());
    drop(open().order(Order::F).read::<Array2<f32>>().unwrap());
    drop(open().read::<Array2<Narrow>>().unwrap());
    assert!(mebibytes("VmHWM:") < before + 64 + 16);
}

#[test]
fn rows_of_strings_are_written_block_by_block_in_either_order() {
    let rows: Vec<[String; 3]> =
        (0..100_000).map(|n| [n, n / 7, n % 9].map(|n| n.to_string())).collect();
    let matrix = Array2::from(rows.clone());
    for order in [ndarray::Order::C, ndarray::Order::F] {
        let options = ndnpy::WriteOptions::new().order(order);
        assert!(saved_with(&options, &rows) == saved_with(&options, &matrix));
    }
}
