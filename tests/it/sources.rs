//! Sources of the caller's: how much is asked of them, and what happens when they misbehave.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::Mutex;

use ndarray::{Array1, Array2, Axis, Order, s};
use ndnpy::{
    AnyArray, Cast, Compression, Dataset, Header, NpyReader, NpzReader, NpzWriter, ReadAt,
};

use crate::support::{Counting, npy, numbered, saved, says, zipped};

const MIB: usize = 1 << 20;

/// A reader that seeks, on a source that counts its reads.
struct Seeker(Arc<Counting>, u64, u64);

impl Read for Seeker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(self.2.saturating_sub(self.1) as usize);
        self.0.fill_at(&mut buffer[..len], self.1)?;
        self.1 += len as u64;
        Ok(len)
    }
}

impl Seek for Seeker {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.1 = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(offset) => self.0.size()?.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.1.saturating_add_signed(offset),
        };
        Ok(self.1)
    }
}

#[test]
fn the_last_row_of_a_large_file_takes_a_few_small_requests() {
    fn read_twice(npy: ndnpy::Dataset<impl ndnpy::Input>, matrix: &Array2<u32>) {
        for _ in 0..2 {
            assert_eq!(npy.read_slice::<Array1<u32>>(s![-1, ..]).unwrap(), matrix.row(16_383));
        }
    }
    let matrix = numbered(16_384, 1024);
    let assert_cheap = |source: &Counting, most| {
        let (calls, bytes) = source.take();
        assert!(calls <= most && bytes < MIB, "{calls} calls, {bytes} bytes");
    };
    let file = saved(&matrix);
    let (len, source) = (file.len() as u64, Counting::new(file));
    read_twice(NpyReader::from_source(&source).unwrap(), &matrix);
    assert_cheap(&source, 4);
    read_twice(NpyReader::from_seekable(Seeker(source.clone(), 0, len)).unwrap(), &matrix);
    assert_cheap(&source, 5);

    let mut npz = NpzWriter::new(Vec::new());
    npz.add_array("x", &matrix).unwrap();
    (1..300).for_each(|number| npz.add_array(format!("other {number}"), &[0; 500]).unwrap());
    let source = Counting::new(npz.finish().unwrap());
    read_twice(NpzReader::from_source(&source).unwrap().array("x").unwrap(), &matrix);
    assert_cheap(&source, 7);
}

#[test]
fn neighbouring_rows_are_read_together() {
    let matrix = numbered(100_000, 32);
    let fortran = ndnpy::WriteOptions::new().order(Order::F);
    let close: Vec<usize> = (0..200).map(|number| 70_000 + number * 37 % 1000).collect();
    for (file, rows, most) in [
        (saved(&matrix), (5000..6000).collect(), 1),
        (crate::support::saved_with(&fortran, &matrix), close, 32),
    ] {
        let source = Counting::new(file);
        let npy = NpyReader::from_source(&source).unwrap();
        source.take();
        assert_eq!(npy.read_rows::<Array2<u32>>(&rows).unwrap(), matrix.select(Axis(0), &rows));
        let (calls, bytes) = source.take();
        assert!(calls <= most && bytes < MIB, "{calls} calls, {bytes} bytes");
    }
}

/// Bytes that a test can change under a reader. Reads that reach `fails_at` fail.
struct Unsteady {
    bytes: Mutex<Vec<u8>>,
    claimed_extra: u64,
    fails_at: u64,
}

impl Unsteady {
    fn new(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec().into(), claimed_extra: 0, fails_at: u64::MAX }
    }
}

impl ReadAt for Unsteady {
    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes.lock().unwrap().size()? + self.claimed_extra)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if (offset..offset + buffer.len() as u64).contains(&self.fails_at) {
            return Err(io::Error::other("the link is down"));
        }
        self.bytes.lock().unwrap().fill_at(buffer, offset)
    }
}

