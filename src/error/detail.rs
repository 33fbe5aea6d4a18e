//! The one error that the inside of the crate passes around, and that the public variants carry.

use std::error::Error;
use std::fmt::{self, Write};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = ErrorDetail> = std::result::Result<T, E>;

/// Which public variant a failure becomes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    Io,
    EndOfStream,
    NotNpy,
    Header,
    Truncated,
    DType,
    Rank {
        wanted: usize,
        found: Vec<usize>,
    },
    Shape,
    Slice,
    Value,
    Misaligned,
    Limit,
    Memory,
    NotAppendable,
    #[cfg_attr(not(feature = "npz"), expect(dead_code))]
    Archive,
    #[cfg_attr(not(feature = "npz"), expect(dead_code))]
    Name,
}

/// The file and archive member that an operation works on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    pub path: Option<PathBuf>,
    pub member: Option<String>,
}

/// What went wrong, where, and what to do about it.
///
/// Most error variants of this crate carry one. Its message may be reworded in any release, so
/// match on the variant and use the accessors. An [`io::Error`] from a call that knows a path or a
/// member wraps one too: [`downcast`](io::Error::downcast) it to get at the system's own error.
///
/// As usual in Rust, the message leaves out the error that caused this one, which
/// [`source`](Error::source) gives. `{:#}` and `{:?}` print both.
pub struct ErrorDetail(Box<Inner>);

struct Inner {
    cause: Cause,
    message: String,
    place: Place,
    /// A byte offset or an item's number, for a caller that knows the shape to make an index of.
    position: Option<u64>,
    index: Option<Vec<usize>>,
    io: Option<io::Error>,
    /// The kind that this has as an `io::Error`, if it was not caused by one.
    kind: ErrorKind,
}

/// Makes an [`ErrorDetail`] from a [`Cause`] and a format string.
macro_rules! error {
    ($cause:ident, $($message:tt)+) => {
        $crate::error::ErrorDetail::new($crate::error::Cause::$cause, format_args!($($message)+))
    };
}
pub(crate) use error;

impl ErrorDetail {
    /// The file that was being read or written, if it was opened by path.
    pub fn path(&self) -> Option<&Path> {
        self.0.place.path.as_deref()
    }

    /// The archive member that was being read or written.
    pub fn member(&self) -> Option<&str> {
        self.0.place.member.as_deref()
    }

    /// The index of the value at fault. For a slice, it counts in the whole stored array.
    pub fn index(&self) -> Option<&[usize]> {
        self.0.index.as_deref()
    }

    /// The error as the system or the caller's reader or writer gave it.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_ref()
    }

    #[cold]
    pub(crate) fn new(cause: Cause, message: fmt::Arguments<'_>) -> Self {
        let kind = match cause {
            Cause::EndOfStream | Cause::Truncated => ErrorKind::UnexpectedEof,
            Cause::Memory => ErrorKind::OutOfMemory,
            Cause::Io => ErrorKind::Other,
            _ => ErrorKind::InvalidData,
        };
        Self(Box::new(Inner {
            cause,
            message: message.to_string(),
            place: Place::default(),
            position: None,
            index: None,
            io: None,
            kind,
        }))
    }

    /// An I/O error, after words of our own.
    #[cold]
    pub(crate) fn explain_io(error: io::Error, message: fmt::Arguments<'_>) -> Self {
        let mut detail = Self::new(Cause::Io, message);
        detail.0.io = Some(error);
        detail
    }

    /// The input holds only `len` bytes. The caller knows how many it should, and says so.
    pub(crate) fn ended_at(len: u64) -> Self {
        error!(Truncated, "the input ends early, after {len} bytes").at_position(len)
    }

    pub(crate) fn cause(&self) -> &Cause {
        &self.0.cause
    }

    /// The length of an input that [`Self::ended_at`] reported.
    pub(crate) fn input_len(&self) -> Option<u64> {
        self.0.position.filter(|_| self.0.cause == Cause::Truncated)
    }

    pub(crate) fn with_cause(mut self, cause: Cause) -> Self {
        self.0.cause = cause;
        self
    }

    /// Puts words in front of the message.
    pub(crate) fn with_prefix(mut self, words: &str) -> Self {
        self.0.message.insert_str(0, words);
        self
    }

    pub(crate) fn at_position(mut self, position: u64) -> Self {
        self.0.position = Some(position);
        self
    }

    /// Turns the position of a bad value into its index.
    pub(crate) fn locate(mut self, index_of: impl FnOnce(u64) -> Vec<usize>) -> Self {
        if self.0.cause == Cause::Value && self.0.index.is_none() {
            self.0.index = self.0.position.take().map(index_of);
        }
        self
    }

    /// Names the place, unless a call further in already has.
    pub(crate) fn at(mut self, place: &Place) -> Self {
        if self.path().is_none() && self.member().is_none() {
            self.0.place = place.clone();
        }
        self
    }

    /// Names the file. If that does not exist because the caller gave a URL, it says so.
    pub(crate) fn at_path(mut self, mut path: &Path) -> Self {
        let is_missing = matches!(self.io_kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename);
        if is_missing && let Some(url) = url_without_query(path) {
            path = Path::new(url);
            self.0.message = "this is a URL, but the call takes a path; a URL can only be read, \
                              with `remote::open` and `from_source` (feature `remote`)"
                .to_owned();
        }
        self.at(&Place { path: Some(path.to_owned()), member: None })
    }

    /// A copy, for an error that is reported on every later call.
    pub(crate) fn repeat(&self) -> Self {
        Self::new(self.0.cause.clone(), format_args!("{}", self.0.message))
    }

    /// The `io::Error` that a caller gets. It keeps the kind of an I/O error, and is that error
    /// itself if there is nothing to add to it.
    pub(crate) fn into_io(mut self) -> io::Error {
        let is_bare = self.0.message.is_empty() && self.path().is_none() && self.member().is_none();
        match self.0.io.take_if(|_| is_bare) {
            Some(error) => error,
            None => io::Error::new(self.io_kind(), self),
        }
    }

    /// Carries this through an interface that knows only `io::Error`, such as `ReadAt`. Converting
    /// that error back gives this one unchanged.
    pub(crate) fn through_io(self) -> io::Error {
        io::Error::new(self.io_kind(), InTransit(self))
    }

    /// Whether `error` is one of these, from [`Self::through_io`].
    #[cfg(feature = "npz-methods")]
    pub(crate) fn is_in(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|inner| inner.is::<InTransit>())
    }

    /// Sets the kind that this has as an `io::Error`.
    #[cfg(any(feature = "npz", feature = "remote"))]
    pub(crate) fn with_io_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn io_kind(&self) -> ErrorKind {
        self.io_error().map_or(self.0.kind, io::Error::kind)
    }
}

