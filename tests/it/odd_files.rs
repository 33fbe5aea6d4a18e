//! Files that would give wrong values, or lose some, if they were read the obvious way.

use ndarray::{Array2, ArrayD, s};
use ndnpy::{AnyArray, Dataset, NpyReader, NpzReader, NpzWriter, ReadNpyExt, ViewNpyExt};

use crate::support::{npy, odd_file, read, saved, says};

#[test]
fn a_pickle_is_never_read_as_numbers() {
    for name in ["table.npy", "nested_table.npy"] {
        let (file, advice) = (odd_file(name), &["object", "read_objects"]);
        each_source!(&file, |open| {
            says(open().field("t").read::<Vec<f64>>(), advice);
            says(open().field("t").read_rows::<Vec<f64>>(&[0]), advice);
            says(open().field("t").read_slice::<f64>(s![0]), advice);
            says(open().field("t").read::<AnyArray>(), advice);
            says(
                open()
                    .field("t")
                    .batches::<Vec<f64>>(1)
                    .and_then(Iterator::collect::<Result<Vec<_>, _>>),
                advice,
            );
            says(ndnpy::WriteNpyExt::write_npy(&open().field("t").into_lazy(), Vec::new()), advice);
        });
        says(Dataset::from_source(file.clone()), advice);
        says(ndarray::ArrayViewD::<f64>::view_npy(&file), &["object"]);
        says(AnyArray::from_bytes(npy(&file).header().clone(), &[0; 24]), &["object"]);
    }
}

#[test]
fn a_series_gives_each_array_and_a_plain_read_the_first() {
    let file = odd_file("series.npy");
    let matrix =
        Array2::from_shape_fn((4, 3), |(row, column)| (3 * row + column) as f64).into_dyn();
    assert_eq!(read::<ArrayD<f64>>(&file), matrix);
    each_source!(&file, |open| {
        let arrays: Vec<ArrayD<f64>> = open().arrays().collect::<Result<_, _>>().unwrap();
        assert_eq!(arrays, [matrix.clone(), ndarray::array![1.0, 2.0].into_dyn(), matrix.clone()]);
    });
    let cut: Vec<_> =
        npy(&file[..file.len() - 1]).arrays::<AnyArray>().map(|array| array.is_ok()).collect();
    assert_eq!(cut, [true, true, false]);
}

#[test]
fn a_series_goes_on_past_a_pickle() {
    each_source!(&odd_file("mixed_series.npy"), |open| {
        let mut npy = open();
        assert!(npy.next_array().unwrap() && npy.header().dtype().has_objects());
        assert!(npy.next_array().unwrap());
        assert_eq!(npy.read::<String>().unwrap(), "done");
        assert!(!npy.next_array().unwrap());
    });
}

#[test]
fn a_file_written_in_text_mode_is_refused() {
    let file = odd_file("crlf.npy");
    says(ArrayD::<f64>::read_npy(&file[..]), &["text mode"]);
    says(NpyReader::from_bytes(&file), &["text mode"]);
    says(ndarray::ArrayViewD::<f64>::view_npy(&file), &["text mode"]);
}

#[test]
fn an_archive_has_all_the_members_that_python_lists() {
    let npz = NpzReader::from_bytes(odd_file("miscounted.npz")).unwrap();
    assert_eq!(npz.names().unwrap(), ["a", "b", "bzip2"]);
    assert_eq!(npz.read::<i64>("b").unwrap(), 2);
    let npz = NpzReader::from_bytes(odd_file("empty_extra.npz")).unwrap();
    assert_eq!(npz.read::<i64>("a").unwrap(), 1);
}

#[test]
fn an_archive_tells_what_it_hides() {
    let npz = NpzReader::open(crate::support::fixture("archives/mixed.npz")).unwrap();
    assert_eq!((npz.hidden_members().collect(), npz.prefix_len()), (vec!["twice.npy"], 0));

    let first = odd_file("three.npz");
    let mut second = NpzWriter::new(first.clone());
    second.add_file("c.npy", &saved(&4)[..]).unwrap();
    let npz = NpzReader::from_bytes(second.finish().unwrap()).unwrap();
    assert_eq!((npz.names().unwrap(), npz.prefix_len()), (vec!["c".into()], first.len() as u64));
}

#[test]
fn an_empty_member_of_a_stream_is_recovered() {
    let mut zip = zip::ZipWriter::new_stream(Vec::new());
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    ["a", "b"].into_iter().for_each(|name| zip.start_file(name, stored).unwrap());
    let (archive, folder) = (zip.finish().unwrap().into_inner(), crate::support::folder());
    let cut = crate::support::written(&folder, "cut.npz", &archive[..archive.len() - 30]);
    assert_eq!(NpzReader::recover(cut).unwrap().0.names().unwrap(), ["a", "b"]);
}
