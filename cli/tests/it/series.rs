//! Files that hold more than `np.load` shows: a series, bytes after the data, and hidden members.

use std::fs;

use ndnpy::{Compression, NpyReader, read_npy};
use serde_json::json;

use crate::shell::Shell;
use crate::support::{array, fixture, names_in, saved, unzip, zipped};

/// What three calls of `np.save` on one file leave.
fn log(last: &str) -> Vec<u8> {
    [array("i4"), fs::read(fixture("objects/labels.npy")).unwrap(), array(last)].concat()
}

/// Checks that the command succeeds, and returns all that it printed.
#[track_caller]
fn said(shell: &Shell, line: &str) -> String {
    let output = shell.feed(line, &[]);
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{line}: {text}");
    text
}

#[test]
fn every_command_sees_each_array_of_a_series() {
    let shell = Shell::new();
    fs::write(shell.path("a.npy"), log("scalar")).unwrap();
    fs::write(shell.path("b.npy"), log("f8")).unwrap();
    let listing = shell.json("info a.npy");
    assert_eq!([&listing[1]["dtype"], &listing[2]["name"]], ["|O", "arr_2"]);
    assert_eq!(shell.json("show a.npy")["arr_1"], json!(["cat", "dog", "cat"]));
    assert_eq!(shell.feed("show - arr_2", &log("scalar")).stdout, b"2.5\n");
    assert_eq!(shell.run("check a.npy", 0), "ok: a.npy\n");
    shell.run("diff a.npy a.npy", 0);
    assert!(shell.run("diff a.npy b.npy", 1).contains("arr_2: the shapes differ"));
    assert!(shell.run("diff @arrays/i4.npy a.npy", 1).ends_with("arr_2: only in a.npy\n"));

    shell.run("convert a.npy copy.npy", 0);
    assert_eq!(fs::read(shell.path("copy.npy")).unwrap(), log("scalar"));
    shell.run("convert a.npy last.npy --member arr_2", 0);
    assert_eq!(fs::read(shell.path("last.npy")).unwrap(), array("scalar"));
    shell.run("convert a.npy b.npy both.npz", 0);
    assert_eq!(unzip(&fs::read(shell.path("both.npz")).unwrap(), "b/arr_2.npy"), array("f8"));
    shell.run("convert a.npy out/", 0);
    assert_eq!(names_in(&shell.path("out")), ["arr_0.npy", "arr_1.npy", "arr_2.npy"]);
    assert!(shell.run("convert a.npy a.npy --member arr_0", 2).contains("would be lost"));

    let numbers = [saved(&[1.0, 2.0]), saved(&3.0)].concat();
    let narrow = shell.feed("convert - - --dtype f4", &numbers).stdout;
    assert_eq!(narrow, [saved(&[1f32, 2.0]), saved(&3f32)].concat());
}

#[test]
fn a_damaged_array_in_a_series_fails_without_hiding_the_others() {
    let shell = Shell::new();
    let (whole, last) = (log("f8"), array("f8").len());
    for cut in [3, last - 20] {
        fs::write(shell.path("a.npy"), &whole[..whole.len() - cut]).unwrap();
        assert!(shell.run("check a.npy", 1).contains("a.npy: member \"arr_2\""));
        shell.run("convert a.npy b.npz", 2);
        shell.run("diff a.npy a.npy", 2);
        shell.run("show a.npy arr_1", 0);
    }
    assert_eq!(names_in(&shell.path(".")), ["a.npy"]);
}

#[test]
fn a_long_array_from_a_pipe_tells_what_follows_it() {
    let shell = Shell::new();
    let long = saved(&vec![0u64; 8 << 20]);
    let output = shell.feed("info -", &[&long[..], &array("scalar")].concat());
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("more arrays follow"));
    let output = shell.feed("convert - a.npy", &[&long[..], &[0; 17]].concat());
    assert!(String::from_utf8(output.stderr).unwrap().contains("2 whole rows"));
    assert_eq!(NpyReader::open(shell.path("a.npy")).unwrap().header().item_count(), 8 << 20);
}

#[test]
fn every_command_warns_of_bytes_after_an_array() {
    let shell = Shell::new();
    let file = [fs::read(fixture("example.npy")).unwrap(), vec![0; 30]].concat();
    fs::write(shell.path("a.npy"), &file).unwrap();
    fs::write(shell.path("a.npz"), zipped(&file, Compression::deflate())).unwrap();
    for name in ["a.npy", "a.npz"] {
        for line in ["info F", "show F", "diff F @example.npy", "convert F b.npy", "check F"] {
            let text = said(&shell, &line.replace('F', name));
            assert!(
                text.contains("30 bytes follow the data, which would make 2 whole rows"),
                "{text}"
            );
        }
    }
    let objects = [fs::read(fixture("objects/labels.npy")).unwrap(), vec![0; 5]].concat();
    fs::write(shell.path("objects.npy"), objects).unwrap();
    assert!(said(&shell, "show objects.npy").contains("5 bytes follow the data;"));
    assert!(shell.run("convert objects.npy objects.npy", 2).contains("would be lost"));
}

#[test]
fn what_an_archive_hides_is_never_dropped_unasked() {
    let shell = Shell::new();
    shell.archive("a.npz", &[("twin", &[1.0]), ("twon", &[2.0])]);
    let mut duplicates = fs::read(shell.path("a.npz")).unwrap();
    for at in 0..duplicates.len() {
        if duplicates[at..].starts_with(b"twon") {
            duplicates[at + 2] = b'i';
        }
    }
    shell.archive("a.npz", &[("twin", &[2.0])]);
    let twice =
        [fixture("archives/stored.npz"), shell.path("a.npz")].map(|path| fs::read(path).unwrap());
    for (file, warning) in
        [(duplicates, "is hidden by a later"), (twice.concat(), "earlier archive")]
    {
        fs::write(shell.path("a.npz"), &file).unwrap();
        for line in ["info", "show", "check", "diff a.npz"] {
            assert!(said(&shell, &format!("{line} a.npz")).contains(warning), "{line}");
        }
        for out in ["b.npz", "out/", "a.npz", "a.npz --member twin"] {
            assert!(shell.run(&format!("convert a.npz {out}"), 2).contains("--drop-hidden"));
        }
        assert_eq!(fs::read(shell.path("a.npz")).unwrap(), file);
        assert!(said(&shell, "convert a.npz b.npy --member twin").contains(warning));
        assert_eq!(read_npy::<_, Vec<f64>>(shell.path("b.npy")).unwrap(), [2.0]);
        said(&shell, "convert a.npz a.npz --drop-hidden");
        assert_eq!(shell.run("check a.npz", 0), "ok: a.npz\n");
    }
}

#[test]
fn an_error_names_its_cause_once() {
    let shell = Shell::new();
    for line in [
        "show absent.npy",
        "convert @example.npy absent/a.npy",
        "convert @example.npy absent/a.npz",
    ] {
        assert_eq!(shell.run(line, 2).matches("os error").count(), 1, "{line}");
    }
}
