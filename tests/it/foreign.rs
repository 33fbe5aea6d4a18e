//! Other files that people bring: ml_dtypes, odd headers, other compression, other kinds of file.

use std::fs;

use ndnpy::{AnyArray, Assume, Cast, Compression, NpyReader, NpzReader, NpzWriter, ReadNpyError};

use crate::support::{array, file_of, fixture, folder, npy, saved, says, storing};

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
fn headers_that_numpy_wrote_but_cannot_read_are_read() {
    let shape = file_of("'|u1'", "(np.int64(1), np.uint8(2))", &[1, 2]);
    assert_eq!(npy(&shape).header().shape(), [1, 2]);
    let h5py = file_of("[(np.str_('s'), ('|S3', {'vlen': <class 'bytes'>}))]", "(1,)", b"abc");
    assert_eq!(npy(&h5py).field("s").read::<Vec<String>>().unwrap(), ["abc"]);
    for shape in ["(np.float64(1),)", "(np.int64(np.int64(1)),)", "(<class 'int'>,)"] {
        assert!(matches!(
            NpyReader::from_bytes(&file_of("'|u1'", shape, &[1])),
            Err(ReadNpyError::ParseHeader(_))
        ));
    }
}

#[test]
fn another_kind_of_file_is_named_for_arrays_and_archives_alike() {
    for (start, words) in [
        (&b"version https://git-lfs.github.com/spec/v1\n"[..], "git lfs pull"),
        (b"\n<html lang=en>", "HTML"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"\x04\x22\x4d\x18", "lz4"),
        (b"\x1f\x8b\x08\0", "gunzip"),
        (b"\xfd7zXZ\0\0\x04", "unxz"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"\xc2\x93NUMPY\x01\0v\0", "npy repair"),
        (b"\xef\xbf\xbdNUMPY\x01\0v\0", "data is lost"),
    ] {
        says(NpyReader::from_bytes(start), &[words]);
        says(NpyReader::new(start), &[words]);
        says(NpzReader::from_bytes(start), &[words]);
    }
    says(NpyReader::from_bytes(&[0; 96]), &["tofile", "npy repair"]);
    says(npy(&array("f8")[..150]).read::<AnyArray>(), &["cut short", "npy repair"]);
}

#[test]
#[cfg(feature = "npz-methods")]
fn members_in_other_methods_read_within_the_cap_and_show_damage() {
    let sound = fs::read(fixture("libraries/methods.npz")).unwrap();
    let wanted: Vec<i64> = (0..100_000).map(|n| n % 7).collect();
    for name in ["bzip2", "lzma", "zstd"] {
        let npz = NpzReader::from_bytes(&sound).unwrap();
        let member = npz.array(name).unwrap();
        assert_eq!(member.read::<Vec<i64>>().unwrap(), wanted);
        assert_eq!(member.read_rows::<Vec<i64>>(&[99_999, 9_999]).unwrap(), [4, 3]);
        let capped = NpzReader::from_bytes(&sound).unwrap().max_bytes(100_000);
        says(capped.array(name).unwrap().read_rows::<Vec<i64>>(&[99_999]), &["max_bytes"]);

        let packed = npz.read_compressed_bytes(name).unwrap();
        let start = sound.windows(packed.len()).position(|bytes| bytes == packed).unwrap();
        for at in (start..start + packed.len()).step_by(packed.len() / 40 + 1) {
            let mut damaged = sound.clone();
            damaged[at] ^= 0x10;
            let read = NpzReader::from_bytes(damaged).unwrap().read::<Vec<i64>>(name);
            assert!(read.is_err() || read.unwrap() == wanted, "{name} at {at}");
        }
    }
}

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

#[cfg(feature = "npz-methods")]
#[test]
fn a_member_in_another_method_is_a_dataset() {
    let npz = NpzReader::open(fixture("libraries/methods.npz")).unwrap();
    for name in ["bzip2", "lzma", "zstd"] {
        let dataset = npz.dataset(name).unwrap();
        for rows in [[99_999, 8], [3, 50_000]] {
            let wanted = rows.map(|row| row as i64 % 7);
            assert_eq!(dataset.read_rows::<Vec<i64>>(&rows).unwrap(), wanted);
        }
    }
}
