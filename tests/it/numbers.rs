//! Whole arrays of numbers, and the errors of asking for the wrong thing.

use std::io::{Cursor, ErrorKind};

use ndarray::{
    ArcArray, Array, Array0, Array1, Array2, Array3, ArrayD, CowArray, Ix3, IxDyn, Order, s,
};
use ndnpy::{
    NpyReader, NpzReader, ReadNpyError, ReadNpyExt, WriteNpyError, WriteNpyExt, WriteOptions,
    read_npy,
};
use num_complex::Complex;

use crate::support::{
    array, fixture, native, npy, read, saved, saved_with, says, special, with_native_order,
};

fn counting() -> Array3<i32> {
    Array::from_iter(0..24).into_shape_with_order((2, 3, 4)).unwrap()
}

#[test]
fn values_are_those_that_numpy_saved() {
    assert_eq!(read::<Array3<i32>>(&array("i4")), counting() - 12);
    assert_eq!(read::<ArcArray<bool, Ix3>>(&array("b1")), counting().mapv(|n| n % 3 == 0));
    assert_eq!(read::<CowArray<u8, Ix3>>(&array("u1")), counting().mapv(|n| n as u8 * 11));
    let complex = counting().mapv(|n| Complex::new(f64::from(n) / 4.0 - 3.0, n.into()));
    assert_eq!(read::<Array3<Complex<f64>>>(&array("c16_big_fortran")), complex);
    assert_eq!(read::<Array2<f32>>(&array("empty")).dim(), (0, 3));
}

#[test]
fn a_bool_byte_above_one_is_true() {
    assert_eq!(read::<Vec<bool>>(&array("bool_bytes")), [false, true, true, true]);
    let mut out = Array1::default(4);
    npy(&array("bool_bytes")).read_into(&mut out).unwrap();
    assert!(saved::<Array1<bool>>(&out).ends_with(&[0, 1, 1, 1]));
}

#[test]
fn zero_dimensional_arrays_are_scalars() {
    assert_eq!(read::<f64>(&array("scalar")), 2.5);
    assert_eq!(read::<Array0<f64>>(&array("scalar")).into_scalar(), 2.5);
    assert_eq!(saved(&2.5), native(array("scalar")));
}

#[test]
fn views_with_any_strides_are_written_as_numpy_writes_them() {
    let cube = counting();
    assert_eq!(saved(&cube.t()), native(special("view_transposed")));
    assert_eq!(saved(&cube.view().permuted_axes([2, 0, 1])), native(special("view_permuted")));
    assert_eq!(saved(&*cube.slice(s![..;-1, 1.., ..;2])), native(special("view_stepped")));
    assert_eq!(
        saved(&cube.slice(s![0, 0, ..]).broadcast((3, 4)).unwrap()),
        native(special("view_broadcast"))
    );
    assert_eq!(saved(&ndarray::array![[0, 1, 2]].t()), native(array("column")));
    assert_eq!(
        saved_with(&WriteOptions::new().order(Order::F), &cube.t().as_standard_layout()),
        native(special("view_transposed"))
    );
}

#[test]
fn a_header_that_ends_on_the_boundary_gets_a_whole_block_of_padding() {
    let shape = [&[1; 13][..], &[100]].concat();
    assert_eq!(saved(&ArrayD::<f64>::zeros(IxDyn(&shape))), native(array("header_on_boundary")));
}

#[test]
fn rust_arrays_are_the_last_axis() {
    let rows: Array2<[i32; 4]> = read(&array("i4_big_fortran"));
    assert_eq!(rows[[1, 2]], [8, 9, 10, 11]);
    assert_eq!(saved(&rows), native(array("i4")));
    assert_eq!(saved(&read::<[[[i32; 4]; 3]; 2]>(&array("i4"))), native(array("i4")));
    says(npy(&array("i4")).read::<Array2<[i32; 3]>>(), &["(2, 3, 4)", "(3,)"]);
}

