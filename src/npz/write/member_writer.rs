//! Writing one member frame by frame.

use std::fmt;
use std::io::Write;
use std::marker::PhantomData;

use super::archive::Archive;
use super::sink::{MemberSink, NewMember};
use crate::element::WritableElement;
use crate::engine::{Output, Sink, Values, WriteSettings};
use crate::error::{Result, WriteNpzError, error};
use crate::format::Header;
use crate::npy::Frame;
use crate::npy::write::frames::{FrameFormat, count_frames};

/// An archive member that takes its array frame by frame, in constant memory, from
/// [`NpzWriter::start_array`](crate::NpzWriter::start_array), which has an example.
///
/// It joins the archive only when [`finish`](Self::finish) succeeds. If it is dropped before, the
/// archive's own `finish` fails, unless the member has been added again or removed.
#[must_use = "the member is not in the archive until `finish` is called"]
pub struct MemberWriter<'a, W, A> {
    writer: &'a mut W,
    archive: &'a mut Archive,
    state: Frames,
    element: PhantomData<fn(&A)>,
}

struct Frames {
    member: NewMember,
    header: Header,
    settings: WriteSettings,
    len: usize,
    has_failed: bool,
}

impl<'a, W: Write, A: WritableElement> MemberWriter<'a, W, A> {
    pub(super) fn start(
        writer: &'a mut W,
        archive: &'a mut Archive,
        name: String,
        shape: &[usize],
        settings: &WriteSettings,
    ) -> Result<Self> {
        let format = FrameFormat::of::<A>(Some(&archive.with_threads(settings.clone())));
        let state = Frames::start(archive, writer, NewMember::array(name), shape, format)?;
        Ok(Self { writer, archive, state, element: PhantomData })
    }

    /// Adds one frame, whose shape is the member's without its first axis.
    ///
    /// # Errors
    ///
    /// If the frame has another shape, which changes nothing. If it is one too many, a value does not
    /// fit or the writer fails, the member is taken back, and the archive can go on without it.
    pub fn push<T: Frame<A> + ?Sized>(&mut self, frame: &T) -> Result<(), WriteNpzError> {
        self.push_as(frame, false)
    }

    /// Adds all the frames along the first axis of `batch`.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_batch<T: Frame<A> + ?Sized>(&mut self, batch: &T) -> Result<(), WriteNpzError> {
        self.push_as(batch, true)
    }

    fn push_as<T: Frame<A> + ?Sized>(
        &mut self,
        part: &T,
        is_batch: bool,
    ) -> Result<(), WriteNpzError> {
        let Self { writer, archive, state, .. } = self;
        let outcome = part.npy_values(&mut |values| state.push(archive, writer, values, is_batch));
        outcome
            .map_err(|error| WriteNpzError::from(archive.in_member(&state.member.file_name, error)))
    }

    /// Ends the member.
    ///
    /// # Errors
    ///
    /// If frames are missing, or the writer fails. The archive can go on without the member.
    pub fn finish(mut self) -> Result<(), WriteNpzError> {
        self.state.finish(self.archive, self.writer).map_err(WriteNpzError::from)
    }
}

impl Frames {
    fn start(
        archive: &mut Archive,
        writer: &mut dyn Write,
        mut member: NewMember,
        shape: &[usize],
        format: Result<FrameFormat>,
    ) -> Result<Self> {
        archive.check_name(&member.file_name)?;
        let mut sink = MemberSink { archive, writer, member: &mut member };
        let begin = || {
            let format = format?;
            if shape.is_empty() {
                return Err(error!(Shape, "a 0-d array has no frames; use `add_array`"));
            }
            let header = Header::checked(
                format.new_dtype("start_array_with")?,
                format.full_shape(shape),
                false,
            )?;
            let bytes = header.encode()?;
            sink.reserve(bytes.len(), header.data_len())?;
            sink.put(&bytes)?;
            Ok((format.into_settings(header.dtype(), false), header))
        };
        let (settings, header) = begin().map_err(|error| sink.fail(error))?;
        archive.unfinished.push(member.file_name.clone());
        Ok(Self { member, header, settings, len: 0, has_failed: false })
    }

    fn push(
        &mut self,
        archive: &mut Archive,
        writer: &mut dyn Write,
        values: Values<'_>,
        is_batch: bool,
    ) -> Result<()> {
        self.check_usable()?;
        let output = Output::new(values, &self.settings)?;
        let (wanted, frame_shape) = (self.header.shape()[0], &self.header.shape()[1..]);
        let frames = count_frames(output.header.shape(), frame_shape, is_batch)?;
        let mut sink = MemberSink { archive, writer, member: &mut self.member };
        // This stays set if the writer panics.
        self.has_failed = true;
        if frames > wanted - self.len {
            return Err(sink.fail(error!(
                Shape,
                "there are more frames than the {wanted} that the shape has"
            )));
        }
        output.write_data(&mut |bytes| sink.put(bytes)).map_err(|error| sink.fail(error))?;
        (self.len, self.has_failed) = (self.len + frames, false);
        Ok(())
    }

    fn finish(&mut self, archive: &mut Archive, writer: &mut dyn Write) -> Result<()> {
        let is_complete =
            self.check_usable().and_then(|()| match (self.len, self.header.shape()[0]) {
                (len, wanted) if len == wanted => Ok(()),
                (len, wanted) => Err(error!(Shape, "only {len} of {wanted} frames were pushed")),
            });
        let mut sink = MemberSink { archive, writer, member: &mut self.member };
        is_complete.and_then(|()| sink.end()).map_err(|error| sink.fail(error))
    }

    fn check_usable(&self) -> Result<()> {
        if self.has_failed {
            return Err(error!(Archive, "the member was taken back after an earlier error"));
        }
        Ok(())
    }
}

impl<W, A> fmt::Debug for MemberWriter<'_, W, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Frames { member, header, len, .. } = &self.state;
        let mut out = f.debug_struct("MemberWriter");
        out.field("file_name", &member.file_name).field("header", header).field("len", len);
        out.finish_non_exhaustive()
    }
}
