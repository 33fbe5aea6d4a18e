//! `npy diff` calls values equal exactly where Python does.

use std::fs;

use ndarray::{Array3, Order};
use ndnpy::{NpzWriter, WriteOptions, write_npy};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{array, saved, unzip};

const PAIRS: &[u8] = include_bytes!("../../../fixtures/comparisons.npz");

/// Puts a pair of files from the fixtures in the shell's folder, as `a.npy` and `b.npy`.
fn take_pair(shell: &Shell, pair: &str) {
    for name in ["a.npy", "b.npy"] {
        fs::write(shell.path(name), unzip(PAIRS, &format!("{pair}/{name}"))).unwrap();
    }
}

#[test]
fn no_rounding_makes_two_values_equal() {
    let shell = Shell::new();
    let archive = ndnpy::NpzReader::from_bytes(PAIRS).unwrap();
    let names = archive.names().unwrap();
    assert!(names.len() > 60);
    // The command reads long doubles only on x86, where their format is known.
    let is_readable = |pair: &&str| cfg!(target_arch = "x86_64") || !pair.contains("long");
    for pair in names.iter().filter_map(|name| name.strip_suffix("/a")).filter(is_readable) {
        take_pair(&shell, pair);
        for line in ["diff a.npy b.npy", "diff b.npy a.npy"] {
            let status = shell.feed(line, &[]).status.code();
            assert_eq!(status, Some(i32::from(pair.starts_with("unequal"))), "{pair}: {line}");
        }
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the command knows only x86's long double")]
fn long_doubles_keep_their_precision_and_range() {
    let shell = Shell::new();
    take_pair(&shell, "unequal/long_last_bit");
    assert!(shell.run("diff a.npy b.npy --atol 8e-19", 1).contains("8.673617379884035e-19"));
    shell.run("diff a.npy b.npy --atol 9e-19", 0);
    assert_eq!(shell.run("show b.npy --json", 0), "1.0000000000000000009\n");

    take_pair(&shell, "unequal/long_huge");
    assert!(shell.run("diff a.npy b.npy --rtol 0.9", 1).contains("over 1e+308"));
    shell.run("diff a.npy b.npy --rtol 1.1", 0);
    assert_eq!(shell.run("show a.npy", 0), "1e+400\n");
    assert_eq!(shell.json("show b.npy"), json!("1e+500"));
    assert!(shell.run("show a.npy --stats", 2).contains("out of its range"));

    take_pair(&shell, "unequal/long_complex");
    let wanted = "{\"real\": 1, \"imag\": 1.0000000000000000009}\n";
    assert_eq!(shell.run("show b.npy --json", 0), wanted);
}

#[test]
fn pickled_text_with_a_surrogate_is_still_text() {
    let shell = Shell::new();
    take_pair(&shell, "unequal/surrogates_pickled");
    assert_eq!(shell.json("show a.npy"), json!({"value": {"repr": "'a\\udc80'"}}));
}

#[test]
fn members_that_differ_only_by_the_extension_are_told_apart() {
    let shell = Shell::new();
    let archive = |name: &str, members: &[(&str, i32)]| {
        let mut npz = NpzWriter::create(shell.path(name)).unwrap();
        for (member, value) in members {
            npz.add_file(*member, &saved(value)[..]).unwrap();
        }
        npz.finish().unwrap();
    };
    archive("both.npz", &[("a", 1), ("a.npy", 2)]);
    archive("reordered.npz", &[("a.npy", 2), ("a", 1)]);
    archive("bare.npz", &[("a", 2)]);
    archive("usual.npz", &[("a.npy", 2)]);
    shell.run("diff both.npz both.npz", 0);
    shell.run("diff both.npz reordered.npz", 0);
    shell.run("diff bare.npz usual.npz", 0);
    assert!(shell.run("diff both.npz usual.npz", 1).starts_with("a: only in both.npz\na.npy: the"));
    assert_eq!(shell.json("show both.npz"), json!({"a": 1, "a.npy": 2}));
}

#[test]
fn large_arrays_of_different_orders_are_compared_everywhere() {
    let shell = Shell::new();
    let mut values = Array3::from_shape_fn((1100, 3, 1050), |(i, j, k)| (i * 7 + j * 3 + k) as i16);
    write_npy(shell.path("c.npy"), &values).unwrap();
    // In C order the first comes first, though it lies in a later tile than the second.
    for index in [[5, 2, 1049], [6, 0, 0], [1099, 2, 1049]] {
        values[index] += 4;
    }
    WriteOptions::new().order(Order::F).save(shell.path("f.npy"), &values).unwrap();
    shell.run("convert f.npy stored.npz", 0);
    shell.run("convert f.npy deflated.npz --compress=1", 0);
    let wanted = "3 of 3465000 values differ; the largest error is 4.0 at [5, 2, 1049]\n";
    for other in ["f.npy", "stored.npz", "deflated.npz"] {
        assert_eq!(shell.run(&format!("diff c.npy {other}"), 1), wanted);
    }
    let piped = shell.feed("diff c.npy -", &fs::read(shell.path("f.npy")).unwrap());
    assert_eq!(piped.stdout, wanted.as_bytes());
    assert!(shell.run("diff f.npy c.npy", 1).ends_with("at [6, 0, 0]\n"));

    let mut damaged = fs::read(shell.path("stored.npz")).unwrap();
    damaged[1000] ^= 1;
    fs::write(shell.path("stored.npz"), damaged).unwrap();
    assert!(shell.run("diff c.npy stored.npz", 2).contains("CRC"));
    assert!(shell.feed("diff - @arrays/i4.npy", &array("i4_big_fortran")).status.success());
}

#[test]
fn members_can_be_chosen_and_the_outcome_printed_as_json() {
    let shell = Shell::new();
    shell.archive("a.npz", &[("same", &[1.0]), ("w", &[1.0, 2.0])]);
    shell.archive("b.npz", &[("same", &[1.0]), ("w", &[1.0, 2.5])]);
    assert_eq!(shell.run("diff a.npz b.npz --member same", 0), "same: the one value is equal\n");
    assert!(shell.run("diff a.npz b.npz --member absent", 2).contains("absent"));
    shell.run("convert a.npz w.npy --member w", 0);
    shell.run("diff w.npy a.npz --member w", 0);
    let list: serde_json::Value = shell.run("diff a.npz b.npz --json", 1).parse().unwrap();
    assert!(list[0]["equal"] == true && list[0]["index"].is_null());
    assert!(list[1]["name"] == "w" && list[1]["differing"] == 1 && list[1]["max_error"] == 0.5);
    assert_eq!(list[1]["index"], serde_json::json!([1]));
}
