//! Small files that ask for much memory, in a process that has little.

use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter};

use crate::support::{as_child, assert_passes, child, file_of, folder, npy, says, written, zipped};

/// The most memory that this process has had, in bytes.
fn peak_memory() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

/// Makes the file in this process, and has `check` read it in one with 400 MiB and 20 seconds.
fn in_small_process(make: impl FnOnce() -> Vec<u8>, check: impl FnOnce(Vec<u8>)) {
    match as_child() {
        Some(path) => check(std::fs::read(path).unwrap()),
        None => {
            let folder = folder();
            assert_passes(child(
                "ulimit -v 409600; ulimit -t 20",
                &written(&folder, "in", &make()),
            ));
        }
    }
}

fn with_huge_header() -> Vec<u8> {
    let fields = "('',[]),".repeat(1_000_000);
    zipped(&file_of(&format!("[{fields}]"), "(0,)", &[]), Compression::deflate())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_cap_bounds_a_huge_header() {
    in_small_process(with_huge_header, |archive| {
        let before = peak_memory();
        let npz = NpzReader::from_bytes(archive).unwrap().max_bytes(10_000_000);
        says(npz.read::<AnyArray>("x"), &["max_bytes"]);
        assert!(npz.members().all(|member| member.header().is_none()));
        assert!(peak_memory() - before < 20_000_000);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_huge_header_without_a_cap_is_an_error_too() {
    in_small_process(with_huge_header, |archive| {
        says(NpzReader::from_bytes(archive).unwrap().read::<AnyArray>("x"), &["memory"]);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn a_cap_bounds_many_small_headers() {
    let make = || {
        let file = file_of(&format!("'{}'", "b,".repeat(1900)), "(0,)", &[]);
        let mut npz = NpzWriter::new_compressed(Vec::new());
        (0..1000).for_each(|number| npz.add_file(format!("{number}.npy"), &file[..]).unwrap());
        npz.finish().unwrap()
    };
    in_small_process(make, |archive| {
        let before = peak_memory();
        let open = || NpzReader::from_bytes(&archive).unwrap().max_bytes(10_000_000);
        says(open().read_all::<Vec<_>>(), &["max_bytes"]);
        assert_eq!(open().members().collect::<Vec<_>>().len(), 1000);
        assert!(peak_memory() - before < 25_000_000);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's limits on memory")]
fn strings_that_do_not_fit_in_memory_are_an_error() {
    // Each takes a byte in the file, and over fifty in memory.
    let make = || file_of("'|S1'", "(12000000,)", &vec![b'a'; 12_000_000]);
    in_small_process(make, |file| {
        for threads in [1, 2] {
            let outcome = npy(&file).threads(threads).read::<Vec<String>>().map(drop);
            assert!(
                matches!(outcome, Err(ref error) if error.kind() == ndnpy::ErrorKind::Memory),
                "{outcome:?}"
            );
        }
    });
}
