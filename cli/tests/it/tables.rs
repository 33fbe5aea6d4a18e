//! Pickled tables, structs and matrices keep their names and shapes in every command.

use std::fs;

use serde_json::json;

use crate::shell::Shell;
use crate::support::{fixture, unzip};

/// A folder with a file for each of these members of the fixture.
fn with(names: &[&str]) -> Shell {
    let (shell, archive) = (Shell::new(), fs::read(fixture("libraries/tables.npz")).unwrap());
    for name in names.iter().map(|name| format!("{name}.npy")) {
        fs::write(shell.path(&name), unzip(&archive, &name)).unwrap();
    }
    shell
}

#[test]
fn swapped_names_and_other_shapes_differ() {
    let shell = with(&["edges", "swapped", "small", "large"]);
    shell.run("diff edges.npy swapped.npy", 1);
    assert!(shell.run("diff small.npy large.npy", 1).contains("_shape: 2 of 2 values differ"));
    shell.run("convert large.npy large.npy --format npz --unpickle --force", 0);
    assert_eq!(shell.json("show large.npy __state__/_shape"), json!([11, 12]));
}

#[test]
fn tables_of_any_shape_convert_to_csv() {
    let shell = with(&["values", "dicts", "timed"]);
    assert_eq!(shell.run("convert values.npy - --format csv", 0), "a,1.5,1\nb,2.5,2\n");
    assert_eq!(shell.run("convert dicts.npy - --format csv", 0), "name,v,n\na,1.5,1\nb,2.5,2\n");
    assert_eq!(shell.json("show dicts.npy --field v"), json!([1.5, 2.5]));
    assert!(shell.run("convert timed.npy t.csv", 2).contains("`--cast lossy`"));
    let table = shell.run("convert timed.npy - --format csv --cast lossy --unpickle", 0);
    assert_eq!(table.lines().nth(2), Some("b,2.5,2,2024-03-01T23:00:00.000000,nan"));
}

#[test]
fn fields_that_hold_arrays_are_members() {
    let shell = with(&["struct", "in_dict"]);
    shell.run("convert struct.npy s.npz --unpickle", 0);
    assert_eq!(
        shell.json("show s.npz --slice 0"),
        json!({"gain": [0.0, 1.0, 2.0], "bias": [1.0, 2.0, 3.0]})
    );
    assert_eq!(shell.json("show in_dict.npy")["t"][1], json!({"name": "b", "v": 2.5, "n": 2}));
    assert!(shell.run("info @libraries/tables.npz", 0).contains("in_dict/t "));
    shell.run("convert @libraries/tables.npz row.npz --unpickle --member grid/0", 0);
    assert_eq!(
        shell.json("show row.npz grid/0"),
        json!({"grid/0/0": [0], "grid/0/1": [0, 1], "grid/0/2": [0, 1, 2]})
    );
}

#[test]
fn a_pickled_matrix_is_the_same_as_its_archive_and_its_dense_array() {
    let shell = with(&["csr", "coo"]);
    for name in ["csr", "coo"] {
        shell.run(&format!("convert {name}.npy {name}.npz"), 0);
        ndnpy::read_npz::<_, ndnpy::SparseMatrix<f64>>(shell.path(&format!("{name}.npz"))).unwrap();
        shell.run(&format!("diff {name}.npy csr.npz"), 0);
        shell.run(&format!("convert {name}.npz dense.npy"), 0);
        assert_eq!(
            shell.json("show dense.npy --slice :2"),
            json!([[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]])
        );
        shell.run(&format!("diff dense.npy {name}.npy"), 0);
    }
}

#[test]
fn an_array_with_attributes_converts_with_them_or_says_so() {
    let shell = Shell::new();
    shell.run("convert @objects/attributes.npy a.npz --unpickle", 0);
    let all = shell.json("show a.npz");
    assert_eq!(
        (&all["speeds"], &all["speeds/__state__/unit"]),
        (&json!([1.5, 2.0]), &json!("m/s"))
    );
    let [_, warnings] = shell.outputs("convert @objects/attributes.npy a.safetensors", 0);
    assert!(warnings.contains("speeds/__state__/unit: left out"), "{warnings}");
}
