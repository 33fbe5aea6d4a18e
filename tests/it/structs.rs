//! Structs as archives, and arrays as flat vectors.

use ndarray::{Array1, Array2, Order, array};
use ndnpy::{
    Cast, Compression, FlatArray, FromNpz, Npz, NpzReader, NpzWriter, ToNpz, read_npz, write_npz,
};

use crate::support::{array, fixture, folder, native, read, saved, says, unzip};

#[derive(Npz, Debug, PartialEq)]
struct Saved {
    x: Array2<f64>,
    #[npy(rename = "x.npy")]
    seven: i64,
    #[npy(rename = "dir/π")]
    text: String,
    arr_0: Option<Vec<u8>>,
    mask: Option<Array1<bool>>,
}

#[test]
fn a_struct_reads_and_writes_numpys_members() {
    let (numpys, folder) = (fixture("archives/stored.npz"), folder());
    let mut value: Saved = read_npz(&numpys).unwrap();
    let x = array![[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]];
    assert_eq!(
        value,
        Saved { x, seven: 7, text: "text".into(), arr_0: Some(vec![0, 1, 2]), mask: None }
    );

    let path = folder.path().join("x.npz");
    write_npz(&path, &value).unwrap();
    let [ours, theirs] = [&path, &numpys].map(|path| std::fs::read(path).unwrap());
    assert_eq!(NpzReader::from_bytes(&ours).unwrap().len(), 4);
    for member in ["x.npy", "x.npy.npy", "dir/π.npy", "arr_0.npy"] {
        assert_eq!(unzip(&ours, member), native(unzip(&theirs, member)));
    }

    value.arr_0 = None;
    let mut npz = NpzWriter::update(&path).unwrap().compression(Compression::deflate());
    value.to_npz(&mut npz).unwrap();
    npz.finish().unwrap();
    assert_eq!(read_npz::<_, Saved>(&path).unwrap(), value);
}

#[test]
fn a_missing_or_mistyped_member_is_named_and_a_cast_can_be_chosen() {
    #[derive(Npz, Debug)]
    struct Missing {
        step: i64,
    }
    #[derive(Npz, Debug)]
    struct Narrow<A> {
        x: Option<Array2<A>>,
    }
    let path = fixture("archives/deflated.npz");
    assert!(says(read_npz::<_, Missing>(&path), &["deflated.npz", "\"step\""]).is_not_found());
    says(read_npz::<_, Narrow<f32>>(&path), &["\"x\"", "f8", "f4"]);
    let narrow =
        Narrow::<f32>::from_npz(&NpzReader::open(&path).unwrap().cast(Cast::Lossy)).unwrap();
    assert_eq!(narrow.x.unwrap()[[1, 2]], 5.0);
}

#[test]
fn a_stated_dtype_is_stored_and_reads_back() {
    #[derive(Npz, Debug, PartialEq)]
    struct Compact {
        #[npy(dtype = "<i2")]
        values: ndarray::Array3<i64>,
    }
    let value = Compact { values: read(&array("i8")) };
    let mut npz = NpzWriter::new(Vec::new());
    value.to_npz(&mut npz).unwrap();
    let archive = npz.finish().unwrap();
    assert_eq!(unzip(&archive, "values.npy"), array("i2"));
    assert_eq!(Compact::from_npz(&NpzReader::from_bytes(archive).unwrap()).unwrap(), value);
}

#[test]
fn a_flat_array_keeps_the_shape_and_order_of_numpys_file() {
    let flat: FlatArray<Vec<i32>> = read(&array("i4_big_fortran"));
    assert_eq!(
        (flat.shape(), flat.order(), &flat.data()[..3]),
        (&[2, 3, 4][..], Order::F, &[-12, 0, -8][..])
    );
    let values: Vec<i32> = (-12..12).collect();
    assert_eq!(
        saved(&FlatArray::new(&values[..], &[2, 3, 4], Order::C).unwrap()),
        native(array("i4"))
    );
    says(FlatArray::new(values, &[5, 5], Order::C), &["24", "(5, 5)"]);
    assert_eq!(read::<FlatArray<Vec<f64>>>(&array("scalar")).into_data(), [2.5]);
}
