//! What a pickle may grow into: a small one never takes the process down, and a large honest one reads.

use ndarray::Array2;
use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter, Object};

use crate::support::{npy, saved};

/// Pickles of at most a megabyte that name one value so often that they would take over 10 GB.
fn multiplying() -> Vec<(&'static str, Vec<u8>)> {
    let counted =
        |opcode: &[u8], len: u32| [opcode, &len.to_le_bytes(), &vec![b'a'; len as usize]].concat();
    let list_of = |value: &[u8]| [b"](", value, &b"2".repeat(100_000), b"e"].concat();
    let dtype = |name: &[u8]| {
        [
            b"cnumpy\ndtype\n\x8c\x02",
            name,
            b"\x85R(K\x03\x8c\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb",
        ]
        .concat()
    };
    let array_of = |name: &[u8], len: u32, items: &[u8]| {
        let start = b"cnumpy.core.multiarray\n_reconstruct\n)R(K\x01J";
        [start, &len.to_le_bytes()[..], b"\x85", &dtype(name), b"\x89", items, b"tb"].concat()
    };
    let (text, array) = (counted(b"X", 1 << 19), array_of(b"u1", 1 << 19, &counted(b"B", 1 << 19)));
    let pickles = [
        ("tuples", [&b"N"[..], &b"2\x86".repeat(60)].concat()),
        ("dicts", [&b"Nq\0"[..], &b"0}(K\0h\0K\x01h\0uq\0".repeat(60)].concat()),
        ("sets", [&b"Nq\0"[..], &b"0(h\0h\0\x91q\0".repeat(60)].concat()),
        ("strings", list_of(&text)),
        ("arrays", list_of(&array)),
        ("an array of strings", array_of(b"O8", 100_001, &list_of(&text))),
        ("an array of arrays", array_of(b"O8", 100_001, &list_of(&array))),
    ];
    let file = |opcodes: Vec<u8>| {
        crate::support::file_of("'|O'", "()", &[b"\x80\x04", &opcodes[..], b"."].concat())
    };
    pickles.into_iter().map(|(name, opcodes)| (name, file(opcodes))).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_pickle_that_multiplies_itself_is_an_error_where_memory_is_short() {
    use ndnpy::ReadNpyError::{LimitExceeded, OutOfMemory};

    use crate::support::{as_child, assert_passes, child};

    if as_child().is_none() {
        // Less than the default limit allows, so the allocator is the first to say no.
        return assert_passes(child("ulimit -v 250000; ulimit -t 120", "".as_ref()));
    }
    for (name, file) in multiplying() {
        let trusting = || npy(&file).max_bytes(u64::MAX).keep_state(true);
        let outcomes = [
            npy(&file).read_objects().map(drop),
            trusting().unpickle().and_then(|mut plain| plain.read::<Vec<String>>()).map(drop),
        ];
        for outcome in outcomes {
            assert!(
                matches!(outcome, Err(OutOfMemory(_) | LimitExceeded(_))),
                "{name}: {outcome:?}"
            );
        }
        let capped = npy(&file).max_bytes(4 << 20).read_ragged::<Vec<u8>>().map(drop);
        assert!(matches!(capped, Err(LimitExceeded(_))), "{name}: {capped:?}");
    }
}

#[cfg(feature = "cli")]
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn the_command_reports_such_a_pickle_too() {
    let shell = crate::command::Shell::new();
    for (name, file) in multiplying() {
        std::fs::write(shell.path("a.npy"), file).unwrap();
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 150000; ulimit -t 60; exec \"$0\" show \"$1\""])
            .args([env!("CARGO_BIN_EXE_npy").as_ref(), shell.path("a.npy").as_os_str()])
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && errors.contains("memory"), "{name}: {errors}");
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
