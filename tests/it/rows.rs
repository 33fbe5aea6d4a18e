//! Arrays that a program has as separate rows.

use std::fs;

use fastrand::Rng;
use ndarray::{Array1, Array2, Array3, ArrayD, Order, array, s};
use ndnpy::{Element, Error, ErrorKind, NpyAppender, WriteOptions, read_npy, write_npy};

use crate::support::{
    array, file_of, folder, names_in, native, npy, numbered, read, saved, saved_with, storing,
};

#[test]
fn rows_give_numpys_bytes_and_read_back() {
    let whole: Array3<i32> = read(&array("i4"));
    let views = Vec::from_iter(whole.outer_iter());
    let columns_first = Vec::from_iter(
        views.iter().map(|view| view.t().as_standard_layout().into_owned().reversed_axes()),
    );
    assert_eq!(saved(&views), native(array("i4")));
    assert_eq!(saved(&columns_first), native(array("i4")));
    assert_eq!(saved_with(&storing(">i4").order(Order::F), &views), array("i4_big_fortran"));
    assert_eq!(read::<Vec<Array2<i32>>>(&array("i4_big_fortran")), views);
    assert_eq!(read::<Vec<ArrayD<i32>>>(&array("i4")).len(), 2);

    let words = vec![vec!["a", "π"], vec!["longest", ""]];
    assert_eq!(saved(&words), saved(&array![["a", "π"], ["longest", ""]]));
    assert_eq!(read::<Vec<Vec<String>>>(&saved(&words)), words);
    assert_eq!(saved(&vec![vec![[1u8, 2]], vec![[3, 4]]]), saved(&array![[[1u8, 2]], [[3, 4]]]));
    assert_eq!(npy(&saved(&Vec::<Vec<f32>>::new())).shape(), [0, 0]);
    assert!(read::<Vec<Vec<u8>>>(&saved(&[0.0; 0])).is_empty());
    assert_eq!(saved(&[vec![1], vec![2]]), saved(&array![[1], [2]]));
    let endless = file_of("'<f4'", "(1000000000000, 0)", &[]);
    assert_eq!(npy(&endless).read::<Vec<Vec<f32>>>().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn rows_of_any_size_are_stored_as_the_matrix_is() {
    let (folder, mut rng) = (folder(), Rng::with_seed(3));
    let path = folder.path().join("a.npy");
    for (len, width) in [(0, 0), (1, 0), (1, 1), (9000, 3), (2, 300_000)] {
        let matrix = numbered(len, width);
        let rows = Vec::from_iter(matrix.rows().into_iter().map(|row| row.to_vec()));
        let options = storing(["u4", ">f8"][rng.usize(..2)]).sync(false);
        options.save_rows(&path, rows.iter().map(Ok::<_, Error>)).unwrap();
        assert!(fs::read(&path).unwrap() == saved_with(&options, &matrix), "{len} {width}");
        for options in [Order::C, Order::F].map(|order| options.clone().order(order)) {
            assert!(saved_with(&options, &rows) == saved_with(&options, &matrix), "{len} {width}");
        }
    }
    let mut log = NpyAppender::<u8>::create(&path, &[2]).unwrap();
    log.push_batch(&vec![vec![1, 2], vec![3, 4]]).unwrap();
    log.finish().unwrap();
    assert_eq!(read_npy::<_, Array2<u8>>(&path).unwrap(), array![[1, 2], [3, 4]]);
}

#[test]
fn a_bad_row_is_named_and_the_earlier_file_stays() {
    let folder = folder();
    let path = folder.path().join("a.npy");
    write_npy(&path, &7).unwrap();
    let mut rows = vec![Array1::<i64>::zeros(2); 5000];
    let outcomes = |options: WriteOptions, rows: &[Array1<i64>]| {
        let whole = options.save(&path, rows).map_err(Error::from);
        [whole, options.save_rows(&path, rows.iter().map(Ok))].map(|outcome| {
            let error = outcome.unwrap_err();
            assert_eq!(error.path(), Some(&*path));
            (error.kind(), error.index().unwrap().to_vec())
        })
    };
    rows[4500][1] = 300;
    assert_eq!(outcomes(storing("u1"), &rows), [0; 2].map(|_| (ErrorKind::Value, vec![4500, 1])));
    rows[4200] = array![1];
    assert_eq!(
        outcomes(WriteOptions::new(), &rows),
        [0; 2].map(|_| (ErrorKind::Shape, vec![4200]))
    );

    let failing = (0..5000)
        .map(|row| if row < 4999 { Ok(row) } else { Err(Error::new(ErrorKind::Archive, "mine")) });
    assert_eq!(WriteOptions::new().save_rows(&path, failing).unwrap_err().message(), "mine");
    assert_eq!(
        (read_npy::<_, i32>(&path).unwrap(), names_in(folder.path())),
        (7, vec!["a.npy".into()])
    );
}

#[test]
fn records_and_text_come_one_by_one_if_their_width_is_stated() {
    #[derive(Element, Clone)]
    struct Named {
        #[npy(dtype = "U3")]
        name: String,
    }
    let folder = folder();
    let path = folder.path().join("a.npy");
    let table = Array1::from_iter(["a", "bcd", "toolong"].map(|name| Named { name: name.into() }));
    WriteOptions::new()
        .save_rows(&path, table.iter().take(2).cloned().map(Ok::<_, Error>))
        .unwrap();
    assert_eq!(fs::read(&path).unwrap(), saved(&table.slice(s![..2])));
    let error =
        WriteOptions::new().save_rows(&path, table.into_iter().map(Ok::<_, Error>)).unwrap_err();
    assert_eq!((error.kind(), error.index()), (ErrorKind::Value, Some(&[2][..])));
    assert_eq!(
        WriteOptions::new().save_rows(&path, [Ok::<_, Error>("a")]).unwrap_err().kind(),
        ErrorKind::DType
    );
}
