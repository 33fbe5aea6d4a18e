//! Getting the whole members out of a damaged archive.

use std::fs;

use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter};

use crate::support::{fixture, folder};

fn recovered(bytes: &[u8]) -> (Vec<(String, AnyArray)>, Vec<String>) {
    let folder = folder();
    let path = folder.path().join("damaged.npz");
    fs::write(&path, bytes).unwrap();
    let (npz, lost) = NpzReader::recover(&path).unwrap();
    (npz.read_all().unwrap(), lost.iter().map(ToString::to_string).collect())
}

fn two_members(compression: Compression, value: i64) -> Vec<u8> {
    let mut out = NpzWriter::new(Vec::new()).compression(compression);
    out.add_array("a", &value).unwrap();
    // Values that look like the records of an archive.
    out.add_array("b", &b"PK\x07\x08\0\0\0\0\0\0\0\0\0\0\0\0PK\x03\x04"[..]).unwrap();
    out.finish().unwrap()
}

#[test]
fn an_archive_cut_anywhere_keeps_its_whole_members() {
    let from_numpy = fs::read(fixture("archives/stored.npz")).unwrap();
    for archive in
        [from_numpy, two_members(Compression::stored(), 1), two_members(Compression::deflate(), 1)]
    {
        let all: Vec<(String, AnyArray)> =
            NpzReader::from_bytes(&archive).unwrap().read_all().unwrap();
        let directory = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        for len in 1..=archive.len() {
            let (members, lost) = recovered(&archive[..len]);
            assert!(all.starts_with(&members), "at {len}");
            assert_eq!(members.len() == all.len(), len >= directory, "at {len}: {lost:?}");
            assert!(len < directory || lost.is_empty(), "at {len}: {lost:?}");
        }
    }
}

#[test]
fn recovery_names_a_damaged_member_and_keeps_hidden_ones() {
    let mut archive = two_members(Compression::stored(), 1);
    archive[100] ^= 1;
    let (members, lost) = recovered(&archive);
    assert_eq!((members.len(), &members[0].0[..], lost.len()), (1, "b", 1));
    assert!(lost[0].contains("member \"a\"") && lost[0].contains("CRC"), "{lost:?}");

    let (members, lost) =
        recovered(&[1, 2].map(|value| two_members(Compression::stored(), value)).concat());
    let shown: Vec<String> =
        members.iter().step_by(2).map(|(name, array)| format!("{name}={array}")).collect();
    assert_eq!((shown, lost), (vec!["a~1=1".to_owned(), "a=2".to_owned()], vec![]));
}
