//! NetCDF, beside the netCDF4 package.

use serde_json::json;

use super::{assert_reads_as_its_library, attributes, refusal};
use crate::shell::Shell;

#[test]
fn values_are_scaled_and_masked_as_in_netcdf4() {
    for file in ["classic.nc", "four.nc", "meaning.nc"] {
        assert_reads_as_its_library(file);
    }
}

#[test]
fn a_variable_may_be_named_as_a_dimension_or_be_added_by_h5py() {
    assert_reads_as_its_library("names.nc");
}

#[test]
fn the_default_fill_is_missing_in_an_unsigned_variable_too() {
    let shown = Shell::new().json("show @formats/meaning.nc unsigned --stats");
    assert_eq!((shown["nan"].as_u64(), shown["max"].as_f64()), (Some(1), Some(65534.0)));
}

#[test]
fn no_integer_is_rounded_to_make_room_for_nan() {
    assert!(refusal("meaning.nc", "refused_large_with_gap").contains("`--raw`"));
    let stored = Shell::new().run("show @formats/meaning.nc refused_large_with_gap --raw", 0);
    assert!(stored.contains("9007199254740993"), "{stored}");
}

#[test]
fn raw_gives_the_stored_values() {
    let shell = Shell::new();
    assert_eq!(shell.run("show @formats/classic.nc holes", 0), "[ 0.  1. nan  3.  4.  5.]\n");
    assert_eq!(shell.run("show @formats/classic.nc holes --raw", 0), "[0 1 2 3 4 5]\n");
}

#[test]
fn a_time_axis_keeps_its_origin_and_its_calendar() {
    let found = attributes("meaning.nc");
    assert_eq!(found[""], json!({ "title": "A run" }));
    let (units, calendar) = ("days since 1850-01-01", "noleap");
    let wanted = json!({ "units": units, "calendar": calendar, "_ARRAY_DIMENSIONS": ["time"] });
    assert_eq!(found["time"], wanted);
}
