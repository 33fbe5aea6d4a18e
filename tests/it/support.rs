//! What the tests share: fixtures, sources and child processes.

use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ndarray::Array2;
use ndnpy::{ByteOrder, Compression, NpzWriter, ReadAt, WriteNpyExt, WriteOptions};
use tempfile::TempDir;

pub fn fixture(path: &str) -> PathBuf {
    // The command's package, a folder further down, shares this file.
    let root = if env!("CARGO_PKG_NAME") == "ndnpy" { "." } else { ".." };
    Path::new(env!("CARGO_MANIFEST_DIR")).join(root).join("fixtures").join(path)
}

/// The file `fixtures/arrays/NAME.npy`.
pub fn array(name: &str) -> Vec<u8> {
    fs::read(fixture(&format!("arrays/{name}.npy"))).unwrap()
}

/// The name and bytes of each file in a folder of fixtures.
pub fn all(folder: &str) -> Vec<(String, Vec<u8>)> {
    let paths = fs::read_dir(fixture(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .map(|path| {
            (path.file_stem().unwrap().to_str().unwrap().to_owned(), fs::read(path).unwrap())
        })
        .collect();
    assert!(!files.is_empty());
    files.sort();
    files
}

/// The arrays for which `expected.npz` is right on this machine. A descr that states no byte order
/// means the machine's, so on a big-endian one NumPy too reads other values from those.
pub fn arrays_as_expected() -> Vec<(String, Vec<u8>)> {
    const WITHOUT_ORDER: [&str; 8] = [
        "alias_2",
        "alias_3",
        "alias_7",
        "alias_10",
        "alias_11",
        "alias_13",
        "alias_14",
        "list_fields",
    ];
    let mut files = all("arrays");
    if cfg!(target_endian = "big") {
        files.retain(|(name, _)| !WITHOUT_ORDER.contains(&name.trim_start_matches("spelled_")));
    }
    files
}

/// A member as the zip crate reads it, with no code of ours.
pub fn unzip(archive: &[u8], member: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    zip::ZipArchive::new(Cursor::new(archive))
        .unwrap()
        .by_name(member)
        .unwrap()
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

pub fn expected(member: &str) -> Vec<u8> {
    unzip(include_bytes!("../../fixtures/expected.npz"), member)
}

pub fn special(name: &str) -> Vec<u8> {
    unzip(include_bytes!("../../fixtures/special.npz"), &format!("{name}.npy"))
}

pub fn odd_file(name: &str) -> Vec<u8> {
    unzip(include_bytes!("../../fixtures/odd_files.npz"), name)
}

pub fn read<T: ndnpy::ReadNpyExt>(file: &[u8]) -> T {
    T::read_npy(file).unwrap()
}

pub fn npy(file: &[u8]) -> ndnpy::Dataset<&[u8]> {
    ndnpy::NpyReader::from_bytes(file).unwrap()
}

pub fn saved<T: WriteNpyExt + ?Sized>(array: &T) -> Vec<u8> {
    saved_with(&WriteOptions::new(), array)
}

pub fn saved_with<T: WriteNpyExt + ?Sized>(options: &WriteOptions, array: &T) -> Vec<u8> {
    let mut file = Vec::new();
    options.write(&mut file, array).unwrap();
    file
}

/// NumPy wrote the fixtures on a little-endian machine, and a save takes the machine's byte order.
/// This is the file that NumPy would have written here.
pub fn native(file: impl AsRef<[u8]>) -> Vec<u8> {
    let mut file = file.as_ref().to_vec();
    if cfg!(target_endian = "little") {
        return file;
    }
    // Opaque bytes are never swapped, but these stand for bfloat16.
    if let Some(at) = file.windows(14).position(|text| text == b"'descr': '<V2'") {
        let data = npy(&file).data_offset() as usize;
        file[at + 10] = b'>';
        file[data..].chunks_mut(2).for_each(<[u8]>::reverse);
        return file;
    }
    saved_with(&WriteOptions::new().byte_order(ByteOrder::Big), &read::<ndnpy::AnyArray>(&file))
}

/// `text`, with the sign for the machine's byte order in place of each `=`.
pub fn with_native_order(text: &str) -> String {
    text.replace('=', if cfg!(target_endian = "little") { "<" } else { ">" })
}

pub fn storing(dtype: &str) -> WriteOptions {
    WriteOptions::new().dtype(dtype.parse().unwrap())
}

/// An NPY file around any header text.
pub fn framed(text: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x03\x00", &(text.len() as u32).to_le_bytes()[..], text.as_bytes(), data].concat()
}

pub fn file_of(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    framed(&format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"), data)
}

/// An archive with `file` as its member `x`.
pub fn zipped(file: &[u8], compression: Compression) -> Vec<u8> {
    let mut npz = NpzWriter::new(Vec::new()).compression(compression);
    npz.add_file("x.npy", file).unwrap();
    npz.finish().unwrap()
}

pub fn folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// Checks that the message of the error holds each of `parts`, and returns the error.
#[track_caller]
pub fn says<T: Debug, E: Display>(outcome: Result<T, E>, parts: &[&str]) -> E {
    let Err(error) = outcome else { panic!("expected an error that says {parts:?}") };
    assert!(
        parts.iter().all(|part| error.to_string().contains(part)),
        "{error}\nshould say {parts:?}"
    );
    error
}

/// Gives at most `step` bytes a call, and is interrupted before each.
pub struct Trickle<'a> {
    pub bytes: &'a [u8],
    pub step: usize,
    pub interrupted: bool,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.interrupted ^= true;
        let len = buf.len().min(self.step);
        if self.interrupted {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            self.bytes.read(&mut buf[..len])
        }
    }
}

/// Runs the body once for each kind of source, with a closure that opens `$file` from it.
macro_rules! each_source {
    ($file:expr, |$open:ident| $body:block) => {{
        use ndnpy::{Compression, NpyReader, NpzReader};
        let file: &[u8] = $file;
        let folder = crate::support::folder();
        let path = |name: &str, bytes: &[u8]| {
            let path = folder.path().join(name);
            std::fs::write(&path, bytes).map(|()| path).unwrap()
        };
        let step = if file.len() < 1 << 20 { 1 } else { 100_003 };
        let on_disk = path("x.npy", file);
        let [stored, deflated] = [Compression::stored(), Compression::deflate_level(1)].map(|how| crate::support::zipped(file, how));
        let in_files = [("stored", &stored), ("deflated", &deflated)].map(|(name, npz)| NpzReader::open(path(name, npz)).unwrap().threads(3));
        let in_reader = NpzReader::new(std::io::Cursor::new(&stored)).unwrap();
        let in_memory = NpzReader::from_bytes(&stored).unwrap();
        each_source!(@ $open, $body, NpyReader::from_bytes(file));
        each_source!(@ $open, $body, NpyReader::new(crate::support::Trickle { bytes: file, step, interrupted: false }));
        for threads in [1, 3] {
            each_source!(@ $open, $body, NpyReader::open(&on_disk).map(|npy| npy.threads(threads)));
        }
        for npz in &in_files {
            each_source!(@ $open, $body, npz.array("x"));
        }
        for npz in [&in_reader, &in_memory] {
            each_source!(@ $open, $body, npz.array("x"));
        }
    }};
    (@ $open:ident, $body:block, $reader:expr) => {{
        let $open = || $reader.unwrap();
        $body
    }};
}

/// How many random cases to try: `full`, or a tenth where `NDNPY_TEST_BRIEFLY` says that time is short.
pub fn rounds(full: u64) -> u64 {
    if std::env::var_os("NDNPY_TEST_BRIEFLY").is_some() { full.div_ceil(10) } else { full }
}

const CHILD: &str = "NDNPY_TEST_CHILD";

/// In a process that [`child`] started, the path that it was given.
pub fn as_child() -> Option<PathBuf> {
    std::env::var_os(CHILD).map(PathBuf::from)
}

/// Starts a program that was built with these tests, after the shell commands in `limits`. Where
/// the tests run in an emulator, `NDNPY_TEST_EMULATOR` names it.
pub fn program(limits: &str, path: impl Into<OsString>) -> Command {
    let mut words = Vec::new();
    if !limits.is_empty() {
        words.extend(["sh", "-c", &format!("{limits}; exec \"$@\""), "sh"].map(OsString::from));
    }
    words.extend(std::env::var_os("NDNPY_TEST_EMULATOR"));
    words.push(path.into());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// Runs the calling test again in a process of its own, after the shell commands in `limits`.
pub fn child(limits: &str, path: &Path) -> Command {
    let mut command = program(limits, std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, path);
    command
}

#[track_caller]
pub fn assert_passes(mut child: Command) {
    let output = child.output().unwrap();
    let [out, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success() && out.contains("1 passed"),
        "{}\n{out}\n{errors}",
        output.status
    );
}

/// A source with only the two required methods, which counts what is asked of it.
pub struct Counting {
    bytes: Vec<u8>,
    calls: AtomicUsize,
    bytes_read: AtomicUsize,
}

impl Counting {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { bytes, calls: 0.into(), bytes_read: 0.into() })
    }

    /// The calls and the bytes since this was last called.
    pub fn take(&self) -> (usize, usize) {
        (self.calls.swap(0, Relaxed), self.bytes_read.swap(0, Relaxed))
    }
}

impl ReadAt for Counting {
    fn size(&self) -> io::Result<u64> {
        self.calls.fetch_add(1, Relaxed);
        self.bytes.size()
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.calls.fetch_add(1, Relaxed);
        self.bytes_read.fetch_add(buffer.len(), Relaxed);
        self.bytes.fill_at(buffer, offset)
    }
}

/// A matrix in which each item is its own position in C order.
pub fn numbered(rows: usize, columns: usize) -> Array2<u32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| (row * columns + column) as u32)
}

