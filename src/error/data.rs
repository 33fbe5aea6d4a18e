//! The one error that the crate passes around.

use std::error::Error as StdError;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use super::kind::{ErrorKind, Hint};
use super::text::write_escaped;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The file and archive member that an operation works on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub path: Option<PathBuf>,
    pub member: Option<String>,
}

/// What went wrong, where, and what to do about it.
///
/// Every other error of this crate converts into it. Its message may be reworded in any release, so
/// decide by its [`kind`](Self::kind) and [`hint`](Self::hint).
///
/// ```
/// use ndnpy::{Cast, Error, ErrorKind, Hint};
///
/// let read = ndnpy::read_npy::<_, ndarray::Array2<f64>>("fixtures/example.npy");
/// let error: Error = read.unwrap_err().into();
/// assert_eq!((error.kind(), error.hint()), (ErrorKind::DType, Some(Hint::Cast(Cast::Lossless))));
/// assert_eq!((error.path(), error.member()), (Some("fixtures/example.npy".as_ref()), None));
/// ```
///
/// As usual in Rust, the message leaves out the error that caused this one, which
/// [`source`](StdError::source) gives. `{:#}` and `{:?}` print both.
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: String,
    hint: Option<Hint>,
    place: Place,
    /// A byte offset or an item's number, for a caller that knows the shape to make an index of.
    position: Option<u64>,
    index: Option<Vec<usize>>,
    /// The number of axes that was wanted, and the shape that was found.
    rank: Option<(usize, Vec<usize>)>,
    io: Option<Arc<io::Error>>,
    /// The kind that this has as an `io::Error`, where neither its cause nor its own kind tells.
    io_kind: Option<io::ErrorKind>,
}

/// Makes an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}
pub(crate) use error;

impl Error {
    /// An error of your own, for an impl of [`ReadAt`](crate::ReadAt) or `FromNpz` to report. The
    /// read that it passes through adds the place.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.to_string(),
            hint: None,
            place: Place::default(),
            position: None,
            index: None,
            rank: None,
            io: None,
            io_kind: None,
        }))
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What would get round the error, if anything is known to.
    pub fn hint(&self) -> Option<Hint> {
        self.0.hint
    }

    /// The file that was being read or written, if it has a name.
    pub fn path(&self) -> Option<&Path> {
        self.0.place.path.as_deref()
    }

    /// The member that was being read or written.
    pub fn member(&self) -> Option<&str> {
        self.0.place.member.as_deref()
    }

    /// The index of the value at fault. For a slice, it counts in the whole stored array.
    pub fn index(&self) -> Option<&[usize]> {
        self.0.index.as_deref()
    }

    /// The error as the system or the caller's reader or writer gave it.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_deref()
    }

    /// Whether the file, its folder or the member does not exist.
    pub fn is_not_found(&self) -> bool {
        self.io_kind() == io::ErrorKind::NotFound
    }

    /// What went wrong, in words, without the path, the member, the hint and the source. It may hold
    /// any character from the file.
    pub fn message(&self) -> String {
        let words = match self.io_error() {
            Some(error) if self.0.message.is_empty() => summary(error),
            _ => &self.0.message,
        };
        match self.index() {
            Some(index @ [_, ..]) => format!("at index {index:?}: {words}"),
            _ => words.to_owned(),
        }
    }

    /// An I/O error, after words of our own.
    #[cold]
    pub(crate) fn explain_io(error: io::Error, message: fmt::Arguments<'_>) -> Self {
        let mut explained = Self::new(ErrorKind::Io, message);
        explained.0.io = Some(Arc::new(error));
        explained
    }

    /// The input holds only `len` bytes. The caller knows how many it should, and says so.
    pub(crate) fn ended_at(len: u64) -> Self {
        error!(Truncated, "the input ends early, after {len} bytes").at_position(len)
    }

    /// The length of an input that [`Self::ended_at`] reported.
    pub(crate) fn input_len(&self) -> Option<u64> {
        self.0.position.filter(|_| self.0.kind == ErrorKind::Truncated)
    }

    pub(super) fn rank(&self) -> Option<(usize, &[usize])> {
        self.0.rank.as_ref().map(|(wanted, found)| (*wanted, &found[..]))
    }

    pub(crate) fn with_rank(mut self, wanted: usize, found: &[usize]) -> Self {
        self.0.rank = Some((wanted, found.to_vec()));
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<Option<Hint>>) -> Self {
        self.0.hint = hint.into();
        self
    }

    /// Puts words in front of the message.
    pub(crate) fn with_prefix(mut self, words: &str) -> Self {
        if let (true, Some(error)) = (self.0.message.is_empty(), self.io_error()) {
            self.0.message = summary(error).to_owned();
        }
        self.0.message.insert_str(0, words);
        self
    }

    pub(crate) fn at_position(mut self, position: u64) -> Self {
        self.0.position = Some(position);
        self
    }

    /// Turns the position of a bad value into its index.
    pub(crate) fn locate(mut self, index_of: impl FnOnce(u64) -> Vec<usize>) -> Self {
        if self.0.kind == ErrorKind::Value && self.0.index.is_none() {
            self.0.index = self.0.position.take().map(index_of);
        }
        self
    }

    /// Puts the number of a row in front of an index within it.
    pub(crate) fn in_row(mut self, row: usize) -> Self {
        self.0.index.get_or_insert_default().insert(0, row);
        self
    }

    /// Makes an index count the `rows` that came before its own part of the array.
    pub(crate) fn after_rows(mut self, rows: usize) -> Self {
        if let Some([first, ..]) = self.0.index.as_deref_mut() {
            *first += rows;
        }
        self
    }

    /// Names the place, as far as a call further in has not.
    pub(crate) fn at(mut self, place: &Place) -> Self {
        if self.path().is_none() || self.0.place.path == place.path {
            self.0.place.path = place.path.clone();
            self.0.place.member = self.0.place.member.take().or_else(|| place.member.clone());
        }
        self
    }

    /// Names the file. If that does not exist because the caller gave a URL, it says so.
    pub(crate) fn at_path(mut self, mut path: &Path) -> Self {
        use io::ErrorKind::{InvalidFilename, NotFound};
        if matches!(self.io_kind(), NotFound | InvalidFilename)
            && let Some(url) = url_without_query(path)
        {
            path = Path::new(url);
            self.0.message = "this is a URL, but the call takes a path".to_owned();
            self.0.hint = Some(Hint::Call(
                "a URL can only be read, with `remote::open` and `from_source` (feature `remote`)",
            ));
        }
        self.at(&Place { path: Some(path.to_owned()), member: None })
    }

    /// Sets the kind that this has as an `io::Error`.
    #[cfg(any(feature = "npz", feature = "remote"))]
    pub(crate) fn with_io_kind(mut self, kind: io::ErrorKind) -> Self {
        self.0.io_kind = Some(kind);
        self
    }

    pub(crate) fn io_kind(&self) -> io::ErrorKind {
        let by_kind = match self.0.kind {
            ErrorKind::EndOfStream | ErrorKind::Truncated => io::ErrorKind::UnexpectedEof,
            ErrorKind::Memory => io::ErrorKind::OutOfMemory,
            // Callers try again after the `Interrupted` of I/O.
            ErrorKind::Io | ErrorKind::Interrupted => io::ErrorKind::Other,
            _ => io::ErrorKind::InvalidData,
        };
        self.io_error().map(io::Error::kind).or(self.0.io_kind).unwrap_or(by_kind)
    }

    /// The `io::Error` that a caller gets, or that carries this through an interface such as
    /// `ReadAt`. It is the system's own if there is nothing to add to that.
    pub(crate) fn into_io(mut self) -> io::Error {
        let is_bare = self.0.message.is_empty() && self.path().is_none() && self.member().is_none();
        if is_bare && let Some(shared) = self.0.io.take() {
            match Arc::try_unwrap(shared) {
                Ok(error) => return error,
                Err(shared) => self.0.io = Some(shared),
            }
        }
        io::Error::new(self.io_kind(), self)
    }
}

