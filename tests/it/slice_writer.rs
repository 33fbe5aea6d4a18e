//! Filling one file in slices.

use std::fs;

use fastrand::Rng;
use ndarray::{Array1, Array2, Array3, Order, Slice, s};
use ndnpy::{Cast, SliceWriter, WriteOptions};

use crate::support::{
    array, as_child, child, folder, numbered, read, saved_with, says, storing, written,
};

#[test]
fn any_slice_changes_just_its_own_items() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let most = if seed % 20 == 0 { 120 } else { 7 };
        let (shape, order) =
            ([(); 3].map(|()| rng.usize(most / 2..most)), Order::column_major(rng.bool()));
        let (writer, mut model) = (
            SliceWriter::<i32>::create(&path, &shape, order).unwrap(),
            Array3::<i32>::zeros(shape),
        );
        for _ in 0..4 {
            let [a, b, c] = shape.map(|len| match rng.u8(..3) {
                0 => Slice::from(..),
                _ => Slice::new(
                    rng.isize(0..=len as isize / 2),
                    Some(rng.isize(len as isize / 2..=len as isize)),
                    [1, -1, 2, -3][rng.usize(..4)],
                ),
            });
            let mut part = model.slice_mut(s![a, b, c]);
            part.map_inplace(|value| *value = rng.i32(..));
            writer.write_slice(s![a, b, c], &part).unwrap();
        }
        assert!(
            fs::read(&path).unwrap() == saved_with(&WriteOptions::new().order(order), &model),
            "seed {seed}"
        );
    }
}

#[test]
fn a_file_from_numpy_is_filled_in_its_own_byte_order() {
    let (wanted, folder) = (array("i4_big_fortran"), folder());
    let path = written(&folder, "x.npy", &[&wanted[..128], &[0xff; 96]].concat());
    let (values, writer): (Array3<i32>, _) =
        (read(&wanted), SliceWriter::<i32>::open(&path).unwrap());
    (0..3)
        .for_each(|at| writer.write_slice(s![.., at, ..], &values.slice(s![.., at, ..])).unwrap());
    writer.sync().unwrap();
    assert_eq!(fs::read(&path).unwrap(), wanted);
}

#[test]
fn processes_that_write_neighbouring_items_never_undo_each_other() {
    let matrix = numbered(300, 201);
    if let Some(path) = as_child() {
        let rank: usize = std::env::var("RANK").unwrap().parse().unwrap();
        return SliceWriter::<u32>::open(path)
            .unwrap()
            .write_slice(s![rank..;3, ..], &matrix.slice(s![rank..;3, ..]))
            .unwrap();
    }
    let folder = folder();
    let path = folder.path().join("x.npy");
    SliceWriter::<u32>::create(&path, &[300, 201], Order::F).unwrap();
    let start = |rank| {
        child("", &path).env("RANK", rank).stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    assert!(["0", "1", "2"].map(start).iter_mut().all(|rank| rank.wait().unwrap().success()));
    assert!(ndnpy::read_npy::<_, Array2<u32>>(&path).unwrap() == matrix);
}

#[test]
fn a_wrong_slice_shape_or_dtype_changes_nothing() {
    let (old, folder) = (array("i4"), folder());
    let path = written(&folder, "x.npy", &old);
    let writer = SliceWriter::<i32>::open(&path).unwrap();
    let error = says(
        writer.write_slice(s![0, 0, ..], &Array1::<i32>::zeros(5)),
        &["(5,)", "(4,)", "x.npy"],
    );
    assert!(matches!(error, error if error.kind() == ndnpy::ErrorKind::Shape));
    says(writer.write_slice(s![2, 0, 0], &1), &["2"]);
    says(SliceWriter::<f32>::open(&path), &["i4", "f4"]);
    let narrowing =
        SliceWriter::<i64>::open_with(&path, &storing("<i4").cast(Cast::Checked)).unwrap();
    says(narrowing.write_slice(s![0, 0, 0], &(1 << 40)), &["1099511627776"]);
    assert_eq!(fs::read(&path).unwrap(), old);
    says(SliceWriter::<i32>::open(written(&folder, "cut.npy", &old[..200])), &["cut.npy"]);
}
