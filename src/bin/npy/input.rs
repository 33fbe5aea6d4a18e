//! Opening a file or standard input, and telling NPY from NPZ by content.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ndnpy::{Assume, Header, Member, NpyReader, NpzReader, NpzWriter, WriteOptions};

use crate::array::{Archive, Array, Target};
use crate::options::ReadOptions;
use crate::{Result, terminal};

pub struct Input {
    pub path: PathBuf,
    contents: Contents,
    options: ReadOptions,
}

enum Contents {
    /// The file is opened for each read, so that any number of inputs can be held at once.
    File(Header),
    /// `start` has the bytes of the header, which the pipe cannot give again.
    Pipe {
        header: Header,
        start: Vec<u8>,
        pipe: Pipe,
    },
    Archive(NpzReader<File>),
}

/// An array or another member of an input.
pub struct Entry {
    /// The member's name without `.npy`, or the file's without its extension.
    pub name: String,
    /// The array's header, or why there is none.
    pub header: Result<Header, String>,
    /// `None` for an NPY file.
    pub member: Option<Member>,
    /// Whether another member has the same name, as `x` and `x.npy` do.
    is_ambiguous: bool,
}

/// Clones read the same stream, so that what follows an array can be counted.
#[derive(Clone)]
struct Pipe(Rc<RefCell<dyn Read>>);

impl Read for Pipe {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buf)
    }
}

/// Keeps a copy of all that is read through it.
struct Recorder<'a, R>(R, &'a mut Vec<u8>);

impl<R: Read> Read for Recorder<'_, R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buf)?;
        self.1.extend_from_slice(&buf[..len]);
        Ok(len)
    }
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// Leaves the bytes that it had to read in `start`.
pub fn starts_as_archive(reader: impl Read, start: &mut Vec<u8>) -> io::Result<bool> {
    reader.take(2).read_to_end(start)?;
    Ok(start == b"PK")
}

fn is_regular_file(path: &Path) -> bool {
    !is_standard_stream(path) && path.is_file()
}