/// An archive as the zip crate writes it, with `file` deflated in one stream as the member `x`.
pub fn zipped_by_others(file: &[u8], level: i64) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(level));
    zip.start_file("x.npy", options.compression_method(zip::CompressionMethod::Deflated)).unwrap();
    zip.write_all(file).unwrap();
    zip.finish().unwrap().into_inner()
}

pub fn written(folder: &TempDir, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    path
}

/// Pickles of at most a megabyte that name one value so often that they would take over 10 GB.
pub fn multiplying_pickles() -> Vec<(&'static str, Vec<u8>)> {
    let counted =
        |opcode: &[u8], len: u32| [opcode, &len.to_le_bytes(), &vec![b'a'; len as usize]].concat();
    let list_of = |value: &[u8]| [b"](", value, &b"2".repeat(100_000), b"e"].concat();
    let dtype = |name: &[u8]| {
        [
            b"cnumpy\ndtype\n\x8c\x02",
            name,
            b"\x85R(K\x03\x8c\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb",
        ]
        .concat()
    };
    let array_of = |name: &[u8], len: u32, items: &[u8]| {
        let start = b"cnumpy.core.multiarray\n_reconstruct\n)R(K\x01J";
        [start, &len.to_le_bytes()[..], b"\x85", &dtype(name), b"\x89", items, b"tb"].concat()
    };
    let (text, array) = (counted(b"X", 1 << 19), array_of(b"u1", 1 << 19, &counted(b"B", 1 << 19)));
    let pickles = [
        ("tuples", [&b"N"[..], &b"2\x86".repeat(60)].concat()),
        ("dicts", [&b"Nq\0"[..], &b"0}(K\0h\0K\x01h\0uq\0".repeat(60)].concat()),
        ("sets", [&b"Nq\0"[..], &b"0(h\0h\0\x91q\0".repeat(60)].concat()),
        ("strings", list_of(&text)),
        ("arrays", list_of(&array)),
        ("an array of strings", array_of(b"O8", 100_001, &list_of(&text))),
        ("an array of arrays", array_of(b"O8", 100_001, &list_of(&array))),
    ];
    let file =
        |opcodes: Vec<u8>| file_of("'|O'", "()", &[b"\x80\x04", &opcodes[..], b"."].concat());
    pickles.into_iter().map(|(name, opcodes)| (name, file(opcodes))).collect()
}
