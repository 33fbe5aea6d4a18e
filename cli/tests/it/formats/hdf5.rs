//! HDF5, beside h5py.

use serde_json::json;

use super::{assert_reads_as_its_library, attributes, notes, refusal};

#[test]
fn old_and_new_files_read_as_in_h5py() {
    for file in ["earliest.h5", "latest.h5", "layout_version_2.h5"] {
        assert_reads_as_its_library(file);
    }
}

#[test]
fn chunks_land_in_their_places_whatever_room_a_dataset_has() {
    assert_reads_as_its_library("layouts.h5");
}

#[test]
fn types_inside_records_and_arrays_read_as_they_do_alone() {
    assert_reads_as_its_library("types.h5");
}

#[test]
fn a_refusal_names_its_cause() {
    for (file, member, cause) in [
        ("latest.h5", "refused_ragged", "HDF5 items of variable length"),
        ("layouts.h5", "refused_virtual", "a virtual HDF5 dataset"),
        ("layouts.h5", "refused_link", "open \"other.h5\" itself"),
        ("layouts.h5", "refused_filter", "the HDF5 filter LZO"),
        ("types.h5", "refused_float_in_record", "field \"x\": HDF5 floats with an unusual layout"),
    ] {
        let message = refusal(file, member);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn groups_and_datasets_keep_their_attributes() {
    assert_reads_as_its_library("radar.h5");
    let wanted = json!({
        "": { "Conventions": "ODIM_H5/V2_2" },
        "scan/data": { "units": "dBZ", "corners": [[1, 2, 3], [4, 5, 6]], "valid": true },
        "scan/what": { "gain": 0.1, "offset": -32.0 },
    });
    assert_eq!(attributes("radar.h5"), wanted);
}

#[test]
fn values_that_would_mislead_get_a_note() {
    assert_reads_as_its_library("matlab.mat");
    assert!(notes("matlab.mat", "a").contains("axes are in reverse order"));
    assert!(notes("matlab.mat", "empty").contains("the values are its shape"));
    assert!(notes("types.h5", "null_dataspace").contains("no values and no shape"));
}
