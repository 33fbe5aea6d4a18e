//! The types of ml_dtypes that take one byte.

use ndnpy::{AnyArray, Assume, Cast, NpzReader};

use crate::support::{fixture, saved, says, storing};

#[test]
fn every_value_of_each_one_byte_type_reads_as_in_ml_dtypes() {
    let npz = NpzReader::open(fixture("narrow.npz")).unwrap();
    let names = npz.names().unwrap();
    assert_eq!(names.len(), 30);
    for name in names.iter().filter(|name| !name.ends_with("_as_f4")) {
        let open = || npz.array(name).unwrap().assume(name.parse().unwrap()).cast(Cast::Lossless);
        let wanted: Vec<f32> = npz.read(&format!("{name}_as_f4")).unwrap();
        assert_eq!(
            format!("{:?}", open().read::<Vec<f32>>().unwrap()),
            format!("{wanted:?}"),
            "{name}"
        );
        assert_eq!(
            saved(&open().read::<AnyArray>().unwrap()),
            npz.read_bytes(name).unwrap(),
            "{name}"
        );
    }
    says(npz.read::<Vec<i8>>("int4"), &["V1", "assume"]);
    says(npz.read::<Vec<f32>>("float8_e5m2"), &["float8_e5m2", "Lossless"]);
    let int4 = npz.array("int4").unwrap().assume(ndnpy::Assume::Int4).read::<AnyArray>().unwrap();
    assert!(int4.view::<i8>().is_err());
    says(storing("int4").write(Vec::new(), &1i8), &["nothing converts"]);
}

#[test]
fn what_is_assumed_for_the_first_shard_holds_for_all() {
    use ndnpy::Dataset;

    let npz = NpzReader::open(fixture("narrow.npz")).unwrap();
    let shard = || npz.dataset("int4").unwrap();
    let wanted = npz.read::<Vec<f32>>("int4_as_f4").unwrap().repeat(2);
    let early = Dataset::concat([shard().assume(Assume::Int4), shard()]).unwrap();
    let late = Dataset::concat([shard(), shard()]).unwrap().assume(Assume::Int4);
    for joined in [early, late] {
        assert_eq!(joined.cast(Cast::Lossless).read::<Vec<f32>>().unwrap(), wanted);
    }
    let unlike = [shard().assume(Assume::Int4), shard().assume(Assume::UInt4)];
    says(Dataset::concat(unlike), &["found dtype uint4", "has int4"]);
}
