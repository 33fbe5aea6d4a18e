//! Object arrays as plain data.

use std::fs;

use ndarray::{Array2, array, s};
use ndnpy::units::{Days, Micros, Nanos};
use ndnpy::{AnyArray, Cast, DateTime64, Element, Object, ReadNpyError};

use crate::support::{array, fixture, npy, saved, says, with_native_order};

fn file(name: &str) -> Vec<u8> {
    fs::read(fixture(&format!("objects/{name}.npy"))).unwrap()
}

#[test]
fn a_table_reads_as_structs_fields_and_rows_from_every_source() {
    #[derive(Element, Debug, PartialEq)]
    struct Row {
        t: f64,
        city: String,
    }
    each_source!(&file("table"), |open| {
        let table = open().unpickle().unwrap();
        assert_eq!(table.read::<Vec<Row>>().unwrap()[1], Row { t: 1.5, city: "Lima".into() });
        assert_eq!(
            table.by_ref().field("city").read_rows::<Vec<String>>(&[1, 0]).unwrap(),
            ["Lima", "Oslo"]
        );
        let any = table.read::<AnyArray>().unwrap();
        assert_eq!(
            any.dtype().to_string(),
            with_native_order("[('id', '<i8'), ('city', '=U4'), ('t', '<f8')]")
        );
        assert_eq!(table.preview().unwrap(), "[(1, 'Oslo', 0.5) (2, 'Lima', 1.5)]");
        let column = open().field("id").cast(Cast::Checked).unpickle().unwrap();
        assert_eq!(column.read::<Vec<u8>>().unwrap(), [1, 2]);
    });
}

#[test]
fn every_kind_of_field_keeps_its_values() {
    let table = npy(&file("mixed_table")).unpickle().unwrap();
    let days: Vec<DateTime64<Days>> = table.by_ref().field("when").read().unwrap();
    let nanos: Vec<DateTime64<Nanos>> = table.by_ref().field("tick").read().unwrap();
    assert_eq!((days[0].to_string(), days[1].is_nat()), ("2024-02-29".into(), true));
    assert_eq!((nanos[0].ticks(), nanos[1].is_nat()), (Some(5), true));
    assert_eq!(
        table.by_ref().field("at").read::<Array2<f32>>().unwrap(),
        array![[0.1, 2.0], [3.0, 4.0]]
    );
    assert_eq!(table.by_ref().field("tag").read::<Vec<String>>().unwrap(), ["é", "bc"]);
    let pairs: Vec<[String; 2]> = table.by_ref().field("inner").field("pair").read().unwrap();
    assert_eq!(pairs, [["x", "y"], ["z", "long"]]);
    assert_eq!(
        table.by_ref().field("inner").preview().unwrap(),
        "[(7, ['x', 'y']) (8, ['z', 'long'])]"
    );
    says(table.read::<AnyArray>(), &["at index [1]", "field \"note\"", "None is not text"]);
}

#[test]
fn a_number_that_does_not_fit_is_named_with_its_index() {
    let numbers = npy(&file("numbers")).unpickle().unwrap();
    assert_eq!(
        numbers.read_slice::<Array2<f32>>(s![..2, ..]).unwrap(),
        array![[1.0, 2.5], [0.5, 1.0]]
    );
    says(numbers.read::<Array2<i64>>(), &["at index [0, 1]", "2.5"]);
    says(numbers.read::<Array2<f64>>(), &["at index [2, 0]", "9007199254740993"]);
    says(numbers.read_slice::<Vec<f64>>(s![.., 1]), &["at index [2, 1]", "None", "Lossy"]);
    says(numbers.read::<Array2<String>>(), &["at index [0, 0]", "does not fit text"]);
    assert!(numbers.cast(Cast::Lossy).read::<Array2<f64>>().unwrap()[[2, 1]].is_nan());
    let error = says(
        npy(&file("labels")).unpickle().unwrap().read::<Vec<f64>>(),
        &["at index [0]", "'cat'"],
    );
    assert!(matches!(error, ReadNpyError::ParseData(_)));
    let fortran = npy(&file("fortran")).unpickle().unwrap();
    assert_eq!(fortran.read::<Array2<u8>>().unwrap(), array![[0, 1, 2], [3, 4, 5]]);
}

