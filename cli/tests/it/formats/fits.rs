//! FITS, beside astropy.

use serde_json::json;

use super::{assert_reads_as_its_library, attributes, notes, refusal};
use crate::shell::Shell;

#[test]
fn images_and_tiles_read_as_in_astropy() {
    assert_reads_as_its_library("sky.fits");
    assert_reads_as_its_library("images.fits");
}

#[test]
fn tables_of_both_kinds_read_as_in_astropy() {
    assert_reads_as_its_library("tables.fits");
}

#[test]
fn a_blank_pixel_is_missing_in_unsigned_data_too() {
    let shown = Shell::new().json("show @formats/images.fits UNSIGNED --stats");
    assert_eq!((shown["nan"].as_u64(), shown["min"].as_f64()), (Some(1), Some(5.0)));
}

#[test]
fn a_refusal_names_its_cause() {
    for (file, member, cause) in [
        ("images.fits", "REFUSED_LARGE_WITH_BLANK", "integers that no float holds"),
        ("images.fits", "REFUSED_DOUBLES", "`funpack` unpacks them"),
        ("tables.fits", "REFUSED_RAGGED", "FITS column \"c\": arrays of variable length"),
    ] {
        let message = refusal(file, member);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn raw_gives_the_stored_values() {
    let shell = Shell::new();
    for (flag, dtype) in [("", ">u2"), (" --raw", ">i2")] {
        shell.outputs(&format!("convert @formats/sky.fits a.npy --member PRIMARY{flag}"), 0);
        assert_eq!(shell.json("info a.npy")[0]["dtype"], dtype);
    }
}

#[test]
fn only_a_column_that_holds_its_null_gets_a_note() {
    let said = notes("tables.fits", "GAPS");
    assert!(said.contains("column \"c\" has missing values, which read as -99"), "{said}");
    assert!(!notes("tables.fits", "NO_GAPS").contains("NO_GAPS: column"));
}

#[test]
fn cards_are_attributes() {
    let file = &attributes("images.fits")[""];
    let found = json!([file["TELESCOP"], file["EXPTIME"], file["HISTORY"]]);
    assert_eq!(found, json!(["Hubble", 1.5, ["flat", "dark"]]));
    assert_eq!(attributes("tables.fits")["GAPS"]["TUNIT1"], "count");
}
