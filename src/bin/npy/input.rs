//! Opening a file or standard input, and telling NPY from NPZ by content.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ndnpy::{Assume, Header, Member, NpyReader, NpzReader};

use crate::array::Array;
use crate::{Result, terminal};

pub struct Input {
    pub path: PathBuf,
    contents: Contents,
    bfloat16: bool,
}

/// What the files' headers cannot say.
#[derive(clap::Args)]
pub struct Assumptions {
    /// Take the dtype V2 for the bfloat16 of ml_dtypes, JAX and TensorFlow
    #[arg(long)]
    bfloat16: bool,
}

impl Assumptions {
    pub fn open(&self, path: &Path) -> Result<Input> {
        Ok(Input { bfloat16: self.bfloat16, ..Input::open(path)? })
    }
}

enum Contents {
    /// The array is handed out once, since a pipe cannot go back.
    Npy {
        header: Header,
        file_len: u64,
        array: RefCell<Option<Array<'static>>>,
        pipe: Option<Pipe>,
    },
    Npz(NpzReader<File>),
}

/// An array or another member of an input.
pub struct Entry {
    /// The member's name, or the file's without its extension.
    pub name: String,
    /// The array's header, or why there is none.
    pub header: Result<Header, String>,
    /// `None` for an NPY file.
    pub member: Option<Member>,
}

/// Clones read the same stream, so that what follows an array can be counted.
#[derive(Clone)]
struct Pipe(Rc<RefCell<dyn Read>>);

impl Read for Pipe {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().read(buf)
    }
}

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn starts_as_archive(reader: impl Read, start: &mut Vec<u8>) -> io::Result<bool> {
    reader.take(2).read_to_end(start)?;
    Ok(start == b"PK")
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let in_context =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let mut stream: Box<dyn Read> = match is_standard_stream(path) {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path).map_err(in_context)?),
        };
        let mut start = Vec::new();
        let is_archive = starts_as_archive(&mut stream, &mut start).map_err(in_context)?;
        let mut stream = Cursor::new(start).chain(stream);
        let npy = |array: Array<'static>, pipe| -> Result<Contents> {
            Ok(Contents::Npy {
                header: array.header()?,
                file_len: array.file_len(),
                array: Some(array).into(),
                pipe,
            })
        };
        let contents = match (is_archive, !is_standard_stream(path) && path.is_file()) {
            (true, true) => Contents::Npz(NpzReader::open(path)?),
            (false, true) => npy(Box::new(NpyReader::open(path)?), None)?,
            // An archive's directory is at its end.
            (true, false) => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut stream, &mut copy).map_err(in_context)?;
                Contents::Npz(NpzReader::new(copy)?)
            }
            (false, false) => {
                let pipe = Pipe(Rc::new(RefCell::new(stream)));
                npy(Box::new(NpyReader::new(pipe.clone())?), Some(pipe))?
            }
        };
        Ok(Self { path: path.to_owned(), contents, bfloat16: false })
    }

    pub fn is_archive(&self) -> bool {
        matches!(self.contents, Contents::Npz(_))
    }

    pub fn entries(&self) -> Vec<Entry> {
        match &self.contents {
            Contents::Npy { header, .. } => {
                let stem = self.path.file_stem().filter(|_| !is_standard_stream(&self.path));
                let name = stem.map_or("arr_0".into(), |stem| stem.to_string_lossy().into_owned());
                vec![Entry { name, header: Ok(header.clone()), member: None }]
            }
            Contents::Npz(npz) => npz.members().map(Entry::of_member).collect(),
        }
    }

    /// Finds a member by NumPy's rule: the exact name first, then the name without `.npy`.
    pub fn entry(&self, name: &str) -> Result<Entry> {
        let Contents::Npz(npz) = &self.contents else {
            return Err(format!("{}: an NPY file has no members", self.path.display()).into());
        };
        Ok(Entry::of_member(npz.member(name)?))
    }

    pub fn array(&self, entry: &Entry) -> Result<Array<'_>> {
        let array: Array<'_> = match (&self.contents, &entry.member) {
            (Contents::Npz(npz), Some(member)) => Box::new(npz.array(member.file_name())?),
            (Contents::Npy { array, .. }, _) => array.take().ok_or("the array was already read")?,
            _ => return Err("the entry is of another input".into()),
        };
        Ok(if self.bfloat16 { array.assume(Assume::BFloat16) } else { array })
    }

    /// The entry as a file, to be copied unchanged.
    pub fn bytes(&self, entry: &Entry) -> Result<Box<dyn Read + '_>> {
        match (&self.contents, &entry.member) {
            (Contents::Npz(npz), Some(member)) => {
                Ok(Box::new(npz.open_member(member.file_name())?))
            }
            (Contents::Npy { pipe: None, .. }, _) => Ok(Box::new(File::open(&self.path)?)),
            _ => Err("an object array can be copied from a file, but not from a pipe".into()),
        }
    }

    /// The bytes after the data of an NPY file. From a pipe, the array must have been read.
    pub fn trailing_len(&self) -> Result<u64> {
        match &self.contents {
            Contents::Npy { pipe: Some(pipe), .. } => {
                Ok(io::copy(&mut pipe.clone(), &mut io::sink())?)
            }
            Contents::Npy { file_len, .. } => {
                Ok(self.path.metadata()?.len().saturating_sub(*file_len))
            }
            Contents::Npz(_) => Ok(0),
        }
    }

    /// Whether `output` is this very file. Fails if rewriting its arrays would lose other bytes.
    pub fn is_replaced_by(&self, output: &Path) -> Result<bool> {
        let real = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
        let is_piped = is_standard_stream(&self.path);
        let own = real(if is_piped { Path::new("/dev/stdin") } else { &self.path });
        if own.is_none() || own != real(output) {
            return Ok(false);
        }
        let refuse = |why: &str| Err(format!("{}: {why}", output.display()).into());
        if is_piped {
            return refuse("to convert a file onto itself, give its name in place of `-`");
        }
        for entry in
            self.entries().iter().filter(|entry| entry.header.is_ok() && !entry.has_objects())
        {
            let has_more = match &entry.member {
                Some(member) => member.size() > self.array(entry)?.file_len(),
                None => self.trailing_len()? != 0,
            };
            if has_more {
                return refuse("bytes follow an array and would be lost; convert to another file");
            }
        }
        Ok(true)
    }

    /// Names the entry in a line of output.
    pub fn label(&self, entry: &Entry) -> String {
        match entry.member {
            Some(_) => terminal::escape(format_args!("{}: {}", self.path.display(), entry.name)),
            None => terminal::escape(self.path.display()),
        }
    }
}

impl Entry {
    fn of_member(member: Member) -> Self {
        let why_not = || member.error().map(|error| terminal::message(error)).unwrap_or_default();
        let header = member.header().cloned().ok_or_else(why_not);
        Self { name: member.name().to_owned(), header, member: Some(member) }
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
