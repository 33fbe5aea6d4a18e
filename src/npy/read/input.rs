//! The input of an [`NpyReader`](super::NpyReader): a reader of any type, and the way to make a
//! [`Source`] of it. Everything behind this is compiled once.

use std::fmt;
use std::io::{self, Read, Seek};

use super::reading::ReadState;
use crate::source::{Access, ReadAt, Seekable, Source, SourceReader, Stream, StreamState};
use crate::threads::Threads;

/// Takes the source, for the length of one call.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(Source<'_>, &mut ReadState);

/// Makes a source of a reader. A constructor that knows more about `R` than that it reads picks this.
type Open<R> = fn(&mut R, &mut InputState, Threads, Visit<'_>);

pub(crate) struct Input<R> {
    pub reader: R,
    state: InputState,
    open: Open<R>,
}

#[derive(Default)]
pub(crate) struct InputState {
    stream: StreamState,
    /// Where the NPY file starts in a reader that seeks.
    start: u64,
    /// The size of a source that is read by offset, when it was opened.
    len: u64,
    pub reads: ReadState,
}

impl<R> Input<R> {
    pub fn new(reader: R, open: Open<R>) -> Self {
        Self { reader, state: InputState::default(), open }
    }

    fn with_len(mut self, len: u64) -> Self {
        self.state.len = len;
        self
    }

    pub fn stream(reader: R) -> Self
    where
        R: Read,
    {
        Self::new(reader, |reader, state, _, visit| {
            let stream = Stream::new(reader, &mut state.stream);
            visit(Source::new(&stream, Access::Stream(&stream)), &mut state.reads);
        })
    }

    /// A file or bytes, of the size `len`. A file may grow.
    pub fn direct(reader: R, len: u64) -> Self
    where
        R: ReadAt,
    {
        let open: Open<R> =
            |reader, state, _, visit| visit(Source::random(reader, state.len), &mut state.reads);
        Self::new(reader, open).with_len(len)
    }

    pub fn seekable(mut reader: R) -> io::Result<Self>
    where
        R: Read + Seek,
    {
        let start = reader.stream_position()?;
        let len = Seekable::new(&mut reader, start).size()?;
        let mut input = Self::new(reader, |reader, state, _, visit| {
            let bytes = Seekable::new(reader, state.start);
            visit(Source::watched(&bytes, state.len), &mut state.reads);
        });
        input.state.start = start;
        Ok(input.with_len(len))
    }

    /// Calls `work` with the source, which may use up to `threads` threads of its own.
    pub fn with_source<T>(
        &mut self,
        threads: Threads,
        work: impl FnOnce(Source<'_>, &mut ReadState) -> T,
    ) -> T {
        let (mut work, mut result) = (Some(work), None);
        (self.open)(&mut self.reader, &mut self.state, threads, &mut |source, state| {
            result = work.take().map(|work| work(source, state));
        });
        result.expect("every input makes its source once")
    }

    pub fn by_ref(&mut self) -> Input<BorrowedInput<'_, R>> {
        Input::new(BorrowedInput(self), |BorrowedInput(input), _, threads, visit| {
            input.with_source(threads, visit);
        })
    }
}

impl<S: ReadAt> Input<SourceReader<S>> {
    pub fn source(source: S) -> io::Result<Self> {
        let len = source.size()?;
        let input = Self::new(SourceReader::new(source), |reader, state, _, visit| {
            visit(Source::watched(reader.source(), state.len), &mut state.reads);
        });
        Ok(input.with_len(len))
    }
}

/// The input of another reader, on loan from [`NpyReader::by_ref`](super::NpyReader::by_ref), which
/// has an example.
pub struct BorrowedInput<'a, R>(&'a mut Input<R>);

impl<R: Read> Read for BorrowedInput<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.reader.read(buffer)
    }
}

impl<R> fmt::Debug for BorrowedInput<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BorrowedInput").finish_non_exhaustive()
    }
}
