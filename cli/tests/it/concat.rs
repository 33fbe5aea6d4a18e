//! `npy concat`

use std::fs;

use ndarray::{Array3, ArrayD, Axis, concatenate, stack};
use ndnpy::{read_npy, write_npy};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{array, saved};

#[test]
fn arrays_join_along_any_axis_whatever_their_order() {
    let shell = Shell::new();
    let a = Array3::from_shape_fn((3, 40, 40), |(i, j, k)| (i * 1600 + j * 40 + k) as i32);
    let b = (-&a.t()).as_standard_layout().into_owned().reversed_axes();
    write_npy(shell.path("a.npy"), &a).unwrap();
    write_npy(shell.path("b.npy"), &b).unwrap();
    let views = [a.view(), b.view(), a.view()];
    for axis in 0..3 {
        shell.run(&format!("concat a.npy b.npy a.npy out.npy --force --axis {axis}"), 0);
        let joined: Array3<i32> = read_npy(shell.path("out.npy")).unwrap();
        assert_eq!(joined, concatenate(Axis(axis), &views).unwrap());
        shell.run(
            &format!("concat a.npy b.npy a.npy out.npy --force --stack --axis -{}", 3 - axis),
            0,
        );
        let stacked: ArrayD<i32> = read_npy(shell.path("out.npy")).unwrap();
        assert_eq!(stacked, stack(Axis(axis + 1), &views).unwrap().into_dyn());
    }
    assert!(shell.run("concat a.npy @example.npy new.npy", 2).contains("(4, 3) does not go with"));
    assert!(shell.run("concat a.npy out.npy --force --axis 3", 2).contains("out of range"));
    shell.run("concat @arrays/i4_big_fortran.npy out.npy --force --dtype <i4", 0);
    assert_eq!(fs::read(shell.path("out.npy")).unwrap(), array("i4"));
}

#[test]
fn dtypes_widen_and_no_value_changes_unasked() {
    let shell = Shell::new();
    let join = |a: Vec<u8>, b: Vec<u8>| shell.feed("concat - -", &[a, b].concat());
    assert_eq!(join(saved(&[255u8]), saved(&[-1i8])).stdout, saved(&[255i16, -1]));
    assert_eq!(join(saved(&[1i64]), saved(&[0.5f32])).stdout, saved(&[1.0, 0.5]));
    assert_eq!(join(saved(&["a"]), saved(&["bcd"])).stdout, saved(&["a", "bcd"]));
    assert_eq!(join(saved(&[i64::MAX - 1]), saved(&[0.5])).status.code(), Some(2));
    assert_eq!(join(saved(&["a"]), saved(&[0.5])).status.code(), Some(2));
}

#[test]
fn archives_join_member_by_member() {
    let shell = Shell::new();
    shell.archive("a.npz", &[("x", &[1.0]), ("y", &[2.0])]);
    shell.archive("b.npz", &[("y", &[4.0]), ("x", &[3.0])]);
    shell.run("concat a.npz b.npz all.npz", 0);
    assert_eq!(shell.json("show all.npz"), json!({"x": [1.0, 3.0], "y": [2.0, 4.0]}));
    assert_eq!(shell.run("concat a.npz b.npz - --member y --format csv", 0), "2.0\n4.0\n");
    assert!(shell.run("concat a.npz b.npz a.npz --member y", 2).contains("would be lost"));
    assert!(shell.run("concat a.npz @example.npy new.npz", 2).contains("same names"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn neither_memory_nor_open_files_limit_a_join() {
    let shell = Shell::new();
    ndnpy::write_zeroed_npy::<u64, _>(&fs::File::create(shell.path("a.npy")).unwrap(), [512, 512])
        .unwrap();
    let script = format!(
        "ulimit -n 32; ulimit -d 150000; \"$0\" concat {}- --axis 1 | wc -c",
        "a.npy ".repeat(150)
    );
    let mut command = std::process::Command::new("sh");
    let output = command
        .args(["-c", &script, env!("CARGO_BIN_EXE_npy")])
        .current_dir(shell.path("."))
        .output();
    assert_eq!(output.unwrap().stdout, format!("{}\n", 128 + (300 << 20)).as_bytes());
}

#[test]
fn a_slice_of_a_join_hides_no_damage() {
    let shell = Shell::new();
    let mut archive = fs::read(crate::support::fixture("archives/stored.npz")).unwrap();
    archive[200] ^= 1;
    fs::write(shell.path("a.npz"), archive).unwrap();
    assert!(shell.run("concat a.npz a.npz b.npy --member x --slice :1", 2).contains("CRC"));
}
