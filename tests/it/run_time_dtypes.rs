//! The calls for a front end that knows dtypes only at run time. The Python package's tests compare them
//! with NumPy at length.

use ndarray::{Array3, s};
use ndnpy::{
    AnyArray, Compression, Dataset, ErrorKind, NpyAppender, NpzReader, SliceWriter, WriteOptions,
    write_npy,
};

use crate::support::{folder, npy, numbered, saved, saved_with, storing, written, zipped};

#[test]
fn parts_of_any_dtype_are_cast_to_the_file_s() {
    let folder = folder();
    let (grid, log) = (folder.path().join("grid.npy"), folder.path().join("log.npy"));
    let (fits, too_large) =
        (AnyArray::new(&[1i64, 2]).unwrap(), AnyArray::new(&[1, 70_000]).unwrap());

    let unstated = SliceWriter::<AnyArray>::create_with(&grid, &[2], &WriteOptions::new());
    assert_eq!(unstated.unwrap_err().kind(), ErrorKind::DType);
    let made = SliceWriter::<AnyArray>::create_with(&grid, &[1, 2], &storing(">u2")).unwrap();
    let opened = SliceWriter::<AnyArray>::open(&grid).unwrap();
    assert!(opened.is_file(&made.file_id().unwrap()).unwrap());
    let other = SliceWriter::<AnyArray>::create_with(&log, &[1], &storing("U0")).unwrap();
    assert!(!other.is_file(&made.file_id().unwrap()).unwrap());
    let cut = other.write_slice(s![..], &AnyArray::new(&["a"]).unwrap());
    assert_eq!(cut.unwrap_err().kind(), ErrorKind::Value);
    drop(other);
    std::fs::remove_file(&log).unwrap();
    opened.write_slice(s![0, ..], &fits).unwrap();

    NpyAppender::<AnyArray>::open_or_create_with(&log, &[2], &storing(">u2"))
        .unwrap()
        .finish()
        .unwrap();
    let mut appender = NpyAppender::<AnyArray>::open(&log).unwrap();
    assert_eq!(appender.push(&too_large).unwrap_err().kind(), ErrorKind::Value);
    appender.push(&fits).unwrap();
    appender.finish().unwrap();

    let wanted = saved_with(&storing(">u2"), &ndarray::array![[1, 2]]);
    assert_eq!([grid, log].map(|path| std::fs::read(path).unwrap()), [wanted.clone(), wanted]);
}

#[test]
fn rows_are_read_as_bytes() {
    let (file, mut out) = (saved(&numbered(3, 1)), Array3::zeros((2, 1, 4)));
    npy(&file).read_row_bytes_into(&[2, 1], &">u4".parse().unwrap(), &mut out).unwrap();
    assert_eq!(out.as_slice().unwrap(), [0, 0, 0, 2, 0, 0, 0, 1]);
}

#[test]
fn only_a_stored_member_tells_where_its_items_lie() {
    let offset = |archive: &[u8]| {
        NpzReader::from_bytes(archive).unwrap().members().next().unwrap().data_offset()
    };
    let file = saved(&[7u8, 8, 9]);
    let stored = zipped(&file, Compression::stored());
    assert_eq!(stored[offset(&stored).unwrap() as usize..][..3], [7, 8, 9]);
    assert_eq!(offset(&zipped(&file, Compression::deflate())), None);
    assert_eq!(offset(&zipped(&file[..file.len() - 1], Compression::stored())), None);
}

#[test]
fn a_version_lasts_until_the_file_is_saved_again() {
    let folder = folder();
    let path = written(&folder, "a.npy", &saved(&[1u8]));
    let version = || Dataset::open(&path).unwrap().version().unwrap();
    let first = version();
    assert_eq!(version(), first);
    write_npy(&path, &[2u8]).unwrap();
    assert_ne!(version(), first);
}
