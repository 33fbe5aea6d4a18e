//! Any file as named arrays.

use std::fs;
use std::io::Read;

use ndnpy::{AnyArray, Entry, ErrorKind, Layout, Loss, NpzWriter, Object, Tree, Unfold};

use crate::support::{all, array, fixture, npy, saved};

fn names<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<&'a str> {
    entries.into_iter().map(Entry::name).collect()
}

fn tables(how: Unfold) -> Tree {
    let mut tree = Tree::open(fixture("libraries/tables.npz")).unwrap();
    tree.unfold(how, |_| true).unwrap();
    tree
}

fn shown(entry: &Entry) -> String {
    entry.dataset().unwrap().read::<AnyArray>().unwrap().to_string()
}

#[test]
fn a_series_is_numbered_and_what_follows_it_is_a_loss() {
    let file = [array("i4"), array("f8"), b"the rest".into()].concat();
    let tree = Tree::from_source("log.npy", file).unwrap();
    assert_eq!((tree.layout(), names(tree.entries())), (Layout::Series, vec!["arr_0", "arr_1"]));
    assert_eq!(
        tree.entries().iter().map(Entry::loss).collect::<Vec<_>>(),
        [None, Some(Loss::BytesAfterData(8))]
    );
    let mut bytes = Vec::new();
    tree.find("arr_1").unwrap().bytes().unwrap().read_to_end(&mut bytes).unwrap();
    assert_eq!(bytes, array("f8"));

    let cut = Tree::from_source("cut.npy", array("f8")[..140].to_vec()).unwrap();
    let error = cut.entries()[0].check_len().unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Truncated, Some("cut.npy".as_ref())));
}

#[test]
fn what_lies_around_an_archive_is_a_loss() {
    let mut out = NpzWriter::new(Vec::new());
    ["layers/1/w", "layers/1/b", "layers/10/w"]
        .iter()
        .for_each(|name| out.add_array(*name, &[1]).unwrap());
    let archive = out.finish().unwrap();
    let tree =
        Tree::from_source("a.npz", [&archive, &archive, &saved(&[1u8])[..]].concat()).unwrap();
    assert_eq!(
        tree.losses(),
        [Loss::BytesBeforeArchive(archive.len() as u64), Loss::BytesAfterArchive(129)]
    );
    assert_eq!(names(tree.select("layers/1")), ["layers/1/w", "layers/1/b"]);
    assert!(tree.select("layer").is_empty() && tree.find("layer").unwrap_err().is_not_found());
}

#[test]
fn structs_grids_and_attributes_become_members() {
    let tree = tables(Unfold::Plain);
    assert_eq!(names(tree.select("struct")), ["struct/gain", "struct/bias"]);
    assert_eq!(names(tree.select("grid/1")), ["grid/1/0", "grid/1/1", "grid/1/2"]);
    assert_eq!(shown(&tree.find("grid/1/0").unwrap()), "[0 1 2 3]");
    let shape = tree.find("large/__state__/_shape").unwrap();
    assert_eq!((shown(&shape), shape.is_attribute()), ("[11 12]".into(), true));
    assert_eq!(shape.pickle().unwrap().name(), "large");

    // Nothing has to be unfolded for a value to be found.
    let tree = Tree::open(fixture("libraries/tables.npz")).unwrap();
    assert_eq!(shown(&tree.find("grid/0/1").unwrap()), "[0 1]");
    assert_eq!(*tree.find("dicts/1/name").unwrap().value().unwrap(), Object::from("b"));
}

#[test]
fn tables_in_other_shapes_become_records() {
    let tree = tables(Unfold::Plain);
    for (name, fields) in [
        ("values", ["f0", "f1", "f2"]),
        ("dicts", ["name", "v", "n"]),
        ("in_dict/t", ["name", "v", "n"]),
    ] {
        let entry = tree.find(name).unwrap();
        assert_eq!(shown(&entry), "[('a', 1.5, 1) ('b', 2.5, 2)]", "{name}");
        assert!(
            entry.header().unwrap().dtype().fields().iter().map(|field| field.name()).eq(fields)
        );
        assert_eq!(entry.has_unnamed_columns(), name == "values");
    }
}

#[test]
fn a_pickled_sparse_matrix_is_one_as_from_save_npz() {
    let matrices = tables(Unfold::Dicts).sparse_matrices();
    assert_eq!(
        matrices.iter().map(|own| (own.name(), own.format())).collect::<Vec<_>>(),
        [("csr", "csr"), ("coo", "coo")]
    );
    for matrix in matrices {
        let dense = matrix.read().unwrap().into_dense().unwrap();
        assert_eq!(
            dense.read::<ndarray::Array2<f64>>().unwrap().into_flat(),
            ndarray::Array1::range(0.0, 12.0, 1.0)
        );
        assert_eq!(dense.read_slice::<Vec<f64>>(ndarray::s![.., 0]).unwrap(), [0.0, 3.0, 6.0, 9.0]);
    }
}

#[test]
fn every_entry_of_every_fixture_is_found_by_its_name_and_has_its_header() {
    for (name, file) in all("objects") {
        for how in [Unfold::Dicts, Unfold::Items, Unfold::Plain] {
            let mut tree = Tree::from_source(&name, file.clone()).unwrap();
            tree.unfold(how, |_| true).unwrap();
            for entry in tree.entries() {
                let (header, place) = (entry.header().unwrap(), (&name, how, entry.name()));
                assert_eq!(entry.dataset().unwrap().header(), header, "{place:?}");
                if tree.layout() == Layout::Named {
                    assert_eq!(
                        tree.find(entry.name()).unwrap().header().unwrap(),
                        header,
                        "{place:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_pickle_that_cannot_be_read_hides_no_other() {
    let dict =
        saved(&Object::from_iter([("a/b", Object::from(1)), ("a", Object::from_iter([("b", 2)]))]));
    let mut out = NpzWriter::new(Vec::new());
    out.add_file("cut.npy", &dict[..dict.len() - 9]).unwrap();
    out.add_file("whole.npy", &dict[..]).unwrap();
    let mut tree = Tree::from_source("a.npz", out.finish().unwrap()).unwrap();
    assert_eq!(tree.unfold(Unfold::Dicts, |_| true).unwrap_err().member(), Some("cut"));
    assert_eq!(names(tree.entries()), ["cut", "whole/a/b", "whole/a/b#2"]);
}

#[test]
fn every_file_that_a_release_wrote_opens_whole() {
    let files = fs::read_dir(fixture("released")).unwrap().map(|file| file.unwrap().path());
    let files: Vec<_> = files.filter(|path| path.extension().unwrap() != "md").collect();
    assert!(files.len() >= 8);
    for path in files {
        let tree = Tree::open(&path).unwrap();
        assert!(tree.losses().is_empty() && !tree.entries().is_empty(), "{path:?}");
        for entry in tree.entries() {
            let mut bytes = Vec::new();
            entry.bytes().unwrap().read_to_end(&mut bytes).unwrap();
            if entry.is_array() {
                assert_eq!(
                    entry.dataset().unwrap().read_objects().unwrap().shape(),
                    npy(&bytes).shape()
                );
            }
        }
    }
}
