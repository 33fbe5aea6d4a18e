//! Changing an archive that exists.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use ndnpy::{NpzReader, NpzWriter};

use crate::support::{folder, names_in, odd_file, saved, says, unzip, written};

fn names(path: &Path) -> Vec<String> {
    NpzReader::open(path).unwrap().names().unwrap()
}

/// All that the zip crate knows of a member, and its bytes as they lie.
fn described(archive: &[u8], name: &str) -> (String, Vec<u8>) {
    let mut zip = zip::ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut member = zip.by_index_raw(zip.index_for_name(name).unwrap()).unwrap();
    let facts = (member.compression(), member.last_modified(), member.crc32(), member.comment());
    let (facts, mut bytes) = (format!("{facts:?}"), Vec::new());
    std::io::copy(&mut member, &mut bytes).unwrap();
    (facts, bytes)
}

#[test]
fn untouched_members_are_copied_as_they_are() {
    let (old, folder) = (odd_file("three.npz"), folder());
    let path = written(&folder, "x.npz", &old);
    let mut npz = NpzWriter::update(&path).unwrap();
    npz.add_array("new", &5i64).unwrap();
    npz.add_array("a", &6i64).unwrap();
    npz.remove("b").unwrap();
    assert!(says(npz.remove("b"), &["\"b\""]).is_not_found());
    assert_eq!(fs::read(&path).unwrap(), old);
    npz.finish().unwrap();

    let new = fs::read(&path).unwrap();
    assert_eq!(names(&path), ["a", "bzip2", "new"]);
    assert_eq!([unzip(&new, "new.npy"), unzip(&new, "a.npy")], [saved(&5i64), saved(&6i64)]);
    assert_eq!(described(&new, "bzip2.npy"), described(&old, "bzip2.npy"));
    assert_eq!(NpzReader::open(&path).unwrap().comment(), b"about the run");

    let mut piped = NpzWriter::new(Vec::new());
    piped.copy_member(&NpzReader::from_bytes(&old).unwrap(), "b").unwrap();
    says(piped.copy_member(&NpzReader::from_bytes(&old).unwrap(), "c"), &["\"c\""]);
    assert_eq!(described(&piped.finish().unwrap(), "b.npy"), described(&old, "b.npy"));
}

#[test]
fn copies_get_true_sizes_and_alignment_in_their_own_headers() {
    let folder = folder();
    let path = written(
        &folder,
        "x.npz",
        &fs::read(crate::support::fixture("archives/stored.npz")).unwrap(),
    );
    let mut piped = NpzWriter::new(Vec::new());
    piped.add_array("piped", &[1u8, 2, 3]).unwrap();
    let mut npz = NpzWriter::update(&path).unwrap();
    npz.copy_member(&NpzReader::from_bytes(piped.finish().unwrap()).unwrap(), "piped").unwrap();
    npz.add_array("taken back", &0).unwrap();
    npz.remove("taken back").unwrap();
    npz.finish().unwrap();

    // The way that cnpy reads.
    let (archive, mut at, mut count) = (fs::read(&path).unwrap(), 0, 0);
    let number = |at: usize, len: usize| {
        archive[at..at + len].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte))
    };
    while archive[at..].starts_with(b"PK\x03\x04") {
        let data = at + 30 + number(at + 26, 2) + number(at + 28, 2);
        assert!(data % 64 == 0 && archive[data..].starts_with(b"\x93NUMPY"));
        (at, count) = (data + number(at + 18, 4), count + 1);
    }
    assert!(archive[at..].starts_with(b"PK\x01\x02") && count == 5 && names(&path).len() == 5);
}

#[test]
fn what_an_archive_hides_survives_an_update() {
    let folder = folder();
    let mixed = fs::read(crate::support::fixture("archives/mixed.npz")).unwrap();
    let path = written(&folder, "x.npz", &[odd_file("three.npz"), mixed, saved(&9)].concat());
    let mut npz = NpzWriter::update(&path).unwrap();
    npz.add_array("new", &1).unwrap();
    npz.finish().unwrap();
    let npz = NpzReader::open(&path).unwrap();
    assert_eq!((npz.hidden_members().len(), npz.read::<i64>("twice").unwrap()), (1, 2));
    let new = fs::read(&path).unwrap();
    assert!(new.starts_with(&odd_file("three.npz")) && new.ends_with(&saved(&9)));
}

#[test]
fn of_two_updates_neither_is_lost_silently() {
    let folder = folder();
    let path = written(&folder, "x.npz", &odd_file("three.npz"));
    let [mut first, mut second] = [(); 2].map(|()| NpzWriter::update(&path).unwrap());
    first.add_array("a", &10i64).unwrap();
    second.add_array("a", &20i64).unwrap();
    first.finish().unwrap();
    says(second.finish(), &["someone else", "\"a\""]);
    assert_eq!(NpzReader::open(&path).unwrap().read::<i64>("a").unwrap(), 10);

    std::thread::scope(|scope| {
        for thread in 0..4 {
            let path = &path;
            scope.spawn(move || {
                for number in 0..10 {
                    let mut npz = NpzWriter::update(path).unwrap();
                    npz.add_array(format!("{thread} {number}"), &number).unwrap();
                    npz.finish().unwrap();
                }
            });
        }
    });
    assert_eq!((names(&path).len(), names_in(folder.path())), (43, vec!["x.npz".into()]));
}

