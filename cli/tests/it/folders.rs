//! `info`, `check` and `diff` on folders.

use std::fs;

use ndnpy::write_npy;

use crate::shell::Shell;
use crate::support::fixture;

fn with_two_runs() -> Shell {
    let shell = Shell::new();
    for run in ["a", "b"] {
        fs::create_dir_all(shell.path(&format!("{run}/layers"))).unwrap();
        write_npy(shell.path(&format!("{run}/layers/w.npy")), &[1.0, 2.0]).unwrap();
        shell.archive(&format!("{run}/log.npz"), &[("loss", &[0.5, 0.25])]);
        fs::write(shell.path(&format!("{run}/notes.md")), "fine").unwrap();
        fs::write(shell.path(&format!("{run}/._log.npz")), run).unwrap();
    }
    shell
}

#[test]
fn every_array_in_a_folder_is_listed_and_checked() {
    let shell = with_two_runs();
    let [out, warnings] = shell.outputs("info a", 0);
    assert!(out.contains("w.npy") && out.contains("log.npz: loss"), "{out}");
    assert!(warnings.contains("notes.md"), "{warnings}");
    assert_eq!(shell.outputs("check a b", 0)[0].matches("ok: ").count(), 4);

    let whole = fs::read(shell.path("a/layers/w.npy")).unwrap();
    fs::write(shell.path("a/layers/w.npy"), &whole[..whole.len() - 1]).unwrap();
    let out = &shell.outputs("check a", 1)[0];
    assert!(out.contains("failed: ") && out.contains("ok: "), "{out}");
    fs::create_dir(shell.path("empty")).unwrap();
    assert!(shell.run("check empty", 2).contains("no file"));
}

#[test]
fn two_folders_are_equal_only_if_every_file_is() {
    type Change = fn(&Shell);
    let changes: [(Change, &str); 5] = [
        (
            |shell| write_npy(shell.path("b/layers/w.npy"), &[1.0, 3.0]).unwrap(),
            "layers/w.npy: 1 of 2",
        ),
        (|shell| shell.archive("b/log.npz", &[("loss", &[0.5, 0.0])]), "log.npz: loss: 1 of 2"),
        (
            |shell| fs::write(shell.path("b/notes.md"), "poor").unwrap(),
            "notes.md: the bytes differ",
        ),
        (|shell| fs::remove_file(shell.path("b/log.npz")).unwrap(), "log.npz: only in a"),
        (|shell| write_npy(shell.path("b/more.npy"), &1).unwrap(), "more.npy: only in b"),
    ];
    for (change, line) in changes {
        let shell = with_two_runs();
        write_npy(shell.path("b/layers/w.npy"), &[1u8, 2]).unwrap();
        assert_eq!(shell.json("diff a b")[1]["file"], "log.npz");
        change(&shell);
        assert!(shell.run("diff a b", 1).contains(line), "{line}");
    }
    let shell = with_two_runs();
    fs::write(shell.path("b/layers/w.npy"), b"\x93NUMPY").unwrap();
    assert!(shell.outputs("diff a b", 2)[0].contains("log.npz: loss: all 2"));
}

#[test]
fn a_folder_equals_the_archive_that_it_was_unpacked_from() {
    let shell = Shell::new();
    shell.archive("a.npz", &[("layers/w", &[1.0, 2.0]), ("step", &[3.0])]);
    shell.run("convert a.npz out/", 0);
    assert!(shell.run("diff a.npz out", 0).contains("layers/w: all 2"));
    write_npy(shell.path("out/step.npy"), &[4.0]).unwrap();
    shell.run("diff out a.npz", 1);

    let mut npz = ndnpy::NpzWriter::create(shell.path("b.npz")).unwrap();
    fs::create_dir(shell.path("b")).unwrap();
    for (name, bytes) in
        [("run.npy", fs::read(fixture("structs/dict.npy")).unwrap()), ("notes.md", b"fine".into())]
    {
        npz.add_file(name, &bytes[..]).unwrap();
        fs::write(shell.path(&format!("b/{name}")), bytes).unwrap();
    }
    npz.finish().unwrap();
    shell.run("diff b b.npz", 0);
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_hides_no_other_file() {
    let shell = with_two_runs();
    std::os::unix::fs::symlink("nowhere", shell.path("a/broken.npy")).unwrap();
    let [out, errors] = shell.outputs("check a", 2);
    assert!(out.matches("ok: ").count() == 2 && errors.contains("broken.npy"), "{out}{errors}");
}
