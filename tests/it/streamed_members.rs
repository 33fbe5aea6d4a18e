//! Members that are written frame by frame.

use std::io::Write;

use ndarray::{Array2, Array3, s};
use ndnpy::{Cast, Compression, NpzReader, NpzWriter};

use crate::support::{
    folder, names_in, native, numbered, read, saved, says, special, storing, unzip,
};

fn push_all<W: Write>(npz: &mut NpzWriter<W>, frames: &Array3<u32>) {
    let mut member = npz.start_array::<u32>("u", frames.shape()).unwrap();
    member.push(&frames.slice(s![0, .., ..]).t().to_owned().t()).unwrap();
    says(member.push(&Array2::<u32>::zeros((3, 2))), &["(3, 2)", "(2, 3)"]);
    member.push_batch(&frames.slice(s![1.., .., ..])).unwrap();
    member.finish().unwrap();
}

#[test]
fn frames_make_the_member_that_numpy_saves() {
    let (wanted, folder) = (native(special("frames")), folder());
    for compression in [Compression::stored(), Compression::deflate()] {
        let path = folder.path().join("x.npz");
        let mut on_disk = NpzWriter::create(&path).unwrap().compression(compression);
        push_all(&mut on_disk, &read(&wanted));
        on_disk.finish().unwrap();
        let mut piped = NpzWriter::new(Vec::new()).compression(compression);
        push_all(&mut piped, &read(&wanted));
        for archive in [std::fs::read(&path).unwrap(), piped.finish().unwrap()] {
            assert_eq!(unzip(&archive, "u.npy"), wanted);
        }
    }
}

#[test]
fn the_archive_is_the_same_as_from_the_whole_array() {
    let matrix = numbered(1300, 2001);
    for compression in [Compression::stored(), Compression::deflate()] {
        let start = |threads| NpzWriter::new(Vec::new()).compression(compression).threads(threads);
        let (mut whole, mut framed) = (start(3), start(1));
        whole.add_array("x", &matrix).unwrap();
        let mut member = framed.start_array::<u32>("x", matrix.shape()).unwrap();
        matrix.rows().into_iter().for_each(|row| member.push(&row).unwrap());
        member.finish().unwrap();
        assert!(whole.finish().unwrap() == framed.finish().unwrap());
    }
}

#[test]
fn a_wrong_count_of_frames_never_makes_a_member() {
    fn misuse<W: Write>(mut npz: NpzWriter<W>) -> W {
        let mut few = npz.start_array::<i32>("few", &[3]).unwrap();
        few.push(&1).unwrap();
        says(few.finish(), &["few", "1 of 3"]);
        let mut many = npz.start_array::<i32>("many", &[1]).unwrap();
        many.push(&1).unwrap();
        says(many.push(&2), &["many", "more frames"]);
        says(many.finish(), &["earlier error"]);
        let mut unfit =
            npz.start_array_with::<i32>("unfit", &[1], &storing("u1").cast(Cast::Checked)).unwrap();
        says(unfit.push(&300), &["300"]);
        says(npz.start_array::<i32>("scalar", &[]), &["0-d"]);
        says(npz.start_array::<String>("text", &[1]), &["width"]);
        npz.add_array("kept", &7i64).unwrap();
        says(npz.start_array::<i32>("kept", &[1]), &["kept"]);
        npz.finish().unwrap()
    }
    let folder = folder();
    let path = folder.path().join("x.npz");
    for compression in [Compression::stored(), Compression::deflate()] {
        misuse(NpzWriter::create(&path).unwrap().compression(compression));
        let piped = misuse(NpzWriter::new(Vec::new()).compression(compression));
        for archive in [std::fs::read(&path).unwrap(), piped] {
            assert_eq!(NpzReader::from_bytes(&archive).unwrap().names().unwrap(), ["kept"]);
            assert_eq!(unzip(&archive, "kept.npy"), saved(&7i64));
        }
    }
}

#[test]
fn a_member_that_is_dropped_unfinished_fails_the_archive() {
    let folder = folder();
    let mut npz = NpzWriter::create(folder.path().join("x.npz")).unwrap();
    npz.start_array::<i32>("u", &[1]).unwrap().push(&1).unwrap();
    says(npz.finish(), &["\"u\"", "finish"]);
    assert!(names_in(folder.path()).is_empty());

    let mut piped = Vec::new();
    NpzWriter::new(&mut piped).start_array::<i32>("u", &[1]).unwrap().push(&1).unwrap();
    assert!(NpzReader::from_bytes(&piped).map_or(true, |npz| npz.is_empty()));
}
