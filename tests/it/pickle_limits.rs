//! What a pickle may grow into: a small one never takes the process down, and a large honest one reads.

use ndarray::Array2;
use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter, Object};

use crate::support::{multiplying_pickles, npy, saved};

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_pickle_that_multiplies_itself_is_an_error_where_memory_is_short() {
    use ndnpy::ErrorKind::{Limit, Memory};

    use crate::support::{as_child, assert_passes, child};

    if as_child().is_none() {
        // Less than the default limit allows, so the allocator is the first to say no.
        return assert_passes(child("ulimit -v 250000; ulimit -t 120", "".as_ref()));
    }
    for (name, file) in multiplying_pickles() {
        let trusting = || npy(&file).max_bytes(u64::MAX).keep_state(true);
        let outcomes = [
            npy(&file).read_objects().map(drop),
            trusting().unpickle().and_then(|plain| plain.read::<Vec<String>>()).map(drop),
        ];
        for outcome in outcomes {
            assert!(
                matches!(outcome, Err(ref error) if matches!(error.kind(), Memory | Limit)),
                "{name}: {outcome:?}"
            );
        }
        let capped = npy(&file).max_bytes(4 << 20).read_ragged::<Vec<u8>>().map(drop);
        assert!(matches!(capped, Err(ref error) if error.kind() == Limit), "{name}: {capped:?}");
    }
}

#[test]
fn the_default_limit_lets_a_large_array_of_zeros_through() {
    let mut out = NpzWriter::new(Vec::new()).compression(Compression::deflate());
    let zeros = AnyArray::new(&Array2::<f64>::zeros((4500, 4500))).unwrap();
    out.add_array("run", &Object::from_iter([("zeros", zeros)])).unwrap();
    let archive = out.finish().unwrap();
    assert!(archive.len() < 1 << 20);
    let run = NpzReader::from_bytes(archive).unwrap().array("run").unwrap().read_object().unwrap();
    assert_eq!(run["zeros"].as_array().unwrap().shape(), [4500, 4500]);
}

#[test]
fn memory_grows_in_step_with_the_number_of_values() {
    for count in [10_000, 100_000] {
        let entry = |number: i64| (format!("key {number}"), vec![number.into(), "text".into()]);
        let file = saved(&Object::from_iter((0..count).map(entry)));
        let run = npy(&file).max_bytes(600 * count as u64).read_object().unwrap();
        assert_eq!(run.to_map().unwrap()["key 9999"].to_string(), "[9999, 'text']");
    }
}