/// `None` if `path` is no URL. The query is left out, since it may hold a signature.
fn url_without_query(path: &Path) -> Option<&str> {
    let url = path.to_str()?.split('?').next()?;
    matches!(url.split_once("://")?.0, "http" | "https" | "s3" | "gs" | "az").then_some(url)
}

/// See [`ErrorDetail::through_io`].
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct InTransit(ErrorDetail);

impl From<io::Error> for ErrorDetail {
    #[cold]
    fn from(error: io::Error) -> Self {
        match error.downcast::<InTransit>() {
            Ok(InTransit(detail)) => detail,
            Err(error) => Self::explain_io(error, format_args!("")),
        }
    }
}

impl fmt::Display for ErrorDetail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        parts.extend(self.path().map(|path| path.display().to_string()));
        parts.extend(self.member().map(|name| format!("member {name:?}")));
        let index = self.index().filter(|index| !index.is_empty());
        parts.extend(index.map(|index| format!("at index {index:?}")));
        parts.extend((!self.0.message.is_empty()).then(|| self.0.message.clone()));
        match self.io_error() {
            Some(error) if f.alternate() => parts.extend(chain(error)),
            Some(error) if self.0.message.is_empty() => parts.push(summary(error).to_owned()),
            _ => {}
        }
        write_escaped(f, &parts.join(": "))
    }
}

/// The message with its causes, since this is what `unwrap` and a `main` that returns an error print.
impl fmt::Debug for ErrorDetail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl Error for ErrorDetail {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.io_error().map(|error| error as _)
    }
}

/// Displays the `Io` variant of a public error.
pub(super) fn display_io(error: &io::Error, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match detail_in(error) {
        Some(detail) => fmt::Display::fmt(detail, f),
        None if f.alternate() => write_escaped(f, &chain(error).collect::<Vec<_>>().join(": ")),
        None => f.write_str(summary(error)),
    }
}

/// The source of the `Io` variant of a public error: the error as the system or the caller gave it.
pub(super) fn source_of_io(error: &io::Error) -> Option<&(dyn Error + 'static)> {
    detail_in(error).map_or(Some(error), Error::source)
}

fn detail_in(error: &io::Error) -> Option<&ErrorDetail> {
    error.get_ref()?.downcast_ref()
}

fn chain(error: &io::Error) -> impl Iterator<Item = String> {
    std::iter::successors(Some(error as &dyn Error), |&error| error.source())
        .map(ToString::to_string)
}

/// Words of our own for an I/O error. Its own words come next in the chain of sources, and a report
/// that prints the chain would show them twice.
fn summary(error: &io::Error) -> &'static str {
    match error.kind() {
        ErrorKind::NotFound => "it does not exist",
        ErrorKind::PermissionDenied => "access was refused",
        ErrorKind::AlreadyExists => "the name is taken",
        ErrorKind::IsADirectory => "a directory stands where a file should",
        ErrorKind::NotADirectory => "a file stands where a directory should",
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "the disk is full",
        ErrorKind::FileTooLarge => "the file may not grow that much",
        ErrorKind::ReadOnlyFilesystem => "the disk is read-only",
        ErrorKind::BrokenPipe => "the other end has closed",
        ErrorKind::TimedOut => "no answer came in time",
        ErrorKind::UnexpectedEof => "the input ended early",
        _ => "reading or writing failed",
    }
}

/// Paths and headers are other people's text, and messages end up on terminals.
fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    text.chars().try_for_each(|c| {
        if c.is_control() { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
    })
}

/// Cuts text from a file down to a length that suits a message.
pub(crate) fn shorten(text: impl fmt::Display) -> String {
    const MAX_CHARS: usize = 200;
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(MAX_CHARS) {
        text.replace_range(end.., "...");
    }
    text
}

/// Lists the first of `names`, for a message about one that is missing.
pub(crate) fn list_names<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const MAX_NAMES: usize = 20;
    let left_out = names.len().saturating_sub(MAX_NAMES);
    let shown: Vec<String> = names.take(MAX_NAMES).map(shorten).collect();
    match left_out {
        0 => format!("{shown:?}"),
        more => format!("{shown:?} and {more} more"),
    }
}
