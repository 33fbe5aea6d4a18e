//! GRIB, beside ecCodes.

use std::fs;

use serde_json::{Value, json};

use super::{assert_reads_as_its_library, attributes, bytes_of, listing};
use crate::shell::Shell;

#[test]
fn each_packing_of_both_editions_reads_as_in_eccodes() {
    assert_reads_as_its_library("weather.grib2");
    assert_reads_as_its_library("packings.grib");
}

#[test]
fn any_grid_is_read_between_the_headers_of_bulletins() {
    assert_reads_as_its_library("bulletins.bin");
}

#[test]
fn attributes_tell_the_span_the_member_and_the_direction() {
    assert_reads_as_its_library("meaning.grib");
    let found = attributes("meaning.grib");
    let pick = |name: &str, keys: &[&str]| -> Value {
        keys.iter().map(|key| found[name][key].clone()).collect()
    };
    let span = ["units", "stepType", "startStep", "endStep", "stepUnits", "perturbationNumber"];
    for (start, end) in [(0, 6), (6, 12)] {
        let name = format!("Total_precipitation_Ground_or_water_surface_{start}-{end}h");
        assert_eq!(pick(&name, &span), json!(["kg m-2", "accum", start, end, "h", 7]));
    }
    let direction = ["jScansPositively", "latitudeOfFirstGridPointInDegrees"];
    assert_eq!(pick("Temperature_Isobaric_surface_85000", &direction), json!([0, 60.0]));
    assert_eq!(pick("Temperature_Isobaric_surface_85000#2", &direction), json!([1, -10.0]));
    let (name, date) = ("2_metre_temperature_Isobaric_surface_50000", ["dataDate", "dataTime"]);
    assert_eq!(pick(name, &date), json!([20240229, 600]));
    assert_eq!(pick(name, &["edition", "units"]), json!([1, "K"]));
}

fn position(file: &[u8], start: &[u8]) -> usize {
    file.windows(start.len()).position(|bytes| bytes == start).unwrap()
}

#[test]
fn a_message_with_another_packing_is_refused_alone() {
    let (shell, mut file) = (Shell::new(), bytes_of("weather.grib2"));
    // The length and the number of section 5, for simple packing.
    let template = position(&file, &[0, 0, 0, 21, 5]) + 10;
    for (number, cause) in [(50, "GRIB spherical harmonics"), (99, "template 5.99")] {
        file[template] = number;
        fs::write(shell.path("a"), &file).unwrap();
        let arrays = listing(&shell, "a");
        assert!(arrays[0]["error"].as_str().unwrap().contains(cause), "{}", arrays[0]);
        assert!(arrays[1..].iter().all(|array| array["error"].is_null()));
        shell.outputs("convert a a.npy --member Temperature_Isobaric_surface_20000", 0);
    }
}

#[test]
fn huge_counts_in_a_message_are_found_before_memory_is_taken() {
    let (shell, whole) = (Shell::new(), bytes_of("weather.grib2"));
    let complex = position(&whole, &[0, 0, 0, 47, 5]);
    let jpeg = position(&whole, &[0xff, 0x4f, 0xff, 0x51]);
    for (offset, cause) in [
        (16, "the wrong length"),
        (complex + 5, "claims"),
        (complex + 31, "values are damaged"),
        (complex + 42, "values are damaged"),
        (jpeg + 8, "claims"),
    ] {
        let mut file = whole.clone();
        file[offset] = 0xff;
        fs::write(shell.path("a"), file).unwrap();
        let [_, errors] = shell.outputs("convert a a.npz", 2);
        assert!(errors.contains(cause), "{offset}: {errors}");
    }
}
