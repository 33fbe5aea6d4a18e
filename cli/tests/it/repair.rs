//! `npy repair`. Each input is a file that NumPy wrote, damaged here, and the repair must give it back.

use std::fs;

use ndarray::{ArrayD, Axis, Slice};
use ndnpy::{NpzReader, NpzWriter, read_npy};

use crate::shell::Shell;
use crate::support::{array, file_of, fixture, read, saved, unzip};

/// The header of each fixture that is used here takes this many bytes.
const DATA: usize = 128;

/// Repairs `file` as `in.EXTENSION`, and returns the report and the result.
#[track_caller]
fn repair(shell: &Shell, extension: &str, file: &[u8], flags: &str) -> (String, Vec<u8>) {
    let (from, to) = (format!("in.{extension}"), format!("out.{extension}"));
    fs::write(shell.path(&from), file).unwrap();
    let report = shell.run(format!("repair {from} {to} {flags}").trim_end(), 0);
    assert_eq!(fs::read(shell.path(&from)).unwrap(), file);
    (report, fs::read(shell.path(&to)).unwrap())
}

#[track_caller]
fn refusal(file: &[u8], flags: &str) -> String {
    let shell = Shell::new();
    fs::write(shell.path("in.npy"), file).unwrap();
    let error = shell.run(format!("repair in.npy out.npy {flags}").trim_end(), 2);
    assert!(!shell.path("out.npy").exists());
    error
}

fn replaced(file: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = file.windows(old.len()).position(|bytes| bytes == old.as_bytes()).unwrap();
    [&file[..at], new.as_bytes(), &file[at + old.len()..]].concat()
}

fn in_text_mode(file: &[u8]) -> Vec<u8> {
    file.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}

fn as_utf8(file: &[u8]) -> Vec<u8> {
    file.iter().map(|&byte| char::from(byte)).collect::<String>().into()
}

#[test]
fn an_array_cut_short_keeps_its_whole_rows_or_columns() {
    let shell = Shell::new();
    for (name, axis, kept, lost) in [("i4", 0, 1, "1 row"), ("i4_big_fortran", 2, 2, "2 columns")] {
        let (file, whole) = (array(name), read::<ArrayD<i32>>(&array(name)));
        let (report, _) = repair(&shell, "npy", &file[..DATA + 48 + 5], "");
        assert!(
            report.contains(&format!("lost: {lost}")) && report.contains("5 bytes"),
            "{report}"
        );
        let repaired: ArrayD<i32> = read_npy(shell.path("out.npy")).unwrap();
        assert_eq!(repaired, whole.slice_axis(Axis(axis), Slice::from(..kept)));
        assert!(shell.run("info in.npy", 2).contains("`npy repair`"));
    }
    assert!(refusal(&array("i4")[..DATA + 47], "").contains("nothing can be saved"));
    assert!(refusal(&array("i4")[..100], "").contains("header is cut short"));

    let labels = fs::read(fixture("objects/labels.npy")).unwrap();
    assert!(refusal(&labels[..200], "").contains("pickle"));
    fs::write(shell.path("cut.npy"), &labels[..200]).unwrap();
    assert!(shell.run("info cut.npy", 2).contains("cut short"));
}

#[test]
fn a_pickle_is_copied_with_a_note_that_it_was_not_read() {
    let shell = Shell::new();
    let labels = fs::read(fixture("objects/labels.npy")).unwrap();
    let (report, copy) = repair(&shell, "npy", &labels, "");
    assert!(report.contains("copied unread; `npy check`"), "{report}");
    assert_eq!(copy, labels);
}

#[test]
fn a_stale_or_zero_count_grows() {
    let shell = Shell::new();
    for (name, stale) in [
        ("i4", "(0, 3, 4)"),
        ("i4", "(1, 3, 4)"),
        ("i4_big_fortran", "(2, 3, 0)"),
        ("i4_big_fortran", "(2, 3, 1)"),
    ] {
        let file = replaced(&array(name), "(2, 3, 4)", stale);
        let (report, repaired) = repair(&shell, "npy", &file, "");
        assert!(repaired == array(name) && !report.contains("lost:"), "{stale}: {report}");
        assert!(shell.run("check in.npy", 0).contains("`npy repair`"));
    }
    let (report, repaired) = repair(&shell, "npy", &[array("i4"), vec![7; 3]].concat(), "");
    assert!(repaired == array("i4") && report.contains("lost: the last 3 bytes"));
    assert!(refusal(&[array("scalar"), vec![0; 8]].concat(), "").contains("`--shape`"));
}