#[test]
fn missing_text_is_an_error_unless_the_cast_is_lossy() {
    let text = npy(&file("missing_text")).unpickle().unwrap();
    says(text.read::<Vec<String>>(), &["at index [2]", "nan is not text"]);
    says(text.read::<AnyArray>(), &["at index [1]", "NUL"]);
    assert_eq!(text.cast(Cast::Lossy).read::<Vec<String>>().unwrap(), ["héllo", "nul\0", "", ""]);
    let strings = npy(&file("string_dtype")).slice(s![..;2]).unpickle().unwrap();
    assert_eq!(strings.read::<Vec<String>>().unwrap(), ["a", "π"]);
}

#[test]
fn dates_read_as_time_values() {
    let dates = npy(&file("dates")).unpickle().unwrap();
    assert_eq!(dates.read::<Vec<DateTime64<Micros>>>().unwrap()[0].ticks(), Some(-86_400_000_000));
    assert_eq!(
        dates.preview().unwrap(),
        "['1969-12-31T00:00:00.000000' '2024-02-29T12:00:00.000000']"
    );
}

#[test]
fn one_long_string_does_not_widen_the_others() {
    let mut strings = vec![Object::from(""); 100_000];
    strings[0] = "x".repeat(1 << 20).into();
    let npy = npy(&saved(&Object::from(strings))).unpickle().unwrap();
    assert_eq!(npy.read::<Vec<String>>().unwrap()[0].len(), 1 << 20);
    assert!(
        matches!(npy.read::<AnyArray>(), Err(ref error) if error.kind() == ndnpy::ErrorKind::Limit)
    );
}

#[test]
fn ragged_arrays_and_lists_read_as_a_vec() {
    let rows = |file: &[u8]| npy(file).read_ragged::<Vec<f64>>().unwrap();
    assert_eq!(rows(&file("ragged")), [vec![0.0, 1.0], vec![0.0, 1.0, 2.0]]);
    assert_eq!(rows(&file("ragged_lists")), [vec![1.0, 2.0], vec![], vec![3.5]]);
    assert_eq!(rows(&saved(&array![[1, 2], [3, 4]])), [[1.0, 2.0], [3.0, 4.0]]);
    says(npy(&file("ragged_lists")).read_ragged::<Vec<i32>>(), &["at index [2]", "3.5"]);
    says(npy(&file("ragged")).unpickle().unwrap().read::<Vec<f64>>(), &["read_ragged"]);
}

#[test]
fn a_value_reads_as_numpy_would_make_an_array_of_it() {
    let list = |items: &[Object]| Object::from(items.to_vec());
    let row = Object::from(AnyArray::new(&[1u8, 2]).unwrap());
    let any = |object: Object| object.reader()?.read::<AnyArray>();
    assert_eq!(
        any(list(&[row.clone(), row.clone()])).unwrap(),
        AnyArray::new(&array![[1u8, 2], [1, 2]]).unwrap()
    );
    assert_eq!(
        any(list(&[list(&[1.into(), 0.5.into()])])).unwrap(),
        AnyArray::new(&array![[1.0, 0.5]]).unwrap()
    );
    says(any(list(&[list(&[1.into()]), list(&[])])), &["differ in length"]);
    says(any(list(&[row, 1.into()])), &["differ in dtype or shape"]);
}

#[test]
fn an_array_without_objects_passes_through() {
    let file = array("stock");
    assert_eq!(
        npy(&file).unpickle().unwrap().read::<AnyArray>().unwrap(),
        npy(&file).read::<AnyArray>().unwrap()
    );
    says(npy(&self::file("table")).field("t").read::<Vec<f64>>(), &["unpickle", "read_ragged"]);
}

#[test]
fn a_field_or_a_slice_keeps_its_objects_once_unpickled() {
    let table = npy(&file("mixed_table")).unpickle().unwrap();
    let notes = table.by_ref().field("note").read_objects().unwrap();
    assert_eq!(notes.as_slice().unwrap(), ["a".into(), ndnpy::Object::None]);
    let column = npy(&file("fortran")).unpickle().unwrap().slice(ndarray::s![.., 1..]);
    assert_eq!(ndnpy::Object::from(column.read_objects().unwrap()).to_string(), "[[1 2]\n [4 5]]");
}

#[test]
fn a_dataset_of_objects_is_refused_with_the_call_that_works() {
    says(ndnpy::Dataset::from_source(file("table")), &["`unpickle`"]);
}
