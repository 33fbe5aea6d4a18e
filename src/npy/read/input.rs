//! Where the bytes of a [`Dataset`](super::Dataset) lie. Each kind of input only has to make a
//! [`Source`] of itself, so all that reads is compiled once.

use std::fmt;

use super::reading::Shards;
use crate::error::Result;
use crate::source::{ReadAt, Source};
use crate::threads::Threads;

/// What a [`Dataset`](crate::Dataset) reads from. It cannot be implemented elsewhere: for a source of
/// your own, implement [`ReadAt`].
///
/// It is the bound for a function that takes a dataset on a stream or on borrowed bytes too:
///
/// ```
/// use ndnpy::{Dataset, Input, NpyReader};
///
/// fn rank(array: &Dataset<impl Input + ?Sized>) -> usize {
///     array.shape().len()
/// }
///
/// let bytes = std::fs::read("fixtures/example.npy")?;
/// assert_eq!(rank(&NpyReader::from_bytes(&bytes)?), rank(&Dataset::open("fixtures/example.npy")?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Input {
    #[doc(hidden)]
    fn npy_lend(&self, visit: Visit<'_>);
}

/// Takes the source of an input, for the length of one call.
pub struct Visit<'a> {
    /// The most threads that the source may use for work of its own.
    #[cfg_attr(not(feature = "npz"), expect(dead_code))]
    pub(crate) threads: Threads,
    work: &'a mut dyn FnMut(Source<'_>, Option<&dyn Shards>),
}

impl Visit<'_> {
    /// Calls `work` with the source of `input`, and with its shards if it is a join.
    pub(crate) fn run<T>(
        input: &(impl Input + ?Sized),
        threads: Threads,
        work: impl FnOnce(Source<'_>, Option<&dyn Shards>) -> T,
    ) -> T {
        let (mut work, mut result) = (Some(work), None);
        let work = &mut |source: Source<'_>, shards: Option<&dyn Shards>| {
            result = work.take().map(|work| work(source, shards));
        };
        input.npy_lend(Visit { threads, work });
        result.expect("every input lends its source once")
    }

    pub(crate) fn source(self, source: Source<'_>) {
        (self.work)(source, None);
    }

    pub(crate) fn join(self, source: Source<'_>, shards: &dyn Shards) {
        (self.work)(source, Some(shards));
    }
}

impl fmt::Debug for Visit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Visit").finish_non_exhaustive()
    }
}

impl Input for &[u8] {
    fn npy_lend(&self, visit: Visit<'_>) {
        visit.source(Source::random(self, self.len() as u64));
    }
}

/// All of a source that is read by offset.
pub(crate) struct Whole<S> {
    bytes: S,
    /// The size when it was opened.
    len: u64,
    /// Whether the caller provided the source, so that reads must check that its size is unchanged.
    is_watched: bool,
}

impl<S: ReadAt> Whole<S> {
    pub fn new(bytes: S, len: u64) -> Self {
        Self { bytes, len, is_watched: false }
    }

    pub fn watched(bytes: S) -> Result<Self> {
        Ok(Self { len: bytes.size()?, bytes, is_watched: true })
    }
}

impl<S: ReadAt> Input for Whole<S> {
    fn npy_lend(&self, visit: Visit<'_>) {
        let source = if self.is_watched { Source::watched } else { Source::random };
        visit.source(source(&self.bytes, self.len));
    }
}

impl Input for Source<'_> {
    #[inline]
    fn npy_lend(&self, visit: Visit<'_>) {
        visit.source(*self);
    }
}