#[test]
fn a_series_keeps_what_follows_a_broken_array() {
    let shell = Shell::new();
    let (labels, whole) = (fs::read(fixture("objects/labels.npy")).unwrap(), array("i4"));
    let garbled = replaced(&whole, "'shape'", "'shaqe'");
    let file = [&labels, &whole[..DATA + 10], &whole, &garbled, &labels, &labels[..150]].concat();
    let (report, repaired) = repair(&shell, "npy", &file, "");
    assert_eq!(repaired, [&labels[..], &whole, &labels].concat());
    for name in ["arr_1", "arr_3", "arr_5"] {
        assert!(report.contains(&format!("lost: {name}")), "{report}");
    }
    // Bytes may well be a file of their own.
    let holder = saved(&[&whole[..], &[0; 9]].concat());
    assert!(refusal(&holder[..holder.len() - 1], "").contains("among the values"));
}

#[test]
fn text_mode_and_encodings_are_undone_if_the_length_comes_out_right() {
    let shell = Shell::new();
    // Every pair of these follows each other, also across the blocks that a repair works in.
    let values: Vec<u8> = [13, 13, 10, 10, 200, 13, 200, 10, 13].repeat(300_000);
    for file in [array("i4"), saved(&values), [array("i4"), array("text")].concat()] {
        for changed in [in_text_mode(&file), as_utf8(&file), in_text_mode(&as_utf8(&file))] {
            let (report, repaired) = repair(&shell, "npy", &changed, "");
            assert!(repaired == file && report.starts_with("undid"), "{report}");
            assert!(shell.run("show in.npy", 2).contains("`npy repair`"));
        }
    }
    let file = array("i4");
    for changed in [in_text_mode(&file[..200]), as_utf8(&file[..200])] {
        assert!(refusal(&changed, "").contains("wrong length"));
    }
    assert!(refusal(String::from_utf8_lossy(&file).as_bytes(), "").contains("lost"));
    assert!(refusal(&in_text_mode(&file), "--dtype i4").contains("text mode"));

    let archive = fs::read(fixture("archives/stored.npz")).unwrap();
    for changed in [in_text_mode(&archive), as_utf8(&archive)] {
        let (_, repaired) = repair(&shell, "npz", &changed, "");
        assert_eq!(unzip(&repaired, "x.npy"), unzip(&archive, "x.npy"));
    }
}

#[test]
fn data_gets_the_header_that_is_stated() {
    let shell = Shell::new();
    let (file, fortran) = (array("i4"), array("i4_big_fortran"));
    let garbled = replaced(&file, "'shape'", "'shaqe'");
    for (input, flags, wanted) in [
        (&file[DATA..], "--dtype <i4 --shape 2,3,4", &file),
        (&file[DATA..], "--dtype <i4 --shape (2,-1,4)", &file),
        (&file[DATA - 7..], "--dtype <i4 --shape -1,3,4 --offset 7", &file),
        (&fortran[DATA..], "--dtype >i4 --shape 2,3,4 --order F", &fortran),
        (&replaced(&file, "<i4", "<f8"), "--dtype <i4", &file),
        (&replaced(&fortran, "(2, 3, 4)", "(9, 9, 9)"), "--shape 2,3,4", &fortran),
        (&garbled, "--dtype <i4 --shape 2,3,4", &file),
        // NumPy wrote such shapes, but cannot read them.
        (&file_of("'<i4'", "(np.int64(2), 3, 4)", &file[DATA..]), "", &file),
    ] {
        assert_eq!(&repair(&shell, "npy", input, flags).1, wanted, "{flags}");
    }
    assert!(refusal(&file[DATA..], "").contains("`--dtype` and `--shape`"));
    assert!(refusal(&garbled, "").contains("`--dtype` and `--shape`"));
    assert!(refusal(&file[DATA..], "--shape 2,3,4").contains("`--dtype`"));
    assert!(refusal(&file[DATA..], "--dtype i4 --shape 2,3").contains("takes 24 bytes"));
    assert!(refusal(&file[DATA..], "--dtype i4 --shape 5,-1").contains("no multiple"));
    assert!(refusal(&file[DATA..], "--dtype O").contains("cannot have"));
    assert!(refusal(&file[DATA..], "--dtype i4 --offset 999").contains("only 96 bytes"));
}

