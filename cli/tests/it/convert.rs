//! `npy convert` with misleading names, many inputs and interruptions, and `--max-bytes`.

use std::fs;
use std::io::{Cursor, Read};

use ndnpy::{NpzReader, write_npy};

use crate::shell::Shell;
use crate::support::{array, fixture, names_in, saved, unzip};

#[test]
fn a_name_that_promises_another_format_gets_it_or_a_refusal() {
    let shell = Shell::new();
    for name in ["out.xlsx", "OUT.MAT", "a.Json", "a.npy.gz", "a.h5", ".txt"] {
        assert!(shell.run(&format!("convert @arrays/i4.npy {name}"), 2).contains("--format npy"));
    }
    assert!(names_in(&shell.path(".")).is_empty());
    for (name, flags) in [("a.csv", " --format npy"), ("a.NPY", ""), ("a.bin", ""), ("csv", "")] {
        shell.run(&format!("convert @arrays/i4.npy {name}{flags}"), 0);
        assert_eq!(fs::read(shell.path(name)).unwrap(), array("i4"));
    }
    for name in ["a.ZIP", "a.Npz"] {
        shell.run(&format!("convert @arrays/i4.npy {name}"), 0);
        assert!(NpzReader::open(shell.path(name)).unwrap().contains("i4"));
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs ulimit")]
fn there_may_be_more_inputs_than_open_files() {
    let shell = Shell::new();
    fs::create_dir(shell.path("in")).unwrap();
    for n in 0..150 {
        write_npy(shell.path(&format!("in/{n}.npy")), &n).unwrap();
        shell.archive(&format!("in/{n}.npz"), &[(&format!("member{n}"), &[n.into()])]);
    }
    let script = "ulimit -n 64; for out in out/ out/ all.npz; do $NDNPY_TEST_EMULATOR \"$0\" convert in/* $out || exit; done";
    let mut command = std::process::Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_npy")]).current_dir(shell.path("."));
    assert!(command.status().unwrap().success());
    assert_eq!(names_in(&shell.path("out")).len(), 300);
    let all = NpzReader::open(shell.path("all.npz")).unwrap();
    assert_eq!((all.len(), all.read::<Vec<f64>>("member99").unwrap()), (300, vec![99.0]));
}

#[test]
fn a_folder_may_replace_an_input_only_by_its_own_conversion() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &1.0).unwrap();
    shell.archive("b.npz", &[("a", &[2.0])]);
    shell.run("convert a.npy . --dtype f4", 0);
    assert!(shell.run("convert a.npy b.npz .", 2).contains("would overwrite"));
    assert_eq!(ndnpy::read_npy::<_, f32>(shell.path("a.npy")).unwrap(), 1.0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has files without a name")]
fn an_interrupted_convert_leaves_no_file() {
    use std::io::Write;
    let file = crate::support::saved(&vec![1u8; 64 << 20]);
    for output in ["out.npy", "out.npz"] {
        let shell = Shell::new();
        let mut process = shell.command(&format!("convert - {output}")).spawn().unwrap();
        // A pipe holds little, so when this returns the command is in the middle of its output.
        process.stdin.as_mut().unwrap().write_all(&file[..48 << 20]).unwrap();
        // Unlike Ctrl-C, a kill gives no chance to tidy up, so it shows that none is needed.
        process.kill().and_then(|()| process.wait()).unwrap();
        assert_eq!(names_in(&shell.path(".")), [""; 0]);
    }
}

#[test]
fn max_bytes_limits_every_command_that_reads_data() {
    let shell = Shell::new();
    write_npy(shell.path("a.npy"), &vec![0u8; 1 << 20]).unwrap();
    shell.run("convert a.npy a.npz --compress", 0);
    for file in ["a.npy", "a.npz"] {
        for line in ["show FILE --stats", "diff FILE FILE", "convert FILE out.npy", "check FILE"] {
            let line = line.replace("FILE", file);
            let refused = shell.feed(&format!("{line} --max-bytes 500K"), &[]);
            let said = String::from_utf8([refused.stdout, refused.stderr].concat()).unwrap();
            assert!(!refused.status.success() && said.contains("--max-bytes"), "{line}: {said}");
            shell.run(&format!("{line} --max-bytes 20M"), 0);
        }
    }
    assert_eq!(shell.feed("check a.npy --max-bytes 99999999999T", &[]).status.code(), Some(2));
}

#[test]
fn a_dtype_without_a_width_or_unit_takes_that_of_the_values() {
    let shell = Shell::new();
    for (name, dtype) in [("text", "U"), ("bytes", "S"), ("date_7_ms", "M8")] {
        let order = shell.json(&format!("info @arrays/{name}.npy"))[0]["dtype"].as_str().unwrap()
            [..1]
            .replace('|', "");
        shell.run(&format!("convert @arrays/{name}.npy a.npy --dtype {order}{dtype}"), 0);
        assert_eq!(fs::read(shell.path("a.npy")).unwrap(), array(name));
    }
    write_npy(shell.path("a.npy"), &["ab", "cde"]).unwrap();
    for (dtype, wanted) in [("S", "|S3"), (">U", ">U3")] {
        shell.run(&format!("convert a.npy a.npy --dtype {dtype}"), 0);
        assert_eq!(shell.json("info a.npy")[0]["dtype"], wanted);
    }
}

/// The stored bytes, the date and the comment of a member, as the zip crate reads them.
fn as_stored(archive: &[u8], name: &str) -> (Vec<u8>, Option<zip::DateTime>, String) {
    let mut zip = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut member = zip.by_index_raw(zip.index_for_name(name).unwrap()).unwrap();
    let mut bytes = Vec::new();
    member.read_to_end(&mut bytes).unwrap();
    (bytes, member.last_modified(), member.comment().to_owned())
}

#[test]
fn untouched_members_keep_their_bytes_dates_and_comments() {
    let shell = Shell::new();
    let theirs = fs::read(fixture("annotated.npz")).unwrap();
    fs::write(shell.path("a.npz"), &theirs).unwrap();
    let check = |ours: Vec<u8>, names: &[&str]| {
        assert_eq!(zip::ZipArchive::new(Cursor::new(&ours)).unwrap().comment(), b"run 7");
        for name in names {
            assert_eq!(as_stored(&ours, name), as_stored(&theirs, name), "{name}");
        }
        ours
    };
    let all = ["deflated.npy", "lzma.npy", "notes.txt", "stored.npy"];
    shell.run("convert @example.npy a.npz b.npz", 0);
    check(fs::read(shell.path("b.npz")).unwrap(), &all);
    check(shell.feed("convert - - --format npz", &theirs).stdout, &all);

    shell.run("convert a.npz a.npz --member stored --dtype u1", 0);
    let changed = check(fs::read(shell.path("a.npz")).unwrap(), &all[..3]);
    assert_eq!(unzip(&changed, "stored.npy"), saved(&[0u8, 1, 2]));
    shell.run("convert a.npz c.npz --member deflated --store", 0);
    assert!(
        !NpzReader::open(shell.path("c.npz")).unwrap().member("deflated").unwrap().is_compressed()
    );
}

#[test]
fn a_damaged_member_is_not_copied_with_a_clean_status() {
    let shell = Shell::new();
    let mut archive = fs::read(fixture("archives/stored.npz")).unwrap();
    archive[200] ^= 1;
    fs::write(shell.path("a.npz"), archive).unwrap();
    assert!(shell.run("convert a.npz b.npz", 2).contains("CRC"));
    assert_eq!(names_in(&shell.path(".")), ["a.npz"]);
}
