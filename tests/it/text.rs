//! Strings and byte strings.

use ndarray::{Array2, Order, array};
use ndnpy::{ByteString, ReadNpyError, WriteOptions};

use crate::support::{array, native, npy, read, saved, saved_with, says, storing};

#[test]
fn strings_are_numpys() {
    let words = array![["", "a", "héllo"], ["π\0x", "😀 ", "it's"]];
    assert_eq!(saved(&words), native(array("text")));
    assert_eq!(saved_with(&storing(">U7").order(Order::F), &words), array("text_big_fortran"));
    each_source!(&array("text_big_fortran"), |open| {
        assert_eq!(open().read::<Array2<String>>().unwrap(), words);
        assert_eq!(
            saved(&open().order(Order::C).read::<Array2<String>>().unwrap()),
            native(array("text"))
        );
    });
    assert_eq!(saved("hello"), native(array("text_scalar")));
    assert_eq!(read::<String>(&array("text_scalar")), "hello");
    assert_eq!(read::<Vec<String>>(&array("text_zero_width")), [""; 3]);
    assert_eq!(npy(&saved(&[""])).header().dtype().item_size(), 4);
}

#[test]
fn rows_of_strings_are_an_axis() {
    let rows: Vec<[String; 3]> = read(&array("text_big_fortran"));
    assert_eq!(rows[0], ["", "a", "héllo"]);
    assert_eq!(saved_with(&WriteOptions::new(), &rows), native(array("text")));
}

#[test]
fn bytes_lose_only_their_padding() {
    let values = [&b""[..], b"a\0b", "café".as_bytes()].map(ByteString::from);
    assert_eq!(read::<Vec<ByteString>>(&array("bytes")), values);
    assert_eq!(saved(&values), array("bytes"));
    assert_eq!(read::<Vec<String>>(&array("bytes")), ["", "a\0b", "café"]);
    assert_eq!(saved_with(&storing("S5"), &["", "a\0b", "café"]), array("bytes"));

    let opaque: Vec<ByteString> = read(&array("void"));
    assert_eq!(opaque, [b"ab\0", b"\0\0\xff"].map(ByteString::from));
    assert_eq!(saved_with(&storing("V3"), &opaque), array("void"));
}

#[test]
fn what_is_no_string_is_an_error() {
    let error = says(npy(&array("bytes_binary")).read::<Vec<String>>(), &["[0]", "ByteString"]);
    assert!(matches!(error, ReadNpyError::ParseData(_)));
    says(npy(&array("text_surrogate")).read::<Vec<String>>(), &["U+D800"]);
    says(npy(&array("scalar")).read::<String>(), &["<f8", "String"]);
}

#[test]
fn a_value_that_is_too_long_is_never_cut() {
    says(storing("U4").write(Vec::new(), &["four", "héllo"]), &["[1]", "héllo", "width of 5"]);
    says(storing("S5").write(Vec::new(), &["héllo"]), &["width of 6"]);
    says(storing("V1").write(Vec::new(), &ByteString::from("ab")), &["width of 2"]);
}
