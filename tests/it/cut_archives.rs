//! An archive that is cut short or damaged never passes off other data as its own.

use std::collections::BTreeMap;

use ndnpy::{Error, ErrorKind, Hint, NpzReader, NpzWriter};

use crate::support::{folder, saved, written, zipped_by_others};

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut out = NpzWriter::new(Vec::new());
    members.iter().for_each(|&(name, bytes)| out.add_file(name, bytes).unwrap());
    out.finish().unwrap()
}

fn with_w(value: u8) -> Vec<u8> {
    archive(&[("w.npy", &saved(&[value; 40]))])
}

/// The first value of each array that is recovered, by the name that a copy of it has, and the losses.
fn recovered(bytes: &[u8]) -> (BTreeMap<String, u8>, Vec<Error>) {
    let folder = folder();
    let (npz, lost) = NpzReader::recover(written(&folder, "damaged.npz", bytes)).unwrap();
    let mut copy = NpzWriter::new(Vec::new());
    npz.members().for_each(|member| copy.copy_member(&npz, member.file_name()).unwrap());
    // The zip crate, like Python 3.11, takes the plain name from the local header.
    let (copy, mut arrays) = (copy.finish().unwrap(), BTreeMap::new());
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(&copy)).unwrap();
    for index in 0..zip.len() {
        let mut member = zip.by_index(index).unwrap();
        let name = member.name_raw().to_vec();
        let start = member.header_start() as usize + 30;
        assert_eq!(&copy[start..start + name.len()], name);
        if let Ok(values) = <Vec<u8> as ndnpy::ReadNpyExt>::read_npy(&mut member) {
            arrays.insert(String::from_utf8_lossy(&name).into_owned(), values[0]);
        }
    }
    (arrays, lost.into_iter().map(Error::from).collect())
}

fn assert_refused(bytes: &[u8]) {
    let error = NpzReader::from_bytes(bytes).unwrap_err();
    assert_eq!(
        (error.kind(), error.hint()),
        (ErrorKind::Archive, Some(Hint::Repair)),
        "at {}",
        bytes.len()
    );
}

#[test]
fn an_earlier_save_never_stands_in_for_one_that_was_cut() {
    let (first, both) = (with_w(1), [with_w(1), with_w(2)].concat());
    for len in first.len() + 2..both.len() {
        assert_refused(&both[..len]);
        let (arrays, _) = recovered(&both[..len]);
        assert!(arrays["w~1.npy"] == 1 && arrays.get("w.npy") != Some(&1), "at {len}: {arrays:?}");
    }
    assert_eq!(NpzReader::from_bytes(&both).unwrap().read::<Vec<u8>>("w").unwrap()[0], 2);
    let (arrays, lost) = recovered(&both);
    assert_eq!(
        (Vec::from_iter(arrays), lost.len()),
        (vec![("w.npy".into(), 2), ("w~1.npy".into(), 1)], 0)
    );
}

#[test]
fn an_inner_archive_never_stands_in_for_the_outer() {
    let (inner, real) = (with_w(1), saved(&[2u8; 40]));
    let holder = saved(&[&inner[..], &[0; 30]].concat());
    for outer in [
        archive(&[("old.npy", &holder), ("w.npy", &real)]),
        archive(&[("w.npy", &real), ("old.npz", &inner)]),
    ] {
        for len in 2..outer.len() {
            assert_refused(&outer[..len]);
            assert_ne!(recovered(&outer[..len]).0.get("w.npy"), Some(&1), "at {len}");
        }
    }
}

#[test]
fn recovery_keeps_all_that_a_read_gives_whichever_bit_is_flipped() {
    let ours = archive(&[("a.npy", &saved(&[1u8; 9])), ("b.npy", &saved(&[2u8; 9]))]);
    for sound in [ours, zipped_by_others(&saved(&[3u8; 9]), 6)] {
        let (all, _) = recovered(&sound);
        for at in 0..sound.len() {
            let mut damaged = sound.clone();
            damaged[at] ^= 1 << (at % 8);
            let (arrays, lost) = recovered(&damaged);
            if let Ok(npz) = NpzReader::from_bytes(&damaged) {
                for (name, value) in
                    all.iter().filter(|(name, _)| npz.read::<Vec<u8>>(name).is_ok())
                {
                    assert_eq!(arrays.get(name), Some(value), "at {at}");
                }
            }
            assert!(arrays.len() == all.len() || !lost.is_empty(), "at {at}");
        }
    }
}

#[test]
fn recovery_accounts_for_what_follows_the_archive() {
    for len in [40, 100_000] {
        let (archive, array) = (with_w(1), saved(&vec![7u8; len]));
        let (arrays, lost) = recovered(&[&archive[..], &array].concat());
        let range = format!("{} to {}", archive.len(), archive.len() + array.len());
        assert!(
            arrays["w.npy"] == 1 && lost.len() == 1 && lost[0].message().contains(&range),
            "{lost:?}"
        );
    }
}