/// `None` if `path` is no URL. The query is left out, since it may hold a signature.
fn url_without_query(path: &Path) -> Option<&str> {
    let url = path.to_str()?.split('?').next()?;
    matches!(url.split_once("://")?.0, "http" | "https" | "s3" | "gs" | "az").then_some(url)
}

/// One that was made of an [`Error`] gives that back.
impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::explain_io(error, format_args!("")))
    }
}

/// It keeps the kind of an I/O error, and otherwise has the kind that suits it.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        error.into_io()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        parts.extend(self.path().map(|path| path.display().to_string()));
        parts.extend(self.member().map(|name| format!("member {name:?}")));
        // The system's words say all that our summary of them would.
        if !(f.alternate() && self.0.message.is_empty()) {
            parts.push(self.message());
        }
        if f.alternate() {
            let causes = std::iter::successors(self.source(), |&error| error.source());
            parts.extend(causes.map(ToString::to_string));
        }
        write_escaped(f, &parts.join(": "))?;
        self.hint().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

/// The message with its causes, since this is what `unwrap` and a `main` that returns an error print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.io_error().map(|error| error as _)
    }
}

/// Words of our own for an I/O error. Its own words come next in the chain of sources, and a report
/// that prints the chain would show them twice.
fn summary(error: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match error.kind() {
        NotFound => "it does not exist",
        PermissionDenied => "access was refused",
        AlreadyExists => "the name is taken",
        IsADirectory => "a directory stands where a file should",
        NotADirectory => "a file stands where a directory should",
        StorageFull | QuotaExceeded => "the disk is full",
        FileTooLarge => "the file may not grow that much",
        ReadOnlyFilesystem => "the disk is read-only",
        BrokenPipe => "the other end has closed",
        TimedOut => "no answer came in time",
        UnexpectedEof => "the input ended early",
        _ => "reading or writing failed",
    }
}