#[test]
fn an_update_that_is_dropped_or_impossible_changes_nothing() {
    let (old, folder) = (odd_file("three.npz"), folder());
    let path = written(&folder, "x.npz", &old);
    NpzWriter::update(&path).unwrap().add_array("a", &0).unwrap();
    assert_eq!((fs::read(&path).unwrap(), names_in(folder.path()).len()), (old, 1));
    let mut npz = NpzWriter::update(&path).unwrap();
    drop(npz.start_array::<i64>("a", &[1]).unwrap());
    npz.remove("a").and_then(|()| npz.finish()).unwrap();
    assert_eq!(NpzReader::open(&path).unwrap().read::<i64>("a").unwrap(), 1);
    says(NpzWriter::update(written(&folder, "x.npy", &saved(&1))), &["x.npy"]);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs ulimit")]
fn a_full_disk_or_a_kill_leaves_the_old_archive_whole() {
    use crate::support::{as_child, assert_passes, child};
    if let Some(path) = as_child() {
        let mut npz = NpzWriter::update(path).unwrap();
        npz.add_array("new", &1).unwrap();
        says(npz.finish(), &["x.npz"]);
        return;
    }
    let folder = folder();
    let old = crate::support::zipped(&saved(&vec![1u8; 1 << 20]), ndnpy::Compression::stored());
    let path = written(&folder, "x.npz", &old);
    // Passing the limit on a file's size is an error if the signal is ignored, and fatal if not.
    assert_passes(child("trap '' XFSZ; ulimit -f 500", &path));
    assert_eq!(names_in(folder.path()), ["x.npz"]);
    assert_eq!(child("ulimit -c 0; ulimit -f 500", &path).output().unwrap().status.code(), None);
    assert!(fs::read(&path).unwrap() == old);
}

#[test]
fn an_update_never_undoes_one_that_finished_after_it_began() {
    type Change = fn(NpzWriter<fs::File>) -> NpzWriter<fs::File>;
    let deflate: Change = |npz| {
        let mut npz = npz.compression(ndnpy::Compression::deflate());
        npz.add_array("x", &1).map(|()| npz).unwrap()
    };
    let set: Change = |mut npz| npz.add_array("x", &2).map(|()| npz).unwrap();
    let remove: Change = |mut npz| npz.remove("x").map(|()| npz).unwrap();
    let hide: Change = |mut npz| npz.add_file("x", &b"text"[..]).map(|()| npz).unwrap();
    let comment: Change = |mut npz| npz.set_comment(b"new").map(|()| npz).unwrap();
    let other_comment: Change = |mut npz| npz.set_comment(b"").map(|()| npz).unwrap();

    let (old, folder) = (crate::support::zipped(&saved(&1), Default::default()), folder());
    for (first, second) in [
        (deflate, set),
        (set, remove),
        (remove, set),
        (hide, set),
        (set, hide),
        (comment, other_comment),
    ] {
        let path = written(&folder, "x.npz", &old);
        let late = NpzWriter::update(&path).unwrap();
        first(NpzWriter::update(&path).unwrap()).finish().unwrap();
        let wanted = fs::read(&path).unwrap();
        says(second(late).finish(), &["someone else"]);
        assert_eq!(fs::read(&path).unwrap(), wanted);
    }
}

#[test]
fn a_copy_has_for_its_real_name_the_one_in_the_unicode_field() {
    let mut npz = NpzWriter::new(Vec::new());
    npz.add_array("plain", &7).unwrap();
    let mut old = npz.finish().unwrap();
    let find = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).position(|at| at == part);
    let (entry, end) = (find(&old, b"PK\x01\x02").unwrap(), find(&old, b"PK\x05\x06").unwrap());
    let crc = crc32fast::hash(b"plain.npy").to_le_bytes();
    let field = [&b"up\x0b\0\x01"[..], &crc, "é.npy".as_bytes()].concat();
    old[entry + 30] += field.len() as u8;
    old[end + 12] += field.len() as u8;
    old.splice(end..end, field);

    let mut npz = NpzWriter::new(Vec::new());
    npz.copy_member(&NpzReader::from_bytes(old).unwrap(), "é").unwrap();
    let new = npz.finish().unwrap();
    assert!(find(&new, b"plain").is_none() && find(&new, b"up\x0b\0").is_none());
    // The zip crate, like Python, takes a name for UTF-8 only if the flag says so.
    assert_eq!(unzip(&new, "é.npy"), saved(&7));
}