#[test]
fn a_source_that_fails_or_is_short_gives_an_error() {
    let file = saved(&numbered(1000, 100));
    let failing =
        |bytes: &[u8]| Unsteady { fails_at: bytes.len() as u64 / 2, ..Unsteady::new(bytes) };
    let error = NpyReader::from_source(failing(&file)).unwrap().read::<AnyArray>().unwrap_err();
    assert!(format!("{error:#}").contains("the link is down"));
    for compression in [Compression::stored(), Compression::deflate()] {
        let npz = NpzReader::from_source(failing(&zipped(&file, compression)));
        let error = npz.and_then(|npz| npz.read::<AnyArray>("x")).unwrap_err();
        assert!(format!("{error:#}").contains("the link is down"));
    }
    for claimed_extra in [0, 4] {
        let short = Unsteady { claimed_extra, ..Unsteady::new(&file[..file.len() - 4]) };
        let npy = NpyReader::from_source(short).unwrap();
        assert!(npy.read::<AnyArray>().is_err() && npy.read_rows::<AnyArray>(&[999]).is_err());
    }
}

#[test]
fn a_source_that_changes_its_length_gives_an_error() {
    let file = saved(&numbered(100, 100));
    for new in [saved(&numbered(100, 101)), saved(&numbered(100, 99))] {
        let source = Arc::new(Unsteady::new(&file));
        let npy = NpyReader::from_source(source.clone()).unwrap();
        let dataset = Dataset::from_source(source.clone()).unwrap();
        *source.bytes.lock().unwrap() = new.clone();
        says(npy.read_rows::<AnyArray>(&[50]), &["changed its size"]);
        says(dataset.read_rows::<AnyArray>(&[50]), &["changed its size"]);

        let source = Arc::new(Unsteady::new(&zipped(&file, Compression::stored())));
        let npz = NpzReader::from_source(source.clone()).unwrap();
        *source.bytes.lock().unwrap() = zipped(&new, Compression::stored());
        assert!(npz.array("x").and_then(|npy| Ok(npy.read_rows::<AnyArray>(&[50])?)).is_err());
    }
}

#[test]
fn batches_are_skipped_unread_and_fill_one_buffer() {
    let matrix = numbered(4000, 1000);
    let source = Counting::new(saved(&matrix));
    let npy = NpyReader::from_source(&source).unwrap();
    let mut batches = npy.by_ref().batches::<Array2<u32>>(30).unwrap();
    assert_eq!(batches.nth(131).unwrap().unwrap(), matrix.slice(s![3930..3960, ..]));
    assert!(source.take().1 < MIB);
    let mut buffer = Array2::zeros((30, 1000));
    assert_eq!(batches.next_into(&mut buffer).unwrap().unwrap(), matrix.slice(s![3960..3990, ..]));
    assert_eq!(batches.next_into(&mut buffer).unwrap().unwrap(), matrix.slice(s![3990.., ..]));
    assert!(batches.next_into(&mut buffer).is_none());
    assert_eq!(npy.by_ref().slice(s![1, 2]).read::<u32>().unwrap(), 1002);
}

#[test]
fn an_array_is_built_from_a_header_and_bytes_and_given_up_without_a_copy() {
    let file = crate::support::array("i4");
    let header = Header::new("<i4".parse().unwrap(), &[2, 3, 4], Order::C).unwrap();
    let any = AnyArray::from_bytes(header.clone(), &file[128..]).unwrap();
    assert_eq!(
        [saved(&any), saved(&&any), saved(&Box::new(any.clone())), saved(&Arc::new(any.clone()))],
        [(); 4].map(|()| file.clone())
    );
    says(AnyArray::from_bytes(header, &file[129..]), &["95", "96"]);

    if cfg!(target_endian = "little") {
        let any = npy(&file).read::<AnyArray>().unwrap();
        let address = any.as_bytes().as_ptr();
        let owned = any.into_array::<i32>(Cast::Exact).unwrap();
        assert_eq!((owned.as_ptr().cast(), owned[[0, 0, 0]]), (address, -12));
    }
}

#[test]
fn false_end_records_cost_little() {
    let record = [&b"PK\x05\x06"[..], &[0; 8], &(4u32 << 20).to_le_bytes(), &[0; 6]].concat();
    let source = Counting::new([vec![0; 4 * MIB], record.repeat(100_000)].concat());
    says(NpzReader::from_source(&source), &["no ZIP directory"]);
    let (calls, bytes) = source.take();
    assert!(calls < 1000 && bytes < 10 * MIB, "{calls} calls, {bytes} bytes");
}
