//! The flags of `npy show` that choose what is printed, and `--field`.

use ndarray::array;
use ndnpy::{AnyArray, write_npy};
use serde_json::json;

use crate::shell::Shell;

#[test]
fn all_and_precision_work_as_numpy_print_options() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &(0..2000).collect::<Vec<i32>>()).unwrap();
    let all = shell.run("show a.npy --all", 0);
    let numbers = all
        .trim_matches(['[', ']', '\n'])
        .split_whitespace()
        .map(|word| word.parse::<i32>().unwrap());
    assert!(numbers.eq(0..2000));
    write_npy(shell.path("a.npy"), &[1.0 / 3.0, 2.5]).unwrap();
    assert_eq!(shell.run("show a.npy --precision 3", 0), "[0.333 2.5  ]\n");
}

#[test]
fn narrow_floats_print_as_in_numpy() {
    assert_eq!(AnyArray::new(&[1e-4f32]).unwrap().to_string(), "[0.0001]");
    assert_eq!(AnyArray::new(&[half::f16::from_f32(0.015625)]).unwrap().to_string(), "[0.01563]");
    let wide = [0.015625, 1024.0].map(half::f16::from_f32);
    assert_eq!(AnyArray::new(&wide).unwrap().to_string(), "[1.563e-02 1.024e+03]");
}

#[test]
fn statistics_can_be_taken_along_an_axis() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &array![[1.0, f64::NAN], [5.0, 2.0]]).unwrap();
    let columns = json!({"min": [1.0, 2.0], "max": [5.0, 2.0], "mean": [3.0, 2.0], "nan": [0, 1], "std": [2.0, 0.0]});
    assert_eq!(shell.json("show a.npy --stats --axis 0"), columns);
    assert!(shell.run("show a.npy --stats --axis -1", 0).ends_with("std   [0.  1.5]\n"));
    assert!(shell.run("show a.npy --stats --axis 2", 2).contains("out of range"));
}

#[test]
fn a_field_can_be_chosen_wherever_values_are_read() {
    let shell = Shell::new();
    std::fs::write(shell.path("a.csv"), "x,y\n1,2\n3,4\n").unwrap();
    std::fs::write(shell.path("b.csv"), "x,y\n0,2\n0,4\n").unwrap();
    assert_eq!(shell.run("show a.csv --field y", 0), "[2 4]\n");
    shell.run("diff a.csv b.csv --field y", 0);
    shell.run("diff a.csv b.csv --field x", 1);
    assert_eq!(shell.run("convert a.csv - --format csv --field x", 0), "1\n3\n");
    assert_eq!(shell.run("concat a.csv b.csv - --format csv --field x", 0), "1\n3\n0\n0\n");
    assert!(shell.run("plot a.csv --field y", 0).starts_with("a.csv[\"y\"]"));
    assert!(shell.run("plot a.csv", 2).contains("--field"));
    assert!(shell.run("show a.csv --field z", 2).contains("\"z\""));
}
