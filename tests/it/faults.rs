//! Cuts, flips and failing I/O, at every offset.

use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};

use ndnpy::{
    AnyArray, Compression, NpyReader, NpzReader, NpzWriter, ReadNpyError, ReadNpyExt, ReadNpzError,
    WriteNpyError, WriteNpyExt,
};

use crate::support::{all, array, npy, read, saved, unzip};

#[test]
fn every_fixture_cut_at_every_length_is_an_error() {
    for (name, file) in all("arrays") {
        let end = npy(&file).data_offset() + npy(&file).header().data_len();
        for cut in (1..end as usize).map(|len| &file[..len]) {
            for outcome in
                [AnyArray::read_npy(cut), NpyReader::from_bytes(cut).and_then(|npy| npy.read())]
            {
                assert!(
                    matches!(outcome, Err(ref error) if error.kind() == ndnpy::ErrorKind::Truncated),
                    "{name} at {}: {outcome:?}",
                    cut.len()
                );
            }
        }
    }
    for (name, file) in all("objects") {
        for cut in (1..file.len()).map(|len| &file[..len]) {
            for outcome in [
                NpyReader::new(cut).and_then(|npy| npy.read_objects()),
                NpyReader::from_bytes(cut).and_then(|npy| npy.read_objects()),
            ] {
                assert!(
                    matches!(outcome, Err(ref error) if error.kind() == ndnpy::ErrorKind::Truncated),
                    "{name} at {}: {outcome:?}",
                    cut.len()
                );
            }
        }
    }
    for (name, file) in all("archives") {
        assert!(
            (0..file.len()).all(|len| matches!(
                NpzReader::from_bytes(&file[..len]),
                Err(ReadNpzError::Zip(_))
            )),
            "{name}"
        );
    }
}

fn small_archive<W: Write>(writer: W) -> (Vec<bool>, Result<W, ndnpy::WriteNpzError>) {
    let mut npz = NpzWriter::new(writer);
    let mut added = vec![npz.add_array("b", &[1.5, 2.5]).is_ok()];
    npz = npz.compression(Compression::deflate());
    added.push(npz.add_array("c", &[3.5, 4.5]).is_ok());
    (added, npz.finish())
}

#[test]
fn a_flipped_bit_gives_an_error_or_the_right_values() {
    let fixtures =
        all("archives").into_iter().filter(|(name, _)| name == "stored" || name == "deflated");
    for archive in fixtures.map(|(_, file)| file).chain([small_archive(Vec::new()).1.unwrap()]) {
        let whole = NpzReader::from_bytes(&archive).unwrap();
        let right: Vec<(String, AnyArray)> = whole
            .members()
            .map(|m| (m.file_name().into(), whole.read(m.file_name()).unwrap()))
            .collect();
        for (at, mask) in (0..archive.len())
            .flat_map(|at| [1, 2, 4, 8, 16, 32, 64, 128, 255].map(|mask| (at, mask)))
        {
            let mut flipped = archive.clone();
            flipped[at] ^= mask;
            let Ok(npz) = NpzReader::from_bytes(flipped) else { continue };
            for member in npz.members() {
                if let Ok(found) = npz.read::<AnyArray>(member.file_name()) {
                    assert!(
                        right.contains(&(member.file_name().into(), found)),
                        "{} at byte {at} ^ {mask}",
                        member.name()
                    );
                }
            }
        }
    }
}

/// Comes up short just before `at`, and gives `kind` there: once, or from then on.
struct Faulty<T> {
    inner: Cursor<T>,
    at: u64,
    kind: Option<ErrorKind>,
    lasting: bool,
}

impl<T> Faulty<T> {
    fn new(bytes: T, at: usize, kind: ErrorKind, lasting: bool) -> Self {
        Self { inner: Cursor::new(bytes), at: at as u64, kind: Some(kind), lasting }
    }

    fn allowed(&mut self, len: usize) -> io::Result<usize> {
        match (self.at.checked_sub(self.inner.position()), self.kind) {
            (Some(0), Some(kind)) => {
                self.kind.take_if(|_| !self.lasting);
                Err(kind.into())
            }
            (Some(before @ 1..), _) => Ok(len.min(before as usize)),
            _ => Ok(len),
        }
    }
}

impl Read for Faulty<&[u8]> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.allowed(buf.len()).and_then(|len| self.inner.read(&mut buf[..len]))
    }
}

impl Seek for Faulty<&[u8]> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

