//! Archives that NumPy and Python wrote.

use std::collections::BTreeMap;
use std::fs;

use ndarray::{Array1, Array2, array};
use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter, ReadNpyError, ReadNpzError};

use crate::support::{array, fixture, saved, says, unzip, zipped};

fn open(name: &str) -> NpzReader<fs::File> {
    NpzReader::open(fixture(&format!("archives/{name}.npz"))).unwrap()
}

#[test]
fn names_follow_numpys_rules() {
    for mut npz in [open("stored"), open("deflated")] {
        assert_eq!(npz.names().unwrap(), ["x", "x.npy", "dir/π", "arr_0"]);
        // The exact name comes first, so "x.npy" is the member that is listed as "x".
        assert_eq!(npz.read::<Array2<f64>>("x.npy").unwrap(), array![[0., 1., 2.], [3., 4., 5.]]);
        assert_eq!(npz.read::<i64>("x.npy.npy").unwrap(), 7);
        assert_eq!(npz.read::<String>("dir/π").unwrap(), "text");
        let last: Array1<u8> = npz.by_index(3).unwrap();
        assert!(last == array![0, 1, 2] && npz.contains("x") && !npz.contains("X"));

        let error = says(
            npz.read::<f64>("π"),
            &[".npz", "no member is named \"π\"", "\"dir/π\", \"arr_0\""],
        );
        assert!(matches!(error, ReadNpzError::NotFound(_)));
        says::<Array1<u8>, _>(npz.by_index(4), &["index 4"]);
        let error = says(npz.read::<Array2<f32>>("x"), &[".npz", "member \"x\"", "<f8"]);
        assert!(matches!(error, ReadNpzError::Npy(ReadNpyError::WrongDescriptor(_))));
    }
    assert!(open("empty").is_empty());
}

#[test]
fn a_name_may_come_from_an_extra_field() {
    assert_eq!(open("renamed").read::<i64>("π").unwrap(), 3);
}

#[test]
fn the_listing_comes_from_headers_alone() {
    let first = open("deflated").members().next().unwrap();
    assert_eq!((first.name(), first.file_name(), first.size()), ("x", "x.npy", 176));
    assert!(first.is_compressed() && first.compressed_size() < 176);
    assert_eq!(first.header().unwrap().shape(), [2, 3]);

    let mut damaged = zipped(&array("long"), Compression::stored());
    damaged[1000] ^= 1;
    let npz = NpzReader::from_bytes(damaged).unwrap();
    assert_eq!(npz.member("x").unwrap().header().unwrap().dtype().to_string(), "<i2");
    says(npz.read::<AnyArray>("x"), &["CRC"]);
    says(npz.read_bytes("x"), &["CRC"]);
}

#[test]
fn a_member_that_cannot_be_read_never_blocks_the_others() {
    let npz = open("mixed");
    let listing: Vec<_> = npz
        .members()
        .map(|member| (member.name().to_owned(), member.is_array(), member.header().is_some()))
        .collect();
    let wanted = [
        ("notes.txt", false, false),
        ("folder/", false, false),
        ("bare", true, true),
        ("cut", true, true),
        ("twice", true, true),
        ("bzip2", true, cfg!(feature = "npz-methods")),
    ];
    assert_eq!(
        listing,
        wanted.map(|(name, is_array, readable)| (name.to_owned(), is_array, readable))
    );

    assert_eq!((npz.read::<i64>("bare").unwrap(), npz.read::<i64>("twice").unwrap()), (1, 2));
    says(npz.read::<i64>("notes.txt"), &["not an NPY file"]);
    assert_eq!(npz.read_bytes("notes.txt").unwrap(), b"hello");
    says(npz.read::<Vec<f64>>("cut"), &["expected 8 bytes, found 7"]);
    #[cfg(not(feature = "npz-methods"))]
    says(npz.read::<i64>("bzip2"), &["not supported", "npz-methods"]);
    assert!(npz.read_compressed_bytes("bzip2").unwrap().starts_with(b"BZh"));
}

#[test]
fn bytes_before_and_after_an_archive_are_passed_over() {
    let bytes =
        [b"#!/bin/sh\n", &fs::read(fixture("archives/stored.npz")).unwrap()[..], b"junk"].concat();
    assert_eq!(NpzReader::from_bytes(bytes).unwrap().read::<Vec<u8>>("arr_0").unwrap(), [0, 1, 2]);
}

#[test]
fn a_whole_archive_loads_into_a_map_and_saves_again() {
    let mut arrays: BTreeMap<String, AnyArray> = open("deflated").read_all().unwrap();
    arrays.insert("new".into(), array![1u8].try_into().unwrap());
    let mut out = NpzWriter::new(Vec::new());
    arrays.iter().for_each(|(name, array)| out.add_array(name, array).unwrap());
    let (ours, numpys) = (out.finish().unwrap(), fs::read(fixture("archives/stored.npz")).unwrap());
    for member in ["x.npy", "x.npy.npy", "dir/π.npy", "arr_0.npy"] {
        assert_eq!(unzip(&ours, member), unzip(&numpys, member));
    }
    assert_eq!(unzip(&ours, "new.npy"), saved(&[1u8]));
}

#[test]
fn several_threads_read_one_archive() {
    let path = fixture("archives/deflated.npz");
    for npz in
        [NpzReader::open(&path).unwrap(), NpzReader::new(fs::File::open(&path).unwrap()).unwrap()]
    {
        let read = || {
            assert!((0..200).all(|_| npz.read::<String>("dir/π").unwrap() == "text"
                && npz.read::<Vec<u8>>("arr_0").unwrap() == [0, 1, 2]))
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(read))));
    }
}

#[test]
fn a_slice_or_preview_of_everything_checks_the_crc() {
    let mut damaged = zipped(&array("i4"), Compression::stored());
    damaged[200] ^= 1;
    let npz = NpzReader::from_bytes(damaged).unwrap();
    let all = ndarray::s![.., ..;-1, ..];
    says(npz.array("x").unwrap().read_slice::<AnyArray>(all), &["CRC"]);
    says(npz.array("x").unwrap().slice(all).read::<AnyArray>(), &["CRC"]);
    says(npz.array("x").unwrap().preview(), &["CRC"]);
}

#[test]
fn a_damaged_array_never_passes_for_another_kind_of_file() {
    for name in ["x.npy", "x"] {
        let mut npz = NpzWriter::new(Vec::new());
        npz.add_file(name, &array("i4")[..]).unwrap();
        let mut damaged = npz.finish().unwrap();
        damaged[65] ^= 1;
        let npz = NpzReader::from_bytes(damaged).unwrap();
        says(npz.read_all::<Vec<_>>(), &["member \"x\"", "CRC"]);
        assert_eq!(npz.member("x").unwrap().is_array(), name == "x.npy");
    }
}

#[test]
fn two_names_cannot_share_one_member() {
    let archive = fs::read(fixture("archives/renamed.npz")).unwrap();
    let (entry, end) =
        (archive.windows(4).position(|w| w == b"PK\x01\x02").unwrap(), archive.len() - 22);
    let (mut twin, mut last) = (archive[entry..end].to_vec(), archive[end..].to_vec());
    *twin.last_mut().unwrap() = b'z';
    (last[8], last[10], last[12]) = (2, 2, 2 * last[12]);
    let npz = NpzReader::from_bytes([&archive[..end], &twin, &last].concat()).unwrap();
    says(npz.read::<i64>("π.npz"), &["another name"]);
}
