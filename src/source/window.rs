//! A part of a source, as a source of its own.

use std::io;
use std::sync::Arc;

use super::{ReadAt, past_the_end};
use crate::error::error;

/// `len` bytes of `inner`, from `start` on.
#[derive(Clone)]
pub(crate) struct Window<S> {
    inner: S,
    start: u64,
    len: u64,
    /// The first of those bytes, if an earlier request brought them along.
    head: Option<Arc<[u8]>>,
}

impl<S> Window<S> {
    pub fn new(inner: S, start: u64, len: u64) -> Self {
        Self { inner, start, len, head: None }
    }

    pub fn with_head(self, head: &[u8]) -> Self {
        let head = &head[..self.len.min(head.len() as u64) as usize];
        Self { head: (!head.is_empty()).then(|| head.into()), ..self }
    }

    /// The same window on another handle of the same bytes.
    pub fn on<T>(&self, inner: T) -> Window<T> {
        Window { inner, start: self.start, len: self.len, head: self.head.clone() }
    }

    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// All the bytes, if the head holds them all.
    fn in_head(&self) -> Option<&[u8]> {
        self.head.as_deref()?.get(..usize::try_from(self.len).ok()?)
    }

    /// Calls `fill` with the offsets of `ranges` moved to where they are in the inner source.
    fn in_inner<T>(
        &self,
        ranges: &mut [(u64, &mut [u8])],
        fill: impl FnOnce(&mut [(u64, &mut [u8])]) -> io::Result<T>,
    ) -> io::Result<T> {
        ranges.iter().try_for_each(|(offset, buffer)| self.check_bounds(*offset, buffer.len()))?;
        ranges.iter_mut().for_each(|(offset, _)| *offset += self.start);
        let outcome = fill(ranges);
        ranges.iter_mut().for_each(|(offset, _)| *offset -= self.start);
        outcome.map_err(explain)
    }

    fn check_bounds(&self, offset: u64, len: usize) -> io::Result<()> {
        match offset.checked_add(len as u64) {
            Some(end) if end <= self.len => Ok(()),
            _ => Err(past_the_end(offset, len)),
        }
    }
}

impl<S: ReadAt> ReadAt for Window<S> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len)
    }

    fn fill_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.check_bounds(offset, buffer.len())?;
        match self.head.as_deref() {
            Some(head) if offset + buffer.len() as u64 <= head.len() as u64 => {
                head.fill_at(buffer, offset)
            }
            _ => self.inner.fill_at(buffer, self.start + offset).map_err(explain),
        }
    }

    fn fill_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        if let Some(all) = self.in_head() {
            return all.fill_ranges(ranges);
        }
        self.in_inner(ranges, |ranges| self.inner.fill_ranges(ranges))
    }

    fn npy_fill_cached(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<Option<Vec<usize>>> {
        self.in_inner(ranges, |ranges| self.inner.npy_fill_cached(ranges))
    }

    fn request_cost(&self) -> usize {
        self.inner.request_cost()
    }

    fn packed_size(&self) -> Option<u64> {
        self.inner.packed_size()
    }

    fn in_memory(&self) -> Option<&[u8]> {
        let in_inner =
            || self.inner.in_memory()?.get(self.start as usize..)?.get(..self.len as usize);
        self.in_head().or_else(in_inner)
    }

    fn for_threads(&self) -> Option<Box<dyn ReadAt + Sync + '_>> {
        Some(Box::new(self.on(self.inner.for_threads()?)))
    }
}

/// A window is made only where its source had bytes, so one that ends early has been cut since.
fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            error!(Archive, "the archive ends inside the member").into_io()
        }
        _ => error,
    }
}
