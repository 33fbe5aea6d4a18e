//! Files that do not start as NumPy expects: odd headers, and other kinds of file.

use ndnpy::{AnyArray, NpyReader, NpzReader, ReadNpyError};

use crate::support::{array, file_of, npy, says};

#[test]
fn headers_that_numpy_wrote_but_cannot_read_are_read() {
    let shape = file_of("'|u1'", "(np.int64(1), np.uint8(2))", &[1, 2]);
    assert_eq!(npy(&shape).header().shape(), [1, 2]);
    let h5py = file_of("[(np.str_('s'), ('|S3', {'vlen': <class 'bytes'>}))]", "(1,)", b"abc");
    assert_eq!(npy(&h5py).field("s").read::<Vec<String>>().unwrap(), ["abc"]);
    for shape in ["(np.float64(1),)", "(np.int64(np.int64(1)),)", "(<class 'int'>,)"] {
        assert!(matches!(
            NpyReader::from_bytes(&file_of("'|u1'", shape, &[1])),
            Err(ReadNpyError::ParseHeader(_))
        ));
    }
}

#[test]
fn another_kind_of_file_is_named_for_arrays_and_archives_alike() {
    for (start, words) in [
        (&b"version https://git-lfs.github.com/spec/v1\n"[..], "git lfs pull"),
        (b"\n<html lang=en>", "HTML"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"\x04\x22\x4d\x18", "lz4"),
        (b"\x1f\x8b\x08\0", "gunzip"),
        (b"\xfd7zXZ\0\0\x04", "unxz"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\xc2\x93NUMPY\x01\0v\0", "npy repair"),
        (b"\xef\xbf\xbdNUMPY\x01\0v\0", "data is lost"),
    ] {
        says(NpyReader::from_bytes(start), &[words]);
        says(NpyReader::new(start), &[words]);
        says(NpzReader::from_bytes(start), &[words]);
    }
    says(NpyReader::from_bytes(&[0; 96]), &["tofile", "npy repair"]);
    says(npy(&array("f8")[..150]).read::<AnyArray>(), &["cut short", "npy repair"]);
}