impl Input {
    pub fn open(path: &Path, options: ReadOptions) -> Result<Self> {
        let with_path =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let mut stream: Box<dyn Read> = if is_standard_stream(path) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(with_path)?)
        };
        let mut start = Vec::new();
        let is_archive = starts_as_archive(&mut stream, &mut start).map_err(with_path)?;
        let mut stream = Cursor::new(start).chain(stream);
        let archive = |npz: NpzReader<File>| match options.limits.max_bytes {
            Some(bytes) => Contents::Archive(npz.max_bytes(bytes)),
            None => Contents::Archive(npz),
        };
        let contents = match (is_archive, is_regular_file(path)) {
            (true, true) => archive(NpzReader::open(path)?),
            (false, true) => Contents::File(NpyReader::open(path)?.header().clone()),
            // An archive's directory is at its end, so a pipe must be read to the end first.
            (true, false) => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut stream, &mut copy).map_err(with_path)?;
                archive(NpzReader::new(copy)?)
            }
            (false, false) => {
                let mut start = Vec::new();
                let header = NpyReader::new(Recorder(&mut stream, &mut start))?.header().clone();
                Contents::Pipe { header, start, pipe: Pipe(Rc::new(RefCell::new(stream))) }
            }
        };
        Ok(Self { path: path.to_owned(), contents, options })
    }

    pub fn is_archive(&self) -> bool {
        matches!(self.contents, Contents::Archive(_))
    }

    /// Whether it could not be opened a second time.
    pub fn is_from_pipe(&self) -> bool {
        !is_regular_file(&self.path)
    }

    /// Whether the entry can only be read from start to end.
    pub fn is_sequential(&self, entry: &Entry) -> bool {
        entry.is_compressed() || matches!(self.contents, Contents::Pipe { .. })
    }

    pub fn entries(&self) -> Vec<Entry> {
        match &self.contents {
            Contents::File(header) | Contents::Pipe { header, .. } => {
                let stem = self.path.file_stem().filter(|_| !is_standard_stream(&self.path));
                let name = stem.map_or("arr_0".into(), |stem| stem.to_string_lossy().into_owned());
                vec![Entry { name, header: Ok(header.clone()), member: None, is_ambiguous: false }]
            }
            Contents::Archive(npz) => {
                let mut entries: Vec<Entry> = npz.members().map(Entry::of_member).collect();
                let mut uses: HashMap<String, usize> = HashMap::new();
                for entry in &entries {
                    *uses.entry(entry.name.clone()).or_default() += 1;
                }
                for entry in &mut entries {
                    entry.is_ambiguous = uses[&entry.name] > 1;
                }
                entries
            }
        }
    }

    /// Finds a member by NumPy's rule: the exact name first, then the name without `.npy`.
    pub fn entry(&self, name: &str) -> Result<Entry> {
        let Contents::Archive(npz) = &self.contents else {
            return Err(format!("{}: an NPY file has no members", self.path.display()).into());
        };
        Ok(Entry::of_member(npz.member(name)?))
    }

    /// From a pipe, only one of the readers that this returns may read data.
    pub fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        Ok(match &self.contents {
            Contents::Archive(npz) => self.with_options(npz.array(entry.file_name())?),
            Contents::File(_) => self.with_options(NpyReader::open(&self.path)?),
            Contents::Pipe { start, pipe, .. } => {
                self.with_options(NpyReader::new(start.chain(pipe.clone()))?)
            }
        })
    }

    fn with_options<'a, R: Read + 'a>(&self, mut npy: NpyReader<R>) -> Array<'a> {
        if self.options.bfloat16 {
            npy = npy.assume(Assume::BFloat16);
        }
        // The members of an archive share the limit that was set on it.
        if let Some(bytes) = self.options.limits.max_bytes.filter(|_| !self.is_archive()) {
            npy = npy.max_bytes(bytes);
        }
        Box::new(npy)
    }

    /// The entry as a file, to be copied unchanged.
    pub fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        match &self.contents {
            Contents::Archive(npz) => Ok(Box::new(npz.open_member(entry.file_name())?)),
            Contents::File(_) => Ok(Box::new(File::open(&self.path)?)),
            Contents::Pipe { .. } => {
                Err("an object array can be copied from a file, but not from a pipe".into())
            }
        }
    }

    /// Copies an array to a temporary file, in which it can be read in any order with
    /// [`only_array`](Self::only_array).
    pub fn temporary_copy(&self, entry: &Entry) -> Result<Self> {
        // As an archive, because that can be read by offset from a file that has no name.
        let file = tempfile::tempfile()?;
        let mut archive = Archive::File(NpzWriter::new(file.try_clone()?));
        self.array(entry)?.copy(Target::Member(&mut archive, "copy"), &WriteOptions::new())?;
        archive.finish()?;
        let contents = Contents::Archive(NpzReader::new(file)?);
        Ok(Self { path: self.path.clone(), contents, options: self.options })
    }

    pub fn only_array(&self) -> Result<Array<'_>> {
        self.array(&self.entry("copy")?)
    }

    /// The bytes after the data of an array without objects. From a pipe, it must have been read.
    pub fn trailing_len(&self, entry: &Entry) -> Result<u64> {
        let len = match (&self.contents, &entry.member) {
            (Contents::Pipe { pipe, .. }, _) => {
                return Ok(io::copy(&mut pipe.clone(), &mut io::sink())?);
            }
            (_, Some(member)) => member.size(),
            (_, None) => self.path.metadata()?.len(),
        };
        Ok(len.saturating_sub(self.array(entry)?.file_len()))
    }

    /// Names the entry in a line of output.
    pub fn label(&self, entry: &Entry) -> String {
        match entry.member {
            Some(_) => terminal::escape(format_args!("{}: {}", self.path.display(), entry.title())),
            None => terminal::escape(self.path.display()),
        }
    }
}

impl Entry {
    fn of_member(member: Member) -> Self {
        let why_not = || member.error().map(|error| terminal::message(error)).unwrap_or_default();
        let header = member.header().cloned().ok_or_else(why_not);
        Self { name: member.name().to_owned(), header, member: Some(member), is_ambiguous: false }
    }

    /// The name as it stands in the archive.
    pub fn file_name(&self) -> &str {
        self.member.as_ref().map_or(&self.name, Member::file_name)
    }

    /// The name to show, which tells it from the other members.
    pub fn title(&self) -> &str {
        if self.is_ambiguous { self.file_name() } else { &self.name }
    }

    pub fn is_array(&self) -> bool {
        self.member.as_ref().is_none_or(Member::is_array)
    }

    pub fn has_objects(&self) -> bool {
        self.header.as_ref().is_ok_and(|header| header.dtype().has_objects())
    }

    pub fn is_compressed(&self) -> bool {
        self.member.as_ref().is_some_and(Member::is_compressed)
    }
}