#[test]
fn an_archive_keeps_each_member_whose_crc_holds() {
    let shell = Shell::new();
    let members = [("a", array("i4")), ("b", array("text")), ("c", array("long"))];
    // On a stream, the sizes of a deflated member follow its data.
    let mut npz = NpzWriter::new_compressed(Vec::new());
    for (name, file) in &members {
        npz.add_file(format!("{name}.npy"), &file[..]).unwrap();
    }
    let archive = npz.finish().unwrap();
    let (report, repaired) = repair(&shell, "npz", &archive[..archive.len() - 400], "");
    assert!(report.contains("lost: member \"c\"") && report.contains("2 members"), "{report}");
    assert!(unzip(&repaired, "a.npy") == members[0].1 && unzip(&repaired, "b.npy") == members[1].1);
    assert!(shell.run("info in.npz", 2).contains("`npy repair`"));

    let stored = fs::read(fixture("archives/stored.npz")).unwrap();
    for at in [0, 200] {
        let mut flipped = stored.clone();
        flipped[at] ^= 1;
        let (report, repaired) = repair(&shell, "npz", &flipped, "");
        assert_eq!(report.matches("lost: member \"x\"").count(), 1, "{report}");
        assert_eq!(NpzReader::from_bytes(repaired).unwrap().len(), 3);
    }
    let (report, twice) = repair(&shell, "npz", &[&archive[..], &stored].concat(), "");
    assert!(unzip(&twice, "a.npy") == members[0].1 && !report.contains("lost:"), "{report}");
    assert_eq!(unzip(&twice, "x.npy"), unzip(&stored, "x.npy"));

    fs::write(shell.path("in.npz"), &stored[..100]).unwrap();
    assert!(shell.run("repair in.npz none.npz", 2).contains("nothing can be saved"));
    fs::write(shell.path("in.npz"), "version https://git-lfs.github.com/spec/v1\n").unwrap();
    assert!(shell.run("repair in.npz none.npz", 2).contains("git lfs pull"));
}

#[test]
fn the_input_is_never_the_output_and_the_format_stays() {
    let shell = Shell::new();
    fs::write(shell.path("a.npy"), &array("i4")[..200]).unwrap();
    assert!(shell.run("repair a.npy ./a.npy", 2).contains("never changes IN"));
    assert!(shell.run("repair a.npy a.npz", 2).contains("name it .npy"));
    assert!(shell.run("repair a.npy a.csv", 2).contains("name it .npy"));
    assert!(shell.run("repair @archives/stored.npz b.npy", 2).contains("name it .npz"));
    assert_eq!(fs::read(shell.path("a.npy")).unwrap().len(), 200);
}

#[test]
fn what_a_repair_writes_needs_no_method_that_python_lacks() {
    let shell = Shell::new();
    shell.run("repair @libraries/more_methods.npz a.npz", 0);
    shell.run("diff @libraries/more_methods.npz a.npz", 0);
    assert!(
        ndnpy::NpzReader::open(shell.path("a.npz"))
            .unwrap()
            .members()
            .all(|member| member.is_deflated())
    );
}

#[test]
fn an_archive_after_an_array_is_not_taken_for_more_rows() {
    let (shell, array) = (Shell::new(), crate::support::saved(&[1u8, 2]));
    let archive = fs::read(crate::support::fixture("archives/stored.npz")).unwrap();
    fs::write(shell.path("a.npy"), [&array[..], &archive].concat()).unwrap();
    assert!(shell.run("repair a.npy b.npy", 0).contains("lost: "));
    assert_eq!(fs::read(shell.path("b.npy")).unwrap(), array);
}