impl Write for Faulty<Vec<u8>> {
    fn write(&mut self, buf: &[u8]) -> io::Result<usize> {
        self.allowed(buf.len()).and_then(|len| self.inner.write(&buf[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.allowed(0)
            .or_else(
                |error| if error.kind() == ErrorKind::Interrupted { Ok(0) } else { Err(error) },
            )
            .map(drop)
    }
}

#[test]
fn a_readers_error_reaches_the_caller_and_an_interruption_does_not() {
    let file = array("record_nested");
    for at in 0..file.len() {
        assert_eq!(
            AnyArray::read_npy(Faulty::new(&file[..], at, ErrorKind::Interrupted, false)).unwrap(),
            read(&file)
        );
        let outcome = AnyArray::read_npy(Faulty::new(&file[..], at, ErrorKind::TimedOut, true));
        assert!(
            matches!(outcome, Err(ReadNpyError::Io(error)) if error.kind() == ErrorKind::TimedOut)
        );
    }
    let archive = small_archive(Vec::new()).1.unwrap();
    for at in 0..archive.len() {
        let read = |kind, lasting| {
            NpzReader::new(Faulty::new(&archive[..], at, kind, lasting))?.read::<Vec<f64>>("c")
        };
        assert_eq!(read(ErrorKind::Interrupted, false).unwrap(), [3.5, 4.5]);
        assert!(
            matches!(read(ErrorKind::TimedOut, true), Err(ReadNpzError::Io(error)) if error.kind() == ErrorKind::TimedOut)
        );
    }
}

#[test]
fn a_stream_that_failed_is_not_read_on_from_the_wrong_place() {
    let file = [array("i4"), array("i4")].concat();
    let reader = NpyReader::new(Faulty::new(&file[..], 150, ErrorKind::TimedOut, false)).unwrap();
    assert!(reader.read::<AnyArray>().is_err() && reader.read::<AnyArray>().is_err());
}

#[test]
fn a_writers_error_reaches_the_caller_even_from_flush() {
    let (file, archive) = (array("stock"), small_archive(Vec::new()).1.unwrap());
    let table: AnyArray = read(&file);
    for at in 0..=file.len() {
        let mut writer = Faulty::new(Vec::new(), at, ErrorKind::Interrupted, false);
        assert!(table.write_npy(&mut writer).is_ok() && writer.inner.into_inner() == file);
        let outcome = table.write_npy(Faulty::new(Vec::new(), at, ErrorKind::StorageFull, true));
        assert!(
            matches!(outcome, Err(WriteNpyError::Io(error)) if error.kind() == ErrorKind::StorageFull)
        );
    }
    for at in 0..=archive.len() {
        assert_eq!(
            small_archive(Faulty::new(Vec::new(), at, ErrorKind::Interrupted, false))
                .1
                .unwrap()
                .inner
                .into_inner(),
            archive
        );
        assert!(
            small_archive(Faulty::new(Vec::new(), at, ErrorKind::StorageFull, true)).1.is_err()
        );
    }
}

#[test]
fn after_a_passing_failure_an_archive_has_exactly_the_members_that_succeeded() {
    let mut rng = fastrand::Rng::with_seed(6);
    let members: Vec<Vec<u8>> =
        [10, 70_000, 10, 80_000].map(|len| (0..len).map(|_| rng.u8(..)).collect()).into();
    for compression in [Compression::stored(), Compression::deflate_level(1)] {
        for at in (0..600).chain((600..150_000).step_by(997)) {
            let mut npz =
                NpzWriter::new(Faulty::new(Vec::new(), at, ErrorKind::StorageFull, false))
                    .compression(compression);
            let added: Vec<usize> = (0..members.len())
                .filter(|&n| npz.add_array(n.to_string(), &members[n]).is_ok())
                .collect();
            let archive = npz.finish().unwrap().inner.into_inner();
            assert_eq!(
                (zip::ZipArchive::new(Cursor::new(&archive)).unwrap().len(), added.len()),
                (3, 3)
            );
            assert!(
                added.iter().all(|&n| unzip(&archive, &format!("{n}.npy")) == saved(&members[n]))
            );
        }
    }
}

#[test]
fn a_writer_that_fails_stops_the_threads_that_feed_it() {
    let large = ndarray::Array2::<f32>::zeros((3000, 3000));
    let view = large.slice(ndarray::s![.., 1..]);
    let full = || Faulty::new(Vec::new(), 2000, ErrorKind::StorageFull, true);
    assert!(ndnpy::WriteOptions::new().threads(3).write(full(), &view).is_err());
    assert!(
        NpzWriter::new(full())
            .compression(Compression::deflate_level(0))
            .threads(3)
            .add_array("x", &view)
            .is_err()
    );
}
