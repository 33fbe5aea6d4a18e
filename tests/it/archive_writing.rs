//! Archives that we write, as the zip crate reads them.

use std::fs;
use std::io::Cursor;

use ndnpy::{AnyArray, Compression, NpzReader, NpzWriter};

use crate::support::{
    array, arrays_as_expected, expected, folder, names_in, native, read, saved, says, storing,
    unzip,
};

#[test]
fn members_are_numpys_files_in_every_kind_of_archive() {
    let folder = folder();
    let path = folder.path().join("x.npz");
    for compression in
        [Compression::stored(), Compression::deflate(), Compression::deflate_level(9)]
    {
        let mut in_file = NpzWriter::create(&path).unwrap().compression(compression).sync(true);
        let mut in_stream = NpzWriter::new(Vec::new()).compression(compression);
        for (name, file) in arrays_as_expected() {
            in_file.add_array(&name, &read::<AnyArray>(&file)).unwrap();
            in_stream.add_array(&name, &read::<AnyArray>(&file)).unwrap();
        }
        in_file.finish().unwrap();
        for archive in [fs::read(&path).unwrap(), in_stream.finish().unwrap()] {
            for (name, _) in arrays_as_expected() {
                assert_eq!(
                    unzip(&archive, &format!("{name}.npy")),
                    expected(&format!("{name}.saved"))
                );
            }
        }
    }
}

#[test]
fn a_file_has_sizes_in_each_members_own_header_and_no_clock() {
    let folder = folder();
    let path = folder.path().join("x.npz");
    let mut npz = NpzWriter::create(&path).unwrap();
    npz.add_array("large", &vec![1u8; 1 << 20]).unwrap();
    npz.add_array_with("small", &[1.0], &storing("f4")).unwrap();
    npz.finish().unwrap();

    let mut file = fs::File::open(&path).unwrap();
    for wanted in [saved(&vec![1u8; 1 << 20]), saved(&[1f32])] {
        let mut member = zip::read::read_zipfile_from_stream(&mut file).unwrap().unwrap();
        assert_eq!(member.last_modified(), Some(zip::DateTime::DEFAULT));
        let mut bytes = Vec::new();
        std::io::copy(&mut member, &mut bytes).unwrap();
        assert!(bytes == wanted);
    }
}

#[test]
fn a_stated_level_is_obeyed() {
    let data: Vec<u32> = (0..100_000u32).map(|n| n / 3 % 977).collect();
    let len =
        |level| crate::support::zipped(&saved(&data), Compression::deflate_level(level)).len();
    assert!(len(0) > 400_000 && len(1) < len(0) && len(9) < len(1) && len(200) == len(9));
}

#[test]
fn a_bad_name_costs_no_member() {
    let mut npz = NpzWriter::new(Vec::new());
    npz.add_array("a", &1).unwrap();
    for (name, why) in
        [("a".into(), "already"), ("a\0b".into(), "NUL"), ("n".repeat(70_000), "longer")]
    {
        assert!(matches!(
            says(npz.add_array::<String, _>(name, &2), &[why]),
            error if error.kind() == ndnpy::ErrorKind::Name
        ));
    }
    let odd = ["", "../up", "a.npy", "名前\n", "dir/"];
    odd.iter().for_each(|name| npz.add_array(*name, &3).unwrap());
    let npz = NpzReader::from_bytes(npz.finish().unwrap()).unwrap();
    assert_eq!(npz.names().unwrap(), [&["a"], &odd[..]].concat());
    assert_eq!(npz.read::<i32>("a").unwrap(), 1);
}

#[test]
fn a_member_that_fails_halfway_is_left_out() {
    let folder = folder();
    let path = folder.path().join("x.npz");
    let mut bad = vec![1i32; 3_000_000];
    bad[2_999_999] = -1;
    fn fill<W: std::io::Write>(mut npz: NpzWriter<W>, bad: Option<&[i32]>) -> W {
        npz.add_array("first", &vec![1u8; 100_000]).unwrap();
        if let Some(bad) = bad {
            says(npz.add_array_with("x", bad, &storing("u4")), &["member \"x\"", "[2999999]"]);
        }
        npz.add_array("x", &2).unwrap();
        npz.finish().unwrap()
    }
    for compression in [Compression::stored(), Compression::deflate()] {
        let streamed =
            fill(NpzWriter::new(Vec::new()).compression(compression).threads(1), Some(&bad));
        assert_eq!(zip::ZipArchive::new(Cursor::new(&streamed)).unwrap().len(), 2);
        assert!(
            unzip(&streamed, "x.npy") == saved(&2)
                && unzip(&streamed, "first.npy").len() == 100_128
        );

        // From a file, it is gone without a trace.
        let [failed, clean] = [Some(&bad[..]), None].map(|bad| {
            fill(NpzWriter::create(&path).unwrap().compression(compression).threads(1), bad);
            fs::read(&path).unwrap()
        });
        assert!(failed == clean);
    }
}

#[test]
fn dropping_finishes_a_stream_and_discards_a_file() {
    let mut bytes = Vec::new();
    NpzWriter::new(&mut bytes).add_array("x", &2.5).unwrap();
    assert_eq!(unzip(&bytes, "x.npy"), native(array("scalar")));

    let folder = folder();
    let path = folder.path().join("x.npz");
    fs::write(&path, "old").unwrap();
    NpzWriter::create(&path).unwrap().add_array("x", &2.5).unwrap();
    assert_eq!(
        (fs::read(&path).unwrap(), names_in(folder.path())),
        (b"old".to_vec(), vec!["x.npz".to_owned()])
    );
}

#[test]
fn more_members_than_sixteen_bits_count_need_no_option() {
    let mut npz = NpzWriter::new(Vec::new());
    (0..70_000).for_each(|number| npz.add_array(format!("π{number}"), &number).unwrap());
    let npz = NpzReader::from_bytes(npz.finish().unwrap()).unwrap();
    assert!(
        npz.len() == 70_000
            && (0..70_000).all(|number| npz.read::<i32>(&format!("π{number}")).unwrap() == number)
    );
}
