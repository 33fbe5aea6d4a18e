//! safetensors and the formats of the feature `import`. Each file was written by its format's own
//! library, and `NAME.npz` has what that library reads from it.

use std::fs;

use serde_json::Value;

use crate::shell::Shell;
use crate::support::{fixture, names_in};

#[test]
fn safetensors_are_read_and_written_as_by_their_own_library() {
    let shell = Shell::new();
    let report = shell
        .run("diff @formats/model.safetensors @formats/model.safetensors.npz --assume bfloat16", 0);
    assert!(report.lines().count() == 16 && !report.contains("dtypes <f"), "{report}");
    assert!(shell.json("show @formats/model.safetensors brain --stats")["max"].is_f64());
    let theirs = fs::read(fixture("formats/model.safetensors")).unwrap();
    for input in ["model.safetensors", "model.safetensors.npz"] {
        shell.run(&format!("convert @formats/{input} a.SafeTensors --assume bfloat16"), 0);
        assert!(fs::read(shell.path("a.SafeTensors")).unwrap() == theirs, "{input}");
    }
    shell.run("convert @arrays/i4_big_fortran.npy a.safetensors", 0);
    shell.run("diff @arrays/i4.npy a.safetensors", 0);
    assert!(shell.run("convert @arrays/text.npy b.safetensors", 2).contains("no dtype for <U5"));
    assert!(shell.run("convert a.safetensors a.safetensors", 2).contains("would be lost"));
    fs::write(shell.path("cut"), &theirs[..theirs.len() - 1]).unwrap();
    assert!(shell.run("info cut", 2).contains("cut short"));
    assert!(!names_in(&shell.path(".")).contains(&"b.safetensors".into()));
    let listing: Value =
        serde_json::from_slice(&shell.feed("info - --json", &theirs).stdout).unwrap();
    assert_eq!(listing.as_array().unwrap().len(), 16);
}

const FILES: [&str; 6] =
    ["earliest.h5", "latest.h5", "classic.nc", "four.nc", "sky.fits", "weather.grib2"];

#[test]
fn each_array_has_the_values_that_its_own_library_gives_or_is_refused_by_name() {
    let shell = Shell::new();
    for name in FILES {
        // Without its extension, so that the content must tell.
        fs::copy(fixture(&format!("formats/{name}")), shell.path("file")).unwrap();
        let listing: Value =
            serde_json::from_slice(&shell.feed("info file --json", &[]).stdout).unwrap();
        let (mut members, mut count) = (String::new(), 0);
        for array in listing.as_array().unwrap() {
            let member = array["name"].as_str().unwrap();
            if member.to_lowercase().starts_with("refused") {
                assert!(shell.run(&format!("show file {member}"), 2).contains(member));
                shell.run("convert file all.npz", 2);
            } else {
                members += &format!(" --member {member}");
                count += 1;
            }
        }
        shell.run(&format!("convert file ours.npz{members}"), 0);
        // The GRIB decoder computes in single precision.
        let tolerance = if name.ends_with("grib2") { 3e-7 } else { 0.0 };
        let report = shell.run(&format!("diff ours.npz @formats/{name}.npz --rtol {tolerance}"), 0);
        assert!(count > 5 && report.lines().count() == count, "{name}: {report}");
    }
    assert_eq!(names_in(&shell.path(".")), ["file", "ours.npz"]);
}

#[test]
fn a_grib_message_with_another_packing_is_refused_alone() {
    let shell = Shell::new();
    let mut file = fs::read(fixture("formats/weather.grib2")).unwrap();
    // The length and the number of section 5, for simple packing. Its template becomes IEEE.
    let section = file.windows(5).position(|bytes| bytes == [0, 0, 0, 21, 5]).unwrap();
    file[section + 10] = 4;
    fs::write(shell.path("a"), file).unwrap();
    assert!(shell.run("info a", 2).contains("_10000: the packing of template 5.4"));
    shell.run("convert a a.npy --member Temperature_Isobaric_surface_20000", 0);
}

#[test]
fn huge_counts_in_a_grib_message_are_found_before_memory_is_taken() {
    let shell = Shell::new();
    let whole = fs::read(fixture("formats/weather.grib2")).unwrap();
    let find = |start: &[u8]| whole.windows(start.len()).position(|bytes| bytes == start).unwrap();
    let (complex, jpeg) = (find(&[0, 0, 0, 47, 5]), find(&[0xff, 0x4f, 0xff, 0x51]));
    for (offset, cause) in [(16, "cut short"), (complex + 42, "claims"), (jpeg + 8, "claims")] {
        let mut file = whole.clone();
        file[offset] = 0xff;
        fs::write(shell.path("a"), file).unwrap();
        assert!(shell.run("convert a a.npz", 2).contains(cause), "{offset}");
    }
}

#[test]
fn raw_gives_the_stored_values() {
    let shell = Shell::new();
    assert_eq!(shell.run("show @formats/classic.nc holes", 0), "[ 0.  1. nan  3.  4.  5.]\n");
    assert_eq!(shell.run("show @formats/classic.nc holes --raw", 0), "[0 1 2 3 4 5]\n");
    for (flag, dtype) in [("", ">u2"), (" --raw", ">i2")] {
        shell.run(&format!("convert @formats/sky.fits a.npy --member PRIMARY{flag}"), 0);
        assert_eq!(shell.json("info a.npy")[0]["dtype"], dtype);
    }
}

#[test]
fn a_damaged_file_never_crashes_the_command() {
    let (shell, mut random) = (Shell::new(), fastrand::Rng::with_seed(1));
    for name in FILES {
        let whole = fs::read(fixture(&format!("formats/{name}"))).unwrap();
        fs::write(shell.path(name), &whole[..whole.len() / 7 + 9]).unwrap();
        assert_eq!(
            shell.feed(&format!("convert {name} a.npz"), &[]).status.code(),
            Some(2),
            "{name}"
        );
        for _ in 0..25 {
            let mut damaged = whole.clone();
            (0..8).for_each(|_| damaged[random.usize(..whole.len())] = random.u8(..));
            fs::write(shell.path(name), damaged).unwrap();
            let output = shell.feed(&format!("check {name} --max-bytes 10M"), &[]);
            let errors = String::from_utf8(output.stderr).unwrap();
            assert!(
                matches!(output.status.code(), Some(0..=2)) && !errors.contains("panicked"),
                "{name}: {errors}"
            );
        }
    }
}