#[test]
fn a_stream_gives_up_exactly_one_array_at_a_time() {
    let mut stream =
        Cursor::new([array("i4"), array("f8"), array("empty"), array("scalar")].concat());
    assert_eq!(Array3::<i32>::read_npy(&mut stream).unwrap(), counting() - 12);
    let first: f64 = NpyReader::new(&mut stream).unwrap().read_slice(s![0, 0, 0]).unwrap();
    assert_eq!(first, -3.0);
    assert!(Array2::<f32>::read_npy(&mut stream).unwrap().is_empty());
    assert_eq!(f64::read_npy(&mut stream).unwrap(), 2.5);
    assert!(matches!(f64::read_npy(&mut stream), Err(ReadNpyError::EndOfStream(_))));
    assert!(
        matches!(f64::read_npy(&b"\x93NUM"[..]), Err(ref error) if error.kind() == ndnpy::ErrorKind::Truncated)
    );
}

#[test]
fn the_dtype_is_checked_before_the_rank_and_both_before_the_data() {
    let file = array("f8");
    let stream = NpyReader::new(&file[..]).unwrap();
    let error =
        says(stream.read::<Array1<f32>>(), &["<f8", &with_native_order("=f4"), "Cast::Round"]);
    assert!(matches!(error, ReadNpyError::WrongDescriptor(_)));
    let error = says(stream.read::<Array1<f64>>(), &["(2, 3, 4)", "1-d", "Array3"]);
    assert!(
        matches!(error, ReadNpyError::WrongNdim(Some(1), found) if found == 3 && found.shape() == [2, 3, 4])
    );
    assert_eq!(stream.read::<Array3<f64>>().unwrap()[[1, 2, 3]], 2.75);
    says(stream.read::<Array3<f64>>(), &["stream has passed", "NpyReader::open"]);
}

#[test]
fn errors_name_the_file_and_the_right_call() {
    let missing = says(read_npy::<_, f64>("no/such\x1b.npy"), &["no/such\\u{1b}.npy"]);
    // Windows allows no control character in a name.
    let kind = if cfg!(windows) { ErrorKind::InvalidFilename } else { ErrorKind::NotFound };
    assert!(matches!(missing, ReadNpyError::Io(error) if error.kind() == kind));
    let missing = says(read_npy::<_, f64>("no/such.npy"), &["no/such.npy"]);
    assert!(matches!(missing, ReadNpyError::Io(error) if error.kind() == ErrorKind::NotFound));
    says(read_npy::<_, f64>(fixture("arrays/f8.npy")), &["f8.npy", "3-d"]);
    says(read_npy::<_, f64>(fixture("archives/stored.npz")), &["stored.npz", "NpzReader"]);
    says(NpzReader::open(fixture("example.npy")), &["example.npy", "read_npy"]);
    says(f64::read_npy(&b"a,b,c\n1,2,3\n"[..]), &["not an NPY file", "a,b,c"]);
    says(Array3::<f64>::read_npy(&array("f8")[..200]), &["expected 192 bytes, found 72"]);
}

#[test]
fn what_numpy_could_not_load_is_not_written() {
    let mut file = Vec::new();
    let mut write = |shape: &[usize]| ArrayD::<f64>::zeros(IxDyn(shape)).write_npy(&mut file);
    assert!(matches!(write(&[1; 65]), Err(ref error) if error.kind() == ndnpy::ErrorKind::Limit));
    assert!(matches!(write(&[0, isize::MAX as usize / 2]), Err(WriteNpyError::FormatHeader(_))));
    assert!(file.is_empty());
}

#[test]
fn handles_and_errors_cross_threads() {
    fn shared<T: Send + Sync>() {}
    use std::fs::File;
    shared::<(ndnpy::Dataset, NpzReader<File>, ndnpy::NpzWriter<File>, ndnpy::NpyAppender<f32>)>();
    shared::<(
        ndnpy::Dataset<ndnpy::MemberReader<'_, File>>,
        ndnpy::Batches<File, f32>,
        ndnpy::LazyArray<File>,
    )>();
    shared::<(
        ndnpy::MappedArrayMut<f32, Ix3>,
        ndnpy::AnyArray,
        ndnpy::Object,
        ndnpy::Member,
        WriteOptions,
    )>();
    shared::<(
        ReadNpyError,
        WriteNpyError,
        ndnpy::ViewNpyError,
        ndnpy::ReadNpzError,
        ndnpy::WriteNpzError,
    )>();
    assert!(size_of::<ReadNpyError>() <= 64);
}
