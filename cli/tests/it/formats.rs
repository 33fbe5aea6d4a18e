//! The formats other than NumPy's and CSV. `fixtures/other_formats.py` wrote each file with its
//! format's own library, and `NAME.npz` has what that library reads from it.

mod fits;
mod grib;
mod hdf5;
mod netcdf;

use std::fs;

use serde_json::Value;

use crate::shell::Shell;
use crate::support::{fixture, names_in, unzip};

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

#[test]
fn the_metadata_of_safetensors_are_the_attributes_of_the_file() {
    let shell = Shell::new();
    let header = r#"{"__metadata__":{"format":"pt"}}"#;
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    fs::write(shell.path("a"), file).unwrap();
    assert_eq!(listing(&shell, "a --attrs")[0]["attributes"][""]["format"], "pt");
}

#[test]
fn one_flag_converts_all_that_can_be_read() {
    let shell = Shell::new();
    let [_, errors] = shell.outputs("convert @formats/layouts.h5 a.npz", 2);
    assert!(errors.contains("`--skip-unreadable`"), "{errors}");
    let [_, warnings] = shell.outputs("convert @formats/layouts.h5 a.npz --skip-unreadable", 0);
    for member in ["refused_filter", "refused_link", "refused_virtual"] {
        assert!(warnings.contains(member), "{warnings}");
    }
    shell.outputs("diff a.npz @formats/layouts.h5.npz", 0);
}

#[test]
fn a_conversion_keeps_the_attributes_or_says_that_it_does_not() {
    let (shell, wanted) = (Shell::new(), attributes("radar.h5"));
    shell.run("convert @formats/radar.h5 a.npz", 0);
    shell.run("convert @formats/radar.h5 folder/", 0);
    let in_archive = unzip(&fs::read(shell.path("a.npz")).unwrap(), "attributes.json");
    for kept in [in_archive, fs::read(shell.path("folder/attributes.json")).unwrap()] {
        assert_eq!(serde_json::from_slice::<Value>(&kept).unwrap(), wanted);
    }
    assert!(notes("radar.h5", "scan/data").contains("attributes are left out"));
}

fn bytes_of(file: &str) -> Vec<u8> {
    fs::read(fixture(&format!("formats/{file}"))).unwrap()
}

/// What `info` tells of each array, whether or not all can be read.
fn listing(shell: &Shell, path: &str) -> Vec<Value> {
    serde_json::from_slice(&shell.feed(&format!("info {path} --json"), &[]).stdout).unwrap()
}

fn name_of(array: &Value) -> &str {
    array["name"].as_str().unwrap()
}

/// Only the arrays whose names start with `refused` may be unreadable.
#[track_caller]
fn assert_reads_as_its_library(file: &str) {
    let shell = Shell::new();
    // Without its extension, so that the content must tell.
    fs::write(shell.path("file"), bytes_of(file)).unwrap();
    let answers = format!("@formats/{file}.npz");
    let (mut ours, theirs) = (listing(&shell, "file"), listing(&shell, &answers));
    ours.retain(|array| !name_of(array).to_lowercase().starts_with("refused"));
    assert!(!ours.is_empty() && ours.len() == theirs.len(), "{file}: {ours:?}");
    // ecCodes gives fields no names, and rounds its powers of ten in another way.
    let is_grib = name_of(&theirs[0]) == "0";
    let tolerance = if is_grib { 1e-14 } else { 0.0 };
    for (number, name) in ours.iter().map(name_of).enumerate() {
        let answer = if is_grib { number.to_string() } else { name.to_owned() };
        shell.outputs(&format!("convert file ours.npy --member {name}"), 0);
        shell.run(&format!("convert {answers} theirs.npy --member {answer}"), 0);
        let [report, _] = shell.outputs(&format!("diff ours.npy theirs.npy --rtol {tolerance}"), 0);
        let [ours, theirs] =
            ["ours.npy", "theirs.npy"].map(|path| kinds(&listing(&shell, path)[0]));
        assert_eq!(ours, theirs, "{file}: {name}: {report}");
    }
}

/// The dtype of an array without its byte order, and without the widths of a record's texts.
fn kinds(array: &Value) -> String {
    let dtype = array["dtype"].as_str().unwrap().replace(['<', '>'], "");
    let parts = dtype.split('U').enumerate().map(|(number, part)| {
        if number == 0 { part } else { part.trim_start_matches(|c: char| c.is_ascii_digit()) }
    });
    parts.collect::<Vec<_>>().join("U")
}

/// Why an array cannot be read. The listing must know it, and no conversion may pass over it.
#[track_caller]
fn refusal(file: &str, member: &str) -> String {
    let (shell, path) = (Shell::new(), format!("@formats/{file}"));
    let arrays = listing(&shell, &path);
    let array = arrays.iter().find(|array| name_of(array) == member).unwrap();
    let why = array["error"].as_str().unwrap();
    let [_, errors] = shell.outputs(&format!("convert {path} a.npy --member {member}"), 2);
    assert!(errors.contains(member) && errors.contains(why), "{errors}");
    shell.outputs(&format!("convert {path} all.npz"), 2);
    assert_eq!(names_in(&shell.path(".")), [""; 0]);
    why.to_owned()
}

/// The warnings that converting an array prints.
#[track_caller]
fn notes(file: &str, member: &str) -> String {
    let line = format!("convert @formats/{file} a.npy --member {member}");
    let [_, warnings] = Shell::new().outputs(&line, 0);
    warnings
}

fn attributes(file: &str) -> Value {
    listing(&Shell::new(), &format!("@formats/{file} --attrs"))[0]["attributes"].clone()
}

#[test]
fn a_damaged_file_never_crashes_the_command() {
    let (shell, mut random) = (Shell::new(), fastrand::Rng::with_seed(1));
    let hdf5 = ["earliest.h5", "latest.h5", "types.h5", "layouts.h5"];
    let others = ["classic.nc", "four.nc", "images.fits", "tables.fits"];
    for name in [&hdf5[..], &others, &["weather.grib2", "packings.grib"]].concat() {
        let whole = bytes_of(name);
        fs::write(shell.path(name), &whole[..whole.len() / 7 + 9]).unwrap();
        shell.outputs(&format!("convert {name} a.npz"), 2);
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
