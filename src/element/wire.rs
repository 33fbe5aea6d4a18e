//! Cursors over the wire form of one element. They are inlined, so that for a type without text
//! every offset is a constant.

use std::mem;
use std::sync::Arc;

use crate::engine::plan::{Cast, Cells};
use crate::error::Result;
use crate::format::Kind;

/// A text or bytes part of an element, with its width in this read or write.
#[derive(Debug)]
pub(crate) struct TextPart {
    pub kind: Kind,
    pub size: usize,
    /// Names the field, at the start of a message.
    pub prefix: String,
    /// Where the text is, if the part is only a cell of an unpickled array.
    pub cells: Option<(Arc<dyn Cells>, Cast)>,
}

/// Reads the parts of an element in order.
#[derive(Debug)]
pub struct Decoder<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) texts: &'a [TextPart],
}

impl Decoder<'_> {
    #[inline(always)]
    pub(super) fn number<T: bytemuck::Pod>(&mut self) -> T {
        let bytes;
        (bytes, self.bytes) = self.bytes.split_at(size_of::<T>());
        bytemuck::pod_read_unaligned(bytes)
    }

    /// Passes over a value that has `size` bytes besides its `texts`.
    #[inline]
    pub(super) fn skip(&mut self, size: usize, texts: usize) {
        self.bytes = &self.bytes[size + take_texts(&mut self.texts, texts)..];
    }

    #[inline]
    pub(super) fn text<T>(&mut self, decode: impl FnOnce(Kind, &[u8]) -> Result<T>) -> Result<T> {
        let (part, bytes);
        (part, self.texts) = (&self.texts[0], &self.texts[1..]);
        (bytes, self.bytes) = self.bytes.split_at(part.size);
        let text = match &part.cells {
            Some((cells, cast)) => cells.text(bytes, *cast),
            None => Ok(bytes),
        };
        text.and_then(|text| decode(part.kind, text))
            .map_err(|error| error.with_prefix(&part.prefix))
    }
}

/// Writes the parts of an element in order.
#[derive(Debug)]
pub struct Encoder<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) texts: &'a [TextPart],
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    fn next(&mut self, len: usize) -> &'a mut [u8] {
        let bytes;
        (bytes, self.bytes) = mem::take(&mut self.bytes).split_at_mut(len);
        bytes
    }

    #[inline(always)]
    pub(super) fn number<T: bytemuck::Pod>(&mut self, value: T) -> Result<()> {
        self.next(size_of::<T>()).copy_from_slice(bytemuck::bytes_of(&value));
        Ok(())
    }

    /// Fills the place of a value that has `size` bytes besides its `texts`.
    #[inline]
    pub(super) fn zeros(&mut self, size: usize, texts: usize) {
        let len = size + take_texts(&mut self.texts, texts);
        self.next(len).fill(0);
    }

    #[inline]
    pub(super) fn text(
        &mut self,
        encode: impl FnOnce(Kind, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let part;
        (part, self.texts) = (&self.texts[0], &self.texts[1..]);
        encode(part.kind, self.next(part.size)).map_err(|error| error.with_prefix(&part.prefix))
    }
}

/// Takes `count` parts off the front, and gives their size.
#[inline]
fn take_texts(texts: &mut &[TextPart], count: usize) -> usize {
    let taken;
    (taken, *texts) = texts.split_at(count);
    taken.iter().map(|part| part.size).sum()
}

/// The width of the longest value seen so far, for each text part of an element.
#[derive(Debug)]
pub struct Widths<'a> {
    pub(super) longest: &'a mut [usize],
    pub(super) next: usize,
}

impl Widths<'_> {
    /// Notes the width of the next text part. `width` counts characters, which is slow, so it is
    /// called only if the bound `at_most` could be a new maximum.
    #[inline]
    pub(super) fn update(&mut self, at_most: usize, width: impl FnOnce() -> usize) {
        let longest = &mut self.longest[self.next];
        if at_most > *longest {
            *longest = width().max(*longest);
        }
        self.next += 1;
    }
}
