//! When a command may replace a file, and that it then loses nothing.

use std::fs;
use std::io::Write;

use ndnpy::{NpzReader, NpzWriter, SparseMatrix, read_npz, write_npy};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{fixture, saved};

#[test]
fn a_file_is_replaced_only_in_its_own_format_and_by_itself_or_one_input() {
    let shell = Shell::new();
    let (npy, grib) = (saved(&[9.0]), b"GRIB\0\0\0\x02 and so on".to_vec());
    let npz = fs::read(fixture("archives/stored.npz")).unwrap();
    ["a.npy", "b.npy"].iter().for_each(|name| write_npy(shell.path(name), &[1.0]).unwrap());
    shell.archive("c.npz", &[("c", &[1.0])]);
    fs::create_dir(shell.path("folder")).unwrap();
    for (line, out, old, is_allowed) in [
        ("convert a.npy out.npy", "out.npy", &npy, true),
        ("convert a.npy out.npy", "out.npy", &npz, false),
        ("convert a.npy day.0001", "day.0001", &grib, false),
        ("convert c.npz out.npz", "out.npz", &npz, true),
        ("convert a.npy c.npz out.npz --compress", "out.npz", &npz, false),
        ("convert a.npy out.npz out.npz", "out.npz", &npz, true),
        ("convert a.npy b.npy out.npz", "out.npz", &Vec::new(), true),
        ("convert a.npy out.csv", "out.csv", &b"1,2\n".to_vec(), true),
        ("convert a.npy out.csv", "out.csv", &npy, false),
        ("convert a.npy out.safetensors", "out.safetensors", &npy, false),
        ("convert a.npy b.npy folder", "folder/a.npy", &npy, true),
        ("convert a.npy b.npy folder", "folder/a.npy", &grib, false),
        ("concat a.npy b.npy out.npy", "out.npy", &npy, false),
        ("concat a.npy out.npy", "out.npy", &npy, false),
        ("concat out.npy a.npy out.npy", "out.npy", &npy, true),
        ("repair a.npy out.npy", "out.npy", &npy, true),
        ("repair a.npy data", "data", &grib, false),
        ("plot a.npy -o out.png", "out.png", &npy, false),
    ] {
        fs::write(shell.path(out), old).unwrap();
        if !is_allowed {
            assert!(shell.run(line, 2).contains("`--force`"), "{line}");
            assert_eq!(&fs::read(shell.path(out)).unwrap(), old, "{line}");
        }
        shell.run(&format!("{line} --no-sync{}", if is_allowed { "" } else { " --force" }), 0);
        assert_ne!(&fs::read(shell.path(out)).unwrap(), old, "{line}");
    }
}

#[test]
fn a_name_that_two_inputs_have_is_an_error() {
    let shell = Shell::new();
    write_npy(shell.path("w.npy"), &[2.0]).unwrap();
    shell.archive("all.npz", &[("w", &[1.0])]);
    for line in ["w.npy all.npz all.npz", "all.npz w.npy all.npz", "w.npy all.npz new.npz"] {
        assert!(shell.run(&format!("convert {line}"), 2).contains("\"w\""));
    }
    assert_eq!(shell.json("show all.npz"), json!({"w": [1.0]}));
}

/// Runs `line`, which must read standard input last, and calls `meanwhile` once it has opened the others.
fn status_after(shell: &Shell, line: &str, meanwhile: impl FnOnce()) -> Option<i32> {
    let mut process = shell.command(line).spawn().unwrap();
    // No pipe holds this much, so the write returns only when the command is reading.
    let (file, mut pipe) = (saved(&vec![5.0; 300_000]), process.stdin.take().unwrap());
    pipe.write_all(&file[..file.len() - 1]).unwrap();
    meanwhile();
    pipe.write_all(&file[file.len() - 1..]).unwrap();
    drop(pipe);
    process.wait_with_output().unwrap().status.code()
}

#[test]
fn converting_onto_itself_undoes_no_update() {
    let shell = Shell::new();
    for (flags, status) in [("", 0), (" --dtype f4", 2)] {
        shell.archive("all.npz", &[("a", &[1.0]), ("b", &[1.0])]);
        let update = || {
            let mut npz = NpzWriter::update(shell.path("all.npz")).unwrap();
            npz.add_array("a", &[2.0]).unwrap();
            npz.add_array("c", &[3.0]).unwrap();
            npz.finish().unwrap();
        };
        assert_eq!(
            status_after(&shell, &format!("convert all.npz - all.npz{flags}"), update),
            Some(status)
        );
        let npz = NpzReader::open(shell.path("all.npz")).unwrap();
        assert_eq!(
            ["a", "b", "c"].map(|name| npz.read::<Vec<f64>>(name).unwrap()[0]),
            [2.0, 1.0, 3.0]
        );
        assert_eq!(npz.contains("arr_0"), status == 0);
    }
}

#[test]
fn a_join_never_mixes_two_versions_of_an_input() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &[1.0]).unwrap();
    let rewrite = || fs::write(shell.path("a.npy"), saved(&[2.0, 2.0])).unwrap();
    assert_eq!(status_after(&shell, "concat a.npy - out.npy", rewrite), Some(2));
    let replace = || write_npy(shell.path("a.npy"), &[3.0]).unwrap();
    assert_eq!(status_after(&shell, "concat a.npy - a.npy", replace), Some(2));
    assert_eq!(shell.json("show a.npy"), json!([3.0]));
}

#[test]
fn only_the_values_of_a_sparse_matrix_are_cast() {
    let shell = Shell::new();
    let parts =
        ndnpy::SparseParts::Coo { coords: vec![vec![1].into(), vec![2].into()], data: vec![0.1] };
    ndnpy::write_npz(shell.path("m.npz"), &SparseMatrix::new(&[2, 3], parts).unwrap()).unwrap();
    assert!(shell.run("convert m.npz m.npz --dtype f4", 2).contains("`--cast round`"));
    shell.run("convert m.npz m.npz --dtype f4 --cast round", 0);
    let npz = NpzReader::open(shell.path("m.npz")).unwrap();
    assert_eq!(
        (npz.read::<Vec<i32>>("col").unwrap(), npz.read::<Vec<i64>>("shape").unwrap()),
        (vec![2], vec![2, 3])
    );
    assert_eq!(
        read_npz::<_, SparseMatrix<f32>>(shell.path("m.npz")).unwrap().triplets().unwrap(),
        [(1, 2, 0.1)]
    );
    for line in [
        "convert m.npz part.npz --slice :1",
        "convert m.npz half.npz --dtype f2 --cast round",
        "concat m.npz m.npz two.npz --stack",
    ] {
        assert!(shell.run(line, 2).contains("sparse"));
    }
}

#[test]
fn a_document_that_is_a_zip_file_is_no_archive_to_replace() {
    let shell = Shell::new();
    let mut document = NpzWriter::create(shell.path("a.zip")).unwrap();
    document.add_file("thesis.txt", &b"years of work"[..]).unwrap();
    document.finish().unwrap();
    assert!(shell.run("convert @example.npy a.zip", 2).contains("`--force`"));
}

#[test]
fn naming_a_key_does_not_take_its_dict_apart_in_place() {
    let shell = Shell::new();
    fs::copy(fixture("libraries/tables.npz"), shell.path("a.npz")).unwrap();
    assert!(shell.run("convert a.npz a.npz --member in_dict/t", 2).contains("apart"));
}
